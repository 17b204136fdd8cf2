package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// listedCount is more than two pages on every forge.
const listedCount = 230

type listedRepo struct {
	ID          int             `json:"id"`
	Name        string          `json:"name"`
	Path        string          `json:"path_with_namespace"`
	Archived    bool            `json:"archived"`
	Topics      []string        `json:"topics"`
	Permissions map[string]bool `json:"permissions,omitempty"`
	CloneURL    string          `json:"clone_url"`
}

// serveListing answers at one path with repositories r000, r001 and so on, in pages as each
// forge gives them. r001 is archived and r002 read-only. On GitLab, r229 is in a subgroup.
func serveListing(t *testing.T, kind, path string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		query := r.URL.Query()
		if r.URL.EscapedPath() != path || !strings.Contains(r.Header.Get("Authorization")+r.Header.Get("Private-Token"), "right") {
			http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
			return
		}
		var all []listedRepo
		for i := range listedCount {
			repo := listedRepo{ID: i + 1, Name: fmt.Sprintf("r%03d", i), Archived: i == 1, Topics: []string{"go"}, CloneURL: "https://elsewhere.invalid/x.git"}
			repo.Path = "platform/" + repo.Name
			switch {
			case kind != "gitlab":
				repo.Permissions = map[string]bool{"pull": true, "push": i != 2}
			case i == 2 && query.Get("min_access_level") == "30":
				continue
			case i == listedCount-1 && strings.Contains(path, "/groups/") && query.Get("include_subgroups") != "true":
				continue
			case i == listedCount-1:
				repo.Path = "platform/team/" + repo.Name
			}
			all = append(all, repo)
		}
		page, _ := strconv.Atoi(query.Get("page"))
		// Each server gives fewer than it is asked for.
		const size = 30
		if page*size < len(all) {
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, path, page+1))
			w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
		}
		w.Header().Set("X-Total-Count", strconv.Itoa(len(all)))
		_ = json.NewEncoder(w).Encode(all[(page-1)*size : min(page*size, len(all))])
	}))
	t.Cleanup(server.Close)
	return server
}

func TestListingReadsEveryPage(t *testing.T) {
	for _, c := range []struct{ kind, path, last string }{
		{"github", "/api/v3/orgs/platform/repos", "r229"},
		{"github", "/api/v3/users/platform/repos", "r229"},
		{"gitea", "/api/v1/orgs/platform/repos", "r229"},
		{"gitea", "/api/v1/users/platform/repos", "r229"},
		{"gitlab", "/api/v4/groups/platform/projects", "team/r229"},
		{"gitlab", "/api/v4/users/platform/projects", "team/r229"},
	} {
		t.Run(c.path, func(t *testing.T) {
			server := serveListing(t, c.kind, c.path)
			t.Setenv(kindNamed(c.kind).variables[0], "right")
			org := server.URL + "/platform/"
			found, err := NewServers(org).Organization(t.Context(), org, c.kind, "")
			if err != nil {
				t.Fatal(err)
			}
			all := found.Repositories
			if len(all) != listedCount {
				t.Fatalf("listed %d repositories, want %d", len(all), listedCount)
			}
			if last := all[len(all)-1]; last.Name != c.last || last.Address != org+c.last+".git" || !slices.Equal(last.Topics, []string{"go"}) {
				t.Errorf("the last is %+v, want %s on the same server", last, c.last)
			}
			for i, repo := range all {
				if repo.Archived != (i == 1) || repo.ReadOnly != (i == 2) {
					t.Errorf("repository %d is %+v", i, repo)
				}
			}
		})
	}
}

