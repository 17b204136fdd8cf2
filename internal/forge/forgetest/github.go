package forgetest

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v93/github"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

const gitHubRepo = " /api/v3/repos/" + repository

var gitHubEndpoints = []endpoint{
	{"", "POST /api/graphql", (*forge).gitHubGraphQL},
	{"list", "GET" + gitHubRepo + "/pulls", (*forge).gitHubList},
	{"open", "POST" + gitHubRepo + "/pulls", (*forge).gitHubOpen},
	{"get", "GET" + gitHubRepo + "/pulls/{number}", (*forge).gitHubGet},
	{"edit", "PATCH" + gitHubRepo + "/pulls/{number}", (*forge).gitHubEdit},
	{"merge", "PUT" + gitHubRepo + "/pulls/{number}/merge", (*forge).gitHubMerge},
	{"request-reviewers", "POST" + gitHubRepo + "/pulls/{number}/requested_reviewers", (*forge).gitHubRequestReviewers},
	{"reply", "POST" + gitHubRepo + "/pulls/{number}/comments/{id}/replies", (*forge).replyInThread},
	{"comment", "POST" + gitHubRepo + "/issues/{number}/comments", (*forge).comment},
	{"add-labels", "POST" + gitHubRepo + "/issues/{number}/labels", (*forge).gitHubAddLabels},
	{"permission", "GET" + gitHubRepo + "/collaborators/{login}/permission", (*forge).gitHubPermission},
	{"log", "GET" + gitHubRepo + "/actions/jobs/{id}/logs", (*forge).gitHubLogAddress},
	{download, "GET /download/{id}", (*forge).jobLog},
}

func (f *forge) gitHubList(r *request) (any, error) {
	byChange := r.query("sort") == "updated"
	listed := f.listed(r.query("state") != "all", byChange)
	// With this sort, GitHub puts the oldest first unless it is told otherwise.
	if byChange && r.query("direction") != "desc" {
		slices.Reverse(listed)
	}
	return each(page(f, r, listed), f.gitHubPull), nil
}

func (f *forge) gitHubOpen(r *request) (any, error) {
	var asked github.CreatePullRequest
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	if f.remote.contains(f.tips[asked.Base], f.tips[asked.Head]) {
		return nil, &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("No commits between %s and %s", asked.Base, asked.Head)}
	}
	p := &pull{branch: asked.Head, base: asked.Base, title: asked.GetTitle(), body: asked.GetBody(), draft: asked.GetDraft()}
	if err := f.open(p); err != nil {
		return nil, &refusal{http.StatusUnprocessableEntity, err.Error()}
	}
	return f.gitHubPull(p), nil
}

func (f *forge) gitHubGet(r *request) (any, error) { return f.gitHubPull(r.pull), nil }

func (f *forge) gitHubEdit(r *request) (any, error) {
	var asked github.PullRequest
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	err := f.edit(r.pull, asked.Title, asked.Body)
	if err == nil && asked.State != nil {
		err = r.pull.change(engine.PullRequestOpen, engine.PullRequestState(*asked.State))
	}
	return f.gitHubPull(r.pull), err
}

func (f *forge) gitHubMerge(r *request) (any, error) {
	var asked struct {
		SHA     string
		Method  pulls.Method `json:"merge_method"`
		Title   string       `json:"commit_title"`
		Message string       `json:"commit_message"`
	}
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	if f.hasQueue {
		return nil, &refusal{http.StatusMethodNotAllowed, "Changes must be made through the merge queue"}
	}
	err := f.merge(r.pull, asked.SHA, asked.Method, asked.Title+"\n\n"+asked.Message)
	notMergeable := &refusal{http.StatusMethodNotAllowed, "Pull Request is not mergeable"}
	return object{"sha": r.pull.mergeCommit, "merged": true}, refuseMerge(err, map[error]*refusal{
		errNotOpen:        notMergeable,
		errDraft:          notMergeable,
		pulls.ErrBehind:   notMergeable,
		pulls.ErrConflict: notMergeable,
		pulls.ErrMoved:    {http.StatusConflict, "Head branch was modified. Review and try the merge again."},
	})
}

func (f *forge) gitHubRequestReviewers(r *request) (any, error) {
	var asked github.ReviewersRequest
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	return f.gitHubPull(r.pull), r.pull.requestReviews(asked.Reviewers, asked.TeamReviewers)
}

func (f *forge) gitHubAddLabels(r *request) (any, error) {
	var asked struct{ Labels []string }
	err := r.decode(&asked)
	r.pull.labels = append(r.pull.labels, asked.Labels...)
	return []object{}, err
}

func (f *forge) gitHubPermission(r *request) (any, error) {
	return object{"permission": gitHubPermission(user(r.http.PathValue("login")))}, nil
}

func gitHubPermission(u user) string { return either(u.canWrite(), "write", "read") }

func (f *forge) gitHubLogAddress(r *request) (any, error) {
	r.status = http.StatusFound
	r.header.Set("Location", fmt.Sprint(f.server.URL, "/download/", r.id()))
	return "", nil
}

func (f *forge) gitHubPull(p *pull) *github.PullRequest {
	repo := &github.Repository{ID: new(int64(1))}
	described := &github.PullRequest{
		Number:    new(p.number),
		HTMLURL:   new(f.pullURL(p)),
		State:     new(either(p.isOpen(), "open", "closed")),
		Title:     new(p.title),
		Body:      new(p.body),
		User:      &github.User{Login: new(tokenOwner)},
		Head:      &github.PullRequestBranch{Ref: new(p.branch), SHA: new(p.head), Repo: repo},
		Base:      &github.PullRequestBranch{Ref: new(p.base), Repo: repo},
		UpdatedAt: &github.Timestamp{Time: p.updated},
	}
	if p.state == engine.PullRequestMerged {
		described.MergedAt = described.UpdatedAt
		described.MergeCommitSHA = new(p.mergeCommit)
	}
	return described
}
