package agent

import (
	"slices"
	"testing"

	"github.com/lump/lump/internal/proxy"
	"github.com/lump/lump/internal/sandbox"
)

func needsOf(preset Preset, env map[string]string) sandbox.Agent {
	return command{preset: preset}.Needs(func(name string) string { return env[name] })
}

func TestAVariableMovesTheAgentsFolder(t *testing.T) {
	for _, test := range []struct {
		preset         Preset
		variable, want string
	}{
		{claude(), "CLAUDE_CONFIG_DIR", "/elsewhere"},
		{codex(), "CODEX_HOME", "/elsewhere"},
		{copilot(), "COPILOT_HOME", "/elsewhere"},
		{gemini(), "GEMINI_CLI_HOME", "/elsewhere/.gemini"},
		{gemini(), "UNRELATED", "~/.gemini"},
	} {
		got := needsOf(test.preset, map[string]string{test.variable: "/elsewhere"}).Folders[0].Path
		if got != test.want {
			t.Errorf("with $%s, %s's folder is %s, want %s", test.variable, test.preset.Name, got, test.want)
		}
	}
}

func TestOpencodeReachesItsListOfModels(t *testing.T) {
	hosts := needsOf(opencode(), nil).Hosts
	if !slices.Contains(hosts, proxy.Host{Name: "models.opencode.ai", Port: 443}) {
		t.Errorf("opencode may reach only %v", hosts)
	}
}
