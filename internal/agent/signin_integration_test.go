//go:build integration && linux

package agent

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lump/lump/internal/agent/modeltest"
)

// An expiredSignIn is an agent's file with a token that it must renew before its turn.
type expiredSignIn struct {
	agent, file, content string
	// env points the agent at the model, and at the server that renews tokens.
	env func(p *project, tokens string) []string
}

func expiredSignIns() []expiredSignIn {
	return []expiredSignIn{
		{
			agent:   "claude",
			file:    ".claude/.credentials.json",
			content: `{"claudeAiOauth": {"accessToken": "old", "refreshToken": "old", "expiresAt": 1, "scopes": ["user:inference", "user:profile"]}}`,
			env: func(p *project, tokens string) []string {
				// The address for renewals is fixed, so the server stands in as a proxy.
				return []string{"ANTHROPIC_BASE_URL=" + p.model.URL, "HTTPS_PROXY=" + tokens, "NO_PROXY=127.0.0.1", "NODE_TLS_REJECT_UNAUTHORIZED=0"}
			},
		},
		{
			agent: "codex",
			file:  ".codex/auth.json",
			content: fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
				"tokens": {"id_token": %q, "access_token": %[1]q, "refresh_token": "old", "account_id": "a"}}`, jwt(1)),
			env: func(p *project, tokens string) []string {
				p.writeInHome(".codex/config.toml", fmt.Sprintf(`model_provider = "it"
					model_providers.it = {name = "it", base_url = "%s/v1", wire_api = "responses", requires_openai_auth = true}
					check_for_update_on_startup = false
					analytics.enabled = false`, p.model.URL))
				return []string{"CODEX_REFRESH_TOKEN_URL_OVERRIDE=" + tokens + "/oauth/token"}
			},
		},
	}
}

func jwt(expires int64) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, expires)) + ".e30"
}

// check has the agent take a turn in the sandbox. The user's own file must then have the new token.
func (s expiredSignIn) check(t *testing.T, lump string) {
	p := newProject(t, s.agent, " [Go.]", modeltest.Reply{Text: "Done."})
	p.writeInHome("../repo/.lump/lumps/job.yaml", "contexts: [a]\ntimeout: 2m\nsandbox: true\nprompt: Go.\ncommand: "+s.agent)
	p.writeInHome(s.file, s.content)
	p.env = append(p.env, s.env(p, startTokenServer(t))...)
	p.run(lump, "run", "job")
	if got := p.run("sh", "-c", `cat ~/"$0"`, s.file); !strings.Contains(got, "renewed") {
		t.Errorf("%s holds %s", s.file, got)
	}
}

func (p *project) writeInHome(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, "../home", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

// startTokenServer returns the URL of a server that renews any token. As a proxy, it
// joins every tunnel to a twin of itself that speaks TLS.
func startTokenServer(t *testing.T) string {
	renew := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/oauth/token") {
			http.NotFound(w, r)
			return
		}
		const farOff = 1 << 32
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "id_token": %[1]q, "refresh_token": "renewed", "expires_in": 86400, "scope": "user:inference user:profile"}`, jwt(farOff))
	})
	twin := httptest.NewTLSServer(renew)
	t.Cleanup(twin.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			renew(w, r)
			return
		}
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		far, err := net.Dial("tcp", twin.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, far) }()
		_, _ = io.Copy(far, client)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
