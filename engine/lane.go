package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// lane is one job's part in a branch: a workspace, with the hooks around it.
type lane struct {
	*branch
	space *workspace.Workspace
	// unsaved is set if the workspace holds edits that could not be kept as a
	// patch. Nothing may reset it then.
	unsaved bool
	// hooks runs the branch's hooks in the workspace, and log records them. Both
	// are nil until a hook runs.
	hooks  *steps.Run
	log    *record.Writer
	ending record.Ending
}

// lane walks contexts until none is left. The last lane to leave ends the branch.
func (br *branch) lane(ctx context.Context) {
	l := &lane{branch: br, ending: record.Ending{Outcome: "hooks"}}
	for {
		t, tip := br.claim(ctx)
		if t == nil {
			break
		}
		if err := l.moveTo(ctx, tip); err != nil {
			br.mu.Lock()
			br.fail(ctx, err)
			br.mu.Unlock()
			br.drop(t, false)
			continue
		}
		l.attempt(ctx, t)
	}

	br.mu.Lock()
	br.working--
	last := br.working == 0
	parks := !last && br.r.lump.PostTeardownWorkspace != nil
	if parks {
		br.parked = append(br.parked, l)
	}
	br.mu.Unlock()
	switch {
	case last:
		l.conclude(ctx)
		for _, other := range append(br.parked, l) {
			other.leave(ctx)
		}
	case !parks:
		l.leave(ctx)
	}
}

// moveTo puts the lane's workspace at a commit of the branch, and sets the
// workspace up if the lane has none yet.
func (l *lane) moveTo(ctx context.Context, tip workspace.Commit) error {
	r, fresh := l.r, l.space == nil
	if l.unsaved {
		return nil
	}
	if r.places.checkout != nil {
		// The checkout is switched to the branch, so the branch must exist.
		if err := l.store(ctx, tip); err != nil {
			return err
		}
	}
	space := l.space
	if fresh {
		var err error
		if space, err = r.places.get(ctx, tip); err != nil {
			r.stop(err)
			return err
		}
	}
	if !space.At(l.name, tip) {
		if err := space.Reset(ctx, l.name, tip); err != nil {
			r.stop(fmt.Errorf("cannot go on in %s: %w", space.Dir(), err))
			return err
		}
	}
	if l.space = space; !fresh {
		return nil
	}
	if err := l.hook(ctx, "postSetupWorkspace", r.lump.PostSetupWorkspace); err != nil || l.hooks == nil {
		return err
	}
	var err error
	r.setupChecked.Do(func() {
		var changed []string
		if changed, err = space.Changed(ctx); len(changed) > 0 {
			r.warnf("postSetupWorkspace changed %s that git does not ignore, such as %s; they count as edits of the branch's first context", words.Count(len(changed), "file"), changed[0])
		}
	})
	return err
}

// hook runs one of the branch's hooks.
func (l *lane) hook(ctx context.Context, label string, hook steps.Hook) error {
	if hook == nil {
		return nil
	}
	if l.hooks == nil {
		run := l.r.branchRun(l.r.survey, l.batch)
		var err error
		if l.log, err = l.connect(ctx, run, l.name, Event{Branch: l.name}, nil); err != nil {
			return err
		}
		l.hooks = run
	}
	if err := l.hooks.Hook(ctx, label, hook); err != nil {
		return &loggedError{err, l.log.LogPath()}
	}
	return nil
}

// loggedError is a failure whose whole output is in a log.
type loggedError struct {
	error
	log string
}

func (e *loggedError) Unwrap() error { return e.error }

// connect ties a run to the lane's workspace, a new record and the engine's
// events. about has the fields that all of its events share.
func (l *lane) connect(ctx context.Context, run *steps.Run, subject string, about Event, finished func(steps.Result)) (*record.Writer, error) {
	r := l.r
	run.Workspace, run.Pause = l.space.Dir(), &r.pause
	// Only what a context's own steps commit is folded into its marker.
	if about.Context != "" {
		run.Env = workspace.StepEnv()
		maps.Copy(run.Env, r.lump.Env)
	}
	run.Commands = func(name string) (steps.Definition, error) { return r.command(ctx, name) }
	run.TempDir = filepath.Join(r.tempDir, filepath.Base(run.Workspace))
	if err := os.MkdirAll(run.TempDir, 0o700); err != nil {
		return nil, err
	}
	var echo io.Writer
	if r.opts.Output {
		echo = echoer{r.Engine, about}
	}
	log, err := r.records.Begin(subject, l.name, echo)
	if err != nil {
		return nil, err
	}
	kinds := map[steps.EventKind]EventKind{
		steps.HookStarted: HookStarted, steps.StepStarted: StepStarted, steps.StepFinished: StepFinished, steps.Paused: Paused, steps.Noted: Note,
	}
	run.Log = log
	run.Observe = func(ev steps.Event) {
		log.Observe(ev)
		event := about
		event.Kind, event.Step, event.Command, event.Message, event.Usage = kinds[ev.Kind], ev.Step, ev.Command, ev.Message, ev.Result.Usage
		if ev.Kind == steps.StepFinished {
			if r.meter.Add(ev.Result.Usage); finished != nil {
				finished(ev.Result)
			}
			if ev.Result.Err != nil {
				event.Message = ev.Result.Err.Error()
			}
		}
		r.emit(event)
	}
	return log, nil
}

// echoer turns what children print into events.
type echoer struct {
	e     *Engine
	about Event
}

func (w echoer) Write(p []byte) (int, error) {
	w.about.Kind, w.about.Output = Printed, string(p)
	w.e.emit(w.about)
	return len(p), nil
}

// leave tears the lane's workspace down.
func (l *lane) leave(ctx context.Context) {
	if l.space == nil {
		return
	}
	r := l.r
	ctx = context.WithoutCancel(ctx)
	if err := l.hook(ctx, "postTeardownWorkspace", r.lump.PostTeardownWorkspace); err != nil {
		r.warnTeardown(Event{Branch: l.name}, l.log, err)
	}
	if l.hooks != nil {
		_ = l.hooks.Close()
		// Switching the checkout would drop what the hooks, or the user, changed meanwhile.
		if r.lump.Workspace == WorkspaceBranch {
			if patch, _ := l.keepEdits(ctx, l.log); patch != "" {
				r.emit(Event{Kind: Note, Branch: l.name, Patch: patch, Message: "changes made after the last commit are saved in " + patch})
			}
		}
		_ = l.log.End(l.ending)
	}
	r.places.put(l.space, l.unsaved)
}

func (r *runner) warnTeardown(about Event, log *record.Writer, err error) {
	about.Kind, about.Message = Warning, err.Error()
	if log != nil {
		about.Log = log.LogPath()
		log.Observe(steps.Event{Kind: steps.Noted, Message: about.Message})
	}
	r.emit(about)
}

// keepEdits saves what the workspace has beyond its last commit as a patch, and
// returns its path, or "" if there is nothing.
func (l *lane) keepEdits(ctx context.Context, log *record.Writer) (patch string, err error) {
	l.space.RemoveGitLocks()
	tree, err := l.space.Salvage(ctx)
	head := l.space.Head()
	if err == nil && tree != head.Tree {
		patch, err = log.KeepPatch(func(out io.Writer) error { return l.r.repo.Diff(ctx, out, head.ID, tree) })
	}
	if err != nil {
		l.unsaved = true
		l.r.stop(fmt.Errorf("cannot save the edits in %s: %w; the next run tries again", l.space.Dir(), err))
		return "", err
	}
	return patch, nil
}
