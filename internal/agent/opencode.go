package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func opencode() Preset {
	return Preset{
		Name: "opencode", Program: "opencode", Install: "npm install -g opencode-ai",
		signIn:   "run opencode auth login",
		endpoint: endpointWithModel, usd: true, tokens: true,
		needs: needs{
			folders: []sandbox.Folder{
				// Its sessions are rows of a database that has permissions too, so they stay in the stand-in.
				{Path: "$XDG_DATA_HOME/opencode", SignIn: []string{"auth.json"}},
				{Path: "$XDG_STATE_HOME/opencode", Settings: []string{"model.json"}},
				{Path: "$XDG_CONFIG_HOME/opencode", Settings: []string{"*"}},
			},
			services: []service{opencodeService, anthropicService, openAIService, googleService, openRouterService},
		},
		permissions: []string{"agent", "auto"},
		signs:       []string{"step_start"},
		start:       startOpencode, read: readOpencode,
	}
}

// opencodeGate exists because opencode creates its database on its first start,
// and two that do so at once fail.
var opencodeGate gate

func startOpencode(l *launch) error {
	l.gate = &opencodeGate
	l.add("run", "--format=json", "--dir="+l.call.Run.Workspace)
	if auto := l.permissions["auto"]; (auto == nil || isTrue(auto)) && !l.userPasses("--auto", "--no-auto") {
		l.add("--auto")
	}
	l.option("--agent", text(l.permissions["agent"]))
	model := l.model
	if l.endpoint != "" {
		if err := addOpencodeProvider(l); err != nil {
			return err
		}
		model = "lump/" + model
	}
	l.option("--model", model, "-m")
	l.option("--session", l.session)
	l.add(l.args...)
	return nil
}

// addOpencodeProvider describes the endpoint in opencode's inline configuration,
// beside whatever the user has there.
func addOpencodeProvider(l *launch) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	type object = map[string]any
	var config object
	if err := json.Unmarshal([]byte(cmp.Or(l.getenv(variable), "{}")), &config); err != nil || config == nil {
		return fmt.Errorf("$%s must hold a JSON object for lump to add the endpoint to", variable)
	}
	providers, ok := config["provider"].(object)
	if !ok {
		providers = object{}
	}
	providers["lump"] = object{
		"npm":     "@ai-sdk/openai-compatible",
		"options": object{"baseURL": l.endpoint, "apiKey": "{env:" + keyVariable + "}"},
		"models":  object{l.model: object{}},
	}
	config["provider"] = providers
	data, err := json.Marshal(config)
	l.setenv(variable, string(data))
	l.setKey(keyVariable)
	return err
}

type opencodeEvent struct {
	SessionID string
	Part      struct {
		Text, Tool, CallID string
		State              struct {
			Input         json.RawMessage
			Output, Error string
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message, ResponseBody string
			StatusCode            int
			ResponseHeaders       map[string]string
		}
	}
}

func readOpencode(t *turn, kind string, line []byte) bool {
	e := decode[opencodeEvent](line)
	t.session = cmp.Or(e.SessionID, t.session)
	switch part := e.Part; kind {
	case "text":
		t.answer = part.Text
	case "tool_use":
		t.toolStarted(part.CallID, part.Tool, string(part.State.Input))
		if isOpencodeRefusal(part.State.Error) {
			t.toolRefused(part.CallID)
		}
		t.toolFinished(part.CallID, part.State.Output+part.State.Error)
	case "step_finish":
		t.finished = true
		t.usage = t.usage.Add(steps.Usage{
			InputTokens:  part.Tokens.Input + part.Tokens.Cache.Read + part.Tokens.Cache.Write,
			OutputTokens: part.Tokens.Output + part.Tokens.Reasoning,
			USD:          part.Cost,
		})
	case "error":
		data := e.Error.Data
		t.failure = &failure{status: data.StatusCode, code: e.Error.Name + " " + data.ResponseBody, message: cmp.Or(data.Message, e.Error.Name)}
		if seconds, err := strconv.ParseInt(data.ResponseHeaders["retry-after"], 10, 32); err == nil {
			t.retryAfter = time.Duration(seconds) * time.Second
		}
	default:
		return kind == "step_start" || kind == "reasoning"
	}
	return true
}

// isOpencodeRefusal reports whether a tool's error is a permission that was denied.
func isOpencodeRefusal(message string) bool {
	return strings.HasPrefix(message, "The user has specified a rule") || strings.HasPrefix(message, "The user rejected permission")
}

// ReadOpencode returns the answer and the session in the output of a script
// that runs "opencode run --format json". It reports false for other output.
func ReadOpencode(output string) (answer, session string, ok bool) {
	t := &turn{preset: opencode()}
	for line := range strings.Lines(output) {
		t.event([]byte(line))
	}
	return t.answer, t.session, t.session != ""
}
