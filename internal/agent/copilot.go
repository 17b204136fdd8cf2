package agent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/plainfile"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func copilot() Preset {
	return Preset{
		Name: "copilot", Program: "copilot", Install: "npm install -g @github/copilot",
		signIn:   "run copilot login, or set COPILOT_GITHUB_TOKEN",
		endpoint: endpointWithModel, tokens: true,
		needs: needs{
			folders: []sandbox.Folder{{
				Path: "~/.copilot",
				// config.json has the token, which does not expire, among settings.
				Settings: []string{"*.json", "*.md", "agents", "hooks", "installed-plugins", "instructions", "skills"},
				Sessions: []string{"session-state"},
			}},
			homeVariable: "COPILOT_HOME",
			services:     []service{copilotService},
		},
		permissions: []string{"denyShell", "writablePaths"},
		signs:       []string{"session."},
		start:       startCopilot, read: readCopilot, end: endCopilot,
	}
}

func startCopilot(l *launch) error {
	dir, err := l.chats.folder(l.call.Run)
	if err != nil {
		return err
	}
	l.usageFile = filepath.Join(dir, "usage.json")
	// copilot names its session only in its last event, which a turn that is cut short
	// lacks. So lump chooses the name.
	l.session = cmp.Or(l.session, newUUID())
	l.add("--output-format=json", "--no-ask-user", "--session-id="+l.session, "--usage-output-file="+l.usageFile)

	if l.permissions["writablePaths"] != nil {
		l.add("--allow-tool=shell")
	} else if !l.userPasses("--allow-all-tools", "--allow-tool") {
		l.add("--allow-all-tools")
	}
	for _, path := range texts(l.permissions["writablePaths"]) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(l.call.Run.Workspace, path)
		}
		l.add("--allow-tool=write(" + path + ")")
	}
	if l.asLumpcode {
		l.add("--deny-tool=shell(git commit)", "--deny-tool=shell(git push)")
	}
	for _, rule := range texts(l.permissions["denyShell"]) {
		if !strings.HasPrefix(rule, "shell(") {
			rule = "shell(" + rule + ")"
		}
		l.add("--deny-tool=" + rule)
	}
	l.option("--model", l.model)
	l.add(l.args...)
	if l.endpoint != "" {
		l.setenv("COPILOT_PROVIDER_BASE_URL", l.endpoint)
		if l.getenv(keyVariable) != "" {
			l.setKey("COPILOT_PROVIDER_API_KEY")
		}
	}
	return nil
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])  // it never fails
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the variant of RFC 9562
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

type copilotEvent struct {
	ExitCode int
	Data     struct {
		Content, ToolCallID, ToolName, ErrorType, Message string
		StatusCode                                        int
		Arguments                                         json.RawMessage
		Result                                            struct{ Content string }
		Error                                             struct{ Code, Message string }
	}
}

func readCopilot(t *turn, kind string, line []byte) bool {
	e := decode[copilotEvent](line)
	switch data := e.Data; kind {
	case "assistant.message":
		t.answer = cmp.Or(data.Content, t.answer)
	case "tool.execution_start":
		t.toolStarted(data.ToolCallID, data.ToolName, string(data.Arguments))
	case "tool.execution_complete":
		if data.Error.Code == "denied" {
			t.toolRefused(data.ToolCallID)
		}
		// copilot ends a command's output with a number that differs each time. It is
		// dropped, or repeated commands would never be seen to give equal results.
		output, _, _ := strings.Cut(data.Result.Content, "<shellId: ")
		t.toolFinished(data.ToolCallID, output+data.Error.Message)
	case "session.error":
		t.failure = &failure{status: data.StatusCode, code: data.ErrorType, message: data.Message}
	case "result":
		t.finished = e.ExitCode == 0
	default:
		family, _, _ := strings.Cut(kind, ".")
		return slices.Contains([]string{"session", "user", "assistant", "model", "tool", "abort"}, family)
	}
	return true
}

// endCopilot reads the tokens, which copilot's events leave out.
func endCopilot(t *turn, l *launch, _ steps.Result) {
	data, err := plainfile.Read(l.usageFile)
	if err != nil {
		// A killed process writes no file. Its tokens are in the next turn's total.
		return
	}
	_ = os.Remove(l.usageFile)
	report := decode[struct {
		ModelMetrics map[string]struct{ Usage steps.Usage }
	}](data)
	for _, model := range report.ModelMetrics {
		t.total = t.total.Add(model.Usage)
	}
}
