//go:build integration && linux

package agent

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/internal/agent/modeltest"
)

// fault is an error of the model's service, and what lump must make of a real program's report of it.
type fault struct {
	agent, name string
	reply       modeltest.Reply
	// passes is set if only the first request gets the error.
	passes bool
	// onPlan signs claude in to a plan, where it would otherwise have a key.
	onPlan bool

	says string
	// status is that of all three contexts afterwards, and turns is how many were taken.
	status string
	turns  int
}

func faults(now time.Time) []fault {
	refusal := func(status int, kind, message string) modeltest.Reply {
		return modeltest.Reply{Status: status, Error: map[string]any{"type": kind, "code": kind, "message": message}}
	}
	reset := now.Add(72 * time.Hour).Truncate(time.Hour)
	workspaceLimit := func(kind string) modeltest.Reply {
		reply := refusal(http.StatusTooManyRequests, "usage_limit_reached", "No more.")
		reply.Header = map[string]string{"X-Codex-Rate-Limit-Reached-Type": kind}
		return reply
	}
	comeBack := "run again after " + reset.Format("Mon 2006-01-02 15:")
	return []fault{
		{agent: "claude", name: "server error", reply: modeltest.Reply{Status: http.StatusInternalServerError}, passes: true,
			says: "trying again in 2s", status: "committed", turns: 4},
		{agent: "claude", name: "unknown model", reply: refusal(http.StatusNotFound, "not_found_error", "model: scripted"),
			says: `correct the "model"`, status: "toDo", turns: 1},
		{agent: "claude", name: "no credit", reply: refusal(http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low."),
			says: "add credit", status: "toDo", turns: 1},
		{agent: "claude", name: "limit of a plan", onPlan: true, reply: modeltest.Reply{Status: http.StatusTooManyRequests, Header: map[string]string{
			"Anthropic-Ratelimit-Unified-Status":               "rejected",
			"Anthropic-Ratelimit-Unified-Reset":                fmt.Sprint(reset.Unix()),
			"Anthropic-Ratelimit-Unified-Representative-Claim": "seven_day",
		}}, says: comeBack, status: "toDo", turns: 1},
		{agent: "claude", name: "unheard of", reply: refusal(http.StatusBadRequest, "invalid_request_error", "The moon is full."),
			says: "The moon is full", status: "toDo", turns: 3},
		{agent: "claude", name: "too long", reply: refusal(http.StatusBadRequest, "invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum"),
			says: "too long", status: "failed", turns: 3},

		{agent: "codex", name: "server error", reply: modeltest.Reply{Status: http.StatusInternalServerError}, passes: true,
			says: "trying again in 2s", status: "committed", turns: 4},
		{agent: "codex", name: "at capacity", reply: refusal(http.StatusServiceUnavailable, "server_is_overloaded", "Busy."), passes: true,
			says: "trying again in 2s", status: "committed", turns: 4},
		{agent: "codex", name: "unknown model", reply: refusal(http.StatusNotFound, "model_not_found", "The model `scripted` does not exist or you do not have access to it."),
			says: `correct the "model"`, status: "toDo", turns: 1},
		{agent: "codex", name: "no credit", reply: refusal(http.StatusTooManyRequests, "insufficient_quota", "Pay up."),
			says: "add credit", status: "toDo", turns: 1},
		{agent: "codex", name: "unsupported model", reply: refusal(http.StatusBadRequest, "invalid_request_error", "The 'scripted' model is not supported."),
			says: `correct the "model"`, status: "toDo", turns: 1},
		{agent: "codex", name: "no credit in a workspace", reply: workspaceLimit("workspace_member_credits_depleted"),
			says: "add credit", status: "toDo", turns: 1},
		{agent: "codex", name: "spend cap", reply: workspaceLimit("workspace_member_usage_limit_reached"),
			says: "add credit", status: "toDo", turns: 1},
		{agent: "codex", name: "not in the plan", reply: refusal(http.StatusTooManyRequests, "usage_not_included", "No."),
			says: "add credit", status: "toDo", turns: 1},
		{agent: "codex", name: "limit of a plan", reply: modeltest.Reply{
			Status: http.StatusTooManyRequests, Error: map[string]any{"type": "usage_limit_reached", "code": nil, "resets_at": reset.Unix()},
		}, says: comeBack, status: "toDo", turns: 1},
		{agent: "codex", name: "unheard of", reply: refusal(http.StatusBadRequest, "invalid_request_error", "The moon is full."),
			says: "The moon is full", status: "toDo", turns: 3},
		{agent: "codex", name: "too long", reply: refusal(http.StatusBadRequest, "context_length_exceeded", "Your input exceeds the context window of this model."),
			says: "context window", status: "failed", turns: 3},
	}
}

func (f fault) check(t *testing.T, lump string) {
	script := []modeltest.Reply{f.reply}
	if f.passes {
		for range 3 {
			script = append(script, modeltest.Reply{Shell: "touch made"}, modeltest.Reply{Text: "Done."})
		}
	}
	p := newProject(t, f.agent, " [Unused.]", script...)

	// The programs' own retries would take minutes, and hide an error that passes.
	p.env = append(p.env, "CLAUDE_CODE_MAX_RETRIES=0")
	command := fmt.Sprintf("agent: %s, model: scripted, endpoint: %q", f.agent, p.model.URL+"/v1")
	switch {
	case f.agent == "codex":
		command += ", args: [-c, model_providers.lump.request_max_retries=0, -c, model_providers.lump.stream_max_retries=0]"
	case f.onPlan:
		command = "agent: claude"
		p.env = append(p.env, "ANTHROPIC_BASE_URL="+p.model.URL, "CLAUDE_CODE_OAUTH_TOKEN=made-up")
	}
	file := fmt.Sprintf("contexts: [a, b, c]\ntimeout: 2m\ncommand: it\ncommands:\n  it: {%s}\nprompt: Work.\n", command)
	if err := os.WriteFile(filepath.Join(p.dir, ".lump/lumps/job.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	p.run("git", "commit", "-qam", "Have three contexts")

	// An error that is taken for a passing one would hold the run for most of an hour.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	run := exec.CommandContext(ctx, lump, "run", "job", "--keep-going", "--json")
	run.Dir = p.dir
	run.Env = p.env
	printed, err := run.CombinedOutput()
	events := strings.ReplaceAll(string(printed), `\"`, `"`)
	turns := strings.Count(events, `"event":"stepStarted"`)
	if (err == nil) != f.passes || turns != f.turns || !strings.Contains(events, f.says) {
		t.Errorf("want %d turns and %q; the run gave %v after:\n%s", f.turns, f.says, err, events)
	}
	status := strings.ReplaceAll(p.run(lump, "status", "job", "--json"), " ", "")
	if !strings.Contains(status, fmt.Sprintf("%q:3", f.status)) {
		t.Errorf("want all to be %s:\n%s", f.status, status)
	}
}
