package forgetest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// forgeKey finds a script's forge among its values.
type forgeKey struct{}

// testKey finds its test.
type testKey struct{}

// Setup gives a script a forge of its own, for the repository $WORK/remote.git.
// It listens only once the script starts it. Call Setup when env.Vars is complete.
func Setup(env *testscript.Env) {
	env.Values[forgeKey{}] = newForge(filepath.Join(env.WorkDir, "remote.git"), slices.Clone(env.Vars))
	env.Values[testKey{}] = env.T()
}

// Command is the script command "forge". N is the number of a pull request.
//
//	forge start [-kind KIND]     starts it as gitea, github, gitlab or real-gitea, and names it in
//	                             $WORK/repo/.lump/project.yaml. The default is $FORGE_KIND, or else
//	                             gitea. Sets $FORGE to the repository's address, $READ_TOKEN, and
//	                             $GITEA_TOKEN, $GITHUB_TOKEN or $GITLAB_TOKEN
//
// What people do. A USER whose name starts with "outsider" may not write to the
// repository, one whose name ends in "bot" or "[bot]" is a bot, and any other is a writer.
// lump's own token belongs to the writer "lump".
//
//	forge open BRANCH BASE BODY  opens a pull request
//	forge open-all BASE          opens one with no body for each other branch
//	forge merge N                merges one with a merge commit, and deletes its branch
//	forge squash N MESSAGE       does the same with one commit that has only this message
//	forge close N                closes one, and keeps its branch
//	forge reopen N               opens it again
//	forge body N TEXT            replaces its body
//	forge draft N                makes it a draft
//	forge ready N                makes it no draft
//	forge retarget N BRANCH      changes its base
//	forge comment N USER TEXT    comments on the whole of it
//	forge comment-on N USER PATH:LINE TEXT
//	                             comments on a line, in the thread that is there or a new one
//	forge resolve N PATH:LINE    resolves that thread
//	forge approve N USER [TEXT]  approves its present head
//	forge request-changes N USER [TEXT]
//
// What CI and the repository's owner do:
//
//	forge check WHERE NAME STATE [LOG]
//	                             sets a check on the present tip of WHERE: a branch, a pull request's
//	                             number, or "open" for every open one. STATE is passed, failed, running
//	                             or stopped. With a LOG it is a job of the forge's own CI, and without
//	                             one a status from outside. \n in LOG is a line break
//	forge require-up-to-date     refuses to merge a branch that lacks the base's tip
//	forge merge-queue            makes GitHub queue merges; "forge merge N" then stands for the queue
//	forge fast-forward-only      makes GitLab merge without a merge commit, as the method rebase needs,
//	                             and so refuse a branch that lacks the base's tip
//	forge history COUNT          adds other people's closed pull requests, one for each past minute
//	forge page-size COUNT        sets the length of a page of any list, which is 2 at first
//
// What a script can look at:
//
//	forge list                   prints each pull request's number, branch and state
//	forge show N                 prints one's title, base, head, labels, reviewers and body
//	forge state N                prints open, merged or closed, and then "draft" or "queued" if it is
//	forge comments N             prints a line for each comment and review, with line breaks as \n:
//	                             USER[ approves| requests changes][ on PATH:LINE][ (resolved)]: TEXT
//	forge calls                  prints the operations of each request, and forgets the requests
//	forge writes                 does the same, but prints only those that change something
//	forge requests               does the same, but prints only how many there were
//
// Faults:
//
//	forge fail OPERATION STATUS  answers an operation with this HTTP status from now on. lump waits
//	                             and tries a read again after a 5xx, so 400 makes a quicker test
//	forge down                   drops every connection from now on
//	forge recover                ends what fail and down began
//
// The operations that write are open, request-reviewers, create-label, add-labels, comment,
// reply, edit (which also closes) and merge. Those that read are list, get, checks, log,
// reviews, comments, rights, permission (GitHub's for one user), protection and list-labels.
//
// The kind real-gitea starts a Gitea for the script, and needs the tag integration. Git
// reaches it by the address $WORK/remote.git, and git -C there may read but must not write.
// It lacks open-all, resolve, history, merge-queue and fast-forward-only, and ignores page-size. A
// check's LOG becomes its description, a request for changes always has a text, and comments
// of the same second are in no fixed order.
func Command(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: forge VERB [ARGUMENTS]")
	}
	f := ts.Value(forgeKey{}).(*forge)
	switch {
	case args[0] == "start" && len(args) == 1:
		ts.Check(f.startInScript(ts, cmp.Or(ts.Getenv("FORGE_KIND"), "gitea")))
	case args[0] == "start" && len(args) == 3 && args[1] == "-kind":
		ts.Check(f.startInScript(ts, args[2]))
	case f.server == nil:
		ts.Fatalf("the script must first run: forge start [-kind KIND]")
	default:
		ts.Check(f.run(ts.Stdout(), args[0], args[1:]))
	}
}

func (f *forge) startInScript(ts *testscript.TestScript, kind string) error {
	if err := f.start(ts.Value(testKey{}).(testing.TB), kind); err != nil {
		return err
	}
	ts.Defer(f.server.Close)
	ts.Setenv("FORGE", f.url())
	if f.real != nil {
		ts.Setenv("FORGE", f.real.server.URL+"/"+repository)
	}
	ts.Setenv(f.dialect.tokenVariable, writeToken)
	ts.Setenv("READ_TOKEN", readToken)

	path := filepath.Join(ts.Getenv("WORK"), "repo", ".lump", "project.yaml")
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	settings, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(settings, "forge: {kind: %s, url: %q}\n", f.kind, f.url()), 0o666)
}
