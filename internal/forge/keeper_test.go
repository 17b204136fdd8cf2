package forge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge/forgetest"
	"github.com/lump/lump/internal/pulls"
)

// hosted is a repository on a forge, and a Forge for it. That waits only for a real server.
type hosted struct {
	t      *testing.T
	clone  string
	server *forgetest.Server
	forge  *Forge
	isReal bool
}

func host(t *testing.T, kind string) *hosted {
	bare := t.TempDir()
	h := &hosted{t: t, clone: t.TempDir(), server: forgetest.Start(t, kind, bare), isReal: kind == forgetest.RealGitea}
	h.git("init", "--bare", bare)
	h.git("init", "--initial-branch=main")
	h.git("remote", "add", "origin", bare)
	h.git("commit", "--allow-empty", "--message=start")
	h.git("push", "origin", "main")
	t.Setenv(h.server.TokenVariable, h.server.Token)
	h.forge = mustNew(t, h.server.Kind, h.server.URL)
	if !h.isReal {
		h.forge.config.Servers.sleep = func(context.Context, time.Duration) error { return nil }
	}
	// A run begins so, which waits until a real Gitea has noticed the first push.
	_, err := h.forge.PullRequests(t.Context(), "")
	must(t, err)
	return h
}

// contract is what lump needs of every forge.
var contract = map[string]func(*testing.T, *hosted){
	"checks and logs":      testChecksAndLogs,
	"comments and reviews": testCommentsAndReviews,
	"describe and close":   testDescribeAndClose,
	"merge":                testMerge,
	"refused merge":        testRefusedMerge,
	"look-ups":             testLookUps,
	"a refused reviewer":   testRefusedReviewer,
}

func TestContract(t *testing.T) {
	for _, kind := range forgetest.Kinds() {
		for name, test := range contract {
			t.Run(kind+"/"+name, func(t *testing.T) { test(t, host(t, kind)) })
		}
	}
}

