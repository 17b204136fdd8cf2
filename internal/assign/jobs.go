package assign

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Unlimited is the Settings.ContextsPerBranch that puts a whole group on one branch.
const Unlimited = -1

// Settings are what the lump says about its branches.
type Settings struct {
	ContextsPerBranch int
	// MaxOpenBranches is 0 for no cap.
	MaxOpenBranches int
	MaxAttempts     int

	BaseBranch string
	Base       workspace.Commit
	// InPlace puts every context on the base branch.
	InPlace bool

	BranchPrefix string
	// CustomName, if not nil, names a new branch. With Unprefixed, the name is
	// used without BranchPrefix.
	CustomName func(*Job) (string, error)
	Unprefixed bool
}

// Request is what a plan is asked for.
type Request struct {
	// Unmarked counts the branches without a marker that take a place under the cap.
	Unmarked  int
	Selection Selection
	// Selected are the contexts that the selection is about.
	Selected []*status.Context
	// Tried names those that an earlier pass of the same run has had.
	Tried map[string]bool
}

// Jobs shares the contexts out among branches. The branches that earlier runs
// left unpushed come first, and are filled up before new ones are made.
func Jobs(lump *status.Lump, settings Settings, request Request) ([]*Job, error) {
	p := &planner{
		lump:     lump,
		settings: settings,
		request:  request,
		jobOf:    map[*status.Context]*Job{},
		withRoom: map[string][]*Job{},
	}
	if !settings.InPlace {
		p.resumeUnpushed()
	}
	if err := p.addContexts(); err != nil {
		return nil, err
	}
	for _, job := range p.jobs {
		job.classify(lump)
		if settings.InPlace {
			job.Kind = InPlace
		}
	}
	if settings.MaxOpenBranches > 0 {
		p.alternateGroups()
		p.markWaiting()
	}
	return p.jobs, nameBranches(lump, settings, p.jobs)
}

// MissingPulls returns a job for each open branch in the shard that has no pull
// request, which is what a run leaves when it dies just after its push.
func MissingPulls(lump *status.Lump, sel Selection, hasPull func(branch string) bool) []*Job {
	var jobs []*Job
	for _, branch := range lump.Open {
		has := lump.ContextsOn(branch)
		if len(has) > 0 && sel.inShard(has[0]) && !hasPull(branch.Name) {
			jobs = append(jobs, &Job{Kind: OpenPull, Name: branch.Name, Group: has[0].Group, From: branch, Has: has, Keep: branch.Commits})
		}
	}
	return jobs
}

// Blocked returns a job for each blocked context that none of the jobs has. It has no
// branch, and serves only to show what the context will do.
func Blocked(selected []*status.Context, jobs []*Job) []*Job {
	isPlanned := map[*status.Context]bool{}
	for _, job := range jobs {
		for _, task := range job.Tasks {
			isPlanned[task.Context] = true
		}
	}
	var blocked []*Job
	for _, c := range selected {
		if c.Status == status.Blocked && !isPlanned[c] {
			blocked = append(blocked, &Job{Kind: Create, Group: c.Group, Tasks: []Task{newTask(c, false)}})
		}
	}
	return blocked
}

// planner is the state of one call of Jobs.
type planner struct {
	lump     *status.Lump
	settings Settings
	request  Request

	jobs  []*Job
	jobOf map[*status.Context]*Job
	// withRoom has, for each group, the jobs that may still take contexts.
	withRoom map[string][]*Job
}

// resumeUnpushed makes a job of each local branch that an earlier run did not finish.
func (p *planner) resumeUnpushed() {
	wasTried := func(c *status.Context) bool { return p.request.Tried[c.Name] }
	for _, branch := range p.lump.Local {
		has := p.lump.ContextsOn(branch)
		if len(has) == 0 || !p.request.Selection.inShard(has[0]) || slices.ContainsFunc(has, wasTried) {
			continue
		}
		lease := leaseOf(branch, has)
		if lease == "" && !isUnfinished(branch, has) {
			continue
		}
		job := p.continueBranch(branch, has)
		job.Lease = lease
		if HasEdits(branch.Commits) {
			job.Outdated = whyOutdated(p.lump, branch)
		}
		// New contexts would move the branch, and so change the files under a
		// person who has it checked out.
		if !branch.CheckedOut && lease == "" && job.Outdated == "" {
			p.withRoom[job.Group] = append(p.withRoom[job.Group], job)
		}
	}
}

// leaseOf returns the remote tip that a redo on a local branch is to replace, or "".
func leaseOf(branch *workspace.Branch, has []*status.Context) string {
	for _, c := range has {
		if c.Evidence.IsLocalOn(branch) && status.Lease(c.Evidence.Local.Commit) != "" {
			return status.Lease(c.Evidence.Local.Commit)
		}
	}
	return ""
}

// isUnfinished reports whether a local branch has edits to push, or only empty
// markers, which must still reach the ledger.
func isUnfinished(branch *workspace.Branch, has []*status.Context) bool {
	if !branch.Foreign && !HasEdits(branch.Commits) {
		return true
	}
	return slices.ContainsFunc(has, func(c *status.Context) bool {
		return c.Status == status.Committed && c.Evidence.IsLocalOn(branch)
	})
}

func (p *planner) continueBranch(branch *workspace.Branch, has []*status.Context) *Job {
	job := &Job{Name: branch.Name, Group: has[0].Group, From: branch, Has: has}
	p.jobs = append(p.jobs, job)
	for _, c := range has {
		p.jobOf[c] = job
	}
	return job
}

