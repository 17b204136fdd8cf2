package agent

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func claude() Preset {
	return Preset{
		Name: "claude", Aliases: []string{"claude-code"}, Program: "claude",
		Install:  "npm install -g @anthropic-ai/claude-code",
		signIn:   "run claude and sign in with /login, or set ANTHROPIC_API_KEY",
		endpoint: anyEndpoint, usd: true, tokens: true,
		needs: needs{
			folders: []sandbox.Folder{{
				Path:     "~/.claude",
				Settings: []string{"settings*.json", ".claude.json", "*.md", "*.sh", "agents", "commands", "hooks", "local", "output-styles", "plugins", "rules", "scripts", "skills"},
				Sessions: []string{"projects"},
				SignIn:   []string{".credentials.json"},
			}},
			homeVariable: "CLAUDE_CONFIG_DIR",
			files:        []string{"~/.claude.json"},
			services:     []service{anthropicService},
		},
		permissions: []string{"addDirs", "allowedTools", "bare", "disallowedTools", "permissionMode"},
		signs:       []string{"system", "assistant"},
		start:       startClaude, read: readClaude,
		end: func(t *turn, _ *launch, _ steps.Result) {
			if !t.finished {
				t.usage = t.replyUsage
			}
		},
	}
}

func startClaude(l *launch) error {
	l.add("-p", "--output-format=stream-json", "--verbose")
	l.option("--permission-mode", cmp.Or(text(l.permissions["permissionMode"]), "acceptEdits"), "--dangerously-skip-permissions")
	if l.asLumpcode {
		l.add("--disallowedTools=Bash(git commit *)", "--disallowedTools=Bash(git push *)")
	} else if l.permissions["allowedTools"] == nil {
		l.option("--allowedTools", "Bash", "--allowed-tools")
	}
	l.each("--allowedTools", "allowedTools")
	l.each("--disallowedTools", "disallowedTools")
	l.each("--add-dir", "addDirs")
	if isTrue(l.permissions["bare"]) {
		l.add("--bare")
	}
	l.option("--model", l.model)
	l.option("--resume", l.session)
	l.add(l.args...)
	if l.endpoint != "" {
		l.setenv("ANTHROPIC_BASE_URL", strings.TrimSuffix(l.endpoint, "/v1"))
		if l.getenv("ANTHROPIC_API_KEY") == "" || l.getenv(keyVariable) != "" {
			l.setenv("ANTHROPIC_API_KEY", "")
			l.setKey("ANTHROPIC_AUTH_TOKEN")
		}
	}
	return nil
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) usage() steps.Usage {
	return steps.Usage{InputTokens: u.Input + u.CacheWrite + u.CacheRead, OutputTokens: u.Output}
}

type claudeNotice struct {
	Session string `json:"session_id"`
	Limit   struct {
		Status   string
		ResetsAt int64
		// IsUsingOverage is set while extra credit pays for what the plan rejects.
		IsUsingOverage bool
	} `json:"rate_limit_info"`
}

type claudeMessage struct {
	Error   string
	Message struct {
		ID      string
		Usage   claudeUsage
		Content []struct {
			Type, ID, Name, Text string
			Input, Content       json.RawMessage
			ToolUseID            string `json:"tool_use_id"`
		}
	}
}

type claudeResult struct {
	Subtype, Result string
	Session         string `json:"session_id"`
	Errors          []string
	IsError         bool    `json:"is_error"`
	Status          int     `json:"api_error_status"`
	APIError        string  `json:"api_error"`
	TotalUSD        float64 `json:"total_cost_usd"`
	Usage           claudeUsage
	// Unlike Usage, this counts subagents too.
	ByModel map[string]struct {
		InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64
	} `json:"model_usage_since_last_result"`
	Denials []struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
}

func readClaude(t *turn, kind string, line []byte) bool {
	switch kind {
	case "assistant", "user":
		readClaudeMessage(t, kind, decode[claudeMessage](line))
	case "result":
		readClaudeResult(t, decode[claudeResult](line))
	case "system", "rate_limit_event":
		e := decode[claudeNotice](line)
		t.session = cmp.Or(e.Session, t.session)
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 && !e.Limit.IsUsingOverage {
			t.retryAfter = time.Until(time.Unix(e.Limit.ResetsAt, 0))
		}
	default:
		return false
	}
	return true
}

func readClaudeMessage(t *turn, role string, e claudeMessage) {
	// One reply comes as an event for each of its blocks, all with its usage.
	if role == "assistant" && e.Message.ID != t.replyID {
		t.replyID = e.Message.ID
		t.replyUsage = t.replyUsage.Add(e.Message.Usage.usage())
	}
	for _, block := range e.Message.Content {
		switch {
		case e.Error != "":
			t.failure = &failure{code: e.Error, message: block.Text}
		case block.Type == "text" && role == "assistant":
			t.answer = block.Text
		case block.Type == "tool_use":
			t.toolStarted(block.ID, block.Name, string(block.Input))
		case block.Type == "tool_result":
			t.toolFinished(block.ToolUseID, plain(block.Content))
		}
	}
}

func readClaudeResult(t *turn, e claudeResult) {
	t.finished = true
	t.session = cmp.Or(e.Session, t.session)
	t.total.USD = e.TotalUSD
	if len(e.ByModel) == 0 {
		t.usage = t.usage.Add(e.Usage.usage())
	}
	for _, u := range e.ByModel {
		t.usage = t.usage.Add(claudeUsage{u.InputTokens, u.CacheCreationInputTokens, u.CacheReadInputTokens, u.OutputTokens}.usage())
	}
	for _, denial := range e.Denials {
		t.refuse(denial.Name, string(denial.Input))
	}
	if !e.IsError {
		t.answer = e.Result
		t.failure = nil
		return
	}
	code := e.APIError
	if t.failure != nil {
		code += " " + t.failure.code
	}
	t.failure = &failure{status: e.Status, code: code, message: cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)}
}
