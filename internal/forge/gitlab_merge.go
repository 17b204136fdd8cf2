package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

func (g *gitLab) mergeRequest(ctx context.Context, number int) (*gitlab.MergeRequest, error) {
	mr, resp, err := g.client.MergeRequests.GetMergeRequest(g.project, int64(number), nil, gitlab.WithContext(ctx))
	return mr, gitLabError(resp, err)
}

func (g *gitLab) get(ctx context.Context, number int) (engine.PullRequest, error) {
	mr, err := g.mergeRequest(ctx, number)
	if err != nil {
		return engine.PullRequest{}, err
	}
	return fromGitLab(&mr.BasicMergeRequest), nil
}

func (g *gitLab) reply(ctx context.Context, number int, thread, body string) error {
	options := &gitlab.AddMergeRequestDiscussionNoteOptions{Body: new(withoutQuickActions(body))}
	_, resp, err := g.client.Discussions.AddMergeRequestDiscussionNote(g.project, int64(number), thread, options, gitlab.WithContext(ctx))
	return gitLabError(resp, err)
}

func (g *gitLab) comment(ctx context.Context, number int, body string) error {
	options := &gitlab.CreateMergeRequestNoteOptions{Body: new(withoutQuickActions(body))}
	_, resp, err := g.client.Notes.CreateMergeRequestNote(g.project, int64(number), options, gitlab.WithContext(ctx))
	return gitLabError(resp, err)
}

// gitLabDraft matches the starts of a title that make a draft.
var gitLabDraft = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(Draft:|\[Draft\]|\(Draft\)) *`) })

func (g *gitLab) describe(ctx context.Context, number int, title, body string) error {
	changes := &gitlab.UpdateMergeRequestOptions{Description: new(withoutQuickActions(body))}
	if title != "" {
		now, err := g.get(ctx, number)
		if err != nil {
			return err
		}
		changes.Title = new(gitLabDraft().FindString(now.Title) + gitLabDraft().ReplaceAllString(title, ""))
	}
	return g.edit(ctx, number, changes)
}

func (g *gitLab) close(ctx context.Context, number int) error {
	return g.edit(ctx, number, &gitlab.UpdateMergeRequestOptions{StateEvent: new("close")})
}

func (g *gitLab) edit(ctx context.Context, number int, changes *gitlab.UpdateMergeRequestOptions) error {
	_, resp, err := g.client.MergeRequests.UpdateMergeRequest(g.project, int64(number), changes, gitlab.WithContext(ctx))
	return gitLabError(resp, err)
}

// gitLabUndecided are the merge states that pass by themselves within seconds. With
// "mergeable", that happened just after the refusal.
var gitLabUndecided = []string{"unchecked", "checking", "preparing", "approvals_syncing", "mergeable"}

func (g *gitLab) merge(ctx context.Context, request pulls.MergeRequest) (string, error) {
	options := &gitlab.AcceptMergeRequestOptions{
		SHA:                      &request.Head,
		Squash:                   new(request.Method == pulls.Squash),
		ShouldRemoveSourceBranch: new(false),
	}
	switch request.Method {
	case pulls.Squash:
		options.SquashCommitMessage = new(strings.TrimSpace(request.Title + "\n\n" + request.Body))
	case pulls.Rebase:
		if err := g.checkFastForwards(ctx); err != nil {
			return "", err
		}
	}
	for try := 1; ; try++ {
		merged, resp, err := g.client.MergeRequests.AcceptMergeRequest(g.project, int64(request.Number), options, gitlab.WithContext(ctx))
		switch err = gitLabError(resp, err); {
		case err == nil && merged.State == "merged":
			return fromGitLab(&merged.BasicMergeRequest).MergeCommit, nil
		case err == nil:
			return "", &notMerged{pulls.ErrQueued, errors.New("the merge is accepted and not done yet")}
		case hasStatus(err, http.StatusConflict):
			return "", &notMerged{pulls.ErrMoved, err}
		case !hasStatus(err, http.StatusUnauthorized, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusUnprocessableEntity):
			return "", err
		}
		// The refusal gives no reason, and is a 401 if the user may not merge into the base.
		now, unknown := g.mergeRequest(ctx, request.Number)
		if unknown != nil {
			return "", err
		}
		if !slices.Contains(gitLabUndecided, now.DetailedMergeStatus) || hasStatus(err, http.StatusUnauthorized) || try == mergeTries {
			return "", whyGitLabRefused(now, err)
		}
		if err := g.sleep(ctx, time.Duration(try)*mergePause); err != nil {
			return "", err
		}
	}
}

func whyGitLabRefused(mr *gitlab.MergeRequest, answer error) error {
	switch {
	case hasStatus(answer, http.StatusUnauthorized):
		return &notMerged{pulls.ErrRefused, fmt.Errorf("the token's user may not merge into %s", mr.TargetBranch)}
	case mr.DetailedMergeStatus == "conflict":
		return &notMerged{pulls.ErrConflict, answer}
	case mr.DetailedMergeStatus == "need_rebase":
		return &notMerged{pulls.ErrBehind, answer}
	}
	return &notMerged{pulls.ErrRefused, fmt.Errorf("its state is %s", mr.DetailedMergeStatus)}
}

// checkFastForwards refuses a project that makes merge commits. On GitLab its settings
// decide that, and not the request.
func (g *gitLab) checkFastForwards(ctx context.Context) error {
	project, resp, err := g.client.Projects.GetProject(g.project, nil, gitlab.WithContext(ctx))
	switch {
	case err != nil:
		return gitLabError(resp, err)
	case project.MergeMethod != gitlab.FastForwardMerge:
		return &notMerged{pulls.ErrRefused, errors.New("the method rebase needs a project whose merge method is fast-forward; use merge or squash")}
	}
	return nil
}
