package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/giturl"
)

const token = "s3cret-t0ken"

// mustNew returns the forge of a remote that fetches from url, and pushes there or to pushURL.
func mustNew(t *testing.T, kind, url string, pushURL ...string) *Forge {
	t.Helper()
	config := []string{"remote.origin.url\n" + url}
	for _, url := range pushURL {
		config = append(config, "remote.origin.pushurl\n"+url)
	}
	f := New(Config{Kind: kind})
	if err := f.locate(giturl.ReadRemote(config, "origin")); err != nil {
		t.Fatal(err)
	}
	return f
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in: %.2000s", want, got)
		}
	}
}

func summary(list []engine.PullRequest) string {
	var lines []string
	for _, pr := range list {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s %s", pr.Number, pr.Branch, pr.State, pr.MergeCommit)))
	}
	return strings.Join(lines, "; ")
}

// site is a loopback server, and a Forge that talks to it and only notes its waits.
type site struct {
	mux    *http.ServeMux
	forge  *Forge
	url    string
	writes []string
	waits  []time.Duration
}

func newSite(t *testing.T, kind, repo string, fork ...string) *site {
	t.Helper()
	for _, variable := range []string{"GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"} {
		t.Setenv(variable, token+"\n")
	}
	s := &site{mux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The token must go only to a server whose kind is known.
		sent := strings.Contains(r.Header.Get("Authorization")+r.Header.Get("Private-Token"), token)
		if sent != (kind != "") {
			t.Errorf("%s: token sent: %v", r.URL, sent)
		}
		if r.Method != http.MethodGet && r.URL.Path != "/api/graphql" {
			body, _ := io.ReadAll(r.Body)
			s.writes = append(s.writes, string(body))
		}
		s.mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	var pushURL []string
	for _, path := range fork {
		pushURL = append(pushURL, "git@alias:"+path+".git")
	}
	s.forge = mustNew(t, kind, server.URL+"/"+repo+".git", pushURL...)
	s.forge.config.Servers.sleep = func(_ context.Context, d time.Duration) error {
		if d > 0 {
			s.waits = append(s.waits, d)
		}
		return nil
	}
	return s
}

type reply struct {
	status  int
	body    string
	headers []string
}

// on answers a route with the replies in turn, and then with the last.
func (s *site) on(pattern string, replies ...reply) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		replies[0].send(w)
		replies = replies[min(1, len(replies)-1):]
	})
}

func (r reply) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	for _, header := range r.headers {
		name, value, _ := strings.Cut(header, ": ")
		w.Header().Set(name, value)
	}
	w.WriteHeader(r.status)
	_, _ = fmt.Fprint(w, r.body)
}

// pages serves a list of pull requests as GitHub and GitLab page theirs. Both give only open ones unless asked.
func (s *site) pages(pattern string, bodies ...string) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		if r.FormValue("state") != "all" {
			reply{status: 200, body: "[]"}.send(w)
			return
		}
		var headers []string
		if page < len(bodies) {
			headers = []string{fmt.Sprintf(`Link: <%s%s?page=%d>; rel="next"`, s.url, r.URL.Path, page+1), fmt.Sprint("X-Next-Page: ", page+1)}
		}
		reply{200, "[" + bodies[page-1] + "]", headers}.send(w)
	})
}

var request = engine.NewPullRequest{Branch: "lump/a", Base: "main", Title: "Title", Body: "Body"}

const gitHubPulls = "/api/v3/repos/o/r/pulls"

func gitHubPull(number int, branch, rest string) string {
	rest += fmt.Sprintf(`,"updated_at":%q`, time.Now().Format(time.RFC3339))
	return fmt.Sprintf(`{"number":%d,"user":{"login":"bot"},"head":{"ref":%q,"repo":{"id":1}},"base":{"repo":{"id":1}},"merge_commit_sha":"m",%s}`, number, branch, rest)
}

