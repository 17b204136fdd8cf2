package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/lump/lump/engine"
)

type gitLab struct {
	client  *gitlab.Client
	project string
	fork    *fork
	ids     map[string][]int64 // of the users behind each reviewer
	self    int64              // the ID of the token's user, or 0 until it is needed
	sleep   func(context.Context, time.Duration) error
}

// gitLabReviewers is the most that a merge request takes.
const gitLabReviewers = 200

func connectGitLab(t *transport, a address, token string) (service, error) {
	c, err := gitlab.NewClient(token, gitlab.WithHTTPClient(t.client()), gitlab.WithBaseURL(a.server), gitlab.WithoutRetries(),
		gitlab.WithURLWarningLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, err
	}
	sleep := func(ctx context.Context, d time.Duration) error { return t.sleep(ctx, d) }
	return &gitLab{client: c, project: a.path, ids: map[string][]int64{}, sleep: sleep}, nil
}

func (g *gitLab) repository(ctx context.Context, path string) (repository, error) {
	found, resp, err := g.client.Projects.GetProject(path, nil, gitlab.WithContext(ctx))
	if err != nil {
		return repository{}, gitLabError(resp, err)
	}
	return repository{id: found.ID, path: found.PathWithNamespace, isFork: found.ForkedFromProject != nil}, nil
}

func (g *gitLab) useFork(f *fork) { g.fork = f }

// source returns the project that has the branches. GitLab takes a new merge request
// there, and keeps it in the target project.
func (g *gitLab) source() string {
	if g.fork != nil {
		return g.fork.head.path
	}
	return g.project
}

func (g *gitLab) create(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error) {
	if request.Draft {
		request.Title = "Draft: " + request.Title
	}
	options := &gitlab.CreateMergeRequestOptions{
		SourceBranch: &request.Branch,
		TargetBranch: &request.Base,
		Title:        &request.Title,
		Description:  new(withoutQuickActions(request.Body)),
	}
	if g.fork != nil {
		options.TargetProjectID = &g.fork.base.id
	}
	if len(request.Labels) > 0 {
		options.Labels = new(gitlab.LabelOptions(request.Labels))
	}
	var reviewers []int64
	var errs []error
	for _, name := range request.Reviewers {
		ids, err := g.reviewer(ctx, name)
		reviewers = append(reviewers, ids...)
		errs = append(errs, err)
	}
	if len(reviewers) > 0 {
		slices.Sort(reviewers)
		reviewers = slices.Compact(reviewers)
		options.ReviewerIDs = new(reviewers[:min(len(reviewers), gitLabReviewers)])
	}
	mr, resp, err := g.client.MergeRequests.CreateMergeRequest(g.source(), options, gitlab.WithContext(ctx))
	if err != nil {
		return engine.PullRequest{}, gitLabError(resp, err)
	}
	return fromGitLab(&mr.BasicMergeRequest), errors.Join(errs...)
}

func (g *gitLab) createIntoItself(ctx context.Context, branch, title string) error {
	options := &gitlab.CreateMergeRequestOptions{SourceBranch: &branch, TargetBranch: &branch, Title: &title}
	if g.fork != nil {
		// Into the fork's parent, this request could really open.
		options.TargetProjectID = &g.fork.head.id
	}
	_, resp, err := g.client.MergeRequests.CreateMergeRequest(g.source(), options, gitlab.WithContext(ctx))
	return gitLabError(resp, err)
}

// withoutQuickActions indents lines such as "/merge", which GitLab would obey.
func withoutQuickActions(body string) string {
	return strings.NewReplacer("\n/", "\n /", "\r/", "\r /").Replace("\n" + body)[1:]
}

// reviewer finds a user, or else a group's members: GitLab takes only users.
func (g *gitLab) reviewer(ctx context.Context, name string) ([]int64, error) {
	if ids, ok := g.ids[name]; ok {
		return ids, nil
	}
	if !strings.Contains(name, "/") {
		users, resp, err := g.client.Users.ListUsers(&gitlab.ListUsersOptions{Username: &name}, gitlab.WithContext(ctx))
		if err != nil {
			return nil, fmt.Errorf("reviewer %s: %w", name, gitLabError(resp, err))
		}
		if len(users) > 0 {
			g.ids[name] = []int64{users[0].ID}
			return g.ids[name], nil
		}
	}
	// One page is more reviewers than a merge request has use for.
	options := &gitlab.ListGroupMembersOptions{ListOptions: gitlab.ListOptions{PerPage: 100}}
	members, resp, err := g.client.Groups.ListGroupMembers(name, options, gitlab.WithContext(ctx))
	if errors.Is(err, gitlab.ErrNotFound) {
		return nil, fmt.Errorf("there is no user or group named %s", name)
	}
	if err != nil {
		return nil, fmt.Errorf("reviewer %s: %w", name, gitLabError(resp, err))
	}
	for _, member := range members {
		g.ids[name] = append(g.ids[name], member.ID)
	}
	return g.ids[name], nil
}

func fromGitLab(mr *gitlab.BasicMergeRequest) engine.PullRequest {
	out := engine.PullRequest{
		Number: int(mr.IID),
		URL:    mr.WebURL,
		State:  engine.PullRequestOpen,
		Branch: mr.SourceBranch,
		Head:   mr.SHA,
		Base:   mr.TargetBranch,
		Title:  mr.Title,
		Body:   mr.Description,
	}
	// GitLab also has the state "locked", for a merge under way. That counts as open.
	switch mr.State {
	case "merged":
		out.State = engine.PullRequestMerged
		out.MergeCommit = cmp.Or(mr.MergeCommitSHA, mr.SquashCommitSHA, mr.SHA)
	case "closed":
		out.State = engine.PullRequestClosed
	}
	return out
}

func gitLabError(resp *gitlab.Response, err error) error {
	if resp == nil {
		return err
	}
	return refusal(resp.Response, err)
}
