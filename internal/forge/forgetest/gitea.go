package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

const (
	giteaRepo  = " /api/v1/repos/" + repository
	giteaDraft = "WIP: "
)

var giteaEndpoints = []endpoint{
	{"list", "GET" + giteaRepo + "/pulls", (*forge).giteaList},
	{"list", "GET" + giteaRepo + "/issues", (*forge).giteaSearch},
	{"list", "GET" + giteaRepo + "/pulls/{base}/{head...}", (*forge).giteaOfBranch},
	{"open", "POST" + giteaRepo + "/pulls", (*forge).giteaOpen},
	{"get", "GET" + giteaRepo + "/pulls/{number}", (*forge).giteaGet},
	{"edit", "PATCH" + giteaRepo + "/pulls/{number}", (*forge).giteaEdit},
	{"merge", "POST" + giteaRepo + "/pulls/{number}/merge", (*forge).giteaMerge},
	{"request-reviewers", "POST" + giteaRepo + "/pulls/{number}/requested_reviewers", (*forge).giteaRequestReviewers},
	{"reviews", "GET" + giteaRepo + "/pulls/{number}/reviews", (*forge).giteaReviews},
	{"reply", "POST" + giteaRepo + "/pulls/{number}/reviews", (*forge).giteaReply},
	{"comments", "GET" + giteaRepo + "/pulls/{number}/reviews/{id}/comments", (*forge).giteaCodeComments},
	{"comments", "GET" + giteaRepo + "/issues/{number}/comments", (*forge).giteaComments},
	{"comment", "POST" + giteaRepo + "/issues/{number}/comments", (*forge).comment},
	{"rights", "GET" + giteaRepo + "/assignees", (*forge).giteaAssignees},
	{"rights", "GET /api/v1/user", (*forge).giteaSelf},
	{"protection", "GET" + giteaRepo + "/branches/{branch...}", (*forge).giteaBranch},
	{"protection", "GET" + giteaRepo + "/branch_protections/{rule}", (*forge).giteaProtection},
	{"checks", "GET" + giteaRepo + "/commits/{commit}/statuses", (*forge).giteaStatuses},
	{"log", "GET" + giteaRepo + "/actions/runs", (*forge).giteaRuns},
	{"log", "GET" + giteaRepo + "/actions/runs/{id}/jobs", (*forge).giteaJobs},
	{"log", "GET" + giteaRepo + "/actions/jobs/{id}/logs", (*forge).jobLog},
	{"list-labels", "GET" + giteaRepo + "/labels", (*forge).giteaLabels},
	{"create-label", "POST" + giteaRepo + "/labels", (*forge).giteaCreateLabel},
}

func (f *forge) giteaList(r *request) (any, error) {
	listed := f.listed(r.query("state") != "all", r.query("sort") == "recentupdate")
	return each(page(f, r, listed), f.giteaPull), nil
}

func (f *forge) giteaSearch(r *request) (any, error) {
	since, err := time.Parse(time.RFC3339, r.query("since"))
	return each(page(f, r, f.search(r.query("q"), since)), func(p *pull) object { return object{"number": p.number, "body": p.body} }), err
}

// giteaOfBranch gives the oldest, as Gitea does.
func (f *forge) giteaOfBranch(r *request) (any, error) {
	for _, p := range f.pulls {
		if p.base == r.http.PathValue("base") && p.branch == r.http.PathValue("head") {
			return f.giteaPull(p), nil
		}
	}
	return nil, &refusal{http.StatusNotFound, "not found"}
}

func (f *forge) giteaOpen(r *request) (any, error) {
	var asked gitea.CreatePullRequestOption
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	p := &pull{branch: asked.Head, base: asked.Base, body: asked.Body}
	p.setTitle(asked.Title, giteaDraft)
	p.labels = each(asked.Labels, func(id int64) string { return f.labels[id-1] })
	err := f.open(p)
	return f.giteaPull(p), err
}

func (f *forge) giteaGet(r *request) (any, error) {
	described := f.giteaPull(r.pull)
	if !f.mustCatchUp(r.pull) {
		described.MergeBase = described.Base.Sha
	}
	return described, nil
}

func (f *forge) giteaEdit(r *request) (any, error) {
	var asked gitea.EditPullRequestOption
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	err := f.edit(r.pull, either(asked.Title == "", nil, &asked.Title), asked.Body)
	if err == nil && asked.State != nil {
		err = r.pull.change(engine.PullRequestOpen, engine.PullRequestState(*asked.State))
	}
	return f.giteaPull(r.pull), err
}

func (f *forge) giteaMerge(r *request) (any, error) {
	var asked gitea.MergePullRequestOption
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	r.status = http.StatusOK
	err := f.merge(r.pull, asked.HeadCommitId, pulls.Method(asked.Style), asked.Title+"\n\n"+asked.Message)
	return "", refuseMerge(err, map[error]*refusal{
		errNotOpen:        {http.StatusNotFound, "not found"},
		errDraft:          {http.StatusMethodNotAllowed, "Work in progress PRs cannot be merged"},
		pulls.ErrMoved:    {http.StatusConflict, "head out of date"},
		pulls.ErrBehind:   {http.StatusMethodNotAllowed, "The head branch is behind the base branch"},
		pulls.ErrConflict: {http.StatusConflict, "CONFLICT (content): Merge conflict"},
	})
}

func (f *forge) giteaRequestReviewers(r *request) (any, error) {
	var asked gitea.PullReviewRequestOptions
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	return []gitea.PullReview{}, r.pull.requestReviews(asked.Reviewers, asked.TeamReviewers)
}

