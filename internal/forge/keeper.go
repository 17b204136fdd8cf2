package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

var _ pulls.Keeper = (*Forge)(nil)

// keeper is the part of a service that follows pull requests to their merge.
type keeper interface {
	get(ctx context.Context, number int) (engine.PullRequest, error)
	// inspect may return the comments in any order.
	inspect(ctx context.Context, numbers []int) ([]pulls.Details, error)
	checks(ctx context.Context, commit string) ([]pulls.Check, error)
	// log takes a Check.Job that the same service made.
	log(ctx context.Context, job string) (string, error)

	// reply takes a Comment.Thread that the same service made.
	reply(ctx context.Context, number int, thread, body string) error
	comment(ctx context.Context, number int, body string) error
	describe(ctx context.Context, number int, title, body string) error

	// merge returns a *notMerged if it knows why the forge did not merge.
	merge(ctx context.Context, request pulls.MergeRequest) (commit string, err error)
	close(ctx context.Context, number int) error
}

// After the base moves, a forge checks each open pull request for conflicts in the
// background, and refuses its merge until then.
const (
	mergeTries = 10
	mergePause = 500 * time.Millisecond
)

// notMerged is a forge's answer to a merge, with the error of package pulls that it stands for.
type notMerged struct{ cause, answer error }

func (e *notMerged) Error() string { return e.answer.Error() }

// Inspect implements pulls.Keeper. The details are in the order of the numbers.
func (f *Forge) Inspect(ctx context.Context, numbers []int) ([]pulls.Details, error) {
	if len(numbers) == 0 {
		return nil, nil
	}
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	all, err := f.service.inspect(ctx, numbers)
	if err != nil {
		return nil, f.explain("read the checks and reviews of the pull requests", err)
	}
	for _, details := range all {
		slices.SortStableFunc(details.Comments, func(a, b pulls.Comment) int { return a.At.Compare(b.At) })
	}
	return all, nil
}

// Checks implements pulls.Keeper.
func (f *Forge) Checks(ctx context.Context, commit string) ([]pulls.Check, error) {
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	checks, err := f.service.checks(ctx, commit)
	if err != nil {
		return nil, f.explain("read the checks of "+commit, err)
	}
	return checks, nil
}

// Log implements pulls.Keeper.
func (f *Forge) Log(ctx context.Context, check pulls.Check) (string, error) {
	if check.Job == "" {
		return "", nil
	}
	if err := f.connect(ctx); err != nil {
		return "", err
	}
	log, err := f.service.log(ctx, check.Job)
	switch {
	case hasStatus(err, http.StatusNotFound, http.StatusGone):
		// Every forge deletes logs after a while.
		return "", nil
	case err != nil:
		return "", f.explain("read the log of "+check.Name, err)
	}
	return strings.ReplaceAll(log, f.token, "***"), nil
}

// Reply implements pulls.Keeper.
func (f *Forge) Reply(ctx context.Context, number int, to pulls.Comment, body string) error {
	if to.Thread == "" {
		return f.Comment(ctx, number, body)
	}
	return f.write(ctx, fmt.Sprint("reply on pull request ", number), func() error {
		return f.service.reply(ctx, number, to.Thread, body)
	})
}

// Comment implements pulls.Keeper.
func (f *Forge) Comment(ctx context.Context, number int, body string) error {
	return f.write(ctx, fmt.Sprint("comment on pull request ", number), func() error {
		return f.service.comment(ctx, number, body)
	})
}

// Describe implements pulls.Keeper.
func (f *Forge) Describe(ctx context.Context, number int, title, body string) error {
	return f.write(ctx, fmt.Sprint("update the description of pull request ", number), func() error {
		return f.service.describe(ctx, number, fitTitle(title), body)
	})
}

// Close implements pulls.Keeper.
func (f *Forge) Close(ctx context.Context, number int) error {
	return f.write(ctx, fmt.Sprint("close pull request ", number), func() error {
		err := f.service.close(ctx, number)
		if err == nil {
			return nil
		}
		if now, unknown := f.service.get(ctx, number); unknown == nil && now.State != engine.PullRequestOpen {
			return nil
		}
		return err
	})
}

// Merge implements pulls.Keeper.
func (f *Forge) Merge(ctx context.Context, request pulls.MergeRequest) (string, error) {
	if request.Head == "" {
		// Every forge takes a missing head to mean whatever the branch holds now.
		return "", fmt.Errorf("the merge of pull request %d names no commit", request.Number)
	}
	if err := f.connect(ctx); err != nil {
		return "", err
	}
	commit, err := f.service.merge(ctx, request)
	if err == nil {
		return commit, nil
	}

	// The merge may have happened and only its reply been lost, or a person was quicker.
	now, unknown := f.service.get(ctx, request.Number)
	switch {
	case unknown != nil:
	case now.Head != request.Head:
		return "", pulls.ErrMoved
	case now.State == engine.PullRequestMerged:
		return now.MergeCommit, nil
	case now.State == engine.PullRequestClosed:
		return "", fmt.Errorf("%w: the pull request is closed", pulls.ErrRefused)
	}
	if refused, ok := errors.AsType[*notMerged](err); ok {
		return "", fmt.Errorf("%w (%s: %s)", refused.cause, f.kind.title, f.quote(refused.answer))
	}
	return "", f.explain(fmt.Sprint("merge pull request ", request.Number), err)
}

// write makes a change on the forge, and explains its error.
func (f *Forge) write(ctx context.Context, action string, send func() error) error {
	if err := f.connect(ctx); err != nil {
		return err
	}
	if err := f.unlessLimited(send); err != nil {
		return f.explain(action, err)
	}
	return nil
}

// inspectEach is inspect for a forge that tells of one pull request at a time.
func inspectEach(ctx context.Context, numbers []int, inspect func(context.Context, int) (pulls.Details, error)) ([]pulls.Details, error) {
	all := make([]pulls.Details, len(numbers))
	for i, number := range numbers {
		var err error
		all[i], err = inspect(ctx, number)
		if err != nil {
			return nil, fmt.Errorf("number %d: %w", number, err)
		}
	}
	return all, nil
}

// verdicts holds each person's latest review, given the reviews oldest first.
type verdicts []pulls.Review

func (v *verdicts) add(review pulls.Review) {
	v.withdraw(review.Author.Login)
	*v = append(*v, review)
}

func (v *verdicts) withdraw(login string) {
	*v = slices.DeleteFunc(*v, func(r pulls.Review) bool { return r.Author.Login == login })
}

// maxLog is how much of the end of a log is kept. A job can print gigabytes.
const maxLog = 1 << 20

// logTail keeps the end of what is written to it.
type logTail struct{ kept []byte }

func (t *logTail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-maxLog, 0):]
	return len(p), nil
}

func (t *logTail) String() string { return strings.ToValidUTF8(string(t.kept), "") }

// logEnd reads a log, and returns its end.
func logEnd(r io.Reader) (string, error) {
	var end logTail
	_, err := io.Copy(&end, r)
	return end.String(), err
}
