package agent

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func gemini() Preset {
	return Preset{
		Name: "gemini", Program: "gemini", Install: "npm install -g @google/gemini-cli",
		signIn: `run gemini and sign in, or set GEMINI_API_KEY; an endpoint also needs ` +
			`security.auth.selectedType set to "gemini-api-key" in ~/.gemini/settings.json`,
		endpoint: anyEndpoint, tokens: true,
		needs: needs{
			folders: []sandbox.Folder{{
				Path:     "~/.gemini",
				Settings: []string{"settings.json", "trustedFolders.json", "google_accounts.json", "gemini-credentials.json", ".env", "*.md", "agents", "commands", "extensions", "hooks", "policies", "skills"},
				SignIn:   []string{"oauth_creds.json"},
			}},
			homeVariable:  "GEMINI_CLI_HOME",
			homeSubfolder: ".gemini",
			services:      []service{googleService},
		},
		signs: []string{"init"},
		start: startGemini, read: readGemini, end: endGemini,
	}
}

func startGemini(l *launch) error {
	l.add("--output-format=stream-json", "--skip-trust")
	l.option("--approval-mode", "yolo", "--yolo", "-y")
	l.option("--model", l.model, "-m")
	l.option("--resume", l.session)
	l.add(l.args...)
	if l.endpoint != "" {
		l.setenv("GOOGLE_GEMINI_BASE_URL", strings.TrimSuffix(l.endpoint, "/v1beta"))
		l.setKey("GEMINI_API_KEY")
	}
	return nil
}

type geminiEvent struct {
	Session                       string `json:"session_id"`
	Tool                          string `json:"tool_name"`
	ToolID                        string `json:"tool_id"`
	Role, Content, Status, Output string
	Parameters                    json.RawMessage
	Error                         struct{ Type, Message string }
	Stats                         struct {
		Total  int64 `json:"total_tokens"`
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

func readGemini(t *turn, kind string, line []byte) bool {
	switch e := decode[geminiEvent](line); kind {
	case "init":
		t.session = e.Session
	case "message":
		// The answer comes in pieces, and is what follows the last tool call.
		if e.Role == "assistant" && len(t.answer) < maxString {
			t.answer += e.Content
		}
	case "tool_use":
		t.answer = ""
		t.toolStarted(e.ToolID, e.Tool, string(e.Parameters))
	case "tool_result":
		if e.Error.Type == "policy_violation" || e.Error.Type == "path_not_in_workspace" {
			t.toolRefused(e.ToolID)
		}
		t.toolFinished(e.ToolID, e.Output)
	case "result":
		t.finished = true
		// Thinking is paid for as output, and shows only in the total.
		t.usage = steps.Usage{InputTokens: e.Stats.Input, OutputTokens: max(e.Stats.Output, e.Stats.Total-e.Stats.Input)}
		if e.Status != "success" {
			t.failure = &failure{code: e.Error.Type, message: e.Error.Message}
		}
	default:
		return kind == "error" // a warning; the result tells whether the turn failed
	}
	return true
}

// endGemini recovers the HTTP status: gemini's events leave it out, and it
// exits with its low byte.
func endGemini(t *turn, _ *launch, process steps.Result) {
	statuses := []int{
		http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
	}
	for _, status := range statuses {
		if t.failure != nil && process.ExitCode == status%256 {
			t.failure.status = status
		}
	}
}
