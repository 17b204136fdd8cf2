package agent

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/lump/lump/steps"
)

func TestCommandLines(t *testing.T) {
	type vars = map[string]any
	allow := func(set vars) vars { return vars{"agentPermissions": set} }
	const endpoint = "http://127.0.0.1:1/v1"
	lumpcode := &Lumpcode{Warn: func(message string) { t.Error(message) }}
	extra := func(args ...any) vars { return vars{"extraArgs": args} }
	for _, tc := range []struct {
		config       Config
		lump, step   vars
		want, absent string // words of the arguments or the environment
	}{
		{config: Config{Agent: "claude-code"}, want: "--permission-mode=acceptEdits --allowedTools=Bash", absent: "--model"},
		{config: Config{Agent: "claude"}, lump: vars{"model": "a"}, want: "--model=a"},
		{config: Config{Agent: "claude", Model: "b"}, lump: vars{"model": "a"}, want: "--model=b"},
		{config: Config{Agent: "claude", Model: "b"}, step: vars{"model": "c"}, want: "--model=c"},
		{config: Config{Agent: "claude", Args: []string{"--add-dir", "{WHERE}"}}, lump: vars{"WHERE": "there"}, want: "--add-dir there"},
		{config: Config{Agent: "claude", Endpoint: endpoint}, want: "ANTHROPIC_BASE_URL=http://127.0.0.1:1\n"},
		{
			config: Config{Agent: "claude"},
			lump:   allow(vars{"permissionMode": "plan", "allowedTools": []any{"Read"}, "disallowedTools": "Edit", "addDirs": []any{"x"}, "bare": true}),
			want:   "--permission-mode=plan --allowedTools=Read --disallowedTools=Edit --add-dir=x --bare", absent: "--allowedTools=Bash",
		},
		{config: Config{Agent: "codex", Args: []string{"-s", "read-only"}}, want: "read-only", absent: "workspace-write"},
		{config: Config{Agent: "codex"}, lump: allow(vars{"sandbox": "a"}), step: allow(vars{"sandbox": "b"}), want: "--sandbox=b"},
		{config: Config{Agent: "codex"}, lump: allow(vars{"dangerouslyBypassApprovalsAndSandbox": true}), want: "--dangerously-bypass", absent: "--sandbox"},
		{config: Config{Agent: "opencode"}, lump: allow(vars{"auto": false, "agent": "plan"}), want: "--agent=plan", absent: "--auto"},
		{config: Config{Agent: "opencode", Model: "m", Endpoint: endpoint}, want: `--model=lump/m "baseURL":"` + endpoint},
		{
			config: Config{Agent: "copilot"}, lump: allow(vars{"writablePaths": []any{"/src"}, "denyShell": []any{"git:*"}}),
			want: "--allow-tool=write(/src) --deny-tool=shell(git:*)", absent: "--allow-all-tools",
		},
		{config: Config{Agent: "cursor"}, lump: allow(vars{"cursorConfigDir": "/c"}), want: "--print --force CURSOR_CONFIG_DIR=/c"},
		{config: Config{Agent: "claude"}, lump: extra("--mine"), want: "-p", absent: "--mine"},
		{config: Config{Agent: "claude", Lumpcode: lumpcode}, want: "--disallowedTools=Bash(git commit push", absent: "--allowedTools"},
		{config: Config{Agent: "claude", Lumpcode: lumpcode}, lump: extra("--lumps"), step: extra("--steps", "{AS_IS}"), want: "--steps\n{AS_IS}", absent: "--lumps"},
		{config: Config{Agent: "copilot", Lumpcode: lumpcode}, want: "--deny-tool=shell(git commit) push)"},
		{config: Config{Agent: "cursor", Lumpcode: lumpcode}, want: "--trust --sandbox=enabled"},
		{config: Config{Agent: "aider", Model: "m", Endpoint: endpoint}, want: "--no-auto-commits --model=openai/m OPENAI_API_BASE=" + endpoint},
		{config: Config{Agent: "aider"}, want: "--yes-always --no-analytics"},
		{config: Config{Agent: "aider", Args: []string{"--analytics"}}, want: "--analytics", absent: "--no-analytics"},
	} {
		f := newFixture(t, tc.config, "exit 1")
		f.run.Variables = tc.lump
		f.mustWalk(steps.Step{Prompt: steps.Text("Do it."), Variables: tc.step, ContinueOnError: new(true)})
		args := f.saw("args")
		for word := range strings.SplitSeq(tc.want, " ") {
			if !strings.Contains(args+f.saw("env"), word) {
				t.Errorf("%+v: no %q in the environment or in:\n%s", tc.config, word, args)
			}
		}
		if tc.absent != "" && strings.Contains(args, tc.absent) {
			t.Errorf("%+v: %q in:\n%s", tc.config, tc.absent, args)
		}
	}
}

