package forgetest

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

// run carries out a verb. Command describes them.
func (f *forge) run(out io.Writer, verb string, args []string) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.followBranches(); err != nil {
		return err
	}
	switch {
	case verb == "calls", verb == "writes", verb == "requests":
		f.printCalls(out, verb)
	case verb == "fail" && len(args) == 2:
		return f.fail(operation(args[0]), args[1])
	case verb == "down":
		f.down = true
	case verb == "recover":
		f.down = false
		clear(f.faults)
	case f.real != nil:
		return f.real.run(out, verb, args)
	case verb == "list":
		printList(out, f.pulls)
	case verb == "fast-forward-only":
		f.fastForwards = true
	case verb == "require-up-to-date":
		f.wantsUpToDate = true
	case verb == "merge-queue":
		f.hasQueue = true
	case verb == "page-size" && len(args) == 1:
		f.pageSize, err = strconv.Atoi(args[0])
	case verb == "history" && len(args) == 1:
		return f.addHistory(args[0])
	case verb == "open" && len(args) == 3:
		return f.open(&pull{branch: args[0], base: args[1], title: args[0], body: args[2]})
	case verb == "open-all" && len(args) == 1:
		return f.openAll(args[0])
	case verb == "check" && len(args) >= 3:
		return f.runCheck(args[0], args[1], pulls.CheckState(args[2]), strings.Join(args[3:], " "))
	case len(args) > 0:
		return f.runOnPull(out, verb, args[0], args[1:])
	default:
		return unknownVerb(verb)
	}
	return err
}

func unknownVerb(verb string) error {
	return fmt.Errorf("forge %s is unknown, or lacks its arguments", verb)
}

func printList(out io.Writer, list []*pull) {
	for _, p := range list {
		_, _ = fmt.Fprintln(out, p.number, p.branch, p.state)
	}
}

func (f *forge) printCalls(out io.Writer, verb string) {
	calls := f.calls
	f.calls = nil
	if verb == "requests" {
		_, _ = fmt.Fprintln(out, len(calls))
		return
	}
	for _, op := range slices.Concat(calls...) {
		if verb == "calls" || slices.Contains(writes, op) {
			_, _ = fmt.Fprintln(out, op)
		}
	}
}

func (f *forge) fail(name operation, status string) (err error) {
	if !slices.Contains(reads, name) && !slices.Contains(writes, name) {
		return fmt.Errorf("there is no operation %q", name)
	}
	f.faults[name], err = strconv.Atoi(status)
	return err
}

func (f *forge) openAll(base string) error {
	for _, branch := range slices.Sorted(maps.Keys(f.tips)) {
		if branch == base {
			continue
		}
		if err := f.open(&pull{branch: branch, base: base, title: branch}); err != nil {
			return err
		}
	}
	return nil
}

// addHistory dates all earlier pull requests back, so that they lie behind the new ones in a list.
func (f *forge) addHistory(count string) error {
	n, err := strconv.Atoi(count)
	for _, p := range f.pulls {
		p.updated = p.updated.Add(-time.Duration(n) * time.Minute)
	}
	now := time.Now()
	for age := n - 1; age >= 0; age-- {
		number := len(f.pulls) + 1
		f.pulls = append(f.pulls, &pull{
			number:  number,
			state:   engine.PullRequestClosed,
			branch:  fmt.Sprint("other/", number),
			base:    "main",
			updated: now.Add(-time.Duration(age) * time.Minute),
		})
	}
	return err
}

func (f *forge) runCheck(where, name string, state pulls.CheckState, log string) error {
	commits, err := f.commitsAt(f.pulls, where, state)
	for _, commit := range commits {
		f.setCheck(&check{commit: commit, name: name, state: state, log: strings.ReplaceAll(log, `\n`, "\n")})
	}
	return err
}

