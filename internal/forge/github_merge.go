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
	"github.com/lump/lump/internal/pulls"
)

func (g *gitHub) get(ctx context.Context, number int) (engine.PullRequest, error) {
	pr, resp, err := g.client.PullRequests.Get(ctx, g.owner, g.name, number)
	return fromGitHub(pr), gitHubError(resp, err)
}

// reply builds its own request, since the client has no call for this endpoint.
func (g *gitHub) reply(ctx context.Context, number int, thread, body string) error {
	path := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%s/replies", g.owner, g.name, number, thread)
	req, err := g.client.NewRequest(ctx, http.MethodPost, path, map[string]string{"body": body})
	if err != nil {
		return err
	}
	return gitHubError(g.client.Do(req, nil))
}

func (g *gitHub) comment(ctx context.Context, number int, body string) error {
	_, resp, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, number, github.IssueCommentRequest{Body: body})
	return gitHubError(resp, err)
}

func (g *gitHub) describe(ctx context.Context, number int, title, body string) error {
	changes := &github.PullRequest{Body: &body}
	if title != "" {
		changes.Title = &title
	}
	_, resp, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, number, changes)
	return gitHubError(resp, err)
}

func (g *gitHub) close(ctx context.Context, number int) error {
	_, resp, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, number, &github.PullRequest{State: new("closed")})
	return gitHubError(resp, err)
}

// graphMergeState is what GitHub knows of a pull request's chances.
type graphMergeState struct {
	ID, Mergeable, MergeStateStatus     string
	IsMergeQueueEnabled, IsInMergeQueue bool
}

func (g *gitHub) mergeState(ctx context.Context, number int) (graphMergeState, error) {
	var data struct {
		Repository struct{ PullRequest graphMergeState }
	}
	fields := fmt.Sprintf("pullRequest(number: %d) { id mergeable mergeStateStatus isMergeQueueEnabled isInMergeQueue }", number)
	_, err := g.ask(ctx, g.inRepository(fields), &data)
	return data.Repository.PullRequest, err
}

// merge looks for a queue first, since GitHub would let an administrator's token jump it.
func (g *gitHub) merge(ctx context.Context, request pulls.MergeRequest) (string, error) {
	state, err := g.mergeState(ctx, request.Number)
	switch {
	case err != nil:
		return "", err
	case state.IsInMergeQueue:
		return "", &notMerged{pulls.ErrQueued, errors.New("it was queued before")}
	case state.IsMergeQueueEnabled:
		return "", g.enqueue(ctx, state, request.Head)
	}

	options := &github.PullRequestOptions{SHA: request.Head, MergeMethod: string(request.Method)}
	message := ""
	if request.Method == pulls.Squash {
		options.CommitTitle = request.Title
		message = request.Body
	}
	for try := 1; ; try++ {
		merged, resp, err := g.client.PullRequests.Merge(ctx, g.owner, g.name, request.Number, message, options)
		switch err = gitHubError(resp, err); {
		case hasStatus(err, http.StatusConflict):
			return "", &notMerged{pulls.ErrMoved, err}
		case !hasStatus(err, http.StatusMethodNotAllowed):
			return merged.GetSHA(), err
		}
		// Just after the base has moved, GitHub refuses until it has tried the merge again.
		state, _ = g.mergeState(ctx, request.Number)
		isEarly := state.Mergeable == "UNKNOWN" || strings.Contains(err.Error(), "Base branch was modified")
		if !isEarly || try == mergeTries {
			return "", state.explain(err)
		}
		if err := g.sleep(ctx, time.Duration(try)*mergePause); err != nil {
			return "", err
		}
	}
}

func (g *gitHub) enqueue(ctx context.Context, state graphMergeState, head string) error {
	query := graphQuery{
		Query: `mutation($id: ID!, $head: GitObjectID!) {
			enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { position } } }`,
		Variables: map[string]string{"id": state.ID, "head": head},
	}
	var data struct {
		EnqueuePullRequest struct{ MergeQueueEntry struct{ Position int } }
	}
	switch _, err := g.ask(ctx, query, &data); {
	case hasStatus(err, http.StatusUnprocessableEntity):
		return state.explain(err)
	case err != nil:
		return err
	}
	return &notMerged{pulls.ErrQueued, fmt.Errorf("at position %d", data.EnqueuePullRequest.MergeQueueEntry.Position)}
}

func (s graphMergeState) explain(answer error) error {
	switch {
	case s.Mergeable == "CONFLICTING":
		return &notMerged{pulls.ErrConflict, answer}
	case s.MergeStateStatus == "BEHIND":
		return &notMerged{pulls.ErrBehind, answer}
	}
	return &notMerged{pulls.ErrRefused, answer}
}