func TestGitHubList(t *testing.T) {
	s := newSite(t, "github", "o/r")
	s.pages("GET "+gitHubPulls,
		gitHubPull(1, "lump/a", `"state":"open"`)+","+gitHubPull(2, "other", `"state":"open"`),
		`{"number":3,"head":{"ref":"lump/fork","repo":{"id":2}},"base":{"repo":{"id":1}}},{"number":4,"head":{"ref":"lump/gone","repo":null},"base":{"repo":{"id":1}}},`+
			gitHubPull(7, "other", `"state":"open"`),
		gitHubPull(5, "lump/b", `"state":"closed","merged_at":"2026-01-01T00:00:00Z"`)+","+gitHubPull(6, "lump/c", `"state":"closed","merged_at":null`))
	list, err := s.forge.PullRequests(t.Context(), "lump/")
	if got := summary(list); err != nil || got != "1 lump/a open; 5 lump/b merged m; 6 lump/c closed" {
		t.Errorf("%s: %v", got, err)
	}
}

func TestGitHubOpen(t *testing.T) {
	s := newSite(t, "github", "o/r")
	s.on("POST "+gitHubPulls, reply{status: 201, body: gitHubPull(7, "lump/a", `"state":"open","html_url":"link"`)})
	s.on("POST /api/v3/repos/o/r/issues/7/labels", reply{status: 200, body: "[]"})
	s.on("POST "+gitHubPulls+"/7/requested_reviewers", reply{status: 403, body: `{"message":"Only collaborators."}`})
	r := request
	r.Title = "Two\nlines" + strings.Repeat("é", 300)
	r.Draft = true
	r.Labels = []string{"l"}
	r.Reviewers = []string{"u", "Bot", "o/web"}
	pr, err := s.forge.Open(t.Context(), r)
	if pr.Number != 7 || len(s.writes) != 3 {
		t.Fatalf("%+v after %q", pr, s.writes)
	}
	contains(t, fmt.Sprint(err), "add labels and reviewers to link", "Only collaborators.")
	contains(t, s.writes[0], `"head":"lump/a"`, `"base":"main"`, `"draft":true`, `"Two linesé`, `é…"`)
	contains(t, s.writes[1]+s.writes[2], `["l"]`, `"reviewers":["u"]`, `"team_reviewers":["web"]`)
	if len(s.waits) != 2 {
		t.Errorf("waits between three writes: %v", s.waits)
	}
}

func TestOpenNeverDoubles(t *testing.T) {
	for _, refused := range []reply{{status: 422, body: `{"message":"Validation Failed"}`}, {status: 502}} {
		s := newSite(t, "github", "o/r")
		s.on("POST "+gitHubPulls, refused)
		s.on("POST /api/graphql", reply{status: 200, body: `{"data":{"repository":{"a0":{"nodes":[
			{"number":1,"headRefName":"lump/a","state":"CLOSED"},{"number":2,"headRefName":"lump/a","state":"OPEN"}]}}}}`})
		if pr, err := s.forge.Open(t.Context(), request); err != nil || pr.Number != 2 || len(s.writes) != 1 {
			t.Errorf("after %d: %+v, %v, %d writes", refused.status, pr, err, len(s.writes))
		}
	}
}

const gitLabPulls = "/api/v4/projects/g%2Fsub%2Fr/merge_requests"

func TestGitLabList(t *testing.T) {
	s := newSite(t, "gitlab", "g/sub/r")
	s.pages("GET "+gitLabPulls,
		`{"iid":1,"source_branch":"lump/a","state":"opened"},{"iid":2,"source_branch":"lump/fork","source_project_id":9,"updated_at":"`+time.Now().Format(time.RFC3339)+`"}`,
		`{"iid":3,"source_branch":"lump/b","state":"merged","squash_commit_sha":"s"},{"iid":4,"source_branch":"lump/c","state":"closed"},{"iid":5,"source_branch":"lump/d","state":"locked"}`)
	list, err := s.forge.PullRequests(t.Context(), "lump/")
	if got := summary(list); err != nil || got != "1 lump/a open; 3 lump/b merged s; 4 lump/c closed; 5 lump/d open" {
		t.Errorf("%s: %v", got, err)
	}
}

