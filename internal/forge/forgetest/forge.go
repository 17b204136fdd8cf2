// Package forgetest is a forge for quick tests. It runs inside the test process,
// speaks the part of Gitea's, GitHub's or GitLab's API that lump uses, and keeps its
// branches in a real bare repository. For the slower tests, it can instead
// stand in front of a real Gitea.
//
// Start at Command, which lists what a script can do with it. A test in Go does the
// same through Start. This file has the state, which is the same for every kind of forge.
package forgetest

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

// The tokens that the forge accepts.
const (
	writeToken = "token-that-may-write"
	readToken  = "token-that-may-read"
)

const (
	// repository is the only repository that the forge hosts.
	repository = "acme/app"
	// tokenOwner is the user whom both tokens belong to.
	tokenOwner = "lump"
)

// The most characters that a forge takes. Gitea refuses no title for its length.
const (
	gitHubMaxTitle = 256
	gitHubMaxBody  = 65_536
	gitLabMaxTitle = 255
)

// forge is the state that the API and a script's commands share.
type forge struct {
	remote  remote
	kind    string
	dialect dialect
	server  *httptest.Server
	// real is nil unless a real Gitea holds the pull requests.
	real *realGitea

	// mu guards the fields below. It is held for a whole request or command.
	mu sync.Mutex
	// tips has each branch's commit, as of the start of the request or command.
	tips   map[string]string
	pulls  []*pull  // pulls[i] has the number i+1
	labels []string // labels[i] has the ID i+1
	checks []*check // checks[i] has the ID i+1
	// users are all who have written something or were looked up.
	users    []user
	lastNote int
	// wantsUpToDate refuses the merge of a branch that lacks the base's tip.
	wantsUpToDate bool
	// hasQueue makes GitHub take merges only through its queue.
	hasQueue bool
	// fastForwards makes GitLab merge without a merge commit, and so only a branch that has the base's tip.
	fastForwards bool
	pageSize     int

	faults map[operation]int // the HTTP status that an operation fails with
	down   bool
	calls  []call
	// watch, if set, sees each request with its body.
	watch func(*http.Request, []byte)
}

type pull struct {
	number      int
	state       engine.PullRequestState
	branch      string
	base        string
	head        string
	mergeCommit string
	title       string
	body        string
	draft       bool
	queued      bool
	labels      []string
	reviewers   []string
	notes       []*note
	versions    []version
	updated     time.Time
}

// version is a head that a pull request has had, and when the forge learnt of it.
type version struct {
	head string
	at   time.Time
}

// note is a comment or a review.
type note struct {
	id      int
	author  user
	body    string
	verdict verdict
	// thread is the first note of the thread, or nil for a note that is not on a line.
	thread *note
	path   string
	line   int
	// resolved is set on the first note of a thread.
	resolved bool
	// head is the tip of the branch when the note was written.
	head string
	at   time.Time
}

type verdict string

const (
	approved         verdict = "approves"
	changesRequested verdict = "requests changes"
)

// user is a name, which also tells the user's rights.
type user string

func (u user) isBot() bool    { return strings.HasSuffix(strings.TrimSuffix(string(u), "]"), "bot") }
func (u user) canWrite() bool { return !u.isBot() && !strings.HasPrefix(string(u), "outsider") }
func (u user) id() int64      { return int64(crc32.ChecksumIEEE([]byte(u))) }

// check is the latest result of a job of CI on a commit.
type check struct {
	id           int
	commit, name string
	state        pulls.CheckState
	// log is "" for a status that a service outside the forge has set.
	log string
}

// url returns the repository's web address.
func (f *forge) url() string { return f.server.URL + "/" + repository }

func (f *forge) pullURL(p *pull) string { return fmt.Sprintf("%s/pulls/%d", f.url(), p.number) }

func (f *forge) pull(number int) (*pull, error) {
	if number < 1 || number > len(f.pulls) {
		return nil, &refusal{http.StatusNotFound, fmt.Sprintf("there is no pull request %d", number)}
	}
	return f.pulls[number-1], nil
}