func TestListingGoesPastAPageThatGiteaHasEmptied(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Total-Count", "55")
		visible := []listedRepo{}
		switch r.URL.Query().Get("page") {
		case "1":
			w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=2>; rel="next"`, r.Host, r.URL.Path))
		case "2":
			visible = append(visible, listedRepo{Name: "shared"})
		}
		_ = json.NewEncoder(w).Encode(visible)
	}))
	defer server.Close()
	t.Setenv("GITEA_TOKEN", "guest")
	found, err := NewServers(server.URL).Organization(t.Context(), server.URL+"/platform", "gitea", "")
	if err != nil || len(found.Repositories) != 1 {
		t.Errorf("Organization = %+v, %v; want the repository of the second page", found, err)
	}
}

func TestAnEmptyListingWithNoTokenIsAnError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "[]") }))
	defer server.Close()
	t.Setenv("GITEA_TOKEN", "")
	t.Setenv("FORGEJO_TOKEN", "")
	_, err := NewServers(server.URL).Organization(t.Context(), server.URL+"/platform", "gitea", "")
	if err == nil || !strings.Contains(err.Error(), "has no public repository") || !strings.Contains(err.Error(), "GITEA_TOKEN") {
		t.Errorf("Organization = %v, want an error that names the token", err)
	}
}

func TestATokenGoesOnlyToItsHost(t *testing.T) {
	t.Setenv("PATH", "")
	t.Setenv("GITHUB_TOKEN", "general")
	t.Setenv("GITEA_TOKEN", "general")
	t.Setenv("LUMP_TOKEN_GIT__EU_EXAMPLE_COM_3000", "own")
	for _, c := range []struct {
		kind, server string
		others       []string
		want         string
	}{
		{"gitea", "https://git.example.com", []string{"git@git.example.com:a/b.git", "/srv/c.git"}, "general"},
		{"gitea", "https://git.example.com", []string{"https://other.example.com/a/b"}, ""},
		{"gitea", "https://git.example.com", []string{"https://git.example.com:8443/a/b"}, ""},
		{"gitea", "https://git-eu.example.com:3000", []string{"https://other.example.com/a/b"}, "own"},
		{"gitea", "https://git.eu.example.com:3000", []string{"https://other.example.com/a/b"}, ""},
		{"github", "https://github.com", []string{"https://gitlab.com/a/b"}, "general"},
		{"github", "https://github.com", []string{"https://github.example.com/a/b"}, ""},
		{"github", "https://github.example.com", []string{"https://github.com/a/b"}, ""},
		{"github", "https://github.com", []string{"https://api.github.com"}, "general"},
		{"github", "https://gitlab.com", []string{"https://github.com/a/b"}, ""},
	} {
		at := address{server: c.server, path: "a/b"}
		got, _, err := NewServers(append(c.others, c.server+"/a/b")...).at(at).signIn(t.Context(), kindNamed(c.kind), at)
		if got != c.want || c.want == "" && !strings.Contains(err.Error(), "set "+at.tokenVariable()) {
			t.Errorf("beside %v, %s gets the token %q (%v), want %q", c.others, c.server, got, err, c.want)
		}
	}
}

func TestGitGetsTheTokenOnlyForItsServer(t *testing.T) {
	t.Setenv("GITEA_TOKEN", "")
	t.Setenv("FORGEJO_TOKEN", "right")
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_TERMINAL_PROMPT", "0")
	server := serveListing(t, "gitea", "/api/v1/orgs/platform/repos")
	found, err := NewServers(server.URL).Organization(t.Context(), server.URL+"/platform", "gitea", "")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{server.URL + "/platform/r000.git": true, "https://elsewhere.invalid/x.git": false} {
		for key, value := range found.GitConfig {
			ask := exec.CommandContext(t.Context(), "git", "-c", key+"="+value, "credential", "fill")
			ask.Stdin = strings.NewReader("url=" + address + "\n\n")
			out, _ := ask.Output()
			if got := strings.Contains(string(out), "password=right\n"); got != want || strings.Contains(value, "right") {
				t.Errorf("for %s, the helper %q gives %q", address, value, out)
			}
		}
	}
}

func TestGitGetsNoTokenThatTheAPIMayNot(t *testing.T) {
	t.Setenv("GITEA_TOKEN", "meant for the organisation's server")
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_TERMINAL_PROMPT", "0")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Total-Count", "1")
		_ = json.NewEncoder(w).Encode([]listedRepo{{Name: "public"}})
	}))
	defer other.Close()
	home := serveListing(t, "gitea", "/api/v1/orgs/platform/repos")
	found, err := NewServers(home.URL).Organization(t.Context(), home.URL+"/platform", "gitea", other.URL)
	if err != nil {
		t.Fatal(err)
	}
	address := found.Repositories[0].Address
	key := "credential." + other.URL + ".helper"
	if found.GitConfig[key] == "" {
		t.Fatalf("git's settings for %s are %v", address, found.GitConfig)
	}
	ask := exec.CommandContext(t.Context(), "git", "-c", key+"="+found.GitConfig[key], "credential", "fill")
	ask.Stdin = strings.NewReader("url=" + address + "\n\n")
	if out, _ := ask.Output(); strings.Contains(string(out), "meant for") {
		t.Errorf("for %s, git gets %q", address, out)
	}
}
