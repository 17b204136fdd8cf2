package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/assign"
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

// pullFinder is a Forge that can look up a lump's own pull requests.
type pullFinder interface {
	FindPullRequests(context.Context, pulls.Query) ([]PullRequest, error)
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

	next := *s
	next.pulls = open
	news := s.lump.News(reported)
	if len(news) > 0 {
		e.clock.stamp(s, news)
		facts := *s.lump.Facts
		facts.Ledger = slices.Concat(facts.Ledger, news)
		next.lump = s.lump.With(&facts)
	}
	return &next, news, nil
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
		return nil, fmt.Errorf("cannot list the pull requests, so no agent was started: %w", err)
	}
	// People try a pilot before they set up a token, and a pilot opens nothing.
	e.warnf("going by what a run last recorded of the pull requests: %v", err)
	return s, nil
}

// describePull returns the pull request of a job's branch. If the body cannot hold
// every marker, it also returns the names of all its contexts, for the ledger.
func (e *Engine) describePull(s *snapshot, job *assign.Job, commits []workspace.Commit) (NewPullRequest, []string, error) {
	facts := pulltext.Facts{
		Lump:     e.lump.Name,
		Verified: e.lump.Verify != nil,
		Lookup:   e.runsOf(s.base, job).forBranch().Lookup,
		Mask:     e.Mask,
	}
	var names []string
	for _, commit := range commits {
		for _, marker := range commit.Markers {
			if c := s.lump.Find(marker.Context); c != nil {
				marker.Context = c.Name
			}
			// A record that cannot be read leaves the account shorter, and no less true.
			attempts, _ := e.records.Attempts(marker.Context)
			facts.Markers = append(facts.Markers, marker)
			facts.Attempts = append(facts.Attempts, attempts)
			names = append(names, marker.Context)
		}
	}
	settings := e.lump.PullRequest
	text, err := pulltext.Write(pulltext.Settings{Title: settings.Title, Body: settings.Body, Labels: settings.Labels, Reviewers: settings.Reviewers}, facts)
	request := NewPullRequest{
		Branch:    job.Name,
		Base:      s.base.branch,
		Title:     text.Title,
		Body:      text.Body,
		Draft:     settings.Draft,
		Labels:    text.Labels,
		Reviewers: text.Reviewers,
	}
	if !text.Incomplete {
		names = nil
	}
	return request, names, err
}