// The names and values here are those of GitLab's OpenAPI description.
func TestGitLabParametersAndFields(t *testing.T) {
	s := newSite(t, "gitlab", "g/sub/r")
	var queries []string
	s.mux.HandleFunc("GET "+gitLabPulls, func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.Query().Encode())
		reply{200, `[{"id":84,"iid":14,"source_project_id":4,"target_project_id":4,"state":"merged","title":"T","description":null,
			"source_branch":"lump/a","sha":"h","merge_commit_sha":"m","squash_commit_sha":"s","web_url":"link"}]`, []string{"X-Next-Page: "}}.send(w)
	})
	all, err := s.forge.PullRequests(t.Context(), "")
	want := engine.PullRequest{
		Number:      14,
		URL:         "link",
		State:       engine.PullRequestMerged,
		Branch:      "lump/a",
		Head:        "h",
		MergeCommit: "m",
		Title:       "T",
	}
	if err != nil || len(all) != 1 || all[0] != want {
		t.Errorf("%+v: %v", all, err)
	}
	_, err = s.forge.OpenPullRequests(t.Context())
	const asked = "order_by=updated_at&page=1&per_page=100&sort=desc&state=all order_by=created_at&page=1&per_page=100&sort=asc&state=opened"
	if got := strings.Join(queries, " "); err != nil || got != asked {
		t.Errorf("asked %s: %v", got, err)
	}
}

func TestGitLabOpen(t *testing.T) {
	s := newSite(t, "gitlab", "g/sub/r")
	s.on("POST "+gitLabPulls, reply{status: 201, body: `{"iid":7,"state":"opened"}`})
	s.on("GET /api/v4/users", reply{status: 200, body: `[{"id":2}]`}, reply{status: 200, body: "[]"})
	s.on("GET /api/v4/groups/g%2Fweb/members", reply{status: 200, body: `[{"id":2},{"id":3}]`})
	r := request
	r.Body = "/merge\n/close"
	r.Draft = true
	r.Labels = []string{"a", "b"}
	r.Reviewers = []string{"u", "g/web", "nobody"}
	pr, err := s.forge.Open(t.Context(), r)
	if pr.Number != 7 {
		t.Fatal(err)
	}
	contains(t, fmt.Sprint(err), "no user or group named nobody")
	contains(t, s.writes[0], `"title":"Draft: Title"`, `"description":" /merge\n /close"`, `"labels":"a,b"`, `"reviewer_ids":[2,3]`, `"source_branch":"lump/a"`)
}

func TestRateLimitsAreWaitedOut(t *testing.T) {
	soon := time.Now().Add(time.Minute)
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		for _, limit := range []reply{
			{429, "{}", []string{"Retry-After: 60"}},
			{429, `{"message":{"error":"Too many."}}`, nil},
			{429, "Retry later", []string{"RateLimit-Remaining: 0", fmt.Sprint("RateLimit-Reset: ", soon.Unix())}},
			{403, `{"message":"You have exceeded a secondary rate limit."}`, nil},
			{422, `{"message":"Validation Failed","errors":[{"code":"custom","message":"was submitted too quickly"}]}`, nil},
			{403, "{}", []string{"Retry-After: " + soon.UTC().Format(http.TimeFormat)}},
			{403, "{}", []string{"X-RateLimit-Remaining: 0", fmt.Sprint("X-RateLimit-Reset: ", soon.Unix())}},
		} {
			s := newSite(t, kind, "o/r")
			s.on("POST /", limit, reply{status: 201, body: `{"number":1,"iid":1}`})
			pr, err := s.forge.Open(t.Context(), request)
			waitedOnce := len(s.waits) == 1 && s.waits[0] >= 10*time.Second
			if err != nil || pr.Number != 1 || !waitedOnce || s.writes[0] != s.writes[1] {
				t.Errorf("%s %v: error %v, waits %v, writes %q", kind, limit, err, s.waits, s.writes)
			}
		}
	}
}

