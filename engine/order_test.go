package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// TestHookOrder compares every hook of a run, and what git holds when it is
// called, with the documented order. "!" marks a new marker commit and "^" the push.
func TestHookOrder(t *testing.T) {
	const (
		up    = "setup main-up extra-up "
		down  = "extra-down main-down teardown "
		whole = up + "one late-up two late-down " + down
	)
	tests := []struct {
		name, trouble, at string
		keepGoing         bool
		want              string
		wantErr           error
	}{
		{name: "success", want: "workspace-up " + whole + "! " + whole + "! verify ^ workspace-down"},
		{name: "a step fails", trouble: "fail", at: "a one", wantErr: engine.ErrFailed,
			want: "workspace-up " + up + "one " + down + "workspace-down"},
		{name: "the second context fails", trouble: "fail", at: "b two", wantErr: engine.ErrFailed,
			want: "workspace-up " + whole + "! " + whole + "workspace-down"},
		{name: "a step fails, and the run keeps going", trouble: "fail", at: "a one", keepGoing: true, wantErr: engine.ErrFailed,
			want: "workspace-up " + up + "one " + down + whole + "! verify ^ workspace-down"},
		{name: "a step times out", trouble: "hang", at: "a one", wantErr: engine.ErrFailed,
			want: "workspace-up " + up + "one " + down + "workspace-down"},
		{name: "an interrupt", trouble: "interrupt", at: "b one", wantErr: context.Canceled,
			want: "workspace-up " + whole + "! " + up + "one " + down + "workspace-down"},
		{name: "an interrupt after the walk still commits", trouble: "interrupt", at: "a teardown", wantErr: context.Canceled,
			want: "workspace-up " + whole + "! workspace-down"},
		{name: "the lump's setup fails", trouble: "fail", at: "a setup", wantErr: engine.ErrFailed,
			want: "workspace-up setup teardown workspace-down"},
		{name: "a command's setup fails", trouble: "fail", at: "a main-up", wantErr: engine.ErrFailed,
			want: "workspace-up setup main-up main-down teardown workspace-down"},
		{name: "the workspace's setup fails", trouble: "fail", at: " workspace-up", wantErr: engine.ErrFailed,
			want: "workspace-up workspace-down"},
		{name: "a command's teardown fails", trouble: "fail", at: "a extra-down",
			want: "workspace-up " + whole + "! " + whole + "! verify ^ workspace-down"},
		{name: "the lump's teardown fails", trouble: "fail", at: "a teardown",
			want: "workspace-up " + whole + "! " + whole + "! verify ^ workspace-down"},
		{name: "the workspace's teardown fails", trouble: "fail", at: " workspace-down",
			want: "workspace-up " + whole + "! " + whole + "! verify ^ workspace-down"},
		{name: "verify fails", trouble: "fail", at: " verify", wantErr: engine.ErrFailed,
			want: "workspace-up " + whole + "! " + whole + "! verify workspace-down"},
	}
	for _, kind := range []engine.WorkspaceKind{engine.WorkspaceWorktree, engine.WorkspaceBranch} {
		for _, tt := range tests {
			t.Run(string(kind)+"/"+tt.name, func(t *testing.T) {
				t.Parallel()
				p := newProject(t)
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				var got []string
				markers, pushed := "", ""
				hook := func(name string) steps.Hook {
					return func(ctx context.Context, call *steps.Call) error {
						if name == "setup" || name == "teardown" || name == "verify" || name == "workspace-down" {
							if now := p.git("log", "--all", "--grep=LUMP:", "--format=%s"); now != markers {
								markers, got = now, append(got, "!")
							}
							if now := p.git("-C", p.remote, "branch", "--list", "lump/*"); now != pushed {
								pushed, got = now, append(got, "^")
							}
						}
						got = append(got, name)
						if call.Run.Context.Name+" "+name != tt.at {
							return nil
						}
						switch tt.trouble {
						case "interrupt":
							interrupt()
							return ctx.Err()
						case "hang":
							<-ctx.Done()
							return nil
						}
						return errors.New("trouble")
					}
				}
				command := func(name string) steps.Definition {
					return steps.Definition{Setup: hook(name + "-up"), Teardown: hook(name + "-down"),
						Command: steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
							return steps.Result{}, errors.Join(writeOwnFile(ctx, call), hook(call.Prompt)(ctx, call))
						})}
				}
				first := steps.Step{Prompt: steps.Text("one")}
				if tt.trouble == "hang" {
					first.Timeout = 50 * time.Millisecond
				}
				lump := &engine.Lump{
					Name: "x", Contexts: named("a", "b"), ContextsPerBranch: engine.All, Workspace: kind,
					Command: "main", RegisterCommands: []string{"extra"},
					Commands: steps.Named(map[string]steps.Definition{"main": command("main"), "extra": command("extra"), "late": command("late")}),
					Steps: []steps.Step{first, {StepsFn: func(context.Context, *steps.Call) ([]steps.Step, error) {
						return []steps.Step{{Prompt: steps.Text("two"), Command: "late"}}, nil
					}}},
					Setup: hook("setup"), Teardown: hook("teardown"), Verify: hook("verify"),
					PostSetupWorkspace: hook("workspace-up"), PostTeardownWorkspace: hook("workspace-down"),
				}
				_, err := p.engine(lump, engine.Options{}).Run(ctx, engine.RunOptions{KeepGoing: tt.keepGoing})
				if !errors.Is(err, tt.wantErr) {
					t.Errorf("Run = %v, want %v", err, tt.wantErr)
				}
				if got := strings.Join(got, " "); got != tt.want {
					t.Errorf("order:\n got %s\nwant %s", got, tt.want)
				}
				if status := p.git("status", "--short", "--branch"); status != "## main...origin/main" {
					t.Errorf("the checkout is left as %q", status)
				}
			})
		}
	}
}
