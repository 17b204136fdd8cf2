package engine

import (
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/template"
)

// describe turns a jobPlan into the plain data that callers see.
func (e *Engine) describe(p *jobPlan, previews map[*status.Context][]Step) *Plan {
	s := p.snapshot
	plan := &Plan{
		Lump:            e.lump.Name,
		Base:            s.base.branch,
		BaseCommit:      s.base.commit.ID,
		Remote:          e.remote,
		Workspace:       e.lump.Workspace,
		Push:            e.lump.Push,
		Disabled:        e.lump.Disabled,
		Ended:           s.lump.IsEnded(),
		AsOf:            lastEntryTime(s),
		OpenBranches:    e.countOpen(s),
		MaxOpenBranches: e.lump.MaxOpenBranches,
		Counts:          countStatuses(p.selected),
		Contexts:        make([]Context, len(p.selected)),
		Branches:        make([]Branch, len(p.jobs)),
		Order:           e.order(),
	}
	_, plan.Spend = spendOf(s)
	if len(plan.Spend) > 0 {
		plan.Usage = plan.Spend[len(plan.Spend)-1].Usage
	}
	type placement struct {
		branch string
		runs   bool
	}
	placed := make(map[*status.Context]placement, len(p.jobs))
	for i, job := range p.jobs {
		plan.Branches[i] = Branch{
			Name:     job.Name,
			Group:    job.Group,
			Contexts: status.Names(job.Adds()),
			Has:      status.Names(job.Has),
			Replaces: job.Lease,
			Waits:    job.Waits,
		}
		for _, task := range job.Tasks {
			placed[task.Context] = placement{job.Name, task.Walks()}
		}
	}
	for i, c := range p.selected {
		described := e.describeContext(s, c)
		described.Approved = p.approved[c]
		if place, ok := placed[c]; ok {
			described.Branch = place.branch
			described.Runs = place.runs
		}
		described.Steps = previews[c]
		plan.Contexts[i] = described
	}
	return plan
}

func (e *Engine) describeContext(s *snapshot, c *status.Context) Context {
	described := Context{
		Name:      c.Name,
		Status:    Status(c.Status),
		Branch:    s.lump.BranchOf(c),
		Variables: make(map[string]string, len(c.Variables)),
		Unlisted:  !c.Listed,
		File:      c.File,
		Group:     c.Group,
		WaitsFor:  c.WaitsFor,
		Outdated:  e.isOutdated(s, c),
	}
	for name, value := range c.Variables {
		described.Variables[name] = template.Text(value)
	}
	if c.HasFailed() {
		described.Attempts = max(c.Evidence.Failures, 1)
		described.GaveUp = c.GaveUp(e.lump.MaxAttempts)
		described.Failure = new(Failure(c.Failure()))
	}
	described.PullRequest = s.pulls[described.Branch].URL
	if entry := c.Evidence.Entry; described.PullRequest == "" && entry != nil && c.Status != status.ToDo {
		described.PullRequest = entry.URL
	}
	described.Commit, described.Since = c.Origin()
	return described
}

// order lists what a run does for each branch.
func (e *Engine) order() []string {
	l := &e.lump
	setups, teardowns := e.commandHooks()
	return slices.Concat(
		[]string{"set up the workspace"},
		stage(l.PostSetupWorkspace != nil, "postSetupWorkspace"),
		stage(l.Setup != nil, "  setup"),
		setups,
		[]string{"  steps"},
		teardowns,
		stage(l.Teardown != nil, "  teardown"),
		[]string{"  marker commit"},
		stage(l.Verify != nil, "verify"),
		stage(e.pushes() && l.Push == PushApproved, "wait for approval"),
		stage(e.pushes(), "push"),
		stage(e.usesForge(), "open the pull request"),
		stage(l.PostTeardownWorkspace != nil, "postTeardownWorkspace"),
		[]string{"tear down the workspace"},
	)
}

func stage(present bool, name string) []string {
	if !present {
		return nil
	}
	return []string{name}
}

// commandHooks lists the commands' setups and teardowns, each in the order that they run.
func (e *Engine) commandHooks() (setups, teardowns []string) {
	if e.lump.Commands == nil {
		return nil, nil
	}
	for _, name := range e.commands {
		if def, err := e.lump.Commands(name); err == nil {
			setups = append(setups, stage(def.Setup != nil, "  setup of "+name)...)
			teardowns = append(stage(def.Teardown != nil, "  teardown of "+name), teardowns...)
		}
	}
	return setups, teardowns
}