// followBranches does what a forge does after a push: an open pull request moves
// to its branch's new tip, and closes if the branch was deleted.
func (f *forge) followBranches() (err error) {
	f.tips, err = f.remote.branches()
	if err != nil {
		return err
	}
	for _, p := range f.pulls {
		switch {
		case !p.isOpen():
		case f.tips[p.branch] == "":
			p.state = engine.PullRequestClosed
			p.touch()
		case f.tips[p.branch] != p.head:
			p.moveTo(f.tips[p.branch])
		}
	}
	return nil
}

// open makes a pull request of p, which has its branch, base and text.
func (f *forge) open(p *pull) error {
	isDuplicate := func(other *pull) bool { return other.isOpen() && other.branch == p.branch && other.base == p.base }
	if err := f.checkText(p.fullTitle(f.dialect.draftPrefix), p.body); err != nil {
		return err
	}
	switch {
	case p.branch == p.base:
		return &refusal{http.StatusUnprocessableEntity, "there are no changes between the head and the base"}
	case f.tips[p.branch] == "" || f.tips[p.base] == "":
		return &refusal{http.StatusNotFound, "the branch does not exist"}
	case slices.ContainsFunc(f.pulls, isDuplicate):
		return &refusal{http.StatusConflict, "pull request already exists for these targets"}
	}
	p.number = len(f.pulls) + 1
	p.state = engine.PullRequestOpen
	p.moveTo(f.tips[p.branch])
	f.pulls = append(f.pulls, p)
	return nil
}

// checkText refuses a title or a body that the real forge would.
func (f *forge) checkText(title, body string) error {
	length := utf8.RuneCountInString(title)
	switch {
	case f.isBlank(title):
		return f.invalid("the title is blank")
	case f.kind == "github" && length > gitHubMaxTitle, f.kind == "gitlab" && length > gitLabMaxTitle:
		return f.invalid("the title is too long")
	}
	return f.checkBody(body)
}

// isBlank reports whether a text counts as missing. Gitea's API asks only that it is not empty.
func (f *forge) isBlank(text string) bool {
	return either(f.kind == "gitea", text, strings.TrimSpace(text)) == ""
}

// invalid is the refusal of a text.
func (f *forge) invalid(message string) error {
	return &refusal{either(f.kind == "gitlab", http.StatusBadRequest, http.StatusUnprocessableEntity), message}
}

func (f *forge) checkBody(body string) error {
	if f.kind == "github" && utf8.RuneCountInString(body) > gitHubMaxBody {
		return f.invalid("the body is too long")
	}
	return nil
}

// edit sets the title and the body, unless they are nil.
func (f *forge) edit(p *pull, title, body *string) error {
	if title == nil {
		title = new(p.fullTitle(f.dialect.draftPrefix))
	}
	body = cmp.Or(body, &p.body)
	if err := f.checkText(*title, *body); err != nil {
		return err
	}
	p.title = *title
	if f.dialect.draftPrefix != "" {
		p.setTitle(*title, f.dialect.draftPrefix)
	}
	p.body = *body
	p.touch()
	return nil
}

// requestReviews refuses the whole list for one who may not review, as the real forges do.
func (p *pull) requestReviews(users, teams []string) error {
	for _, name := range users {
		if name == tokenOwner || !user(name).canWrite() {
			return &refusal{http.StatusUnprocessableEntity, name + " can't be reviewer"}
		}
	}
	p.reviewers = append(p.reviewers, users...)
	for _, team := range teams {
		p.reviewers = append(p.reviewers, "team:"+team)
	}
	return nil
}

// addNote completes a note that has its author and text. One on a line joins the
// thread that is there.
func (f *forge) addNote(p *pull, n *note) *note {
	f.lastNote++
	n.id = f.lastNote
	n.head = p.head
	n.at = time.Now()
	p.notes = append(p.notes, n)
	if n.path != "" {
		first := slices.IndexFunc(p.notes, func(other *note) bool { return other.path == n.path && other.line == n.line })
		n.thread = p.notes[first]
	}
	f.addUser(n.author)
	p.touch()
	return n
}

