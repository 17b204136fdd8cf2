package forge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/lump/lump/engine"
)

// gitHubPage is the most that GitHub gives of a list at once.
const gitHubPage = 100

func (g *gitHub) list(ctx context.Context, onlyOpen bool, number int) (pullPage, error) {
	options := &github.PullRequestListOptions{
		State:       "all",
		Sort:        "updated",
		Direction:   "desc",
		ListOptions: github.ListOptions{Page: number, PerPage: gitHubPage},
	}
	if onlyOpen {
		options.State = "open"
		options.Sort = "created"
		options.Direction = "asc"
	}
	found, resp, err := g.client.PullRequests.List(ctx, g.owner, g.name, options)
	if err != nil {
		return pullPage{}, gitHubError(resp, err)
	}
	page := pullPage{next: resp.NextPage}
	for _, pr := range found {
		page.changed = pr.GetUpdatedAt().Time
		if g.fork.holds(pr.GetHead().GetRepo().GetID(), pr.GetBase().GetRepo().GetID()) {
			page.own = append(page.own, fromGitHub(pr))
		}
	}
	return page, nil
}

const graphPullFields = `number url state title body createdAt headRefName headRefOid baseRefName
	mergeCommit { oid } headRepository { databaseId } baseRepository { databaseId }`

type graphPull struct {
	Number                               int
	URL, State, Title, Body              string
	CreatedAt                            time.Time
	HeadRefName, HeadRefOid, BaseRefName string
	MergeCommit                          struct{ Oid string }
	HeadRepository, BaseRepository       struct{ DatabaseID int64 }
}

func (g *gitHub) own(all []graphPull) []engine.PullRequest {
	var own []engine.PullRequest
	for _, pr := range all {
		if pr.Number == 0 || !g.fork.holds(pr.HeadRepository.DatabaseID, pr.BaseRepository.DatabaseID) {
			continue
		}
		own = append(own, engine.PullRequest{
			Number:      pr.Number,
			URL:         pr.URL,
			State:       engine.PullRequestState(strings.ToLower(pr.State)),
			Branch:      pr.HeadRefName,
			Head:        pr.HeadRefOid,
			Base:        pr.BaseRefName,
			MergeCommit: pr.MergeCommit.Oid,
			Title:       pr.Title,
			Body:        pr.Body,
		})
	}
	return own
}

// search starts a new search from the last result whenever one ends early, since GitHub
// gives only the first 1,000.
func (g *gitHub) search(ctx context.Context, text string, since time.Time) ([]engine.PullRequest, error) {
	found := pullSet{}
	for created := beforeLump; ; {
		terms := fmt.Sprintf(`repo:%s/%s is:pr in:body "%s" updated:>=%s created:>=%s sort:created-asc`,
			g.owner, g.name, strings.TrimRight(text, " -"), since.UTC().Format(time.RFC3339), created.UTC().Format(time.RFC3339))
		some, total, err := g.searchOnce(ctx, terms)
		if err := found.add(g.own(some), err); err != nil {
			return nil, err
		}
		if len(some) == 0 || len(some) >= total || !some[len(some)-1].CreatedAt.After(created) {
			return slices.Collect(maps.Values(found)), nil
		}
		created = some[len(some)-1].CreatedAt
	}
}

func (g *gitHub) searchOnce(ctx context.Context, terms string) (some []graphPull, total int, err error) {
	query := graphQuery{
		Query: `query($terms: String!, $after: String) { search(type: ISSUE, query: $terms, first: 100, after: $after) {
			issueCount nodes { ... on PullRequest { ` + graphPullFields + ` } } ` + pageInfo + ` } }`,
		Variables: map[string]string{"terms": terms},
	}
	for {
		var data struct {
			Search struct {
				connection[graphPull]
				IssueCount int
			}
		}
		if _, err := g.ask(ctx, query, &data); err != nil {
			return nil, 0, err
		}
		some = append(some, data.Search.Nodes...)
		if !data.Search.PageInfo.HasNextPage {
			return some, data.Search.IssueCount, nil
		}
		query.Variables["after"] = data.Search.PageInfo.EndCursor
	}
}

func (g *gitHub) byNumbers(ctx context.Context, numbers []int) ([]engine.PullRequest, error) {
	var found []graphPull
	for batch := range slices.Chunk(numbers, gitHubPage) {
		query := g.inRepository(aliased("pullRequest(number: %d) { ...pull }", batch))
		query.Query += " fragment pull on PullRequest { " + graphPullFields + " }"
		query.tolerates = func(e graphError) bool { return e.Type == "NOT_FOUND" && e.field(1) != "" }
		var data struct{ Repository map[string]graphPull }
		if _, err := g.ask(ctx, query, &data); err != nil {
			return nil, err
		}
		found = slices.AppendSeq(found, maps.Values(data.Repository))
	}
	return g.own(found), nil
}

func (g *gitHub) byBranches(ctx context.Context, _ string, branches []string) ([]engine.PullRequest, error) {
	const field = "pullRequests(headRefName: $v%d, first: 10, orderBy: {field: CREATED_AT, direction: DESC}) { nodes { ...pull } }"
	var found []graphPull
	for batch := range slices.Chunk(branches, gitHubPage/2) {
		query := g.inRepository(aliased(field, indexesOf(batch)), batch...)
		query.Query += " fragment pull on PullRequest { " + graphPullFields + " }"
		var data struct {
			Repository map[string]connection[graphPull]
		}
		if _, err := g.ask(ctx, query, &data); err != nil {
			return nil, err
		}
		for _, ofBranch := range data.Repository {
			found = append(found, ofBranch.Nodes...)
		}
	}
	return g.own(found), nil
}
