package agent

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/proxy"
	"github.com/lump/lump/internal/sandbox"
)

// needs is what a preset's program must have in a sandbox.
type needs struct {
	// folders are the program's own. If homeVariable is set, the first one is at its
	// value, or at homeSubfolder below that.
	folders       []sandbox.Folder
	homeVariable  string
	homeSubfolder string
	files         []string
	// services are those at which it may find its model.
	services []service
}

// A service is a vendor of models.
type service struct {
	// keys are the variables that sign in to it, as patterns.
	keys []string
	// hosts serve the models and renew sign-ins. Each of urlVariables can name another.
	hosts        []string
	urlVariables []string
}

var (
	anthropicService = service{
		keys:         []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_*"},
		hosts:        []string{"api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai"},
		urlVariables: []string{"ANTHROPIC_BASE_URL"},
	}
	openAIService = service{
		keys:         []string{"OPENAI_*", "CODEX_*"},
		hosts:        []string{"api.openai.com", "auth.openai.com", "chatgpt.com"},
		urlVariables: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"},
	}
	googleService = service{
		keys:         []string{"GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
		hosts:        []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
		urlVariables: []string{"GOOGLE_GEMINI_BASE_URL"},
	}
	// GH_TOKEN and GITHUB_TOKEN would do for copilot too, but they are the forge's.
	copilotService = service{
		keys:         []string{"COPILOT_*"},
		hosts:        []string{"*.githubcopilot.com", "api.github.com"},
		urlVariables: []string{"COPILOT_PROVIDER_BASE_URL"},
	}
	cursorService     = service{keys: []string{"CURSOR_*"}, hosts: []string{"*.cursor.sh"}}
	opencodeService   = service{keys: []string{"OPENCODE_*"}, hosts: []string{"opencode.ai", "models.opencode.ai", "models.dev"}}
	openRouterService = service{keys: []string{"OPENROUTER_*"}, hosts: []string{"openrouter.ai"}}
)

var _ sandbox.Guest = command{}

// Needs tells a sandbox what to hold for the command.
func (c command) Needs(getenv func(string) string) sandbox.Agent {
	n := c.preset.needs
	agent := sandbox.Agent{Folders: slices.Clone(n.folders), Files: n.files}
	if n.homeVariable != "" && getenv(n.homeVariable) != "" {
		agent.Folders[0].Path = filepath.Join(getenv(n.homeVariable), n.homeSubfolder)
	}
	addURL := func(text string) {
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			agent.Hosts = append(agent.Hosts, proxy.HostOf(u))
		}
	}
	if c.config.Endpoint != "" {
		addURL(c.config.Endpoint)
		return agent
	}
	for _, s := range n.services {
		for _, host := range s.hosts {
			addURL("https://" + host)
		}
		for _, name := range s.urlVariables {
			addURL(getenv(name))
		}
	}
	return agent
}

// passKeys gives the program the keys that a sandbox withholds from other children.
// With an endpoint, those of the other services are of no use to it.
func (l *launch) passKeys(services []service) {
	if l.endpoint != "" {
		services = services[:1]
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(services, func(s service) bool { return sandbox.Matches(s.keys, name) }) {
			l.setenv(name, l.getenv(name))
		}
	}
}

func (l *launch) isSandboxed() bool { return l.call.Run.Sandbox != nil }
