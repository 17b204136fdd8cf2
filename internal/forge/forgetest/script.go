package forgetest

import (
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/engine"
)

// forgeKey finds a script's forge among its values.
type forgeKey struct{}

// Setup gives a script a forge of its own, for the repository $WORK/remote.git.
// It listens only once the script starts it. Call Setup when env.Vars is complete.
func Setup(env *testscript.Env) {
	env.Values[forgeKey{}] = &forge{
		remote: remote{dir: filepath.Join(env.WorkDir, "remote.git"), env: slices.Clone(env.Vars)},
		faults: map[operation]int{},
	}
}

// Command is the script command "forge":
//
//	forge start                  starts it, and names it in $WORK/repo/.lump/project.yaml. Sets
//	                             $FORGE to the repository's address, $GITEA_TOKEN and $READ_TOKEN
//	forge list                   prints each pull request's number, branch and state
//	forge show N                 prints one's title, base, head, labels, reviewers and body
//	forge merge N                merges one with a merge commit, and deletes its branch
//	forge squash N MESSAGE       does the same with one commit that has only this message
//	forge close N                closes one, and keeps its branch
//	forge reopen N               opens it again
//	forge body N TEXT            replaces its body
//	forge calls                  prints the operations that were called since it last did
//	forge fail OPERATION STATUS  answers an operation with this HTTP status from now on
//	forge down                   drops every connection from now on
//	forge recover                ends what fail and down began
//
// The operations are list, open, request-reviewers, list-labels and create-label.
func Command(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: forge VERB [ARGUMENTS]")
	}
	f := ts.Value(forgeKey{}).(*forge)
	f.mu.Lock()
	defer f.mu.Unlock()
	if args[0] == "start" {
		ts.Check(f.start(ts))
		return
	}
	if f.server == nil {
		ts.Fatalf("the script must first run: forge start")
	}
	ts.Check(f.followBranches())
	ts.Check(f.run(ts.Stdout(), args[0], args[1:]))
}

func (f *forge) start(ts *testscript.TestScript) error {
	f.server = httptest.NewServer(f.handler())
	ts.Defer(f.server.Close)
	ts.Setenv("FORGE", f.url())
	ts.Setenv("GITEA_TOKEN", writeToken)
	ts.Setenv("READ_TOKEN", readToken)

	path := filepath.Join(ts.Getenv("WORK"), "repo", ".lump", "project.yaml")
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	settings, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(settings, "forge: {kind: gitea, url: %q}\n", f.url()), 0o666)
}

func (f *forge) run(out io.Writer, verb string, args []string) error {
	switch {
	case verb == "list":
		for _, p := range f.pulls {
			_, _ = fmt.Fprintln(out, p.number, p.branch, p.state)
		}
	case verb == "calls":
		for _, call := range f.calls {
			_, _ = fmt.Fprintln(out, call)
		}
		f.calls = nil
	case verb == "fail" && len(args) == 2:
		return f.fail(operation(args[0]), args[1])
	case verb == "down":
		f.down = true
	case verb == "recover":
		f.down = false
		clear(f.faults)
	case len(args) > 0:
		return f.runOnPull(out, verb, args[0], strings.Join(args[1:], " "))
	default:
		return fmt.Errorf("forge %s is unknown, or lacks its arguments", verb)
	}
	return nil
}

func (f *forge) fail(name operation, status string) (err error) {
	if !slices.ContainsFunc(endpoints, func(e endpoint) bool { return e.operation == name }) {
		return fmt.Errorf("there is no operation %q", name)
	}
	f.faults[name], err = strconv.Atoi(status)
	return err
}

func (f *forge) runOnPull(out io.Writer, verb, number, text string) error {
	n, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	p, err := f.pull(n)
	if err != nil {
		return err
	}
	switch verb {
	case "show":
		_, err := fmt.Fprintf(out, "title: %s\nbase: %s\nhead: %s\nlabels: %s\nreviewers: %s\n\n%s\n",
			p.title, p.base, p.head, strings.Join(p.labels, ", "), strings.Join(p.reviewers, ", "), p.body)
		return err
	case "merge":
		return f.merge(p, mergeCommit, fmt.Sprintf("Merge pull request #%d", p.number))
	case "squash":
		return f.merge(p, squash, text)
	case "close":
		return p.change(engine.PullRequestOpen, engine.PullRequestClosed)
	case "reopen":
		return p.change(engine.PullRequestClosed, engine.PullRequestOpen)
	case "body":
		p.body = text
		return nil
	}
	return fmt.Errorf("forge %s is unknown", verb)
}
