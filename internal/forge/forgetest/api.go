package forgetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// dialect is the API of one kind of forge.
type dialect struct {
	// tokenVariable is where lump looks for the token.
	tokenVariable string
	// draftPrefix is "" if a draft is not told by its title.
	draftPrefix string
	endpoints   []endpoint
}

var dialects = map[string]dialect{
	"gitea":  {"GITEA_TOKEN", giteaDraft, giteaEndpoints},
	"github": {"GITHUB_TOKEN", "", gitHubEndpoints},
	"gitlab": {"GITLAB_TOKEN", gitLabDraft, gitLabEndpoints},
}

// operation is a script's name for what an endpoint does. Several may share one.
type operation string

// The operations that change something, and those that do not.
var (
	writes = []operation{"open", "request-reviewers", "create-label", "add-labels", "comment", "reply", "edit", "merge"}
	reads  = []operation{"list", "get", "checks", "log", "reviews", "comments", "rights", "permission", "protection", "list-labels"}
)

// download is the operation of an address that works for anyone, and must not get the token.
const download operation = "download"

type endpoint struct {
	operation operation
	// pattern is one of http.ServeMux.
	pattern string
	// serve returns the body of the reply, or a *refusal. A string is sent as it is.
	serve func(*forge, *request) (any, error)
}

// call is a request that was served. One in GraphQL has several operations.
type call []operation

// request is what an endpoint is asked.
type request struct {
	http *http.Request
	body []byte
	// pull is set if the pattern has a {number}.
	pull *pull
	// header and status are those of the reply.
	header http.Header
	status int
}

func (r *request) decode(into any) error { return json.Unmarshal(r.body, into) }

func (r *request) query(name string) string { return r.http.URL.Query().Get(name) }

// id returns the pattern's {id}.
func (r *request) id() int {
	id, _ := strconv.Atoi(r.http.PathValue("id"))
	return id
}

// refusal is an error that has an HTTP status of its own.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

// object is a reply, or a part of one, that is written without a client's types.
type object = map[string]any

func (f *forge) handler() http.Handler {
	mux := http.NewServeMux()
	for _, e := range f.dialect.endpoints {
		mux.HandleFunc(e.pattern, func(w http.ResponseWriter, asked *http.Request) {
			r := &request{http: asked, header: w.Header(), status: http.StatusOK}
			if asked.Method == http.MethodPost {
				r.status = http.StatusCreated
			}
			body, err := f.serve(e, r)
			reply(w, r.status, body, err)
		})
	}
	return mux
}

func (f *forge) serve(e endpoint, r *request) (_ any, err error) {
	if r.body, err = io.ReadAll(r.http.Body); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.begin(r, e.operation); err != nil {
		return nil, err
	}
	if err := f.followBranches(); err != nil {
		return nil, err
	}
	if project := r.http.PathValue("project"); !slices.Contains([]string{"", repository, "1"}, project) {
		return nil, &refusal{http.StatusNotFound, "404 Project Not Found"}
	}
	if number, err := strconv.Atoi(r.http.PathValue("number")); err == nil {
		if r.pull, err = f.pull(number); err != nil {
			return nil, err
		}
	}
	return e.serve(f, r)
}

// begin counts a request, and admits it.
func (f *forge) begin(r *request, op operation) error {
	if f.down {
		// The port stays open, since another test's server could take it over.
		// The client gets a closed connection and no reply.
		panic(http.ErrAbortHandler)
	}
	if f.watch != nil {
		f.watch(r.http, bytes.Clone(r.body))
	}
	f.calls = append(f.calls, nil)
	return f.admit(r, op)
}

