package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// Plan is where a lump stands and what a run would do. It is plain data.
type Plan struct {
	Lump       string        `json:"lump"`
	Base       string        `json:"base"`
	BaseCommit string        `json:"baseCommit"`
	Remote     string        `json:"remote,omitempty"`
	Workspace  WorkspaceKind `json:"workspace"`
	Disabled   bool          `json:"disabled,omitempty"`
	// AsOf is the time of the latest ledger entry that the plan goes by.
	AsOf time.Time `json:"asOf,omitzero"`
	// OpenBranches counts those that wait for a merge, and MaxOpenBranches is their cap.
	OpenBranches    int `json:"openBranches"`
	MaxOpenBranches int `json:"maxOpenBranches,omitempty"`
	// Counts and Contexts cover what the selection is about.
	Counts   map[Status]int `json:"counts"`
	Contexts []Context      `json:"contexts"`
	// Branches are those of a run, in order.
	Branches []Branch `json:"branches,omitempty"`
	// Order lists what a run does for each branch; what it does for each context
	// starts with two spaces.
	Order []string `json:"order,omitempty"`
}

// Context is a context in a Plan.
type Context struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Branch is the one that it is on, or that a run would put it on.
	Branch string `json:"branch,omitempty"`
	// Runs is set if a run would walk its steps.
	Runs      bool              `json:"runs,omitempty"`
	Variables map[string]string `json:"variables"`
	File      string            `json:"file,omitempty"`
	Group     string            `json:"group,omitempty"`
	// WaitsFor are its dependencies that are not met yet.
	WaitsFor []string `json:"waitsFor,omitempty"`
	// Attempts counts its failures in a row. GaveUp is set once a run no longer
	// tries it unasked.
	Attempts    int      `json:"attempts,omitempty"`
	GaveUp      bool     `json:"gaveUp,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
	PullRequest string   `json:"pullRequest,omitempty"`
	// Commit has its marker.
	Commit string `json:"commit,omitempty"`
	// Since is when it reached its status, in Unix seconds, if git tells.
	Since int64 `json:"since,omitempty"`
	// Steps is set by Preview.
	Steps []Step `json:"steps,omitempty"`
}

// Step is a step as a plan foresees it.
type Step struct {
	Index   []int  `json:"index"`
	Name    string `json:"name,omitempty"`
	Command string `json:"command,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	// Run is the script of a step with no prompt, with its placeholders.
	Run string `json:"run,omitempty"`
	// DependsOnOutput marks a step that a run may word otherwise, or leave out.
	DependsOnOutput bool `json:"dependsOnOutput,omitempty"`
	// MayAddSteps marks a place where a run may make more steps.
	MayAddSteps bool `json:"mayAddSteps,omitempty"`
}

// Branch is a branch in a Plan.
type Branch struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	// Contexts are those that a run adds, and Has those that are on it already.
	Contexts []string `json:"contexts"`
	Has      []string `json:"has,omitempty"`
	// Replaces is the tip of the open branch that a redo pushes over.
	Replaces string `json:"replaces,omitempty"`
	// Waits is set if MaxOpenBranches holds it back, unless one before it ends
	// with nothing to merge.
	Waits bool `json:"waits,omitempty"`
}

// Plan returns what a run would do, going by the last fetch. It runs discovery,
// and writes nothing.
func (e *Engine) Plan(ctx context.Context, sel Selection) (*Plan, error) {
	return e.look(ctx, sel, false)
}

// Preview is Plan with the steps of each context that would run. It calls setup,
// condition, prompt and step functions, and starts no command.
func (e *Engine) Preview(ctx context.Context, sel Selection) (*Plan, error) {
	return e.look(ctx, sel, true)
}

func (e *Engine) look(ctx context.Context, sel Selection, preview bool) (*Plan, error) {
	s, err := e.inspect(ctx, false)
	if err != nil {
		return nil, err
	}
	if err := e.noteLocalCommits(ctx, s); err != nil {
		return nil, err
	}
	w, err := e.prepare(ctx, s, sel, nil)
	if err != nil {
		return nil, err
	}
	var previews map[*item][]Step
	if preview {
		if previews, err = e.preview(ctx, s, w.batches); err != nil {
			return nil, err
		}
	}
	return e.describe(s, w, previews), nil
}

