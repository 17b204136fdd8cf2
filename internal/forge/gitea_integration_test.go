//go:build integration

package forge

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge/forgetest"
	"github.com/lump/lump/internal/forge/giteatest"
)

func TestRealGitea(t *testing.T) {
	type object = giteatest.Object
	server := giteatest.Start(t)
	call := func(method, path string, body object) string {
		t.Helper()
		reply, err := server.Call(method, path, body)
		if err != nil {
			t.Fatal(err)
		}
		return string(reply)
	}
	call(http.MethodPost, "/orgs", object{"username": "acme"})
	call(http.MethodPost, "/orgs/acme/labels", object{"name": "shared", "color": "#000000"})
	call(http.MethodPost, "/orgs/acme/teams", object{"name": "web", "permission": "write", "includes_all_repositories": true, "units": []string{"repo.code", "repo.pulls"}})
	call(http.MethodPost, "/orgs/acme/repos", object{"name": "app", "auto_init": true, "default_branch": "main"})
	for i := range 4 {
		call(http.MethodPost, fmt.Sprint("/repos/acme/app/contents/f", i), object{"content": "eA==", "new_branch": fmt.Sprint("lump/x/", i)})
	}

	t.Setenv("GITEA_TOKEN", server.Token)
	f := mustNew(t, "", server.URL+"/acme/app.git")
	open := func(i int, request engine.NewPullRequest) (engine.PullRequest, error) {
		request.Branch = fmt.Sprint("lump/x/", i)
		request.Base = "main"
		request.Title = strings.Repeat("é", 300)
		return f.Open(t.Context(), request)
	}
	first, err := open(0, engine.NewPullRequest{
		Draft:     true,
		Body:      strings.Repeat("x", 60_000),
		Labels:    []string{"new", "shared"},
		Reviewers: []string{"acme/web", giteatest.User},
	})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, call(http.MethodGet, "/repos/acme/app/pulls/1", nil), `"draft":true`, `"name":"new"`, `"name":"shared"`, `"name":"web"`)
	if again, err := open(0, engine.NewPullRequest{}); err != nil || again.Number != first.Number {
		t.Errorf("opened %d after %d: %v", again.Number, first.Number, err)
	}
	if pr, err := open(1, engine.NewPullRequest{Reviewers: []string{"nobody"}}); pr.Number != 2 || err == nil {
		t.Errorf("with an unknown reviewer: %d, %v", pr.Number, err)
	}
	if _, err := open(2, engine.NewPullRequest{}); err != nil {
		t.Fatal(err)
	}
	if err := server.Merge("acme/app", 2, "squash"); err != nil {
		t.Fatal(err)
	}
	call(http.MethodPatch, "/repos/acme/app/pulls/3", object{"state": "closed"})
	// To fill more than a page, open and close pull requests for one branch over and over.
	for range giteaPage {
		pr, err := open(3, engine.NewPullRequest{})
		if err != nil {
			t.Fatal(err)
		}
		call(http.MethodPatch, fmt.Sprint("/repos/acme/app/pulls/", pr.Number), object{"state": "closed"})
	}

	all, err := f.PullRequests(t.Context(), "lump/x/")
	if err != nil || len(all) != giteaPage+3 {
		t.Fatalf("%d pull requests: %v", len(all), err)
	}
	contains(t, summary(all), "1 lump/x/0 open", "2 lump/x/1 merged", "3 lump/x/2 closed")
	for _, pr := range all {
		if pr.Head == "" || (pr.MergeCommit != "") != (pr.State == engine.PullRequestMerged) {
			t.Errorf("%d: head %q, merge commit %q", pr.Number, pr.Head, pr.MergeCommit)
		}
	}

	t.Setenv("GITEA_TOKEN", "not-the-token")
	_, err = mustNew(t, "", server.URL+"/acme/app.git").PullRequests(t.Context(), "")
	contains(t, fmt.Sprint(err), "does not accept the token in GITEA_TOKEN")
}

func TestContractOnRealGitea(t *testing.T) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, host(t, forgetest.RealGitea)) })
	}
}