// commitsAt returns the commits that the verb check is about.
func (f *forge) commitsAt(list []*pull, where string, state pulls.CheckState) (commits []string, _ error) {
	if !slices.Contains([]pulls.CheckState{pulls.Passed, pulls.Failed, pulls.Running, pulls.Stopped}, state) {
		return nil, fmt.Errorf("%q is no state of a check", state)
	}
	for _, p := range list {
		if where == strconv.Itoa(p.number) || (where == "open" && p.isOpen()) {
			commits = append(commits, p.head)
		}
	}
	if tip := f.tips[where]; tip != "" {
		commits = append(commits, tip)
	}
	if len(commits) == 0 && where != "open" {
		return nil, fmt.Errorf("%s is no branch and no pull request", where)
	}
	return commits, nil
}

func (f *forge) runOnPull(out io.Writer, verb, number string, args []string) error {
	n, err := strconv.Atoi(number)
	if err != nil {
		return unknownVerb(verb)
	}
	p, err := f.pull(n)
	if err != nil {
		return err
	}
	text := strings.Join(args, " ")
	switch verb {
	case "show", "state", "comments":
		f.printPull(out, verb, p)
		return nil
	case "merge":
		return f.mergeByHand(p, pulls.Merge, "")
	case "squash":
		return f.mergeByHand(p, pulls.Squash, text)
	case "close":
		return p.change(engine.PullRequestOpen, engine.PullRequestClosed)
	case "reopen":
		return p.change(engine.PullRequestClosed, engine.PullRequestOpen)
	case "body":
		p.body = text
	case "draft", "ready":
		p.draft = verb == "draft"
	case "retarget":
		p.base = text
	case "resolve":
		return p.resolve(text)
	default:
		written, err := parseNote(verb, args)
		if err != nil {
			return err
		}
		f.addNote(p, written)
	}
	p.touch()
	return nil
}

func (f *forge) printPull(out io.Writer, verb string, p *pull) {
	switch {
	case verb == "show":
		_, _ = fmt.Fprintf(out, "title: %s\nbase: %s\nhead: %s\nlabels: %s\nreviewers: %s\n\n%s\n",
			p.fullTitle(f.dialect.draftPrefix), p.base, p.head, strings.Join(p.labels, ", "), strings.Join(p.reviewers, ", "), p.body)
	case verb == "comments":
		for _, n := range p.notes {
			_, _ = fmt.Fprintln(out, n)
		}
	case p.draft:
		_, _ = fmt.Fprintln(out, p.state, "draft")
	case p.queued:
		_, _ = fmt.Fprintln(out, p.state, "queued")
	default:
		_, _ = fmt.Fprintln(out, p.state)
	}
}

func (n *note) String() string {
	head := strings.TrimSpace(fmt.Sprint(n.author, " ", n.verdict))
	if n.thread != nil {
		head += " on " + n.place()
	}
	if n.thread != nil && n.thread.resolved {
		head += " (resolved)"
	}
	return head + ": " + strings.ReplaceAll(n.body, "\n", `\n`)
}

func (n *note) place() string { return fmt.Sprint(n.path, ":", n.line) }

func (f *forge) mergeByHand(p *pull, method pulls.Method, message string) error {
	if err := f.merge(p, p.head, method, message); err != nil {
		return fmt.Errorf("cannot merge pull request %d: %w", p.number, err)
	}
	return f.remote.deleteBranch(p.branch)
}

func (p *pull) resolve(place string) error {
	i := slices.IndexFunc(p.notes, func(n *note) bool { return n.place() == place })
	if i < 0 {
		return fmt.Errorf("pull request %d has no thread on %s", p.number, place)
	}
	p.notes[i].resolved = true
	return nil
}

func parseNote(verb string, args []string) (_ *note, err error) {
	if len(args) == 0 {
		return nil, unknownVerb(verb)
	}
	n := &note{author: user(args[0]), body: strings.Join(args[1:], " ")}
	switch {
	case verb == "comment":
	case verb == "approve":
		n.verdict = approved
	case verb == "request-changes":
		n.verdict = changesRequested
	case verb == "comment-on" && len(args) > 2:
		path, line, _ := strings.Cut(args[1], ":")
		n.path = path
		n.body = strings.Join(args[2:], " ")
		if n.line, err = strconv.Atoi(line); err != nil {
			return nil, fmt.Errorf("%q is not PATH:LINE", args[1])
		}
	default:
		return nil, unknownVerb(verb)
	}
	return n, nil
}
