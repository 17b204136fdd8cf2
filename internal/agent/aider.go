package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

func aider() Preset {
	return Preset{
		Name: "aider", Program: "aider", Untested: true,
		Install:  "pipx install aider-chat",
		endpoint: endpointWithModel,
		start:    startAider,
	}
}

// startAider keeps aider's own files out of the workspace. Its session is a
// history file, and its repository map is off because the map's cache is a
// folder that would be committed.
func startAider(l *launch) error {
	dir, err := l.chats.folder()
	if err != nil {
		return err
	}
	message := filepath.Join(dir, "message.md")
	if err := os.WriteFile(message, []byte(l.call.Prompt), 0o600); err != nil {
		return err
	}
	if l.session != "" {
		l.add("--restore-chat-history")
	}
	l.session = cmp.Or(l.session, newUUID())
	l.add("--message-file="+message, "--yes-always", "--no-pretty", "--no-check-update",
		"--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--chat-history-file="+filepath.Join(dir, l.session+".md"), "--input-history-file="+filepath.Join(dir, "input"))
	l.option("--map-tokens", "0")
	model := l.model
	if l.endpoint != "" {
		model = "openai/" + strings.TrimPrefix(model, "openai/")
		l.setenv("OPENAI_API_BASE", l.endpoint)
		l.setKey("OPENAI_API_KEY")
	}
	l.option("--model", model)
	l.add(l.args...)
	return nil
}
