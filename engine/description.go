package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/pulltext"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// pullFacts gathers what a description tells of a pushed branch.
func (e *Engine) pullFacts(request pushRequest) pulltext.Facts {
	s := request.snapshot
	facts := pulltext.Facts{
		Lump:   e.lump.Name,
		Lookup: e.runsOf(s.base, request.job).forBranch().Lookup,
		Mask:   e.Mask,
	}
	for _, commit := range request.commits {
		facts.Head = commit.ID
		for _, marker := range commit.Markers {
			part := pulltext.Part{Marker: marker, Commit: commit.ID, File: marker.Context}
			if c := s.lump.Find(marker.Context); c != nil {
				part.Marker.Context = c.Name
				part.File = cmp.Or(c.File, c.ReadableName())
			}
			// A record that cannot be read leaves the account shorter, and no less true.
			attempts, _ := e.records.Attempts(part.Marker.Context)
			// The record of a reset only holds a patch, and is on no branch.
			part.Attempts = slices.DeleteFunc(attempts, func(a record.Attempt) bool { return a.Branch == "" })
			facts.Parts = append(facts.Parts, part)
		}
	}
	facts.Verified = e.lump.Verify != nil && e.wasVerified(request.job.Name, facts.Head)
	return facts
}

func (e *Engine) pullSettings() pulltext.Settings {
	settings := e.lump.PullRequest
	return pulltext.Settings{Title: settings.Title, Body: settings.Body, Labels: settings.Labels, Reviewers: settings.Reviewers}
}

// openPull returns the URL of the branch's pull request, after opening one if it has
// none, or else bringing its description up to date.
func (p *publisher) openPull(ctx context.Context, request pushRequest) (string, error) {
	e, branch := p.engine, request.job.Name
	if pull, known := request.snapshot.pulls[branch]; known {
		p.updatePull(ctx, request, pull)
		return pull.URL, nil
	}
	facts := e.pullFacts(request)
	text, err := pulltext.Write(e.pullSettings(), facts)
	if err != nil {
		return "", fmt.Errorf("pullRequest: %w", err)
	}
	pull, err := e.forge.open(ctx, NewPullRequest{
		Branch:    branch,
		Base:      request.snapshot.base.branch,
		Title:     text.Title,
		Body:      text.Body,
		Draft:     e.lump.PullRequest.Draft,
		Labels:    text.Labels,
		Reviewers: text.Reviewers,
	})
	switch {
	case err != nil && pull.URL == "":
		return "", fmt.Errorf("pushed, but its pull request did not open: %w\nthe next run opens it", err)
	case err != nil:
		e.warnf("%s: %v", pull.URL, err)
	}
	e.emit(Event{Kind: PullRequestOpened, Branch: branch, URL: pull.URL})
	if request.job.Lease != "" {
		// The snapshot of a single branch knows no pull requests, so this may be an old one.
		p.updatePull(ctx, request, pull)
	}
	return pull.URL, p.recordOpened(ctx, request, pull, facts, text.Incomplete)
}

// recordOpened puts a pull request's number in the ledger, and its contexts if asked.
func (p *publisher) recordOpened(ctx context.Context, request pushRequest, pull PullRequest, facts pulltext.Facts, withContexts bool) error {
	entry := workspace.Entry{Outcome: workspace.Opened, PullRequest: pull.Number, URL: pull.URL, Branch: request.job.Name}
	if withContexts {
		for _, part := range facts.Parts {
			entry.Contexts = append(entry.Contexts, part.Marker.Context)
		}
	}
	return p.appendLedger(ctx, request.snapshot, entry)
}

// updatePull makes a description tell of the branch as it is now. The push has
// succeeded, so a failure is only a warning.
func (p *publisher) updatePull(ctx context.Context, request pushRequest, pull PullRequest) {
	facts := p.engine.pullFacts(request)
	listsContexts := request.snapshot.lump.ListsContextsOf(pull.Number)
	err := p.engine.forge.redescribe(ctx, pull.Number, func(now PullRequest) (pulltext.Text, error) {
		text, err := pulltext.Update(p.engine.pullSettings(), facts, pulltext.Text{Title: now.Title, Body: now.Body})
		listsContexts = text.Body != now.Body && (listsContexts || text.Incomplete)
		return text, err
	})
	if listsContexts {
		err = errors.Join(err, p.recordOpened(ctx, request, pull, facts, true))
	}
	if err != nil && ctx.Err() == nil {
		p.engine.warnf("the description of %s is out of date: %v", pull.URL, err)
	}
}

// updateStalePulls makes good the updates that failed in earlier runs, or were cut off.
func (p *publisher) updateStalePulls(ctx context.Context, s *snapshot) {
	for _, job := range stalePulls(s, p.runner.selection) {
		p.updatePull(ctx, pushRequest{snapshot: s, job: job, commits: job.Keep}, s.pulls[job.Name])
	}
}

// stalePulls returns a job for each open branch whose pull request describes an earlier commit.
func stalePulls(s *snapshot, sel Selection) []*assign.Job {
	saysNoCommit := func(branch string) bool { return pulltext.HeadOf(s.pulls[branch].Body) == "" }
	return slices.DeleteFunc(assign.MissingPulls(s.lump, assign.Selection(sel), saysNoCommit), func(job *assign.Job) bool {
		tip := job.Keep[len(job.Keep)-1]
		// If a person has added the last commit, the description still tells the truth
		// about the commit of lump's that it names.
		return !upkeep.IsLumps(tip) || pulltext.HeadOf(s.pulls[job.Name].Body) == tip.ID
	})
}
