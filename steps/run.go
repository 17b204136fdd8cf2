package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/sandbox"
)

// Context is a unit of work, as its steps see it.
type Context struct {
	Name      string
	Variables map[string]any
}

// Run is one run of one context, or of a branch's hooks. Fill in its fields,
// use it from one goroutine, and Close it.
type Run struct {
	Lump, LumpDir, ProjectRoot string
	// Workspace is the folder in which children run, and WorkspaceKind is
	// "worktree", "branch" or "inplace".
	Workspace, WorkspaceKind string
	Branch, BaseBranch       string

	// Context is the one being run. For a branch's hooks it has the variables
	// that are equal across the branch, and a name only if there is one context.
	Context Context
	// Contexts are those of the branch, and Index is the place of Context there.
	Contexts []Context
	Index    int
	// Variables are the lump's, which functions know as lumpVariables.
	Variables map[string]any
	// Group and Owner are the values of {GROUP} and {OWNER}.
	Group, Owner string
	State        State

	// Command names the default command, and Commands finds one by name.
	Command  string
	Commands Resolver
	// Note, if set, ends each prompt as a paragraph of its own.
	Note string
	// Env is added to each child's environment. Values may hold placeholders.
	Env map[string]string
	// Shell runs scripts: "bash -eo pipefail" by default, else "sh -e".
	Shell []string
	// Timeout is that of a step that sets none: 30 minutes by default.
	Timeout, IdleTimeout time.Duration

	// Preview makes this a plan: no command runs.
	Preview bool
	// Guard, Pause, Log and Observe may be nil.
	Guard Guard
	Pause *Pause
	// Log gets what children print. It must be safe for concurrent use.
	Log     io.Writer
	Observe func(Event)
	// TempDir is where the prompt and state files go. If it is empty, the run
	// makes a folder and removes it.
	TempDir string
	// Sandbox, if not nil, is where all children run. The engine sets it.
	Sandbox *sandbox.Sandbox

	// ready are the commands whose setup has begun, in that order.
	ready      []readyCommand
	sessions   map[string]string
	values     map[any]any
	background proc.Group
	ownTempDir bool
	walked     int
	// stale is set once a plan has left out something that may change the state
	// or the files. A function that reads either after that can only guess.
	stale bool
	// fileReads counts the calls of Call.ReadsOutput.
	fileReads int
}

type readyCommand struct {
	name       string
	definition Definition
}

// Hook runs one hook, if it is not nil. label names it in errors and events.
func (r *Run) Hook(ctx context.Context, label string, hook Hook) error {
	if hook == nil {
		return nil
	}
	call := r.root()
	call.label = label
	r.emit(Event{Kind: HookStarted, Step: label})
	_, guessed, err := evaluate(ctx, call, func(ctx context.Context, c *Call) (struct{}, error) {
		return struct{}{}, hook(ctx, c)
	})
	if guessed {
		r.stale = true
	}
	return err
}

// SetUp runs the setup of each named command that is not set up yet.
func (r *Run) SetUp(ctx context.Context, names ...string) error {
	for _, name := range names {
		if _, err := r.command(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) command(ctx context.Context, name string) (Command, error) {
	if i := slices.IndexFunc(r.ready, func(c readyCommand) bool { return c.name == name }); i >= 0 {
		return r.ready[i].definition.Command, nil
	}
	if name == "" || r.Commands == nil {
		return nil, errors.New(`the prompt has no command to go to; set "command" in the lump, or pass --command`)
	}
	def, err := r.Commands(name)
	if err != nil {
		return nil, err
	}
	// A setup that fails half-way still gets its teardown.
	r.ready = append(r.ready, readyCommand{name, def})
	if r.Preview {
		r.stale = r.stale || def.Setup != nil
		return def.Command, nil
	}
	return def.Command, r.Hook(ctx, "setup of "+name, def.Setup)
}

// TearDown runs the teardown of each command that was set up, last first. One
// that fails does not stop the others.
func (r *Run) TearDown(ctx context.Context) []error {
	var errs []error
	for _, c := range slices.Backward(r.ready) {
		if err := r.Hook(ctx, "teardown of "+c.name, c.definition.Teardown); err != nil {
			errs = append(errs, err)
		}
	}
	r.ready = nil
	return errs
}

// Value returns what SetValue stored under key, or nil.
func (r *Run) Value(key any) any { return r.values[key] }

// SetValue lets a command or a function keep something of its own for the
// length of this run. Keys follow the rules of context.WithValue. A value that
// is an io.Closer is closed with the run.
func (r *Run) SetValue(key, value any) {
	if r.values == nil {
		r.values = map[any]any{}
	}
	r.values[key] = value
}

// Close ends whatever the run's children left in the background.
func (r *Run) Close() error {
	r.background.End()
	var errs []error
	for _, value := range r.values {
		if closer, ok := value.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	r.values = nil
	if r.ownTempDir {
		errs = append(errs, os.RemoveAll(r.TempDir))
	}
	return errors.Join(errs...)
}

func (r *Run) tempDir() (string, error) {
	if r.TempDir == "" {
		dir, err := os.MkdirTemp("", "lump-")
		if err != nil {
			return "", fmt.Errorf("make a folder for the prompt and the state: %w", err)
		}
		r.TempDir = dir
		r.ownTempDir = true
	}
	return r.TempDir, nil
}
