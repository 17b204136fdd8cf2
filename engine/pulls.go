package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/pulltext"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// serialForge keeps the promise that a Forge is called from one goroutine at a time.
type serialForge struct {
	mu    sync.Mutex // guards forge
	forge Forge
}

func (f *serialForge) pullRequests(ctx context.Context, prefix string) ([]PullRequest, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.forge.PullRequests(ctx, prefix)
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

// askForge returns a snapshot that knows what became of the lump's pull requests,
// and the ledger entries that would record what is new in that.
func (e *Engine) askForge(ctx context.Context, s *snapshot) (*snapshot, []workspace.Entry, error) {
	requests, err := e.forge.pullRequests(ctx, e.scanPrefix())
	if err != nil {
		return nil, nil, err
	}
	urls := map[string]string{}
	pulls := make([]status.Pull, len(requests))
	for i, request := range requests {
		pulls[i] = status.Pull{
			Number:      request.Number,
			URL:         request.URL,
			Outcome:     outcomeOfPull[request.State],
			Branch:      request.Branch,
			Head:        request.Head,
			MergeCommit: request.MergeCommit,
			Body:        request.Body,
		}
		if request.State == PullRequestOpen {
			urls[request.Branch] = request.URL
		}
	}

	next := *s
	next.pullURLs = urls
	news := s.lump.News(pulls)
	if len(news) > 0 {
		e.clock.stamp(s, news)
		facts := *s.lump.Facts
		facts.Ledger = slices.Concat(facts.Ledger, news)
		next.lump = s.lump.With(&facts)
	}
	return &next, news, nil
}

// recordPulls puts merged and closed pull requests in the ledger. push says whether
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
