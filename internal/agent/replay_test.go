package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/lump/lump/steps"
)

// The streams in testdata are those of the real programs, talking to modeltest.
var recorded = []string{"claude", "codex", "opencode", "gemini", "copilot"}

// replay is the script of a program that prints the recording $STREAM.
const replay = `
for arg; do
	case $arg in --usage-output-file=*) cp "$RECORDINGS/$STREAM.usage.json" "${arg#*=}" 2>/dev/null;; esac
done
cat "$RECORDINGS/$STREAM.jsonl"
exit "${EXIT:-0}"`

// fixture is one context whose agent is a shell script.
type fixture struct {
	run *steps.Run
	t   *testing.T
	log syncBuffer
}

type syncBuffer struct {
	// mu guards buffer.
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

func newFixture(t *testing.T, config Config, script string) *fixture {
	t.Helper()
	preset, _ := Find(config.Agent)
	bin := t.TempDir()
	script = "#!/bin/sh\nprintf '%s\\n' \"$@\" >args; env >env; cat >prompt\n" + script
	if err := os.WriteFile(filepath.Join(bin, preset.Program), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	recordings, err := filepath.Abs(filepath.Join("testdata", preset.Name))
	if err != nil {
		t.Fatal(err)
	}
	definition, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t, run: &steps.Run{
		Workspace: t.TempDir(), Command: "agent", Commands: steps.Named(map[string]steps.Definition{"agent": definition}),
		Env: map[string]string{"PATH": bin + ":" + os.Getenv("PATH"), "RECORDINGS": recordings},
	}}
	f.run.Log = &f.log
	t.Cleanup(func() { _ = f.run.Close() })
	return f
}

func ask(stream string) steps.Step {
	return steps.Step{Prompt: steps.Text("Do it."), Env: map[string]string{"STREAM": stream}}
}

func (f *fixture) mustWalk(tree ...steps.Step) steps.Result {
	f.t.Helper()
	result, err := f.run.Walk(f.t.Context(), tree...)
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

// saw returns what the program last got: "args", "env" or "prompt".
func (f *fixture) saw(what string) string {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.run.Workspace, what))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(data)
}

func TestTwoTurns(t *testing.T) {
	for _, name := range recorded {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{Agent: name}, replay)
			want := steps.Usage{InputTokens: 2000, OutputTokens: 100}
			if name == "claude" {
				want.USD = 0.01
			}
			first, second := f.mustWalk(ask("first")), f.mustWalk(ask("resumed"))
			if first.Output != "Wrote a.txt." || second.Output != "Fixed it." || f.saw("prompt") != "Do it." {
				t.Errorf("answers %q and %q to %q", first.Output, second.Output, f.saw("prompt"))
			}
			if diff := cmp.Diff([]steps.Usage{want, want}, []steps.Usage{first.Usage, second.Usage}, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
				t.Errorf("usage of each turn:\n%s", diff)
			}
			if first.Session == "" || !strings.Contains(f.saw("args"), first.Session) {
				t.Errorf("session %q is not resumed by:\n%s", first.Session, f.saw("args"))
			}
			if calls := first.ToolCalls; len(calls) != 1 || !strings.Contains(calls[0].Input, "a.txt") || strings.TrimSpace(calls[0].Output) != "wrote" {
				t.Errorf("tool calls: %+v", calls)
			}
			if len(second.Refused) > 0 || strings.Contains(f.log.String(), "lump: skipped") {
				t.Errorf("refused %q, or an event is unknown:\n%s", second.Refused, f.log.String())
			}
		})
	}
}

func TestReportedFailures(t *testing.T) {
	paused := func(err error) bool { return errors.As(err, new(*steps.UnavailableError)) }
	stopped := func(err error) bool { return errors.Is(err, steps.ErrSignIn) }
	for _, name := range recorded {
		for _, tc := range []struct {
			stream, geminiExit string
			is                 func(error) bool
		}{{"rate-limit", "173", paused}, {"unreachable", "1", paused}, {"bad-key", "145", stopped}} {
			t.Run(name+"/"+tc.stream, func(t *testing.T) {
				f := newFixture(t, Config{Agent: name}, replay)
				// The others' events must be enough, even with exit code 0.
				if name == "gemini" {
					f.run.Env["EXIT"] = tc.geminiExit
				}
				result, err := f.run.Walk(t.Context(), ask(tc.stream))
				if !tc.is(err) || result.Session != "" {
					t.Errorf("error %v, session %q", err, result.Session)
				}
			})
		}
	}
}