// admit notes an operation of the current request, or none for "", and refuses it if
// the token or a script says so.
func (f *forge) admit(r *request, op operation) error {
	if current := &f.calls[len(f.calls)-1]; op != "" && !slices.Contains(*current, op) {
		*current = append(*current, op)
	}
	_, token, _ := strings.Cut(r.http.Header.Get("Authorization"), " ")
	token = cmp.Or(token, r.http.Header.Get("Private-Token"))
	switch {
	case op == download && token == "":
	case op == download:
		return &refusal{http.StatusBadRequest, "the token was sent to another server"}
	case token != writeToken && token != readToken:
		return &refusal{http.StatusUnauthorized, "invalid username, password or token"}
	case token == readToken && slices.Contains(writes, op):
		return &refusal{http.StatusForbidden, "token does not have at least one of required scope(s)"}
	case f.faults[op] != 0:
		return &refusal{f.faults[op], "the script made this request fail"}
	}
	return nil
}

func reply(w http.ResponseWriter, status int, body any, err error) {
	if err != nil {
		status = http.StatusInternalServerError
		body = object{"message": err.Error()}
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	// A write fails only if the client is gone.
	if text, ok := body.(string); ok {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// smallPage is far below a real forge's 50 or 100, so that a script with a few pull
// requests or comments already makes lump turn pages.
const smallPage = 2

// page returns the page that a request asks for, and sets the headers that tell of the others.
func page[T any](f *forge, r *request, all []T) []T {
	number, _ := strconv.Atoi(r.query("page"))
	number = max(number, 1)
	r.header.Set("X-Total-Count", strconv.Itoa(len(all)))
	rest := all[min((number-1)*f.pageSize, len(all)):]
	if len(rest) <= f.pageSize {
		return rest
	}
	r.header.Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, f.server.URL, r.http.URL.EscapedPath(), number+1))
	r.header.Set("X-Next-Page", strconv.Itoa(number+1))
	return rest[:f.pageSize]
}

// listed returns all pull requests or the open ones, by number or the last changed first.
func (f *forge) listed(onlyOpen, byChange bool) []*pull {
	some := filter(f.pulls, func(p *pull) bool { return p.isOpen() || !onlyOpen })
	if byChange {
		slices.SortFunc(some, func(a, b *pull) int { return b.updated.Compare(a.updated) })
	}
	return some
}

// search returns those that changed since a time and have a text in their body.
func (f *forge) search(text string, since time.Time) []*pull {
	return filter(f.pulls, func(p *pull) bool { return !p.updated.Before(since) && strings.Contains(p.body, text) })
}

// comment is the same on every forge.
func (f *forge) comment(r *request) (any, error) { return f.post(r, &note{}) }

// replyInThread answers the comment {id}, which must be the first of its thread.
// GitLab also makes a thread of a comment that is on no line.
func (f *forge) replyInThread(r *request) (any, error) {
	first, err := r.pull.note(r.id())
	if err != nil {
		return nil, err
	}
	startsThread := first.thread == first || (first.thread == nil && f.kind == "gitlab")
	if !startsThread {
		return nil, &refusal{http.StatusNotFound, fmt.Sprintf("comment %d starts no thread", first.id)}
	}
	return f.post(r, &note{path: first.path, line: first.line})
}

func (f *forge) post(r *request, n *note) (any, error) {
	var asked struct{ Body string }
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	if f.isBlank(asked.Body) {
		return nil, f.invalid("the body is blank")
	}
	if err := f.checkBody(asked.Body); err != nil {
		return nil, err
	}
	n.author = tokenOwner
	n.body = asked.Body
	return object{"id": f.addNote(r.pull, n).id}, nil
}

// jobLog serves the log of the check {id}.
func (f *forge) jobLog(r *request) (any, error) {
	if id := r.id(); id >= 1 && id <= len(f.checks) && f.checks[id-1].log != "" {
		return f.checks[id-1].log, nil
	}
	return nil, &refusal{http.StatusNotFound, "there is no such job"}
}

// refuseMerge gives the error of forge.merge in a dialect's words.
func refuseMerge(err error, words map[error]*refusal) error {
	for cause, refused := range words {
		if errors.Is(err, cause) {
			return refused
		}
	}
	return err
}
