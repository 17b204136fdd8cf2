package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
)

// giteaServer also serves Forgejo, which has the same API.
type giteaServer struct {
	client      *gitea.Client
	owner, name string
	fork        *fork
	reviewers   reviewerList
	labels      map[string]int64 // nil until they are needed
	self        *string          // nil until it is needed
	sleep       func(context.Context, time.Duration) error

	// These are for send. api is the repository's address in the API.
	http       *http.Client
	api, token string
}

// giteaPage is the largest page that a server gives by default.
const giteaPage = 50

func connectGitea(t *transport, a address, token string) (service, error) {
	a = a.underFolder()
	// The client normally asks for the server's version and compares it with Gitea's
	// releases, which is wrong for Forgejo. An empty version turns that off.
	c, err := gitea.NewClient(a.server, gitea.SetHTTPClient(t.client()), gitea.SetToken(token), gitea.SetGiteaVersion(""))
	if err != nil {
		return nil, err
	}
	owner, name := a.split()
	return &giteaServer{
		client: c,
		owner:  owner,
		name:   name,
		sleep:  func(ctx context.Context, d time.Duration) error { return t.sleep(ctx, d) },
		http:   t.client(),
		api:    a.server + "/api/v1/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name),
		token:  token,
	}, nil
}

func (g *giteaServer) repository(ctx context.Context, path string) (repository, error) {
	g.client.SetContext(ctx)
	found, resp, err := g.client.GetRepo(address{path: path}.underFolder().split())
	if err != nil {
		return repository{}, giteaError(resp, err)
	}
	return repository{id: found.ID, path: found.FullName, isFork: found.Fork}, nil
}

func (g *giteaServer) useFork(f *fork) { g.fork = f }

func (g *giteaServer) create(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error) {
	g.client.SetContext(ctx)
	if request.Draft {
		request.Title = "WIP: " + request.Title
	}
	labels, labelErr := g.labelIDs(request.Labels)
	pr, resp, err := g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{
		Head:   g.fork.qualify(request.Branch),
		Base:   request.Base,
		Title:  request.Title,
		Body:   request.Body,
		Labels: labels,
	})
	if err != nil {
		return engine.PullRequest{}, giteaError(resp, err)
	}
	// Gitea refuses a whole request that names an unknown reviewer. They are added by
	// a second one, so that the pull request opens anyway.
	author := cmp.Or(pr.Poster, &gitea.User{}).UserName
	err = g.reviewers.request(request.Reviewers, author, func(users, teams []string) error {
		return giteaError(g.client.CreateReviewRequests(g.owner, g.name, pr.Index, gitea.PullReviewRequestOptions{Reviewers: users, TeamReviewers: teams}))
	})
	return fromGitea(pr), errors.Join(labelErr, err)
}

func (g *giteaServer) createIntoItself(ctx context.Context, branch, title string) error {
	g.client.SetContext(ctx)
	_, resp, err := g.client.CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Head: branch, Base: branch, Title: title})
	return giteaError(resp, err)
}

// labelIDs finds labels by name, and makes those that are missing, as the other forges do.
func (g *giteaServer) labelIDs(names []string) ([]int64, error) {
	if len(names) > 0 && g.labels == nil {
		if err := g.loadLabels(); err != nil {
			return nil, fmt.Errorf("list the labels: %w", err)
		}
	}
	var ids []int64
	for _, name := range names {
		if g.labels[name] == 0 {
			label, resp, err := g.client.CreateLabel(g.owner, g.name, gitea.CreateLabelOption{Name: name, Color: "#ededed"})
			if err != nil {
				return ids, fmt.Errorf("make the label %q: %w", name, giteaError(resp, err))
			}
			g.labels[name] = label.ID
		}
		ids = append(ids, g.labels[name])
	}
	return ids, nil
}

func (g *giteaServer) loadLabels() error {
	// A repository can also use its organization's labels. The owner may be a user, or
	// hidden from the token, so a failure to list those is ignored.
	shared, _ := giteaPages(func(o gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return g.client.ListOrgLabels(g.owner, gitea.ListOrgLabelsOptions{ListOptions: o})
	})
	own, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return g.client.ListRepoLabels(g.owner, g.name, gitea.ListLabelsOptions{ListOptions: o})
	})
	if err != nil {
		return err
	}
	g.labels = map[string]int64{}
	for _, label := range slices.Concat(shared, own) {
		g.labels[label.Name] = label.ID
	}
	return nil
}

func fromGitea(pr *gitea.PullRequest) engine.PullRequest {
	out := engine.PullRequest{
		Number: int(pr.Index),
		URL:    pr.HTMLURL,
		State:  engine.PullRequestOpen,
		Title:  pr.Title,
		Body:   pr.Body,
	}
	if pr.Head != nil {
		// Once the branch is deleted, Ref no longer names it. Name, the API's "label", still does.
		out.Branch = cmp.Or(pr.Head.Name, pr.Head.Ref)
		out.Head = pr.Head.Sha
	}
	if pr.Base != nil {
		out.Base = cmp.Or(pr.Base.Name, pr.Base.Ref)
	}
	switch {
	case pr.HasMerged:
		out.State = engine.PullRequestMerged
		if pr.MergedCommitID != nil {
			out.MergeCommit = *pr.MergedCommitID
		}
	case pr.State == gitea.StateClosed:
		out.State = engine.PullRequestClosed
	}
	return out
}

func giteaError(resp *gitea.Response, err error) error {
	if resp == nil {
		return err
	}
	return refusal(resp.Response, err)
}