func TestRefusedPermission(t *testing.T) {
	for _, name := range []string{"claude", "opencode", "gemini", "copilot"} {
		result := newFixture(t, Config{Agent: name}, replay).mustWalk(ask("refused"))
		if len(result.Refused) != 1 || !strings.Contains(result.Refused[0], "rm ") {
			t.Errorf("%s: refused %q", name, result.Refused)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for _, tc := range []struct{ name, agent, script, want string }{
		{"signed out", "claude", `cat "$RECORDINGS/signed-out.jsonl"`, "not signed in: claude says"},
		{"signed out on stderr", "gemini", `echo Invalid auth method selected. >&2; exit 41`, "selectedType"},
		{"no last event", "claude", `head -n 2 "$RECORDINGS/first.jsonl"`, "ended without finishing its turn"},
		{"silence", "codex", `true`, "ended without finishing its turn"},
		{"crash", "codex", `cat "$RECORDINGS/first.jsonl"; echo rate limit, not logged in >&2; exit 3`, "codex: exit status 3"},
		{"out of turns", "claude", `echo '{"type":"result","is_error":true,"subtype":"error_max_turns"}'`, "claude failed: error_max_turns"},
		{"out of credit", "codex", `echo '{"type":"turn.failed","error":{"message":"status 429: insufficient_quota"}}'`, "add credit"},
		{"waits for ever", "codex", `cat "$RECORDINGS/unreachable.jsonl"; sleep 600`, "the model is unavailable"},
	} {
		_, err := newFixture(t, Config{Agent: tc.agent}, tc.script).run.Walk(t.Context(), ask(""))
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: error %v, want %q", tc.name, err, tc.want)
		}
	}
}

func TestTheProjectMaySpeakOfRateLimits(t *testing.T) {
	for _, name := range recorded {
		f := newFixture(t, Config{Agent: name}, `sed -E 's/wrote|Wrote a.txt/429 rate limit, not logged in/g' "$RECORDINGS/first.jsonl"`)
		if got := f.mustWalk(ask("")).Output; got != "429 rate limit, not logged in." {
			t.Errorf("%s: answer %q", name, got)
		}
	}
}

func TestUnknownEventsAreLoggedAndSkipped(t *testing.T) {
	for _, name := range recorded {
		f := newFixture(t, Config{Agent: name}, `printf 'An "update is out\n{"type":"novel","usage":7}\n[1]\n'`+replay)
		if got := f.mustWalk(ask("first")).Output; got != "Wrote a.txt." || !strings.Contains(f.log.String(), "no event, novel") {
			t.Errorf("%s: answer %q, log:\n%s", name, got, f.log.String())
		}
	}
}

func TestEqualToolCallsCutTheTurn(t *testing.T) {
	for _, name := range recorded {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Config{Agent: name}, `for i in 1 2 3 4; do grep -v '"type":"result"' "$RECORDINGS/first.jsonl"; done; sleep 600`)
			step := ask("")
			step.LoopThreshold = 3
			if result := f.mustWalk(step); !result.Looped || len(result.ToolCalls) != 3 || result.Session == "" {
				t.Errorf("looped %v after %d calls, in session %q", result.Looped, len(result.ToolCalls), result.Session)
			}
		})
	}
}

func TestEqualToolCallsWithNewResultsAreProgress(t *testing.T) {
	f := newFixture(t, Config{Agent: "codex"}, `for i in 1 2 3 4; do sed "s/output\":\"wrote/&$i/" "$RECORDINGS/first.jsonl"; done`)
	step := ask("")
	step.LoopThreshold = 3
	if result := f.mustWalk(step); result.Looped || len(result.ToolCalls) != 4 {
		t.Errorf("looped %v after %d calls", result.Looped, len(result.ToolCalls))
	}
}

func TestLostSessionIsReplaced(t *testing.T) {
	f := newFixture(t, Config{Agent: "gemini"}, `if grep -q resume args; then echo "Error resuming session: none found." >&2; exit 42; fi`+replay)
	next := ask("resumed")
	next.Prompt = steps.Text("Go on.")
	result := f.mustWalk(ask("first"), next)
	if prompt := f.saw("prompt"); result.Output != "Fixed it." || !strings.Contains(prompt, "Do it.") || !strings.HasSuffix(prompt, "Go on.") {
		t.Errorf("answer %q to %q", result.Output, prompt)
	}
}

func TestTimeOutIsAFailure(t *testing.T) {
	f := newFixture(t, Config{Agent: "claude"}, `cat "$RECORDINGS/first.jsonl"; sleep 600`)
	f.run.Timeout = 200 * time.Millisecond
	if _, err := f.run.Walk(t.Context(), ask("")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error %v", err)
	}
}

func TestHugeLineKeepsMemoryFlat(t *testing.T) {
	const size = 70 << 20
	f := newFixture(t, Config{Agent: "claude"}, fmt.Sprintf(
		`printf '{"result":"'; head -c %d /dev/zero | tr '\0' x; echo '","type":"result","usage":{"output_tokens":7}}'`, size))
	f.run.Log = nil
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := f.mustWalk(ask(""))
	runtime.ReadMemStats(&after)
	if result.Usage.OutputTokens != 7 || !strings.HasSuffix(result.Output, "more bytes in the log]") {
		t.Errorf("usage %+v, answer of %d bytes", result.Usage, len(result.Output))
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 {
		t.Errorf("allocated %d MiB", allocated>>20)
	}
}
