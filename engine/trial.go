package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/patch"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
)

// Trial is how one context fared in Try.
type Trial struct {
	Context string `json:"context"`
	// Status is Committed if its edits passed the checks and verify, or else Unchanged or Failed.
	Status  Status      `json:"status"`
	Cause   string      `json:"cause,omitempty"`
	Usage   steps.Usage `json:"usage,omitzero"`
	Seconds float64     `json:"seconds"`
	// Lines counts those that its edits add and delete.
	Lines int `json:"lines"`
	// Log and Patch are paths.
	Log   string `json:"log"`
	Patch string `json:"patch,omitempty"`
}

// Try does each of the named contexts by itself from the base, whatever its status, and
// keeps only logs and patches. It changes no status and pushes nothing. A context that
// fails is no error. If the run is stopped, it returns those that it got to.
func (e *Engine) Try(ctx context.Context, names ...string) ([]Trial, error) {
	if e.lump.Workspace != WorkspaceWorktree {
		return nil, invalidf("a trial needs `workspace: worktree`, because it makes no branch to switch to")
	}
	opts := RunOptions{Selection: Selection{Contexts: names}, KeepGoing: true, NoPush: true}
	r, err := e.openRunner(ctx, opts, "", "lump try "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()
	// No lump can have this name, so logs and shell never take a trial for an attempt.
	r.steps.records = record.Open(e.repo.DataDir(), e.lump.Name+"@try", e.mask)
	s, jobs, err := r.prepareTrials(ctx)
	if err != nil {
		return nil, err
	}
	e.emit(Event{Kind: RunStarted, Total: len(jobs)})
	r.runAlone(ctx, s, jobs...)

	uncut := context.WithoutCancel(ctx)
	r.reportSpend(uncut, s)
	trials, err := r.readTrials(uncut, s, jobs)
	ending := r.limits.ending()
	ending.Failures = 0
	ending.Interrupted = context.Cause(ctx)
	ending.WorkLeft = len(trials) < len(jobs)
	if ending.Err() != nil {
		// Another trial starts from the beginning, and is paid for again.
		why := strings.TrimSuffix(ending.Explanation(), "; run again to go on")
		err = errors.Join(&stoppedError{ending.Err(), e.Mask(why)}, err)
	}
	return trials, err
}

// stoppedError is a run's error with the explanation that a Summary would have.
type stoppedError struct {
	err error
	why string
}

func (e *stoppedError) Error() string { return e.why }

func (e *stoppedError) Unwrap() error { return e.err }

func (r *runner) prepareTrials(ctx context.Context) (*snapshot, []*assign.Job, error) {
	e := r.engine
	s, err := e.takeSnapshot(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	selected, err := e.filter(ctx, s, r.selection)
	if err != nil {
		return nil, nil, err
	}
	jobs := assign.Trials(e.lump.Name, e.lump.BranchPrefix, selected)
	for _, job := range jobs {
		if err := e.checkJob(s.base, job); err != nil {
			return nil, nil, invalid(ctx, err)
		}
	}
	if err := e.checkBeforePaying(ctx, s.base, nil, false); err != nil {
		return nil, nil, err
	}
	return s, jobs, r.workspaces.take(ctx)
}

func keepNothing(context.Context, *pipeline) bool { return true }

func reportTrial(ctx context.Context, p *pipeline) {
	if p.isReady(ctx) || p.stack.state().failure != nil {
		p.reportUnpushed(Committed)
	}
}

// readTrials puts together what the results and the records say of each job that came to an end.
func (r *runner) readTrials(ctx context.Context, s *snapshot, jobs []*assign.Job) ([]Trial, error) {
	contexts, branches := r.results.all()
	var trials []Trial
	for _, job := range jobs {
		name := job.Tasks[0].Context.Name
		ran := slices.IndexFunc(contexts, func(c ContextResult) bool { return c.Name == name })
		judged := slices.IndexFunc(branches, func(b BranchResult) bool { return b.Name == job.Name })
		if ran < 0 || judged < 0 && contexts[ran].Status == Committed {
			continue
		}
		trial, err := r.readTrial(ctx, s, contexts[ran])
		if err != nil {
			return trials, err
		}
		if judged >= 0 && branches[judged].Error != "" {
			trial.Status = Failed
			trial.Cause = branches[judged].Error
		}
		trials = append(trials, trial)
	}
	return trials, nil
}

func (r *runner) readTrial(ctx context.Context, s *snapshot, result ContextResult) (Trial, error) {
	trial := Trial{Context: result.Name, Status: result.Status, Usage: result.Usage, Seconds: result.Seconds}
	attempts, err := r.steps.records.Attempts(result.Name)
	if err != nil || len(attempts) == 0 {
		return trial, err
	}
	last := attempts[len(attempts)-1]
	if why, failed := r.results.causeOf(result.Name); failed {
		trial.Cause = strings.TrimPrefix(why.step+": "+why.cause, ": ")
	}
	trial.Log = last.Log
	trial.Patch = last.Patch
	if result.Status != Committed {
		return trial, nil
	}
	// No ref holds the commit, so git will collect it.
	var text strings.Builder
	if err := r.engine.repo.Diff(ctx, &text, s.base.commit.ID, last.Commit); err != nil {
		return trial, err
	}
	files, err := patch.Stat(text.String())
	if err != nil {
		return trial, err
	}
	trial.Lines = patch.Lines(files)
	trial.Patch, err = last.AddPatch(text.String())
	return trial, err
}
