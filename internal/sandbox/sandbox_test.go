package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhichVariablesPass(t *testing.T) {
	env := []string{"PLAIN=1", "A_TOKEN=secret", "NPM_TOKEN=secret", "SSH_AUTH_SOCK=/s", "GIT_CONFIG_VALUE_0=x", "HTTPS_PROXY=secret"}
	policy := Policy{Env: []string{"NPM_*", "GIT_*"}, LooksSecret: func(entry string) bool { return strings.HasSuffix(entry, "=secret") }}
	if passed, _ := policy.sift(env); !slices.Equal(passed, []string{"PLAIN=1", "NPM_TOKEN=secret", "HTTPS_PROXY=secret"}) {
		t.Errorf("with an open network these pass: %v", passed)
	}
	policy.LimitNetwork = true
	if _, withheld := policy.sift(env); !slices.Equal(withheld, []string{"A_TOKEN", "SSH_AUTH_SOCK", "GIT_CONFIG_VALUE_0", "HTTPS_PROXY"}) {
		t.Errorf("with a limited network these are withheld: %v", withheld)
	}
}

func TestExpand(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_DATA_HOME", "/data")
	t.Setenv("KUBECONFIG", "/a:relative:/b")
	t.Setenv("DOCKER_HOST", "unix:///d.sock")
	t.Setenv("NETRC", "")
	for place, want := range map[string]string{
		"~/.ssh":              "/home/me/.ssh",
		"$XDG_CONFIG_HOME/gh": "/home/me/.config/gh",
		"$XDG_DATA_HOME/x":    "/data/x",
		"$KUBECONFIG":         "/a /b",
		"$DOCKER_HOST":        "/d.sock",
		"$NETRC":              "",
	} {
		if got := strings.Join(expand(place), " "); got != want {
			t.Errorf("%s stands for %q, want %q", place, got, want)
		}
	}
}

func TestMovedFoldersOfAgentsAreHidden(t *testing.T) {
	for variable, want := range map[string]string{
		"CLAUDE_CONFIG_DIR": "/claude",
		"CODEX_HOME":        "/codex",
		"COPILOT_HOME":      "/copilot",
		"GEMINI_CLI_HOME":   "/gemini/.gemini",
	} {
		t.Setenv(variable, strings.TrimSuffix(want, "/.gemini"))
		if !slices.ContainsFunc(credentialPlaces, func(place string) bool { return slices.Contains(expand(place), want) }) {
			t.Errorf("with $%s, %s is not hidden", variable, want)
		}
	}
}

func TestASignInAndItsCopy(t *testing.T) {
	const absent, link = "", "a link"
	for _, test := range []struct{ name, original, inside, wantOriginal, wantInside string }{
		{"the agent renews it", `"old"`, `"agent"`, `"agent"`, `"agent"`},
		{"the user renews it", `"user"`, `"old"`, `"user"`, `"user"`},
		{"both do", `"user"`, `"agent"`, `"user"`, `"user"`},
		{"the agent is in the middle of writing", `"old"`, `"age`, `"old"`, `"age`},
		{"the user is", `"us`, `"old"`, `"us`, `"old"`},
		{"a step deletes it", `"old"`, absent, `"old"`, absent},
		{"the user has signed out", absent, `"agent"`, absent, `"agent"`},
		{"a step links it to another file", `"old"`, link, `"old"`, `"other"`},
		{"and then the user renews it", `"user"`, link, `"user"`, `"user"`},
	} {
		dir := t.TempDir()
		file := &signIn{original: filepath.Join(dir, "original"), copy: filepath.Join(dir, "copy"), agreed: []byte(`"old"`)}
		other := filepath.Join(dir, "other")
		for path, content := range map[string]string{file.original: test.original, file.copy: test.inside, other: `"other"`} {
			var err error
			if content == link {
				err = os.Symlink(other, path)
			} else if content != absent {
				err = os.WriteFile(path, []byte(content), 0o600)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if err := file.sync(); err != nil {
			t.Errorf("%s: %v", test.name, err)
		}
		for path, want := range map[string]string{file.original: test.wantOriginal, file.copy: test.wantInside, other: `"other"`} {
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("%s: the %s holds %s, want %s", test.name, filepath.Base(path), got, want)
			}
		}
	}
}
