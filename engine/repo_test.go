package engine_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// TestMain keeps the tests from the user's git settings and cache.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "lump-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for name, value := range map[string]string{"HOME": home, "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// fataler is a *testing.T or a *rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// project is a repository with a remote.
type project struct {
	t           fataler
	dir, remote string
	repo        *workspace.Repo
}

func newProject(t fataler) *project {
	t.Helper()
	top, err := os.MkdirTemp(os.Getenv("HOME"), "project-")
	must(t, err)
	p := &project{t: t, dir: filepath.Join(top, "clone"), remote: filepath.Join(top, "remote.git")}
	must(t, os.Mkdir(p.dir, 0o777))
	must(t, os.WriteFile(filepath.Join(p.dir, "README"), []byte("start\n"), 0o666))
	must(t, workspace.Create(context.Background(), p.dir, p.remote))
	p.repo, err = workspace.Open(context.Background(), p.dir)
	must(t, err)
	t.Cleanup(p.repo.Close)
	return p
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func (p *project) git(args ...string) string {
	p.t.Helper()
	out, err := exec.Command("git", append([]string{"-C", p.dir}, args...)...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) engine(lump *engine.Lump, opts engine.Options) *engine.Engine {
	p.t.Helper()
	e, err := engine.New(p.repo, lump, opts)
	must(p.t, err)
	return e
}

func named(names ...string) contexts.Source {
	return func(context.Context, contexts.Input) ([]contexts.Context, error) {
		list := make([]contexts.Context, len(names))
		for i, name := range names {
			list[i].Name = name
		}
		return list, nil
	}
}

// do is a step that calls a Go function.
func do(f func(context.Context, *steps.Call) error) steps.Step {
	return steps.Step{Run: steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
		return steps.Result{}, f(ctx, call)
	})}
}

// writeOwnFile makes a file that is named for the context.
func writeOwnFile(_ context.Context, call *steps.Call) error {
	name := call.Run.Context.Name
	return os.WriteFile(filepath.Join(call.Run.Workspace, name), []byte(name+"\n"), 0o666)
}
