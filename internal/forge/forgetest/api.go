package forgetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
)

// operation is a script's name for an endpoint.
type operation string

type endpoint struct {
	operation operation
	method    string
	path      string // below the repository's address in the API
	// serve returns the body of the reply, or a *refusal.
	serve func(*forge, http.Header, *http.Request) (any, error)
}

var endpoints = []endpoint{
	{"list", http.MethodGet, "/pulls", (*forge).listPulls},
	{"open", http.MethodPost, "/pulls", (*forge).openPull},
	{"request-reviewers", http.MethodPost, "/pulls/{number}/requested_reviewers", (*forge).requestReviewers},
	{"list-labels", http.MethodGet, "/labels", (*forge).listLabels},
	{"create-label", http.MethodPost, "/labels", (*forge).createLabel},
}

// refusal is an error that has an HTTP status of its own.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func (f *forge) handler() http.Handler {
	mux := http.NewServeMux()
	for _, e := range endpoints {
		mux.HandleFunc(e.method+" /api/v1/repos/"+repository+e.path, func(w http.ResponseWriter, r *http.Request) {
			body, err := f.serve(e, w.Header(), r)
			reply(w, r, body, err)
		})
	}
	return mux
}

func (f *forge) serve(e endpoint, header http.Header, r *http.Request) (any, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.down {
		// The port stays open, since another test's server could take it over.
		// The client gets a closed connection and no reply.
		panic(http.ErrAbortHandler)
	}
	f.calls = append(f.calls, e.operation)
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "token ")
	switch {
	case token != writeToken && token != readToken:
		return nil, &refusal{http.StatusUnauthorized, "invalid username, password or token"}
	case token == readToken && r.Method != http.MethodGet:
		return nil, &refusal{http.StatusForbidden, "token does not have at least one of required scope(s)"}
	case f.faults[e.operation] != 0:
		return nil, &refusal{f.faults[e.operation], "the script made this request fail"}
	}
	if err := f.followBranches(); err != nil {
		return nil, err
	}
	return e.serve(f, header, r)
}

func reply(w http.ResponseWriter, r *http.Request, body any, err error) {
	status := http.StatusOK
	if r.Method == http.MethodPost {
		status = http.StatusCreated
	}
	if err != nil {
		status = http.StatusInternalServerError
		body = map[string]string{"message": err.Error()}
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client is gone.
}

func (f *forge) listPulls(header http.Header, r *http.Request) (any, error) {
	state := gitea.StateType(r.FormValue("state"))
	var pulls []*gitea.PullRequest
	for _, p := range f.pulls {
		if described := f.describe(p); state == gitea.StateAll || state == described.State {
			pulls = append(pulls, described)
		}
	}
	some, next := page(pulls, r)
	if next != 0 {
		header.Set("Link", fmt.Sprintf(`<%s%s?page=%d>; rel="next"`, f.server.URL, r.URL.Path, next))
	}
	return some, nil
}

func (f *forge) openPull(_ http.Header, r *http.Request) (any, error) {
	var request gitea.CreatePullRequestOption
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	tips, err := f.remote.branches()
	if err != nil {
		return nil, err
	}
	isDuplicate := func(p *pull) bool {
		return p.state == engine.PullRequestOpen && p.branch == request.Head && p.base == request.Base
	}
	switch {
	case tips[request.Head] == "" || tips[request.Base] == "":
		return nil, &refusal{http.StatusNotFound, "the branch does not exist"}
	case request.Head == request.Base:
		return nil, &refusal{http.StatusUnprocessableEntity, "there are no changes between the head and the base"}
	case slices.ContainsFunc(f.pulls, isDuplicate):
		return nil, &refusal{http.StatusConflict, "pull request already exists for these targets"}
	}
	p := &pull{
		number: len(f.pulls) + 1,
		state:  engine.PullRequestOpen,
		branch: request.Head,
		base:   request.Base,
		head:   tips[request.Head],
		title:  request.Title,
		body:   request.Body,
	}
	for _, id := range request.Labels {
		p.labels = append(p.labels, f.labels[id-1])
	}
	f.pulls = append(f.pulls, p)
	return f.describe(p), nil
}

func (f *forge) requestReviewers(_ http.Header, r *http.Request) (any, error) {
	number, _ := strconv.Atoi(r.PathValue("number"))
	p, err := f.pull(number)
	if err != nil {
		return nil, &refusal{http.StatusNotFound, err.Error()}
	}
	var request gitea.PullReviewRequestOptions
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	if slices.Contains(request.Reviewers, tokenOwner) {
		return nil, &refusal{http.StatusUnprocessableEntity, "poster of pr can't be reviewer"}
	}
	p.reviewers = append(p.reviewers, request.Reviewers...)
	for _, team := range request.TeamReviewers {
		p.reviewers = append(p.reviewers, "team:"+team)
	}
	return []gitea.PullReview{}, nil
}

func (f *forge) listLabels(_ http.Header, r *http.Request) (any, error) {
	var labels []gitea.Label
	for i, name := range f.labels {
		labels = append(labels, gitea.Label{ID: int64(i + 1), Name: name})
	}
	some, _ := page(labels, r)
	return some, nil
}

func (f *forge) createLabel(_ http.Header, r *http.Request) (any, error) {
	var request gitea.CreateLabelOption
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	f.labels = append(f.labels, request.Name)
	return gitea.Label{ID: int64(len(f.labels)), Name: request.Name}, nil
}

// describe returns a pull request as the API gives it.
func (f *forge) describe(p *pull) *gitea.PullRequest {
	described := &gitea.PullRequest{
		Index:   int64(p.number),
		HTMLURL: fmt.Sprintf("%s/pulls/%d", f.url(), p.number),
		State:   gitea.StateClosed,
		Title:   p.title,
		Body:    p.body,
		Poster:  &gitea.User{UserName: tokenOwner},
		Head:    &gitea.PRBranchInfo{Name: p.branch, Ref: p.branch, Sha: p.head},
		Base:    &gitea.PRBranchInfo{Name: p.base, Ref: p.base},
	}
	switch p.state {
	case engine.PullRequestOpen:
		described.State = gitea.StateOpen
	case engine.PullRequestMerged:
		described.HasMerged = true
		described.MergedCommitID = new(p.mergeCommit)
	}
	return described
}

// pageSize is far below Gitea's 50, so that a script with a few pull requests
// already makes lump turn pages.
const pageSize = 2

// page returns the page that a request asks for, and the number of the next one or 0.
func page[T any](all []T, r *http.Request) (some []T, next int) {
	number, _ := strconv.Atoi(r.FormValue("page"))
	number = max(number, 1)
	rest := all[min((number-1)*pageSize, len(all)):]
	if len(rest) > pageSize {
		return rest[:pageSize], number + 1
	}
	return rest, 0
}