// Status is Plan after a fetch, and after asking the forge, if there is one, what
// became of the pull requests. It records nothing.
func (e *Engine) Status(ctx context.Context, sel Selection) (*Plan, error) {
	s, err := e.inspect(ctx, true)
	if err != nil {
		return nil, err
	}
	if e.usesForge() && !e.opts.NoFetch {
		if _, err := e.syncPulls(ctx, s); err != nil {
			e.warnf("pull requests are shown as a run last recorded them: %v", err)
		}
	}
	w, err := e.prepare(ctx, s, sel, nil)
	if err != nil {
		return nil, err
	}
	return e.describe(s, w, nil), nil
}

// work is a selection, shared out among branches.
type work struct {
	shown   []*item
	batches []*batch
}

func (e *Engine) prepare(ctx context.Context, s *survey, sel Selection, skip map[string]bool) (w work, err error) {
	shown, chosen, err := e.choose(ctx, s, sel)
	if err != nil {
		return w, err
	}
	if w.batches, err = e.assign(ctx, s, sel, chosen, skip); err != nil {
		return w, err
	}
	w.shown = shown
	return w, invalid(ctx, e.check(s, w.batches))
}

// check finds the mistakes that would otherwise show only after an agent is paid.
func (e *Engine) check(s *survey, batches []*batch) error {
	l := &e.lump
	for _, b := range batches {
		shared := e.branchRun(s, b)
		if l.Check != nil && len(b.todo) > 0 {
			if err := l.Check(shared, true); err != nil {
				return err
			}
		}
		for i, it := range b.todo {
			if !b.walks(it) {
				continue
			}
			run := e.contextRun(s, shared, b, i)
			if l.Check != nil {
				if err := l.Check(run, false); err != nil {
					return err
				}
			}
			if _, err := guard.NewFiles(nil, l.Scope, l.Protect, run.Lookup); err != nil {
				return fmt.Errorf("%s: %w", it.Name, err)
			}
		}
	}
	return nil
}

func (e *Engine) noteLocalCommits(ctx context.Context, s *survey) error {
	if e.remote == "" || e.lump.Workspace == WorkspaceInPlace {
		return nil
	}
	ahead, err := e.repo.Ahead(ctx, s.baseBranch, s.base)
	if ahead > 0 {
		e.warnf("your local %s has %s that %s/%s lacks, and that is not part of the run; push first if it should be",
			s.baseBranch, words.Count(ahead, "commit"), e.remote, s.baseBranch)
	}
	return err
}

func (e *Engine) preview(ctx context.Context, s *survey, batches []*batch) (map[*item][]Step, error) {
	previews := map[*item][]Step{}
	for _, b := range batches {
		shared := e.branchRun(s, b)
		for i, it := range b.todo {
			if !b.walks(it) {
				continue
			}
			run := e.contextRun(s, shared, b, i)
			run.Preview = true
			run.Observe = func(ev steps.Event) {
				if ev.Kind == steps.StepPlanned {
					previews[it] = append(previews[it], Step{ev.Index, ev.Name, ev.Command, ev.Prompt, ev.Script, ev.DependsOnOutput, ev.MayAddSteps})
				}
			}
			err := e.walk(ctx, run)
			if _ = run.Close(); err != nil {
				return nil, invalid(ctx, fmt.Errorf("%s: %w", it.Name, err))
			}
		}
	}
	return previews, nil
}

// walk is the part of a context's run that a plan goes through too.
func (e *Engine) walk(ctx context.Context, run *steps.Run) error {
	if err := run.Hook(ctx, "setup", e.lump.Setup); err != nil {
		return err
	}
	if err := run.SetUp(ctx, e.commands...); err != nil {
		return err
	}
	_, err := run.Walk(ctx, e.lump.Steps...)
	return err
}
