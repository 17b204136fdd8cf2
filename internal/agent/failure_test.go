package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/internal/outage"
	"github.com/lump/lump/steps"
)

// reaction names what lump does about a turn's error.
func reaction(err error) string {
	switch {
	case err == nil:
		return "none"
	case errors.Is(err, steps.ErrSignIn), errors.As(err, new(*outage.Error)):
		return "stop"
	case errors.As(err, new(*steps.UnavailableError)):
		return "pause"
	case errors.As(err, new(*outage.BlankTurn)):
		return "blank"
	}
	return "fail"
}

func TestReactions(t *testing.T) {
	codex := func(message string) string { return `{"type":"turn.failed","error":{"message":"` + message + `"}}` }
	const claudeError = `{"type":"result","is_error":true,"result":"Odd."`
	for _, tc := range []struct{ agent, stdout, stderr, exit, want string }{
		{agent: "claude", stdout: claudeError + `,"api_error_status":500}`, want: "pause"},
		{agent: "claude", stdout: claudeError + `,"api_error_status":404}`, want: "stop"},
		{agent: "claude", stdout: claudeError + `}`, want: "blank"},
		{agent: "claude", stdout: claudeError + `,"usage":{"input_tokens":5}}`, want: "fail"},
		{agent: "claude", stderr: "unknown option", exit: "2", want: "blank"},
		{agent: "claude", stdout: `{"type":"result","is_error":true,"result":"Prompt is too long"}`, want: "fail"},
		{agent: "codex", stdout: codex("Your workspace is out of credits."), want: "stop"},
		{agent: "codex", stdout: codex("You hit your spend cap set in your workspace."), want: "stop"},
		{agent: "codex", stdout: codex("request timed out"), want: "pause"},
		{agent: "codex", stdout: codex("Odd."), want: "blank"},
		{agent: "codex", stdout: `{"type":"item.started","item":{"type":"command_execution"}}` + "\n" + codex("Odd."), want: "fail"},
		{agent: "gemini", stdout: `{"type":"result","status":"error","error":{"message":"Quota exceeded for metric x"}}`, exit: "173", want: "pause"},
		{agent: "gemini", stdout: `{"type":"result","status":"error"}`, exit: "148", want: "stop"},
		{agent: "cursor", stdout: `{"type":"system"}`, stderr: "You've hit your usage limit", exit: "1", want: "pause"},
		{agent: "cursor", stderr: "Cannot use this model: x.", exit: "1", want: "stop"},
		{agent: "cursor", stdout: `{"type":"result"}`, stderr: "near your usage limit", want: "none"},
		{agent: "aider", stdout: "Aider v1\nlitellm.AuthenticationError: no\nCheck your API key.", want: "stop"},
		{agent: "aider", stdout: "litellm.RateLimitError: OpenAIException - You exceeded\nyour current quota", want: "stop"},
		{agent: "aider", stdout: "litellm.BadRequestError: LLM Provider NOT provided.", want: "stop"},
		{agent: "aider", stdout: "litellm.Timeout: slow\nRetrying in 0.2 seconds...\nlitellm.Timeout: slow", want: "pause"},
		{agent: "aider", stdout: "litellm.Timeout: slow\nRetrying in 0.2 seconds...\nNothing to do.", want: "none"},
		{agent: "aider", stdout: "It raises:\nlitellm.AuthenticationError: no\nTokens: 2k sent, 9 received.", want: "none"},
		{agent: "aider", stdout: "Tokens: 2k sent, 0 received.\nModel m has hit a token limit!", want: "fail"},
		{agent: "aider", stdout: "litellm.BadRequestError: odd", want: "fail"},
	} {
		f := newFixture(t, Config{Agent: tc.agent}, `printf '%s\n' "$OUT"; printf %s "$ERR" >&2; exit "${EXIT:-0}"`)
		step := ask("")
		step.Env = map[string]string{"OUT": tc.stdout, "ERR": tc.stderr, "EXIT": tc.exit}
		if _, err := f.run.Walk(t.Context(), step); reaction(err) != tc.want {
			t.Errorf("%+v: %s, after the error %v", tc, reaction(err), err)
		}
	}
}

func TestUntilReset(t *testing.T) {
	now := time.Date(2030, time.March, 1, 13, 0, 0, 0, time.FixedZone("", 3600))
	for message, want := range map[string]time.Duration{
		"Buy more or try again at 3:05 PM.":            2*time.Hour + 6*time.Minute,
		"Try again at Mar 3rd, 2030 12:59 PM.":         48 * time.Hour,
		"Try again at 9:00 AM.":                        0,
		"Try again later.":                             0,
		"when your monthly cycle ends on 3/2/2030.":    35 * time.Hour,
		"Your quota will reset after 2h52m39s. Sorry.": 2*time.Hour + 52*time.Minute + 39*time.Second,
	} {
		if got := untilReset(message, now); got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestCursorCountsCachedTokens(t *testing.T) {
	f := newFixture(t, Config{Agent: "cursor"}, `echo '{"type":"result","usage":{"inputTokens":1,"cacheReadTokens":20,"cacheWriteTokens":300,"outputTokens":4}}'`)
	if got := f.mustWalk(ask("")).Usage; got != (steps.Usage{InputTokens: 321, OutputTokens: 4}) {
		t.Errorf("usage %+v", got)
	}
}

func TestAiderGetsMentionedFiles(t *testing.T) {
	f := newFixture(t, Config{Agent: "aider"}, "")
	for _, name := range []string{"a.go", "my notes (1).md", "@types.ts", "example.com", "../outside"} {
		if err := os.WriteFile(filepath.Join(f.run.Workspace, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f.mustWalk(steps.Step{Prompt: steps.Text("@a.go, then `@my notes (1).md` and @@types.ts.\nNot me@example.com, @../outside, @none, @. or again @a.go")})
	files := slices.DeleteFunc(strings.Split(f.saw("args"), "\n"), func(arg string) bool { return !strings.HasPrefix(arg, "--file=") })
	if want := []string{"--file=a.go", "--file=my notes (1).md", "--file=@types.ts"}; !slices.Equal(files, want) {
		t.Errorf("got %q", files)
	}
	if !strings.Contains(f.saw("env"), "BROWSER=true\n") {
		t.Error("aider may open a browser")
	}
}