func TestOnlyAReadIsRepeatedAfterAFault(t *testing.T) {
	s := newSite(t, "github", "o/r")
	s.on("GET /", reply{status: 500}, reply{status: 200, body: "[]"})
	s.on("POST /api/graphql", reply{status: 502}, reply{status: 200, body: `{"data":{}}`})
	s.on("POST /", reply{status: 500})
	_, listErr := s.forge.PullRequests(t.Context(), "")
	_, checksErr := s.forge.Checks(t.Context(), "main")
	must(t, errors.Join(listErr, checksErr))
	if err := s.forge.Comment(t.Context(), 1, "once"); err == nil || len(s.writes) != 1 {
		t.Errorf("after %d writes: %v", len(s.writes), err)
	}
}

func TestNoRequestFollowsALastingRateLimit(t *testing.T) {
	s := newSite(t, "github", "o/r")
	s.on("POST /", reply{403, `{"message":"You have exceeded a secondary rate limit."}`, nil})
	for range 3 {
		_, err := s.forge.Open(t.Context(), request)
		contains(t, fmt.Sprint(err), "this is a rate limit")
	}
	if len(s.writes) != maxTries {
		t.Errorf("%d writes", len(s.writes))
	}
}

func TestCheckOpen(t *testing.T) {
	for _, tc := range []struct {
		kind, want string
		reply      reply
	}{
		{"github", "<nil>", reply{422, `{"message":"Validation Failed","errors":[{"code":"custom"}]}`, nil}},
		{"github", "<nil>", reply{403, "{}", []string{"Retry-After: 3600"}}},
		{"github", "needs write access", reply{403, `{"message":"Resource not accessible by integration"}`, nil}},
		{"github", "under Settings", reply{403, `{"message":"GitHub Actions is not permitted to create or approve pull requests."}`, nil}},
		{"gitlab", "<nil>", reply{422, `{"error":["same branch"]}`, nil}},
		{"gitlab", "<nil>", reply{400, `{"message":{"title":["is too long"]}}`, nil}},
		{"gitlab", "<nil>", reply{409, `{"message":["another is open"]}`, nil}},
		{"gitlab", `the "api" scope`, reply{403, `{"error":"insufficient_scope"}`, nil}},
		{"github", "put the new address", reply{301, "{}", []string{"Location: /moved"}}},
		{"gitlab", "put the new address", reply{301, "{}", []string{"Location: /moved"}}},
		{"gitea", "put the new address", reply{301, "{}", []string{"Location: /moved"}}},
		{"gitlab", "has moved", reply{405, `{"message":"moved"}`, nil}},
	} {
		s := newSite(t, tc.kind, "o/r")
		s.on("POST /", tc.reply)
		contains(t, fmt.Sprint(s.forge.CheckOpen(t.Context(), "main")), tc.want)
		if strings.Count(s.writes[0], `"main"`) != 2 {
			t.Errorf("%s could open %s", tc.kind, s.writes[0])
		}
	}
}

func TestErrorsNameTheNextStepAndNotTheToken(t *testing.T) {
	echo := `{"message":"no luck with ` + token + `"}`
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		for want, refusal := range map[string]reply{
			"does not accept the token in GIT": {401, echo, nil},
			"_TOKEN needs":                     {403, echo, nil},
			"check that it exists":             {404, echo, nil},
			"this is a rate limit":             {429, echo, []string{"Retry-After: 3600"}},
			"in trouble (HTTP 502)":            {502, "<html>" + token + strings.Repeat("x", 9999), nil},
			"the server redirects":             {302, "", []string{"Location: http://127.0.0.1:1/" + token}},
			"cannot list":                      {200, "<html>Sign in", nil},
		} {
			s := newSite(t, kind, "o/r")
			s.on("/", refusal)
			_, err := s.forge.PullRequests(t.Context(), "")
			if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, token) || len(got) > 1000 {
				t.Errorf("%s: error %q, want %q", kind, got, want)
			}
		}
	}
}