func TestLumpcodeVariablesWithNoEffect(t *testing.T) {
	var warned []string
	warn := func(message string) { warned = append(warned, strings.Fields(message)[0]) }
	f := newFixture(t, Config{Agent: "claude", Lumpcode: &Lumpcode{Warn: warn}}, "exit 1")
	f.run.Variables = map[string]any{"outputDetail": "quiet", "newChat": true, "agentPermissions": map[string]any{"denyShell": "rm", "bare": true}}
	f.mustWalk(steps.Step{Prompt: steps.Text("Do it."), ContinueOnError: new(true)})
	if got := strings.Join(warned, " "); got != "agentPermissions.denyShell newChat outputDetail" {
		t.Errorf("warned of %s", got)
	}
}

func TestChats(t *testing.T) {
	// The program names a new session after the prompt, and answers with the one it is in.
	f := newFixture(t, Config{Agent: "cursor"}, `id=$(sed -n 's/--resume=//p' args); id=${id:-$(cat prompt)}
echo "{\"type\":\"result\",\"session_id\":\"$id\",\"result\":\"$id\"}"`)
	var got []string
	step := func(prompt string, variables map[string]any) steps.Step {
		return steps.Step{Prompt: steps.Text(prompt), Variables: variables, PostCommand: func(_ context.Context, _ *steps.Call, r steps.Result) ([]steps.Step, error) {
			got = append(got, r.Output)
			return nil, nil
		}}
	}
	f.mustWalk(step("a", nil), step("b", nil), steps.Step{Steps: []steps.Step{step("c", map[string]any{"newChat": true})}}, step("d", nil),
		step("e", map[string]any{"chatIdIndex": 0.0}), step("f", map[string]any{"chatIdIndex": "2.0"}), step(" ", nil))
	if got := strings.Join(got, ""); got != "aaccac" {
		t.Errorf("sessions %q", got)
	}
	if _, err := f.run.Walk(t.Context(), step("g", map[string]any{"chatIdIndex": "9"})); err == nil || !strings.Contains(err.Error(), "no earlier step") {
		t.Errorf("error %v", err)
	}
}

func TestMisspeltPermissionIsRefused(t *testing.T) {
	f := newFixture(t, Config{Agent: "claude"}, replay)
	f.run.Variables = map[string]any{"agentPermissions": map[string]any{"disalowedTools": "Bash"}}
	if _, err := f.run.Walk(t.Context(), ask("first")); err == nil || !strings.Contains(err.Error(), `unknown key "disalowedTools"`) {
		t.Errorf("error %v", err)
	}
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"use one of claude, codex": {Agent: "clod"},
		"must be a URL":            {Agent: "codex", Endpoint: "localhost:11434"},
		"cannot use another":       {Agent: "cursor", Endpoint: "http://localhost"},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: error %v", config, err)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, preset := range Presets() {
		definition, err := New(Config{Agent: preset.Name})
		if err != nil {
			t.Fatal(err)
		}
		run := &steps.Run{Workspace: t.TempDir()}
		_, walkErr := run.Walk(t.Context(), steps.Step{Prompt: steps.Text("Do it."), CommandFn: definition.Command})
		for _, err := range []error{definition.Check(t.Context()), errors.Join(walkErr, run.Close())} {
			if !errors.Is(err, steps.ErrCannotRun) || !strings.Contains(err.Error(), preset.Install) {
				t.Errorf("%s: error %v", preset.Name, err)
			}
		}
	}
}

func TestGateHoldsOthersUntilTheFirstHasStarted(t *testing.T) {
	var g gate
	started, _ := g.enter(t.Context())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := g.enter(ended); err == nil {
		t.Error("a second one got in")
	}
	started()
	if _, err := g.enter(t.Context()); err != nil {
		t.Error(err)
	}
}
