package forge

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
)

func (g *giteaServer) list(ctx context.Context, onlyOpen bool, number int) (pullPage, error) {
	g.client.SetContext(ctx)
	options := gitea.ListPullRequestsOptions{
		State:       gitea.StateAll,
		Sort:        "recentupdate",
		ListOptions: gitea.ListOptions{Page: number, PageSize: giteaPage},
	}
	if onlyOpen {
		options.State = gitea.StateOpen
		options.Sort = "oldest"
	}
	found, resp, err := g.client.ListRepoPullRequests(g.owner, g.name, options)
	if err != nil {
		return pullPage{}, giteaError(resp, err)
	}
	page := pullPage{own: g.own(found...), next: resp.NextPage}
	for _, pr := range found {
		if pr != nil && pr.Updated != nil {
			page.changed = *pr.Updated
		}
	}
	return page, nil
}

func (g *giteaServer) own(all ...*gitea.PullRequest) []engine.PullRequest {
	var own []engine.PullRequest
	for _, pr := range all {
		if pr != nil && pr.Head != nil && pr.Base != nil && g.fork.holds(pr.Head.RepoID, pr.Base.RepoID) {
			own = append(own, fromGitea(pr))
		}
	}
	return own
}

// search asks for the first word alone, since each of Gitea's indexers reads a phrase its own way.
func (g *giteaServer) search(ctx context.Context, text string, since time.Time) ([]engine.PullRequest, error) {
	g.client.SetContext(ctx)
	word, _, _ := strings.Cut(text, ":")
	issues, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.Issue, *gitea.Response, error) {
		options := gitea.ListIssueOption{ListOptions: o, State: gitea.StateAll, Type: gitea.IssueTypePull, KeyWord: word, Since: since}
		return g.client.ListRepoIssues(g.owner, g.name, options)
	})
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, issue := range issues {
		if strings.Contains(issue.Body, text) {
			numbers = append(numbers, int(issue.Index))
		}
	}
	return g.byNumbers(ctx, numbers)
}

// byNumbers takes what it can from the list of open ones, for as long as that saves
// requests, since Gitea otherwise tells of one at a time.
func (g *giteaServer) byNumbers(ctx context.Context, numbers []int) ([]engine.PullRequest, error) {
	const leastPerPage = 10
	open := pullSet{}
	for number := 1; number != 0 && number <= len(numbers)/leastPerPage; {
		page, err := g.list(ctx, true, number)
		if err := open.add(page.own, err); err != nil {
			return nil, err
		}
		number = page.next
	}
	var found []engine.PullRequest
	for _, number := range numbers {
		if pr, listed := open[number]; listed {
			found = append(found, pr)
			continue
		}
		pr, resp, err := g.client.GetPullRequest(g.owner, g.name, int64(number))
		switch err := giteaError(resp, err); {
		case hasStatus(err, http.StatusNotFound):
		case err != nil:
			return nil, err
		default:
			found = append(found, g.own(pr)...)
		}
	}
	return found, nil
}

// byBranches turns to the list of open ones if a branch seems to have none. Gitea's
// look-up gives only the oldest of a branch, and misses one that was retargeted.
func (g *giteaServer) byBranches(ctx context.Context, base string, branches []string) ([]engine.PullRequest, error) {
	found := pullSet{}
	for _, branch := range branches {
		if err := found.add(g.oldestOf(ctx, base, branch)); err != nil {
			return nil, err
		}
	}
	for number := 1; number != 0 && len(found.withoutOpenPull(branches)) > 0; {
		page, err := g.list(ctx, true, number)
		if err := found.add(page.own, err); err != nil {
			return nil, err
		}
		number = page.next
	}
	return slices.Collect(maps.Values(found)), nil
}

func (g *giteaServer) oldestOf(ctx context.Context, base, branch string) ([]engine.PullRequest, error) {
	head := &url.URL{Path: "/" + g.fork.qualify(branch)}
	text, err := g.send(ctx, http.MethodGet, "/pulls/"+url.PathEscape(base)+head.EscapedPath(), nil)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	}
	var pr gitea.PullRequest
	err = json.Unmarshal([]byte(text), &pr)
	return g.own(&pr), err
}
