package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/steps"
)

// jobPlan is the branch jobs that a selection comes to. A Plan describes one, and
// a run does one.
type jobPlan struct {
	snapshot *snapshot
	// selected are the contexts that the selection is about.
	selected []*status.Context
	// approved has those of them whose edits a person has approved.
	approved map[*status.Context]bool
	jobs     []*assign.Job
}

// plan is the one planner. tried names the contexts that an earlier pass of the
// same run has had.
func (e *Engine) plan(ctx context.Context, s *snapshot, selection Selection, tried map[string]bool) (*jobPlan, error) {
	s, err := e.prepareRedo(ctx, s, assign.Selection(selection))
	if err != nil {
		return nil, err
	}
	sel := assign.Selection(selection)
	selected, err := e.filter(ctx, s, selection)
	if err != nil {
		return nil, err
	}
	if s.lump.IsEnded() {
		return &jobPlan{snapshot: s, selected: selected}, nil
	}
	if sel.Sample > 0 {
		selected, err = drawSample(ctx, s, sel.SamplePool(selected), sel.Sample)
		if err != nil {
			return nil, err
		}
	}
	toDo, notes := sel.Redoable(s.lump, selected, e.versionOf)
	for _, note := range notes {
		e.warnf("%s", note)
	}
	jobs, err := assign.Jobs(s.lump, e.branchSettings(ctx, s.base), assign.Request{Selection: sel, Selected: toDo, Tried: tried, Unmarked: e.countUnmarked(s)})
	if err != nil {
		return nil, invalid(ctx, err)
	}
	if err := e.lump.checkSparse(s.tree); err != nil && len(jobs) > 0 {
		return nil, invalid(ctx, err)
	}
	for _, job := range jobs {
		if err := e.checkJob(s.base, job); err != nil {
			return nil, invalid(ctx, err)
		}
	}
	approved, err := e.approvedAmong(ctx, selected)
	return &jobPlan{snapshot: s, selected: selected, approved: approved, jobs: jobs}, err
}

// filter returns the contexts that a selection is about, before any sample is drawn.
func (e *Engine) filter(ctx context.Context, s *snapshot, selection Selection) ([]*status.Context, error) {
	sel := assign.Selection(selection)
	if sel.NeedsStates() && s.states == nil {
		standings, err := e.survey(ctx, s, nil)
		if err != nil {
			return nil, err
		}
		s = s.withStates(standings)
	}
	selected, err := sel.Filter(s.lump, s.states)
	if sel.Outdated {
		selected = slices.DeleteFunc(selected, func(c *status.Context) bool { return !e.isOutdated(s, c) })
	}
	return selected, invalid(ctx, err)
}

func drawSample(ctx context.Context, s *snapshot, pool []*status.Context, count int) ([]*status.Context, error) {
	if len(pool) <= count {
		return pool, nil
	}
	var files []string
	for _, c := range pool {
		if s.tree.Has(c.File) {
			files = append(files, c.File)
		}
	}
	sizes, err := s.tree.Sizes(ctx, files)
	return assign.Sample(pool, count, sizes), err
}

func (e *Engine) branchSettings(ctx context.Context, at base) assign.Settings {
	settings := assign.Settings{
		ContextsPerBranch: e.lump.ContextsPerBranch,
		MaxOpenBranches:   e.lump.MaxOpenBranches,
		MaxAttempts:       e.lump.MaxAttempts,
		BaseBranch:        at.branch,
		Base:              at.commit,
		InPlace:           e.inPlace(),
		BranchPrefix:      e.lump.BranchPrefix,
		Unprefixed:        e.lump.UnprefixedBranches,
	}
	if e.lump.Branch != nil {
		settings.CustomName = func(job *assign.Job) (string, error) { return e.customName(ctx, at, job) }
	}
	return settings
}

func (e *Engine) customName(ctx context.Context, at base, job *assign.Job) (string, error) {
	run := e.runsOf(at, job).forBranch()
	defer run.Close()
	if e.lump.Check != nil {
		if err := e.lump.Check(run, true); err != nil {
			return "", err
		}
	}
	run.Preview = true
	var name string
	err := run.Hook(ctx, "branch", func(ctx context.Context, call *steps.Call) (err error) {
		name, err = e.lump.Branch(ctx, call)
		return err
	})
	name = strings.TrimSpace(name)
	if name == "" && err == nil {
		return "", fmt.Errorf(`the name of the branch for %s came out empty; fix "branch" or "branchFn"`, job.Tasks[0].Context.Name)
	}
	return name, err
}

// checkJob finds the mistakes that would otherwise show only after an agent is paid.
func (e *Engine) checkJob(at base, job *assign.Job) error {
	l := &e.lump
	if len(job.Tasks) == 0 {
		return nil
	}
	runs := e.runsOf(at, job)
	branchRun := runs.forBranch()
	if l.Check != nil {
		if err := l.Check(branchRun, true); err != nil {
			return err
		}
	}
	for i, task := range job.Tasks {
		if !task.Walks() {
			continue
		}
		// A branch with one context has the same run as that, and a large lump has many.
		run := branchRun
		if len(runs.members) > 1 || job.Group != task.Context.Group {
			run = runs.forTask(i)
		}
		if l.Check != nil {
			if err := l.Check(run, false); err != nil {
				return err
			}
		}
		if _, err := guard.NewFiles(nil, l.Scope, l.Protect, run.Lookup); err != nil {
			return fmt.Errorf("%s: %w", task.Context.Name, err)
		}
	}
	return nil
}