func TestTokenFromGH(t *testing.T) {
	bin := t.TempDir()
	ask := func(kind string) error {
		s := newSite(t, kind, "o/r")
		s.on("GET /", reply{status: 200, body: "[]"})
		for _, variable := range kindNamed(kind).variables {
			t.Setenv(variable, "")
		}
		_, err := s.forge.PullRequests(t.Context(), "")
		return err
	}
	t.Setenv("PATH", bin)
	contains(t, fmt.Sprint(ask("github")), "set GITHUB_TOKEN", "access to contents", "gh auth login --hostname 127.0.0.1")

	gh := "#!/bin/sh\ntest \"$*\" = 'auth token --hostname 127.0.0.1' && echo " + token
	if err := os.WriteFile(filepath.Join(bin, "gh"), []byte(gh), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := ask("github"); err != nil {
		t.Error(err)
	}
	if err := ask("gitea"); !errors.Is(err, ErrNoToken) {
		t.Errorf("another kind of forge: %v", err)
	}
}

func TestGiteaJustAfterAFirstPush(t *testing.T) {
	s := newSite(t, "gitea", "o/r")
	s.on("GET /api/v1/repos/o/r", reply{status: 200, body: `{"empty":true}`})
	notYet := reply{status: 404, body: "{}"}
	s.on("GET /api/v1/repos/o/r/pulls", notYet, notYet, reply{status: 200, body: "[]"})
	if _, err := s.forge.PullRequests(t.Context(), ""); err != nil || len(s.waits) != 2 {
		t.Errorf("after the waits %v: %v", s.waits, err)
	}
}

func TestUnknownServerIsAskedWithoutAToken(t *testing.T) {
	for path, want := range map[string]string{"/api/v1/version": "gitea", "/api/v4/version": "gitlab", "/api/v3/meta": "github", "/else": ""} {
		s := newSite(t, "", "o/r")
		s.on(path, reply{status: 401, body: "{}"})
		if got, err := s.forge.Kind(t.Context()); got != want || errors.Is(err, ErrUnknown) != (want == "") {
			t.Errorf("%s: %q, %v", path, got, err)
		}
	}
}

func TestLocate(t *testing.T) {
	for _, tc := range []struct{ remote, url, want string }{
		{"git@github.com:o/r.git", "", "github https://github.com o/r"},
		{"ssh://git@ssh.github.com:443/o/r", "", "github https://github.com o/r"},
		{"https://me:" + token + "@gitlab.example.com:8443/g/sub/r.git/", "", "gitlab https://gitlab.example.com:8443 g/sub/r"},
		{"ssh://git@codeberg.org:2222/o/r.git", "", "gitea https://codeberg.org o/r"},
		{"work:o/r", "https://api.github.com", "github https://github.com o/r"},
		{"git@x:o/r", "https://example.com/api/v3/", " https://example.com o/r"},
		{"git@x:o/r", "https://example.com/git/o/r", " https://example.com/git o/r"},
		{"https://example.com/git/o/r", "https://example.com/git", " https://example.com/git o/r"},
		{"/srv/mirror.git", "https://example.com/o/r.git", " https://example.com o/r"},
		{"/srv/mirror.git", "https://example.com", "neither the remote nor forge.url"},
		{"../a:b/r", "", "no forge found"},
		{"", "", "no forge found"},
		{"git@x:o/r", "example.com", "forge.url must be a web address"},
	} {
		a, err := locate(tc.remote, tc.url)
		got := fmt.Sprint(err)
		if err == nil {
			got = kindByName(a) + " " + a.server + " " + a.path
		}
		if !strings.HasPrefix(got, tc.want) {
			t.Errorf("%q and %q: got %q, want %q", tc.remote, tc.url, got, tc.want)
		}
	}
	for server, want := range map[string]string{
		"https://github.com": "https://api.github.com/", "https://a.ghe.com": "https://api.a.ghe.com/", "https://example.com": "https://example.com/api/v3/",
	} {
		if got := gitHubAPI(address{server: server}); got != want {
			t.Errorf("API of %s: %s", server, got)
		}
	}
}