// addContexts places the contexts that are to run, up to the limit, and all
// pending markers, which cost nothing.
func (p *planner) addContexts() error {
	sel := p.request.Selection
	toRun := make(map[*status.Context]bool, len(p.request.Selected))
	for _, c := range p.request.Selected {
		if sel.wouldRun(c, p.settings.MaxAttempts) {
			toRun[c] = true
		}
	}
	count := 0
	for _, c := range failedLast(p.lump.Contexts) {
		switch {
		case p.request.Tried[c.Name]:
		case toRun[c] && (sel.Limit == 0 || count < sel.Limit):
			added, err := p.add(c)
			if err != nil {
				return err
			}
			if added {
				count++
			}
		case c.IsPending() && sel.inShard(c):
			p.place(newTask(c, false))
		}
	}
	return nil
}

// failedLast returns the contexts in order, but the failed ones, and those that
// wait for them, at the end.
func failedLast(list []*status.Context) []*status.Context {
	first := make([]*status.Context, 0, len(list))
	var last []*status.Context
	isLast := map[string]bool{}
	for _, c := range list {
		if c.Status == status.Failed || slices.ContainsFunc(c.WaitsFor, func(name string) bool { return isLast[name] }) {
			isLast[c.Name] = true
			last = append(last, c)
		} else {
			first = append(first, c)
		}
	}
	return append(first, last...)
}

// add puts a context that is to run on a branch, and reports whether one could take it.
func (p *planner) add(c *status.Context) (bool, error) {
	if c.Status.Undone() {
		return p.jobOf[c] == nil && p.place(newTask(c, false)), nil
	}
	task := newTask(c, true)
	job := p.jobOf[c]
	if job == nil {
		job = p.reopen(c)
	}
	if job == nil {
		return p.place(task), nil
	}
	if commit := ForeignCommit(job.From); commit != nil {
		return false, fmt.Errorf("cannot redo %s: %s has a commit that is not as lump made it (%.10s), and a redo would overwrite it; merge or delete the branch first",
			c.Name, job.Name, commit.ID)
	}
	job.rerun(task)
	return true, nil
}

// reopen makes a job of the open branch that a context is on, or returns nil.
func (p *planner) reopen(c *status.Context) *Job {
	pushed := c.Evidence.Pushed
	if pushed == nil || !p.lump.IsOpen(pushed.Branch) || p.settings.InPlace {
		return nil
	}
	// A redo that was cut off has taken the context off its local branch, and goes on there.
	if i := slices.IndexFunc(p.jobs, func(job *Job) bool { return job.Lease == pushed.Branch.Tip.ID && job.Name == pushed.Branch.Name }); i >= 0 {
		return p.jobs[i]
	}
	job := p.continueBranch(pushed.Branch, p.lump.ContextsOn(pushed.Branch))
	job.Lease = pushed.Branch.Tip.ID
	return job
}

// place puts a task after its unmet dependencies if it has any, or else on the
// first branch of its group with room. It reports whether there is such a place.
func (p *planner) place(task Task) bool {
	c := task.Context
	group := c.Group
	if p.settings.InPlace {
		group = ""
	}
	for len(p.withRoom[group]) > 0 && !p.hasRoom(p.withRoom[group][0]) {
		p.withRoom[group] = p.withRoom[group][1:]
	}

	var job *Job
	switch {
	case len(c.WaitsFor) > 0:
		job = p.jobOfDependencies(c, group)
	case len(p.withRoom[group]) > 0:
		job = p.withRoom[group][0]
	default:
		job = &Job{Group: group}
		p.jobs = append(p.jobs, job)
		p.withRoom[group] = []*Job{job}
	}
	if job == nil {
		return false
	}
	job.Tasks = append(job.Tasks, task)
	p.jobOf[c] = job
	return true
}

func (p *planner) hasRoom(job *Job) bool {
	size := p.settings.ContextsPerBranch
	return p.settings.InPlace || size == Unlimited || len(job.Has)+len(job.Tasks) < size
}

// jobOfDependencies returns the one job that has all of a context's unmet
// dependencies and can take the context too, or nil.
func (p *planner) jobOfDependencies(c *status.Context, group string) *Job {
	job := p.jobOf[p.lump.Named(c.WaitsFor[0])]
	for _, name := range c.WaitsFor[1:] {
		if p.jobOf[p.lump.Named(name)] != job {
			return nil
		}
	}
	if job == nil || job.Outdated != "" {
		return nil
	}
	// A pending marker was made on top of its dependencies, so it must follow
	// them even onto a branch that is full.
	if c.IsPending() {
		return job
	}
	if !p.hasRoom(job) || !slices.Contains(p.withRoom[group], job) {
		return nil
	}
	return job
}

// alternateGroups orders the new branches so that the groups take turns, and under
// a cap no group has every open branch.
func (p *planner) alternateGroups() {
	branchesOf := map[string]int{}
	for _, branch := range p.lump.Open {
		if has := p.lump.ContextsOn(branch); len(has) > 0 {
			branchesOf[has[0].Group]++
		}
	}
	turn := make(map[*Job]int, len(p.jobs))
	for _, job := range p.jobs {
		branchesOf[job.Group]++
		if job.From == nil {
			turn[job] = branchesOf[job.Group]
		}
	}
	slices.SortStableFunc(p.jobs, func(a, b *Job) int { return cmp.Compare(turn[a], turn[b]) })
}

func (p *planner) markWaiting() {
	open := limits.NewOpenBranches(p.settings.MaxOpenBranches, len(p.lump.Open)+p.request.Unmarked, p.request.Selection.Sample > 0)
	for _, job := range p.jobs {
		if job.OpensBranch() {
			job.Waits = !open.HasRoom()
			open.Take()
		}
	}
}
