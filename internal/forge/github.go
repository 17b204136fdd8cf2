package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/lump/lump/engine"
)

type gitHub struct {
	client      *github.Client
	owner, name string
	fork        *fork
	reviewers   reviewerList
	// graphQL is the address of that API.
	graphQL string
	// anonymous sends no token.
	anonymous *http.Client
	sleep     func(context.Context, time.Duration) error
}

func connectGitHub(t *transport, a address, token string) (service, error) {
	a = a.underFolder()
	api := gitHubAPI(a)
	options := []github.ClientOptionsFunc{github.WithHTTPClient(t.client()), github.WithURLs(&api, nil), github.WithDisableRateLimitCheck()}
	if token != "" {
		options = append(options, github.WithAuthToken(token))
	}
	c, err := github.NewClient(options...)
	if err != nil {
		return nil, err
	}
	owner, name := a.split()
	return &gitHub{
		client:    c,
		owner:     owner,
		name:      name,
		graphQL:   strings.TrimSuffix(api, "v3/") + "graphql",
		anonymous: t.client(),
		sleep:     func(ctx context.Context, d time.Duration) error { return t.sleep(ctx, d) },
	}, nil
}

func gitHubAPI(a address) string {
	if host := a.host(); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host + "/"
	}
	return a.server + "/api/v3/"
}

func (g *gitHub) repository(ctx context.Context, path string) (repository, error) {
	owner, name := address{path: path}.underFolder().split()
	found, resp, err := g.client.Repositories.Get(ctx, owner, name)
	if err != nil {
		return repository{}, gitHubError(resp, err)
	}
	return repository{id: found.GetID(), path: found.GetFullName(), isFork: found.GetFork()}, nil
}

func (g *gitHub) useFork(f *fork) { g.fork = f }

func (g *gitHub) create(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error) {
	options := github.CreatePullRequest{
		Head:  g.fork.qualify(request.Branch),
		Base:  request.Base,
		Title: &request.Title,
		Body:  &request.Body,
		Draft: &request.Draft,
	}
	if g.fork != nil {
		// The owner alone is not enough when one organization has both repositories.
		options.HeadRepo = &g.fork.head.path
		// GitHub's default lets maintainers push to the branch, and it refuses the whole
		// request if the token may not grant that, as an App's may not.
		options.MaintainerCanModify = new(false)
	}
	pr, resp, err := g.client.PullRequests.Create(ctx, g.owner, g.name, options)
	if err != nil {
		return engine.PullRequest{}, gitHubError(resp, err)
	}
	var errs []error
	if len(request.Labels) > 0 {
		errs = append(errs, g.addLabels(ctx, pr.GetNumber(), request.Labels))
	}
	errs = append(errs, g.reviewers.request(request.Reviewers, pr.GetUser().GetLogin(), func(users, teams []string) error {
		reviewers := github.ReviewersRequest{Reviewers: users, TeamReviewers: teams}
		_, resp, err := g.client.PullRequests.RequestReviewers(ctx, g.owner, g.name, pr.GetNumber(), reviewers)
		return gitHubError(resp, err)
	}))
	return fromGitHub(pr), errors.Join(errs...)
}

func (g *gitHub) createIntoItself(ctx context.Context, branch, title string) error {
	_, resp, err := g.client.PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{Head: branch, Base: branch, Title: &title})
	return gitHubError(resp, err)
}

// addLabels builds its own request. The client's call sends a bare list, and the
// schema in GitHub's API description allows only an object.
func (g *gitHub) addLabels(ctx context.Context, number int, labels []string) error {
	path := fmt.Sprintf("repos/%s/%s/issues/%d/labels", g.owner, g.name, number)
	req, err := g.client.NewRequest(ctx, http.MethodPost, path, map[string][]string{"labels": labels})
	if err != nil {
		return err
	}
	return gitHubError(g.client.Do(req, nil))
}

func fromGitHub(pr *github.PullRequest) engine.PullRequest {
	out := engine.PullRequest{
		Number: pr.GetNumber(),
		URL:    pr.GetHTMLURL(),
		State:  engine.PullRequestOpen,
		Branch: pr.GetHead().GetRef(),
		Head:   pr.GetHead().GetSHA(),
		Base:   pr.GetBase().GetRef(),
		Title:  pr.GetTitle(),
		Body:   pr.GetBody(),
	}
	// In a list, a pull request has no field "merged", so merged_at tells. Before a
	// merge, merge_commit_sha is only GitHub's trial merge.
	if pr.MergedAt != nil {
		out.State = engine.PullRequestMerged
		out.MergeCommit = pr.GetMergeCommitSHA()
	} else if pr.GetState() == "closed" {
		out.State = engine.PullRequestClosed
	}
	return out
}

func gitHubError(resp *github.Response, err error) error {
	if resp == nil {
		return err
	}
	return refusal(resp.Response, err)
}
