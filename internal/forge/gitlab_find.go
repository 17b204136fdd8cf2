package forge

import (
	"context"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/lump/lump/engine"
)

// gitLabPage is the most that GitLab gives of a list at once.
const gitLabPage = 100

func (g *gitLab) list(ctx context.Context, onlyOpen bool, number int) (pullPage, error) {
	options := gitlab.ListProjectMergeRequestsOptions{State: new("all"), OrderBy: new("updated_at"), Sort: new("desc")}
	if onlyOpen {
		options = gitlab.ListProjectMergeRequestsOptions{State: new("opened"), OrderBy: new("created_at"), Sort: new("asc")}
	}
	return g.listPage(ctx, options, number)
}

func (g *gitLab) listPage(ctx context.Context, options gitlab.ListProjectMergeRequestsOptions, number int) (pullPage, error) {
	options.ListOptions = gitlab.ListOptions{Page: int64(number), PerPage: gitLabPage}
	found, resp, err := g.client.MergeRequests.ListProjectMergeRequests(g.project, &options, gitlab.WithContext(ctx))
	if err != nil {
		return pullPage{}, gitLabError(resp, err)
	}
	page := pullPage{next: int(resp.NextPage)}
	for _, mr := range found {
		if mr.UpdatedAt != nil {
			page.changed = *mr.UpdatedAt
		}
		if g.fork.holds(mr.SourceProjectID, mr.TargetProjectID) {
			page.own = append(page.own, fromGitLab(mr))
		}
	}
	return page, nil
}

// matching returns all that pass the filters of the options, whatever their state.
func (g *gitLab) matching(ctx context.Context, options gitlab.ListProjectMergeRequestsOptions) ([]engine.PullRequest, error) {
	options.State = new("all")
	var all []engine.PullRequest
	for number := 1; number != 0; {
		page, err := g.listPage(ctx, options, number)
		if err != nil {
			return nil, err
		}
		all = append(all, page.own...)
		number = page.next
	}
	return all, nil
}

func (g *gitLab) search(ctx context.Context, text string, since time.Time) ([]engine.PullRequest, error) {
	phrase := `"` + strings.TrimSpace(text) + `"`
	return g.matching(ctx, gitlab.ListProjectMergeRequestsOptions{Search: &phrase, UpdatedAfter: &since})
}

func (g *gitLab) byNumbers(ctx context.Context, numbers []int) ([]engine.PullRequest, error) {
	var found []engine.PullRequest
	for batch := range slices.Chunk(numbers, gitLabPage) {
		iids := make([]int64, len(batch))
		for i, number := range batch {
			iids[i] = int64(number)
		}
		some, err := g.matching(ctx, gitlab.ListProjectMergeRequestsOptions{IIDs: &iids})
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

func (g *gitLab) byBranches(ctx context.Context, _ string, branches []string) ([]engine.PullRequest, error) {
	var found []engine.PullRequest
	for _, branch := range branches {
		some, err := g.matching(ctx, gitlab.ListProjectMergeRequestsOptions{SourceBranch: &branch})
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

// gitLabPages reads a whole list.
func gitLabPages[T any](list func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) ([]T, error) {
	var all []T
	for page := int64(1); page != 0; {
		some, resp, err := list(gitlab.ListOptions{Page: page, PerPage: gitLabPage})
		if err != nil {
			return nil, gitLabError(resp, err)
		}
		all = append(all, some...)
		page = resp.NextPage
	}
	return all, nil
}
