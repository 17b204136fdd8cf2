package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// This file says what becomes of a marker that does not apply to its branch.

// generated returns those of the paths that a Generator writes.
func (l *Lump) generated(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(l.Regenerate, func(g Generator) bool { return guard.Matches(g.Glob, path) })
	})
}

// generatorSteps returns a step for each Generator that writes any of the paths.
func (l *Lump) generatorSteps(paths []string) []steps.Step {
	var list []steps.Step
	for _, g := range l.Regenerate {
		if slices.ContainsFunc(paths, func(path string) bool { return guard.Matches(g.Glob, path) }) {
			list = append(list, steps.Step{Name: "regenerate " + g.Glob, Run: g.Run})
		}
	}
	return list
}

// mayRunAgain reports whether a pushed context's steps can make its edits anew.
func mayRunAgain(c *status.Context) bool {
	return c.Listed && (c.Status == status.BranchPushed || c.Status == status.Unchanged)
}

// settleLocked has a worker run scripts for a conflict if they can settle it, or else gives the marker up.
func (s *markerStack) settleLocked(ctx context.Context, task *stackTask, conflict *merging.Conflict) {
	// The scripts start from a scratch commit, which a checkout would put on the branch.
	hasRoom := s.job.Repair != nil || !s.workspaces.followsBranch()
	if !hasRoom || len(s.engine.lump.generated(conflict.Conflicts)) < len(conflict.Conflicts) {
		s.giveUpMarkerLocked(ctx, task)
		return
	}
	task.conflict = conflict
	task.state = taskWaiting
}

func (s *markerStack) giveUpMarker(ctx context.Context, task *stackTask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.giveUpMarkerLocked(ctx, task)
	s.changed.Broadcast()
}

// giveUpMarkerLocked has a context run again in place of its marker, unless the run
// has stopped and could not make another.
func (s *markerStack) giveUpMarkerLocked(ctx context.Context, task *stackTask) {
	task.conflict = nil
	task.state = taskDropped
	isRepair := s.job.Repair != nil
	switch {
	case isRepair && !mayRunAgain(task.plan.Context):
		s.notef(task, "its edits conflict with the base, and it is no longer to do there, so it is dropped")
	case !s.limits.mayStart(ctx):
		s.leaveOutLocked(task)
	case isRepair:
		s.notef(task, "its edits conflict with the base, so it runs again")
		task.state = taskWaiting
	default:
		uncut := context.WithoutCancel(ctx)
		if err := s.releaseLocked(uncut, task); err != nil {
			s.failLocked(uncut, err)
			return
		}
		s.notef(task, "its edits conflict with those of a context before it, so it runs again on top of them")
		s.results.countRepeat()
		task.state = taskWaiting
	}
}

// addSettled puts a task's marker on the branch, once scripts have settled its conflicts.
func (s *markerStack) addSettled(ctx context.Context, task *stackTask, marker workspace.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.storeLocked(ctx, marker); err != nil {
		return err
	}
	s.markStackedLocked(ctx, task, marker)
	return nil
}

// regenerate puts a marker on the branch's tip with the tip's version of the files that
// conflict, and has their scripts write them again. If that fails, the context runs again.
func (w *branchWorker) regenerate(ctx context.Context, task *stackTask, tip workspace.Commit) error {
	conflicts := task.conflict.Conflicts
	start, err := w.moveToMerge(ctx, task, merging.Result(*task.conflict), tip, tip)
	if err != nil {
		return err
	}
	c := task.plan.Context
	run := w.runs.forTask(task.index)
	log, err := w.begin(ctx, run, c, Event{Context: c.Name, Branch: w.job.Name})
	if err != nil {
		return err
	}
	made, err := w.newAttempt(run, log).runGenerators(ctx, conflicts)
	uncut := context.WithoutCancel(ctx)
	if err != nil {
		_ = log.writer.End(record.Ending{Outcome: "notRegenerated", Cause: err.Error()})
		if ctx.Err() == nil {
			log.warn(err)
		}
		w.stack.giveUpMarker(ctx, task)
		return nil
	}
	marker, err := w.engine.repo.Store(uncut, workspace.Draft{Tree: made.tree, Parents: start.Parents, Message: task.marker.Message(), Authored: task.marker.Authored})
	_ = log.writer.End(record.Ending{Outcome: "regenerated", Commit: marker.ID})
	if err != nil {
		return err
	}
	marker.Empty = marker.Tree == tip.Tree
	w.stack.notef(task, "regenerated %s", words.Few(conflicts))
	return w.stack.addSettled(uncut, task, marker)
}

// moveToMerge puts the workspace at a scratch commit of a merge, in which the files that
// conflict are as winner has them. A setup hook could not work with conflict markers.
func (w *branchWorker) moveToMerge(ctx context.Context, task *stackTask, merged merging.Result, winner workspace.Commit, parents ...workspace.Commit) (workspace.Commit, error) {
	tree, err := w.engine.merger.Take(ctx, merged.Tree, winner.Tree, merged.Conflicts)
	if err != nil {
		return workspace.Commit{}, err
	}
	draft := workspace.Draft{Tree: tree, Message: "lump: a merge that is not settled yet\n", Scratch: true}
	for _, parent := range parents {
		draft.Parents = append(draft.Parents, parent.ID)
	}
	start, err := w.engine.repo.Store(ctx, draft)
	if err != nil {
		return workspace.Commit{}, err
	}
	return start, w.moveTo(ctx, start, append([]string{task.plan.Context.File}, merged.Conflicts...)...)
}

// runGenerators runs the scripts that write some paths, and then the context's checks.
func (a *attempt) runGenerators(ctx context.Context, paths []string) (edit, error) {
	lump := &a.engine.lump
	defer a.run.Close()
	files, err := guard.NewFiles(a.space, lump.Scope, lump.Protect, a.run.Lookup)
	if err != nil {
		return edit{}, err
	}
	a.files = guard.Union([]*guard.Files{files}, paths)
	return a.execute(ctx, func(ctx context.Context) error {
		if err := a.run.Hook(ctx, "setup", lump.Setup); err != nil {
			return err
		}
		_, err := a.run.Walk(ctx, slices.Concat(lump.generatorSteps(paths), lump.checks())...)
		return err
	})
}
