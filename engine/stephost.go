package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// stepHost is what all the steps and hooks of one run share.
type stepHost struct {
	engine  *Engine
	tempDir string
	spaces  workspaces
	records *record.Store
	// limits is told what each turn of an agent cost.
	limits *runLimits
	// streaks counts the blank turns of each command, and held waits for its verdicts.
	streaks *outage.Streaks
	held    heldFailures
	// secrets returns the values that no commit may add.
	secrets func() []audit.Secret
	// warned has the warnings that every workspace would give again.
	warned sync.Map
}

func (e *Engine) newStepHost(tempDir string, spaces workspaces, limits *runLimits) *stepHost {
	return &stepHost{engine: e, tempDir: tempDir, spaces: spaces, records: e.records, limits: limits, streaks: &limits.team.streaks, secrets: sync.OnceValue(e.forbiddenSecrets)}
}

// forbiddenSecrets leaves out short values, which may be in a file by chance.
func (e *Engine) forbiddenSecrets() []audit.Secret {
	const shortest = 20
	var forbidden []audit.Secret
	for _, secret := range record.Secrets(os.Environ(), shortest) {
		if !slices.Contains(e.lump.AllowSecrets, secret.Name) {
			forbidden = append(forbidden, audit.Secret(secret))
		}
	}
	return forbidden
}

func (h *stepHost) warnOnce(message string) {
	if _, given := h.warned.LoadOrStore(message, true); !given {
		h.engine.warnf("%s", message)
	}
}

// lend readies a workspace for a run, and gives the run the environment that goes with it.
func (h *stepHost) lend(ctx context.Context, run *steps.Run, space *workspace.Workspace, loan workspace.Loan) error {
	loan.Warn = h.warnOnce
	env, err := space.Lend(ctx, loan)
	if err != nil {
		return fmt.Errorf("cannot go on in %s: %w", space.Dir(), err)
	}
	for name, value := range env {
		// The values of a run's environment are templates.
		env[name] = strings.ReplaceAll(value, "{", `\{`)
	}
	maps.Copy(env, h.engine.lump.Env)
	run.Env = env
	return nil
}

// connect ties a run to a workspace, a new record and the engine's events. about
// has the fields that all of its events share; for a branch's hooks, no Context.
func (h *stepHost) connect(ctx context.Context, run *steps.Run, space *workspace.Workspace, about Event) (*attemptLog, error) {
	e := h.engine
	run.Workspace = space.Dir()
	run.Pause = &h.limits.team.pause
	run.TempDir = filepath.Join(h.tempDir, filepath.Base(run.Workspace))
	run.Sandbox = h.spaces.sandboxOf(space)
	if run.Sandbox != nil {
		run.TempDir = run.Sandbox.TempDir()
	}
	if err := os.MkdirAll(run.TempDir, 0o700); err != nil {
		return nil, err
	}

	var echo io.Writer
	if e.opts.Output {
		echo = outputEvents{e, about}
	}
	writer, err := h.records.Begin(cmp.Or(about.Context, about.Branch), about.Branch, echo)
	if err != nil {
		return nil, err
	}
	log := &attemptLog{host: h, writer: writer, about: about, cutShort: func(error) {}}
	run.Commands = func(name string) (steps.Definition, error) { return log.command(ctx, name) }
	run.Log = writer
	run.Observe = log.observe
	return log, nil
}

// attemptLog follows one steps.Run: it writes its record, reports its events and
// adds up its spend. The goroutine of that run owns it.
type attemptLog struct {
	host   *stepHost
	writer *record.Writer
	about  Event

	usage steps.Usage
	// version is that of the lump which makes the edits, or status.ByHand.
	version string
	// refused lists the permissions that agents were denied.
	refused []string
	// inTurn is set during an agent's turn, and agentAnswered if the latest one ended well.
	inTurn, agentAnswered bool
	// blankStreak is set while the latest turn of an agent was a blank one.
	blankStreak *outage.Streak
	// cutShort ends the attempt's work as a failure, even in a step that may fail.
	cutShort context.CancelCauseFunc
}

var eventKinds = map[steps.EventKind]EventKind{
	steps.HookStarted:  HookStarted,
	steps.StepStarted:  StepStarted,
	steps.StepFinished: StepFinished,
	steps.Paused:       Paused,
	steps.Noted:        Note,
}

func (l *attemptLog) observe(from steps.Event) {
	l.writer.Observe(from)
	event := l.about
	event.Kind = eventKinds[from.Kind]
	event.Step = from.Step
	event.Command = from.Command
	event.Message = from.Message
	if from.Kind == steps.StepStarted {
		l.inTurn = from.Prompt != ""
	}
	if from.Kind == steps.StepFinished {
		result := from.Result
		if l.inTurn {
			l.agentAnswered = result.OK()
		}
		l.host.limits.spend(result.Usage)
		l.usage = l.usage.Add(result.Usage)
		l.refused = append(l.refused, result.Refused...)
		event.Usage = result.Usage
		if result.Err != nil {
			event.Message = result.Err.Error()
		}
	}
	l.host.engine.emit(event)
}

// warn reports an error that fails nothing, such as that of a teardown.
func (l *attemptLog) warn(err error) {
	l.writer.Observe(steps.Event{Kind: steps.Noted, Message: err.Error()})
	event := l.about
	event.Kind = Warning
	event.Message = err.Error()
	event.Log = l.writer.LogPath()
	l.host.engine.emit(event)
}

// keepEdits saves what a workspace has beyond its last commit as the record's
// patch, and returns its path, or "" if there is nothing. It also keeps the
// commits and the repositories that steps have left, and says where.
func (l *attemptLog) keepEdits(ctx context.Context, space *workspace.Workspace) (patch string, err error) {
	space.RemoveGitLocks()
	write, err := space.Unsaved(ctx)
	if write != nil {
		patch, err = l.writer.KeepPatch(write)
	}
	for _, note := range space.KeepLeftWork(ctx) {
		l.warn(errors.New(note))
	}
	places, asideErr := space.SetAside(ctx)
	for _, path := range slices.Sorted(maps.Keys(places)) {
		l.warn(fmt.Errorf("no patch can hold what the steps left in %s, so that folder is now at %s", path, places[path]))
	}
	return patch, errors.Join(err, asideErr)
}

// loggedError is a failure whose whole output is in a log.
type loggedError struct {
	err error
	log string
}

func (e *loggedError) Error() string { return e.err.Error() }

func (e *loggedError) Unwrap() error { return e.err }

// outputEvents turns what children print into events.
type outputEvents struct {
	engine *Engine
	about  Event
}

func (w outputEvents) Write(p []byte) (int, error) {
	event := w.about
	event.Kind = Printed
	event.Output = string(p)
	w.engine.emit(event)
	return len(p), nil
}
