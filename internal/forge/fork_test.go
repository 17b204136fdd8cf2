package forge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lump/lump/internal/giturl"
)

func TestFork(t *testing.T) {
	// The list has one from the repository itself, one from our fork, and one from a stranger's.
	const (
		likeGitHub = `{"number":%d,"state":"open","head":{"ref":"lump/a","repo_id":%[1]d,"repo":{"id":%[1]d}},"base":{"repo_id":1,"repo":{"id":1}}}`
		likeGitLab = `{"iid":%d,"state":"opened","source_branch":"lump/a","source_project_id":%[1]d,"target_project_id":1}`
	)
	for _, tc := range []struct {
		kind, base, head, list, create, pull string
		checkSends, openSends                []string
	}{
		{
			"github", "/api/v3/repos/o/r", "/api/v3/repos/me/r", gitHubPulls, gitHubPulls, likeGitHub,
			[]string{`"head":"main"`}, []string{`"head":"me:lump/a"`, `"head_repo":"me/r"`},
		},
		{
			"gitea", "/api/v1/repos/o/r", "/api/v1/repos/me/r", "/api/v1/repos/o/r/pulls", "/api/v1/repos/o/r/pulls", likeGitHub,
			[]string{`"head":"main"`}, []string{`"head":"me:lump/a"`},
		},
		{
			"gitlab", "/api/v4/projects/o%2Fr", "/api/v4/projects/me%2Fr", "/api/v4/projects/o%2Fr/merge_requests", "/api/v4/projects/me%2Fr/merge_requests", likeGitLab,
			[]string{`"target_project_id":2`}, []string{`"source_branch":"lump/a"`, `"target_project_id":1`},
		},
	} {
		t.Run(tc.kind, func(t *testing.T) {
			s := newSite(t, tc.kind, "o/r", "me/r")
			s.on("GET "+tc.base, reply{status: 200, body: `{"id":1,"full_name":"o/r","path_with_namespace":"o/r"}`})
			s.on("GET "+tc.head,
				reply{status: 404, body: "{}"},
				reply{status: 200, body: `{"id":2}`},
				reply{status: 200, body: `{"id":2,"full_name":"me/r","path_with_namespace":"me/r","fork":true,"forked_from_project":{"id":1}}`})
			pull := func(from int) string { return fmt.Sprintf(tc.pull, from) }
			s.on("GET "+tc.list, reply{status: 200, body: "[" + pull(1) + "," + pull(2) + "," + pull(3) + "]"})
			s.on("POST "+tc.create, reply{status: 422, body: "{}"}, reply{status: 201, body: pull(2)})

			contains(t, fmt.Sprint(s.forge.CheckOpen(t.Context(), "main")), "git pushes to me/r", "does not have")
			contains(t, fmt.Sprint(s.forge.CheckOpen(t.Context(), "main")), "is no fork of o/r")
			if err := s.forge.CheckOpen(t.Context(), "main"); err != nil {
				t.Fatal(err)
			}
			if _, err := s.forge.Open(t.Context(), request); err != nil {
				t.Fatal(err)
			}
			contains(t, s.writes[0], tc.checkSends...)
			contains(t, s.writes[1], tc.openSends...)
			list, err := s.forge.PullRequests(t.Context(), "lump/")
			if got := summary(list); err != nil || got != "2 lump/a open" {
				t.Errorf("%s: %v", got, err)
			}
		})
	}
}

func TestAddressesThatGitUses(t *testing.T) {
	const url = "remote.origin.url=https://github.com/o/r.git "
	for config, want := range map[string]string{
		"remote.origin.url=gh:o/r url.git@github.com:.insteadof=gh:":             "https://github.com o/r",
		url + "remote.origin.url=https://gitlab.com/backup/r.git":                "https://github.com o/r",
		url + "url.https://new.example.com/.insteadof=https://github.com/":       "https://new.example.com o/r",
		url + "url.git@work:.insteadof=https://github.com/":                      "https://github.com o/r",
		url + "url./srv/mirror/.insteadof=https://github.com/":                   "https://github.com o/r",
		url + "url.https://cache.example.com/.insteadof=https://":                "https://github.com o/r",
		url + "remote.origin.pushurl=git@work:O/r":                               "https://github.com o/r",
		url + "remote.origin.pushurl=git@work:me/r":                              "https://github.com o/r me/r",
		url + "url.git@github.com:me/.pushinsteadof=https://github.com/o/":       "https://github.com o/r me/r",
		url + "url.https://m/.insteadof=https://github.com/ url..pushinsteadof=": "https://github.com o/r",
	} {
		f := New(Config{})
		entries := strings.Split(strings.ReplaceAll(config, "=", "\n"), " ")
		err := f.locate(giturl.ReadRemote(entries, "origin"))
		if got := strings.TrimSpace(f.address.server + " " + f.address.path + " " + f.pushPath); err != nil || got != want {
			t.Errorf("%s: got %q, want %q: %v", config, got, want, err)
		}
	}
}