// giteaReviews gives each thread a review of its own.
func (f *forge) giteaReviews(r *request) (any, error) {
	notes := filter(r.pull.notes, func(n *note) bool { return n.verdict != "" || n.thread == n })
	return each(page(f, r, notes), func(n *note) gitea.PullReview {
		review := gitea.PullReview{ID: int64(n.id), Reviewer: giteaUser(n.author), Body: n.body, CommitID: n.head, Submitted: n.at}
		switch n.verdict {
		case approved:
			review.State = gitea.ReviewStateApproved
		case changesRequested:
			review.State = gitea.ReviewStateRequestChanges
		default:
			review.State = gitea.ReviewStateComment
			review.Body = ""
			review.CodeCommentsCount = 1
		}
		return review
	}), nil
}

func (f *forge) giteaCodeComments(r *request) (any, error) {
	notes := filter(r.pull.notes, func(n *note) bool { return n.thread != nil && n.thread.id == r.id() })
	return each(notes, func(n *note) gitea.PullReviewComment {
		c := gitea.PullReviewComment{ID: int64(n.id), Reviewer: giteaUser(n.author), Body: n.body, Path: n.path, LineNum: uint64(n.line), Created: n.at}
		if n.resolved {
			c.Resolver = c.Reviewer
		}
		return c
	}), nil
}

func (f *forge) giteaReply(r *request) (any, error) {
	var asked gitea.CreatePullReviewOptions
	err := r.decode(&asked)
	for _, c := range asked.Comments {
		f.addNote(r.pull, &note{author: tokenOwner, body: c.Body, path: c.Path, line: int(c.NewLineNum)})
	}
	return object{}, err
}

// giteaComments gives the whole list whatever page is asked, as Gitea does.
func (f *forge) giteaComments(r *request) (any, error) {
	notes := filter(r.pull.notes, (*note).isPlain)
	r.header.Set("X-Total-Count", fmt.Sprint(len(notes)))
	return each(notes, func(n *note) gitea.Comment {
		return gitea.Comment{ID: int64(n.id), Poster: giteaUser(n.author), Body: n.body, Created: n.at}
	}), nil
}

func (f *forge) giteaAssignees(*request) (any, error) {
	return each(filter(f.users, user.canWrite), giteaUser), nil
}

func (f *forge) giteaSelf(*request) (any, error) { return giteaUser(tokenOwner), nil }

func (f *forge) giteaBranch(*request) (any, error) {
	return gitea.Branch{Protected: true, EffectiveBranchProtectionName: "rule"}, nil
}

func (f *forge) giteaProtection(*request) (any, error) {
	return gitea.BranchProtection{BlockOnOutdatedBranch: f.wantsUpToDate}, nil
}

// giteaStatuses names a job after its event, which differs between a pull request and its base.
func (f *forge) giteaStatuses(r *request) (any, error) {
	commit := r.http.PathValue("commit")
	event := "push"
	if slices.ContainsFunc(f.pulls, func(p *pull) bool { return p.head == commit }) {
		event = "pull_request"
	}
	return each(page(f, r, f.checksOf(commit)), func(c *check) gitea.Status {
		s := giteaStatus(c)
		if c.log != "" {
			s.Context += " (" + event + ")"
			s.TargetURL = fmt.Sprintf("/%s/actions/runs/%d/jobs/0", repository, c.id)
		}
		return s
	}), nil
}

func giteaStatus(c *check) gitea.Status {
	s := gitea.Status{ID: int64(c.id), Context: c.name, State: gitea.StatusFailure}
	switch c.state {
	case pulls.Passed:
		s.State = gitea.StatusSuccess
	case pulls.Running:
		s.State = gitea.StatusPending
	case pulls.Stopped:
		s.Description = "Has been cancelled"
	}
	return s
}

// giteaRuns gives each check a run of its own.
func (f *forge) giteaRuns(r *request) (any, error) {
	runs := each(page(f, r, f.checksOf(r.query("head_sha"))), func(c *check) object {
		return object{"id": c.id, "html_url": fmt.Sprintf("%s/actions/runs/%d", f.url(), c.id)}
	})
	return object{"workflow_runs": runs}, nil
}

func (f *forge) giteaJobs(r *request) (any, error) {
	job := object{"id": r.id(), "html_url": fmt.Sprintf("%s/actions/runs/%d/jobs/0", f.url(), r.id())}
	return object{"jobs": page(f, r, []object{job})}, nil
}

func (f *forge) giteaLabels(r *request) (any, error) {
	var labels []gitea.Label
	for i, name := range f.labels {
		labels = append(labels, gitea.Label{ID: int64(i + 1), Name: name})
	}
	return page(f, r, labels), nil
}

func (f *forge) giteaCreateLabel(r *request) (any, error) {
	var asked gitea.CreateLabelOption
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	f.labels = append(f.labels, asked.Name)
	return gitea.Label{ID: int64(len(f.labels)), Name: asked.Name}, nil
}

func giteaUser(u user) *gitea.User { return &gitea.User{ID: u.id(), UserName: string(u)} }

func (f *forge) giteaPull(p *pull) *gitea.PullRequest {
	described := &gitea.PullRequest{
		Index:   int64(p.number),
		HTMLURL: f.pullURL(p),
		State:   gitea.StateClosed,
		Title:   p.fullTitle(giteaDraft),
		Body:    p.body,
		Draft:   p.draft,
		Poster:  giteaUser(tokenOwner),
		Head:    &gitea.PRBranchInfo{Name: p.branch, Ref: p.branch, Sha: p.head},
		Base:    &gitea.PRBranchInfo{Name: p.base, Ref: p.base, Sha: f.tips[p.base]},
		Updated: new(p.updated),
	}
	// Of a deleted branch, Gitea keeps the name only in the head's label.
	if f.tips[p.branch] == "" {
		described.Head.Ref = fmt.Sprintf("refs/pull/%d/head", p.number)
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
