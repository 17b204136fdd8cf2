package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func codex() Preset {
	return Preset{
		Name: "codex", Program: "codex", Install: "npm install -g @openai/codex",
		signIn:   "run codex login, or set CODEX_API_KEY",
		endpoint: anyEndpoint, tokens: true,
		needs: needs{
			folders: []sandbox.Folder{{
				Path:     "~/.codex",
				Settings: []string{"*.toml", "*.md", "hooks.json", "agents", "hooks", "packages", "plugins", "prompts", "rules", "skills"},
				Sessions: []string{"sessions"},
				SignIn:   []string{"auth.json"},
			}},
			homeVariable: "CODEX_HOME",
			services:     []service{openAIService},
		},
		permissions: []string{"addDirs", "dangerouslyBypassApprovalsAndSandbox", "sandbox"},
		signs:       []string{"thread.", "item."},
		start:       startCodex, read: readCodex,
	}
}

func startCodex(l *launch) error {
	const bypass = "--dangerously-bypass-approvals-and-sandbox"
	l.add("exec", "--json")
	switch {
	case l.userPasses(bypass):
	case isTrue(l.permissions["dangerouslyBypassApprovalsAndSandbox"]):
		l.add(bypass)
	default:
		mode := "workspace-write"
		if l.isSandboxed() {
			// Not every machine lets codex start its own sandbox inside lump's. All of
			// its commands would then fail, and it would still exit with 0.
			mode = "danger-full-access"
		}
		l.option("--sandbox", cmp.Or(text(l.permissions["sandbox"]), mode), "-s")
		l.add("-c", `approval_policy="never"`)
	}
	l.each("--add-dir", "addDirs")
	l.option("--model", l.model, "-m")
	if l.endpoint != "" {
		l.setKey(keyVariable)
		l.add("-c", `model_provider="lump"`,
			"-c", fmt.Sprintf(`model_providers.lump={name="lump",base_url=%q,wire_api="responses",env_key=%q}`, l.endpoint, keyVariable))
	}
	l.add(l.args...)
	if l.session != "" {
		l.add("resume", l.session)
	}
	l.add("-")
	return nil
}

type codexEvent struct {
	Thread  string `json:"thread_id"`
	Message string
	Error   struct{ Message string }
	Usage   struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
	Item codexItem
}

type codexItem struct {
	ID, Type, Status, Text, Command, Tool, Query string
	Output                                       string `json:"aggregated_output"`
	Changes, Arguments, Result                   json.RawMessage
}

// maxOffline is how often codex may say that it waits for the network. It would wait for ever.
const maxOffline = 3

func readCodex(t *turn, kind string, line []byte) bool {
	e := decode[codexEvent](line)
	switch kind {
	case "thread.started":
		t.session = e.Thread
	case "item.started":
		t.calledTool = t.calledTool || slices.Contains(codexTools, e.Item.Type)
	case "item.completed":
		t.offline = 0
		readCodexItem(t, e.Item)
	case "turn.completed":
		t.finished = true
		t.failure = nil
		t.total = steps.Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output}
	case "turn.failed":
		t.failure = codexFailure(e.Error.Message)
	case "error":
		t.failure = codexFailure(e.Message)
		if strings.Contains(e.Message, "waiting for network") {
			t.offline++
			if t.offline >= maxOffline {
				t.failure.code = "connection_failed"
				t.stop()
			}
		}
	default:
		return kind == "turn.started" || kind == "item.updated"
	}
	return true
}

// codexTools are the types of the items that are tool calls.
var codexTools = []string{"command_execution", "file_change", "mcp_tool_call", "web_search"}

func readCodexItem(t *turn, item codexItem) {
	switch {
	case item.Type == "agent_message":
		t.answer = item.Text
	case slices.Contains(codexTools, item.Type):
		input := cmp.Or(item.Command, item.Query, string(item.Changes), string(item.Arguments))
		t.toolStarted(item.ID, cmp.Or(item.Tool, item.Type), input)
		if item.Status == "declined" {
			t.toolRefused(item.ID)
		}
		if item.Type == "file_change" && item.Status == "completed" {
			// This event names the files but not the edits. Several different edits of
			// one file would look like a loop, so the count of repeats starts again.
			t.repeats = 0
		}
		t.toolFinished(item.ID, cmp.Or(item.Output, string(item.Result)))
	}
}

// codexFailure finds the HTTP status, which codex gives only in its message.
func codexFailure(message string) *failure {
	f := &failure{message: message}
	if _, rest, ok := strings.Cut(message, "status"); ok {
		_, _ = fmt.Sscanf(strings.TrimLeft(rest, ": "), "%3d", &f.status)
	}
	return f
}
