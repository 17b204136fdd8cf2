package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

// giteaDraft matches the starts of a title that make a draft on a server with the default settings.
var giteaDraft = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(WIP:|\[WIP\]) *`) })

func (g *giteaServer) get(ctx context.Context, number int) (engine.PullRequest, error) {
	g.client.SetContext(ctx)
	pr, resp, err := g.client.GetPullRequest(g.owner, g.name, int64(number))
	if err != nil {
		return engine.PullRequest{}, giteaError(resp, err)
	}
	return fromGitea(pr), nil
}

func (g *giteaServer) reply(ctx context.Context, number int, thread, body string) error {
	at, err := parseGiteaThread(thread)
	if err != nil {
		return err
	}
	g.client.SetContext(ctx)
	_, resp, err := g.client.CreatePullReview(g.owner, g.name, int64(number), gitea.CreatePullReviewOptions{
		State:    gitea.ReviewStateComment,
		Comments: []gitea.CreatePullReviewComment{{Path: at.path, NewLineNum: at.newLine, OldLineNum: at.oldLine, Body: body}},
	})
	return giteaError(resp, err)
}

func (g *giteaServer) comment(ctx context.Context, number int, body string) error {
	g.client.SetContext(ctx)
	_, resp, err := g.client.CreateIssueComment(g.owner, g.name, int64(number), gitea.CreateIssueCommentOption{Body: body})
	return giteaError(resp, err)
}

func (g *giteaServer) describe(ctx context.Context, number int, title, body string) error {
	if title != "" {
		now, err := g.get(ctx, number)
		if err != nil {
			return err
		}
		title = giteaDraft().FindString(now.Title) + giteaDraft().ReplaceAllString(title, "")
	}
	return g.edit(ctx, number, gitea.EditPullRequestOption{Title: title, Body: &body})
}

func (g *giteaServer) close(ctx context.Context, number int) error {
	return g.edit(ctx, number, gitea.EditPullRequestOption{State: new(gitea.StateClosed)})
}

func (g *giteaServer) edit(ctx context.Context, number int, changes gitea.EditPullRequestOption) error {
	g.client.SetContext(ctx)
	_, resp, err := g.client.EditPullRequest(g.owner, g.name, int64(number), changes)
	return giteaError(resp, err)
}

// merge tries again for a while, since Gitea gives the same answer for a pull request
// that awaits its check for conflicts as for one that failed it.
func (g *giteaServer) merge(ctx context.Context, request pulls.MergeRequest) (string, error) {
	options := gitea.MergePullRequestOption{
		Style:                  gitea.MergeStyle(request.Method),
		HeadCommitId:           request.Head,
		DeleteBranchAfterMerge: new(false),
	}
	if request.Method == pulls.Squash {
		options.Title = request.Title
		options.Message = request.Body
	}
	for try := 1; ; try++ {
		_, err := g.send(ctx, http.MethodPost, fmt.Sprintf("/pulls/%d/merge", request.Number), options)
		if err == nil {
			// The reply is empty. The merge stands even if its commit cannot be read.
			merged, _ := g.get(ctx, request.Number)
			return merged.MergeCommit, nil
		}
		if !strings.Contains(err.Error(), "try again later") || try == mergeTries {
			return "", whyGiteaRefused(err)
		}
		// Looking at a pull request starts its check, if Gitea has put that off.
		if now, unknown := g.get(ctx, request.Number); unknown != nil || now.Head != request.Head {
			return "", err
		}
		if err := g.sleep(ctx, time.Duration(try)*mergePause); err != nil {
			return "", err
		}
	}
}

func whyGiteaRefused(err error) error {
	if !hasStatus(err, http.StatusMethodNotAllowed, http.StatusConflict) {
		return err
	}
	switch said := err.Error(); {
	case strings.Contains(said, "head out of date"):
		return &notMerged{pulls.ErrMoved, err}
	case strings.Contains(said, "behind the base"):
		return &notMerged{pulls.ErrBehind, err}
	case strings.Contains(said, "try again later"), strings.Contains(said, "CONFLICT"):
		return &notMerged{pulls.ErrConflict, err}
	}
	return &notMerged{pulls.ErrRefused, err}
}

// send makes a request below the repository's address, and returns the end of the
// reply. The client drops the reason why a merge was refused, and holds a whole log in memory.
func (g *giteaServer) send(ctx context.Context, method, path string, body any) (string, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return "", err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, g.api+path, bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "token "+g.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.http.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := logEnd(resp.Body)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return text, err
	}
	var said struct{ Message string }
	if json.Unmarshal([]byte(text), &said) == nil && said.Message != "" {
		text = said.Message
	}
	return "", refusal(resp, errors.New(text))
}