func (f *forge) addUser(u user) {
	if !slices.Contains(f.users, u) {
		f.users = append(f.users, u)
	}
}

func (f *forge) userWithID(id int) user {
	return f.users[slices.IndexFunc(f.users, func(u user) bool { return u.id() == int64(id) })]
}

// isPlain reports whether a note is a comment on the whole pull request.
func (n *note) isPlain() bool { return n.verdict == "" && n.thread == nil }

// verdicts returns each person's latest.
func (p *pull) verdicts() (latest []*note) {
	for _, n := range p.notes {
		if n.verdict != "" {
			latest = append(filter(latest, func(other *note) bool { return other.author != n.author }), n)
		}
	}
	return latest
}

func (p *pull) note(id int) (*note, error) {
	for _, n := range p.notes {
		if n.id == id {
			return n, nil
		}
	}
	return nil, &refusal{http.StatusNotFound, fmt.Sprintf("pull request %d has no comment %d", p.number, id)}
}

func (f *forge) setCheck(c *check) {
	i := slices.IndexFunc(f.checks, func(other *check) bool { return other.commit == c.commit && other.name == c.name })
	if i < 0 {
		i = len(f.checks)
		f.checks = append(f.checks, nil)
	}
	c.id = i + 1
	f.checks[i] = c
}

func (f *forge) checksOf(commit string) []*check {
	return filter(f.checks, func(c *check) bool { return c.commit == commit })
}

func (f *forge) mustCatchUp(p *pull) bool {
	return (f.wantsUpToDate || f.fastForwards) && p.isOpen() && !f.remote.contains(p.head, f.tips[p.base])
}

func (f *forge) conflicts(p *pull) bool { return f.remote.conflicts(p.head, f.tips[p.base]) }

// errDraft and errNotOpen are the causes of a refused merge that package pulls has no name for.
var (
	errDraft   = errors.New("it is a draft")
	errNotOpen = errors.New("it is not open")
)

// merge merges a pull request that is still at head, and keeps its branch.
func (f *forge) merge(p *pull, head string, method pulls.Method, message string) error {
	switch {
	case !p.isOpen():
		return errNotOpen
	case p.draft:
		return errDraft
	case head != "" && head != p.head:
		return pulls.ErrMoved
	case f.mustCatchUp(p):
		return pulls.ErrBehind
	}
	if strings.TrimSpace(message) == "" {
		message = fmt.Sprintf("Merge pull request #%d", p.number)
	}
	commit, err := f.remote.merge(p.head, p.base, method, message)
	if err != nil {
		return err
	}
	p.state = engine.PullRequestMerged
	p.mergeCommit = commit
	p.queued = false
	p.touch()
	return nil
}

// change moves a pull request from one state to another.
func (p *pull) change(from, to engine.PullRequestState) error {
	if p.state != from {
		return &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("pull request %d is %s", p.number, p.state)}
	}
	p.state = to
	p.touch()
	return nil
}

func (p *pull) moveTo(head string) {
	p.head = head
	p.versions = append(p.versions, version{head: head, at: time.Now()})
	p.queued = false
	p.touch()
}

func (p *pull) isOpen() bool { return p.state == engine.PullRequestOpen }
func (p *pull) touch()       { p.updated = time.Now() }

// setTitle is for the forges on which the start of a title makes a draft.
func (p *pull) setTitle(title, draftPrefix string) {
	p.title, p.draft = strings.CutPrefix(title, draftPrefix)
}

func (p *pull) fullTitle(draftPrefix string) string {
	if p.draft {
		return draftPrefix + p.title
	}
	return p.title
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// each never returns nil, so that an empty list is one in JSON too.
func each[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, item := range all {
		converted[i] = convert(item)
	}
	return converted
}