func (h *hosted) git(args ...string) string {
	h.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Tester", "-c", "user.email=tester@example.com"}, args...)...)
	cmd.Dir = h.clone
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// push adds a commit to from that writes the branch's name into a file, and pushes it to the branch.
func (h *hosted) push(from, branch, file string) string {
	h.t.Helper()
	h.git("checkout", "--detach", from)
	must(h.t, os.WriteFile(filepath.Join(h.clone, file), []byte(branch+"\n"), 0o666))
	h.git("add", file)
	h.git("commit", "--message=Write "+file)
	h.git("push", "origin", "HEAD:refs/heads/"+branch)
	return h.git("rev-parse", "HEAD")
}

// open opens a pull request for a new branch that writes one file.
func (h *hosted) open(branch, file string) engine.PullRequest {
	h.t.Helper()
	h.push("main", branch, file)
	pr, err := h.forge.Open(h.t.Context(), engine.NewPullRequest{Branch: branch, Base: "main", Title: "Title", Body: "Body"})
	must(h.t, err)
	return pr
}

func (h *hosted) inspect(number int) pulls.Details {
	h.t.Helper()
	all, err := h.forge.Inspect(h.t.Context(), []int{number})
	must(h.t, err)
	return all[0]
}

func (h *hosted) merge(pr engine.PullRequest, method pulls.Method) (string, error) {
	request := pulls.MergeRequest{Number: pr.Number, Head: pr.Head, Method: method, Title: "Squashed", Body: "With markers"}
	return h.forge.Merge(h.t.Context(), request)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkLines(checks []pulls.Check) []string {
	var lines []string
	for _, c := range checks {
		lines = append(lines, fmt.Sprint(c.Name, " ", c.State))
	}
	slices.Sort(lines)
	return lines
}

func reviewLines(reviews []pulls.Review) []string {
	var lines []string
	for _, r := range reviews {
		lines = append(lines, fmt.Sprintf("%v approves=%v", r.Author, r.Approves))
	}
	slices.Sort(lines)
	return lines
}

func commentLines(comments []pulls.Comment) []string {
	var lines []string
	for _, c := range comments {
		lines = append(lines, fmt.Sprintf("%v %s:%d resolved=%v %s", c.Author, c.Path, c.Line, c.Resolved, c.Body))
	}
	return lines
}

func testChecksAndLogs(t *testing.T, h *hosted) {
	pr := h.open("lump/a", "a")
	if d := h.inspect(1); len(d.Checks) != 0 || d.ChecksUnknown || d.Head != pr.Head {
		t.Errorf("before any check: %+v", d)
	}
	h.server.Do("check", 1, "build", "running", "started")
	h.server.Do("check", 1, "build", "failed", `one\ntwo`)
	h.server.Do("check", 1, "deploy", "stopped", "cancelled")
	h.server.Do("check", 1, "lint", "passed", "fine")
	h.server.Do("check", 1, "outside", "failed")
	h.server.Do("check", 1, "slow", "running")
	h.server.Do("check", "main", "build", "passed", "fine")

	checks := h.inspect(1).Checks
	equal(t, []string{"build failed", "deploy stopped", "lint passed", "outside failed", "slow running"}, checkLines(checks))
	logs := map[string]string{}
	for _, check := range checks {
		if check.State == pulls.Failed {
			log, err := h.forge.Log(t.Context(), check)
			must(t, err)
			logs[check.Name] = log
		}
	}
	want := map[string]string{"build": "one\ntwo", "outside": ""}
	if h.isReal {
		want["build"] = "" // No runner is there to write one.
	}
	equal(t, want, logs)
	onBase, err := h.forge.Checks(t.Context(), h.git("rev-parse", "main"))
	must(t, err)
	equal(t, []string{"build passed"}, checkLines(onBase))

	h.push(pr.Head, "lump/a", "b")
	equal(t, nil, checkLines(h.inspect(1).Checks))
	h.server.Do("check", 1, "build", "passed", "fine")
	h.server.Do("fail", "checks", 403)
	if d := h.inspect(1); !d.ChecksUnknown {
		t.Errorf("checks that the token may not read: %+v", d)
	}
}

func testCommentsAndReviews(t *testing.T, h *hosted) {
	h.open("lump/a", "a")
	h.server.Do("comment", 1, "writer", "whole")
	h.server.Do("comment-on", 1, "writer", "a:1", "first")
	h.server.Do("comment-on", 1, "outsider", "a:1", "second")
	h.server.Do("comment-on", 1, "writer", "a:2", "settled")
	h.server.Do("comment-on", 1, "writer", "a:3", "third thread")
	if !h.isReal {
		h.server.Do("resolve", 1, "a:2")
	}
	h.server.Do("comment", 1, "lintbot", "beep")
	h.server.Do("request-changes", 1, "writer", "at first")
	h.server.Do("approve", 1, "writer")
	h.server.Do("approve", 1, "outsider")
	h.server.Do("request-changes", 1, "owner", "not so")

	d := h.inspect(1)
	equal(t, []string{"{outsider false false} approves=true", "{owner true false} approves=false", "{writer true false} approves=true"}, reviewLines(d.Reviews))
	for _, review := range d.Reviews {
		if time.Since(review.At) > time.Hour {
			t.Errorf("%v has no time", review)
		}
	}
	saying := func(body string) pulls.Comment {
		return d.Comments[slices.IndexFunc(d.Comments, func(c pulls.Comment) bool { return c.Body == body })]
	}
	must(t, h.forge.Reply(t.Context(), 1, saying("second"), "in thread"))
	must(t, h.forge.Reply(t.Context(), 1, saying("whole"), "below"))
	must(t, h.forge.Comment(t.Context(), 1, "new"))
	want := []string{
		"{writer true false} :0 resolved=false whole",
		"{writer true false} a:1 resolved=false first",
		"{outsider false false} a:1 resolved=false second",
		fmt.Sprintf("{writer true false} a:2 resolved=%t settled", !h.isReal),
		"{writer true false} a:3 resolved=false third thread",
		"{lintbot false false} :0 resolved=false beep",
		"{writer true false} :0 resolved=false at first",
		"{owner true false} :0 resolved=false not so",
		"{lump true true} a:1 resolved=false in thread",
		"{lump true true} :0 resolved=false below",
		"{lump true true} :0 resolved=false new",
	}
	got := commentLines(h.inspect(1).Comments)
	if h.isReal {
		// Its times are in whole seconds.
		slices.Sort(want)
		slices.Sort(got)
	}
	equal(t, want, got)
}

func testDescribeAndClose(t *testing.T, h *hosted) {
	h.open("lump/a", "a")
	h.server.Do("draft", 1)
	h.push("main", "release", "r")
	h.server.Do("retarget", 1, "release")
	must(t, h.forge.Describe(t.Context(), 1, "New", "Once"))
	must(t, h.forge.Describe(t.Context(), 1, "", "Twice"))
	if d := h.inspect(1); !d.IsOpen || !d.Draft || !strings.HasSuffix(d.Title, "New") || d.Body != "Twice" || d.Base != "release" {
		t.Errorf("%+v", d)
	}
	must(t, h.forge.Close(t.Context(), 1))
	must(t, h.forge.Close(t.Context(), 1))
	equal(t, false, h.inspect(1).IsOpen)
}

func testMerge(t *testing.T, h *hosted) {
	for _, tc := range []struct {
		method pulls.Method
		want   string
	}{{pulls.Rebase, "Write rebase"}, {pulls.Merge, "Merge pull request"}, {pulls.Squash, "Squashed\n\nWith markers"}} {
		if tc.method == pulls.Rebase && h.server.Kind == "gitlab" {
			continue // See TestGitLabRebase.
		}
		pr := h.open("lump/"+string(tc.method), string(tc.method))
		commit, err := h.merge(pr, tc.method)
		must(t, err)
		h.git("fetch", "--prune")
		equal(t, h.git("rev-parse", "origin/main"), commit)
		equal(t, pr.Head, h.git("rev-parse", "origin/"+pr.Branch))
		contains(t, h.git("log", "-1", "--format=%B", commit), tc.want)

		again, err := h.merge(pr, tc.method)
		must(t, err)
		equal(t, commit, again)
	}
}

func testRefusedMerge(t *testing.T, h *hosted) {
	refused := func(pr engine.PullRequest, want error) {
		t.Helper()
		if _, err := h.merge(pr, pulls.Merge); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	conflicting := h.open("lump/a", "a")
	other := h.open("lump/b", "b")
	base := h.push("main", "main", "a")
	refused(conflicting, pulls.ErrConflict)
	h.server.Do("close", 1)
	refused(conflicting, pulls.ErrRefused)

	h.server.Do("draft", 2)
	refused(other, pulls.ErrRefused)
	h.server.Do("ready", 2)
	equal(t, false, h.inspect(2).MustCatchUp)
	h.server.Do("require-up-to-date")
	equal(t, true, h.inspect(2).MustCatchUp)
	refused(other, pulls.ErrBehind)
	h.push(other.Head, "lump/b", "c")
	refused(other, pulls.ErrMoved)
	contains(t, h.git("ls-remote", "origin", "main"), base)
}

func testRefusedReviewer(t *testing.T, h *hosted) {
	h.open("lump/a", "a")
	h.server.Do("comment", 1, "ann", "makes the account")
	h.push("main", "lump/b", "b")
	// GitLab passes over a user who may not review.
	pr, err := h.forge.Open(t.Context(), engine.NewPullRequest{Branch: "lump/b", Base: "main", Title: "T", Reviewers: []string{"outsider", "ann"}})
	if h.server.Kind != "gitlab" {
		contains(t, fmt.Sprint(err), "reviewer outsider: ")
	}
	contains(t, h.server.Do("show", pr.Number), "ann\n")
}

func TestGitLabTellsWhichHeadWasApproved(t *testing.T) {
	h := host(t, "gitlab")
	head := h.open("lump/a", "a").Head
	want := map[string]string{}
	for _, login := range []string{"ann", "bob", "cy"} {
		h.server.Do("approve", 1, login)
		want[login] = head
		head = h.push(head, "lump/a", login)
	}
	got := map[string]string{}
	for _, review := range h.inspect(1).Reviews {
		got[review.Author.Login] = review.Commit
		if review.Pushed.IsZero() || !review.Pushed.Before(review.At) {
			t.Errorf("%v does not follow its push", review)
		}
	}
	equal(t, want, got)
}

func TestGitLabRebase(t *testing.T) {
	h := host(t, "gitlab")
	pr := h.open("lump/a", "a")
	_, err := h.merge(pr, pulls.Rebase)
	contains(t, fmt.Sprint(err), pulls.ErrRefused.Error(), "fast-forward")
	h.server.Do("fast-forward-only")
	_, err = h.merge(pr, pulls.Rebase)
	must(t, err)
	equal(t, "merged\n", h.server.Do("state", 1))
}

// gitHubOnly is what only GitHub has.
var gitHubOnly = map[string]func(*testing.T, *hosted){"queue": testMergeQueue, "rights": testGitHubRights}

func TestGitHubOnly(t *testing.T) {
	for name, test := range gitHubOnly {
		t.Run(name, func(t *testing.T) { test(t, host(t, "github")) })
	}
}

func testMergeQueue(t *testing.T, h *hosted) {
	pr := h.open("lump/a", "a")
	h.server.Do("merge-queue")
	for range 2 {
		if _, err := h.merge(pr, pulls.Squash); !errors.Is(err, pulls.ErrQueued) {
			t.Errorf("got %v", err)
		}
	}
	equal(t, true, h.inspect(1).Queued)
	equal(t, "open\nmerge\n", h.server.Do("writes"))
}

func testGitHubRights(t *testing.T, h *hosted) {
	h.open("lump/a", "a")
	h.server.Do("approve", 1, "writer")
	h.server.Do("approve", 1, "writer[bot]")
	h.server.Do("approve", 1, "outsider")
	want := []string{"{outsider false false} approves=true", "{writer true false} approves=true", "{writer[bot] false false} approves=true"}
	equal(t, want, reviewLines(h.inspect(1).Reviews))
	h.server.Do("fail", "rights", 403)
	equal(t, want, reviewLines(h.inspect(1).Reviews))
}

func TestLogEnd(t *testing.T) {
	for _, size := range []int{0, 5, maxLog, 2*maxLog + 5} {
		log := strings.Repeat("x", size) + "end"
		got, err := logEnd(strings.NewReader(log))
		if err != nil || len(got) != min(len(log), maxLog) || !strings.HasSuffix(log, got) {
			t.Errorf("of %d bytes, kept %d: %v", len(log), len(got), err)
		}
	}
}
