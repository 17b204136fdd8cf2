package agent

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func cursor() Preset {
	return Preset{
		Name: "cursor", Aliases: []string{"cursor-agent"}, Program: "cursor-agent", Untested: true,
		Install: "curl https://cursor.com/install -fsS | bash",
		signIn:  "run cursor-agent login, or set CURSOR_API_KEY",
		tokens:  true,
		needs: needs{
			folders: []sandbox.Folder{
				{Path: "~/.cursor", Settings: []string{"*.json", "commands", "hooks", "rules", "skills"}, Sessions: []string{"chats"}},
				{Path: "$XDG_CONFIG_HOME/cursor", SignIn: []string{"auth.json"}},
			},
			services: []service{cursorService},
		},
		permissions: []string{"cursorConfigDir"},
		// Its other events have the form of claude's.
		signs: []string{"tool_call"},
		start: startCursor, read: readCursor, end: endCursor,
	}
}

func startCursor(l *launch) error {
	l.add("--print", "--output-format=stream-json", "--force")
	if l.asLumpcode {
		l.add("--trust")
		l.option("--sandbox", "enabled")
	}
	l.option("--model", l.model)
	l.option("--resume", l.session)
	l.add(l.args...)
	if dir := text(l.permissions["cursorConfigDir"]); dir != "" {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(l.call.Run.ProjectRoot, dir)
		}
		l.setenv("CURSOR_CONFIG_DIR", dir)
	}
	return nil
}

type cursorEvent struct {
	Subtype, Result string
	Session         string                                            `json:"session_id"`
	IsError         bool                                              `json:"is_error"`
	CallID          string                                            `json:"call_id"`
	Call            map[string]struct{ Args, Result json.RawMessage } `json:"tool_call"`
	Usage           struct{ InputTokens, CacheReadTokens, CacheWriteTokens, OutputTokens int64 }
}

func readCursor(t *turn, kind string, line []byte) bool {
	e := decode[cursorEvent](line)
	t.session = cmp.Or(e.Session, t.session)
	switch kind {
	case "tool_call":
		t.calledTool = true
		for name, call := range e.Call {
			if e.Subtype == "completed" && call.Result != nil {
				t.toolStarted(e.CallID, name, string(call.Args))
				t.toolFinished(e.CallID, string(call.Result))
			}
		}
	case "result":
		t.finished = true
		t.usage = steps.Usage{
			InputTokens:  e.Usage.InputTokens + e.Usage.CacheReadTokens + e.Usage.CacheWriteTokens,
			OutputTokens: e.Usage.OutputTokens,
		}
		if e.IsError {
			t.failure = &failure{message: e.Result}
		} else {
			t.answer = e.Result
		}
	default:
		return kind == "system" || kind == "user" || kind == "assistant" || kind == "thinking"
	}
	return true
}

// endCursor reads the error of a failed turn, which cursor gives on stderr and in
// no event. What its tools print goes into their events, so the words are its own.
func endCursor(t *turn, _ *launch, process steps.Result) {
	if t.failure == nil && process.ExitCode > 0 && strings.TrimSpace(process.Stderr) != "" {
		t.failure = &failure{message: process.Stderr}
	}
}
