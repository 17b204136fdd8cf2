package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/pulltext"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// serialForge keeps the promise that a Forge is called from one goroutine at a time.
type serialForge struct {
	mu    sync.Mutex // guards forge
	forge Forge
}

// pullFinder is a Forge that can look up a lump's own pull requests, and describe them anew.
type pullFinder interface {
	FindPullRequests(context.Context, pulls.Query) ([]PullRequest, error)
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	Describe(ctx context.Context, number int, title, body string) error
	// KnownKind returns a value of Options.ForgeKind, once the server has been asked.
	KnownKind() string
}

// pullRequests returns at least those that the query matches.
func (f *serialForge) pullRequests(ctx context.Context, query pulls.Query) ([]PullRequest, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if finder, ok := f.forge.(pullFinder); ok {
		return finder.FindPullRequests(ctx, query)
	}
	return f.forge.PullRequests(ctx, query.Prefix)
}

// redescribe replaces a description with what rewrite makes of it. It reads the
// description first, since a person may have edited it since the run began.
func (f *serialForge) redescribe(ctx context.Context, number int, rewrite func(PullRequest) (pulltext.Text, error)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	finder, ok := f.forge.(pullFinder)
	if !ok {
		return nil
	}
	now, err := finder.PullRequest(ctx, number)
	if err != nil {
		return err
	}
	text, err := rewrite(now)
	if err != nil || text.Body == now.Body {
		return err
	}
	return finder.Describe(ctx, number, text.Title, text.Body)
}

func (f *serialForge) kind() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if finder, ok := f.forge.(pullFinder); ok {
		return finder.KnownKind()
	}
	return ""
}

func (f *serialForge) checkOpen(ctx context.Context, base string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.forge.CheckOpen(ctx, base)
}

func (f *serialForge) open(ctx context.Context, request NewPullRequest) (PullRequest, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.forge.Open(ctx, request)
}

// keep calls use with the forge, if that can follow pull requests to their merge.
func (f *serialForge) keep(use func(pulls.Keeper) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	keeper, ok := f.forge.(pulls.Keeper)
	if !ok {
		return errors.New("this forge can only list and open pull requests")
	}
	return use(keeper)
}

func (e *Engine) usesForge() bool {
	return e.lump.PullRequest != nil && e.forge != nil && e.pushes()
}

var outcomeOfPull = map[PullRequestState]workspace.Outcome{
	PullRequestOpen:   workspace.Reopened,
	PullRequestMerged: workspace.Merged,
	PullRequestClosed: workspace.Declined,
}

// pullQuery asks for the pull requests of which the ledger may lack the latest news.
func (e *Engine) pullQuery(s *snapshot) pulls.Query {
	query := pulls.Query{Prefix: e.scanPrefix(), Base: s.base.branch, Text: e.marker("").String()}
	for _, branch := range s.lump.Open {
		query.Branches = append(query.Branches, branch.Name)
	}
	// The forge was asked before each entry on a pull request was made. A day covers
	// the length of that run, and a clock that is wrong.
	const margin = 24 * time.Hour
	numbers, asOf := s.lump.AwaitedPulls()
	query.Numbers = numbers
	query.Since = slices.MinFunc([]time.Time{asOf, time.Now()}, time.Time.Compare).Add(-margin)
	return query
}

// askForge returns a snapshot that knows what became of the lump's pull requests,
// and the ledger entries that would record what is new in that.
func (e *Engine) askForge(ctx context.Context, s *snapshot) (*snapshot, []workspace.Entry, error) {
	requests, err := e.forge.pullRequests(ctx, e.pullQuery(s))
	if err != nil {
		return nil, nil, err
	}
	open := map[string]PullRequest{}
	reported := make([]status.Pull, len(requests))
	for i, request := range requests {
		reported[i] = status.Pull{
			Number:      request.Number,
			URL:         request.URL,
			Outcome:     outcomeOfPull[request.State],
			Branch:      request.Branch,
			Head:        request.Head,
			MergeCommit: request.MergeCommit,
			Body:        request.Body,
			Retargeted:  request.Base != "" && request.Base != s.base.branch,
		}
		if request.State == PullRequestOpen {
			open[request.Branch] = request
		}
	}

	news := s.lump.News(reported)
	next := e.withEntries(s, news)
	next.pulls = open
	return next, news, nil
}

// recordPulls puts what is new of the pull requests in the ledger. push says whether
// the run is going to open any.
func (e *Engine) recordPulls(ctx context.Context, s *snapshot, push bool) (*snapshot, error) {
	if !e.usesForge() {
		if push && e.lump.PullRequest != nil {
			return nil, invalidf(`"pullRequest" is set, and there is no forge to open it on`)
		}
		return s, nil
	}
	next, news, err := e.askForge(ctx, s)
	switch {
	case err == nil:
		return next, e.repo.Record(ctx, news...)
	case push:
		return nil, errForgeNotAsked(err)
	}
	// People try a pilot before they set up a token, and a pilot opens nothing.
	e.warnf("going by what a run last recorded of the pull requests: %v", err)
	return s, nil
}

func errForgeNotAsked(cause error) error {
	return fmt.Errorf("the forge cannot be asked, so no agent was started: %w", cause)
}
