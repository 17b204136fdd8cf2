package proc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/template"
)

// A Launcher starts the children of one lump, and holds all that the lump says
// about them. No other function of this package starts a child, so a rule for
// every child belongs in [Launcher.Prepare]. The zero value has the defaults.
type Launcher struct {
	// Shell runs a Cmd.Script: "bash -eo pipefail" by default, else "sh -e".
	Shell []string
	// Timeout ends a child: after 30 minutes by default.
	Timeout time.Duration
	// Scope gives children their variables. With none, they get only Cmd.Env.
	Scope *Scope
	// NoteEnv, if not nil, sees each Cmd.Env before the child starts, to learn its secrets.
	NoteEnv func(env []string)
	// Sandbox, if not nil, is where the children run.
	Sandbox Place
}

// A Scope is the part of a lump that a child works for.
type Scope struct {
	Lump        string
	LumpDir     string
	ProjectRoot string
	Workspace   string
	// Branch and Context are empty while contexts are being listed.
	Branch  string
	Context string
	// Variables become $LUMP_VAR_NAME. A later map wins over an earlier one.
	Variables []map[string]any
	// Env is the key "env". Lookup fills in the placeholders of its values.
	Env    map[string]string
	Lookup template.Lookup
}

// Environment returns what the scope adds to lump's own environment, as
// NAME=value entries of which a later one wins.
func (s *Scope) Environment() ([]string, error) {
	if s == nil {
		return nil, nil
	}
	env := []string{
		"LUMP_NAME=" + s.Lump,
		"LUMP_CONTEXT=" + s.Context,
		"LUMP_BRANCH=" + s.Branch,
		"LUMP_DIR=" + s.LumpDir,
		"LUMP_WORKSPACE=" + s.Workspace,
		"LUMP_PROJECT_ROOT=" + s.ProjectRoot,
	}
	for _, variables := range s.Variables {
		for name, value := range variables {
			if text := template.Text(value); fitsEnvironment(name, text) {
				env = append(env, variablePrefix+name+"="+text)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		value, err := template.Parse(s.Env[name]).Expand(s.Lookup)
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// fitsEnvironment reports whether the system can pass a variable to a child. One
// that it cannot pass is left out, so that a child that never reads it still starts.
func fitsEnvironment(name, value string) bool {
	const largestValue = 100 << 10
	return len(value) < largestValue && !strings.ContainsAny(name, "=\x00") && !strings.Contains(value, "\x00")
}

// Run starts a child and waits for it, as [Child.Run] does.
func (l Launcher) Run(ctx context.Context, cmd Cmd) error {
	child, err := l.Prepare(cmd)
	if err != nil {
		return err
	}
	return child.Run(ctx)
}

// Prepare settles a child's command line, environment and time-out. It may read
// a context's state, so it runs on that context's goroutine; the child need not.
func (l Launcher) Prepare(cmd Cmd) (*Child, error) {
	env, err := l.Scope.Environment()
	if err != nil {
		return nil, err
	}
	if l.NoteEnv != nil {
		l.NoteEnv(cmd.Env)
	}
	place := l.Sandbox
	if place == nil {
		place = machine{}
	}
	cmd.Env = slices.Concat(place.Environ(), env, cmd.Env)
	if len(cmd.Argv) == 0 {
		cmd.Argv = shellArgv(l.Shell, cmd.Script)
	}
	return &Child{cmd: cmd, timeout: l.Timeout, place: place}, nil
}

type launcherKey struct{}

// WithLauncher returns a context for calling a function of the lump. Whatever
// that function starts finds the launcher with LauncherOf.
func WithLauncher(ctx context.Context, l Launcher) context.Context {
	return context.WithValue(ctx, launcherKey{}, l)
}

// LauncherOf returns the launcher that ctx carries, or the zero Launcher.
func LauncherOf(ctx context.Context) Launcher {
	l, _ := ctx.Value(launcherKey{}).(Launcher)
	return l
}
