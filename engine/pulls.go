package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/workspace"
)

func (e *Engine) usesForge() bool {
	return e.lump.PullRequest != nil && e.opts.Forge != nil && e.pushes()
}

// syncPulls asks the forge about the lump's pull requests, applies what is new
// to the survey, and returns that as ledger entries.
func (e *Engine) syncPulls(ctx context.Context, s *survey) ([]workspace.Entry, error) {
	pulls, err := e.opts.Forge.PullRequests(ctx, e.scanPrefix())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(pulls, func(a, b PullRequest) int { return cmp.Compare(b.Number, a.Number) })
	carried := s.pullContexts()
	var entries []workspace.Entry
	superseded := map[string]bool{}
	for _, pull := range pulls {
		entry := workspace.Entry{Lump: s.name, PullRequest: pull.Number, URL: pull.URL, Branch: pull.Branch, Head: pull.Head}
		contexts := carried(pull)
		for _, name := range contexts {
			// Only a context's latest pull request can decline it.
			if pull.State == PullRequestMerged || !superseded[s.key(name)] {
				entry.Contexts = append(entry.Contexts, name)
			}
			superseded[s.key(name)] = true
		}
		recorded := workspace.Reopened
		if last := s.pulls[pull.Number]; last != nil {
			recorded = last.Outcome
		}
		switch pull.State {
		case PullRequestMerged:
			entry.Outcome, entry.MergeCommit = workspace.Merged, pull.MergeCommit
		case PullRequestClosed:
			entry.Outcome = workspace.Declined
		case PullRequestOpen:
			entry.Outcome, s.links[pull.Branch] = workspace.Reopened, pull.URL
		}
		if len(contexts) > 0 && entry.Outcome != recorded {
			entries = append(entries, entry)
		}
	}
	slices.Reverse(entries)
	for i := range entries {
		entries[i].Time = s.tick()
	}
	s.facts.Ledger = append(s.facts.Ledger, entries...)
	e.judge(s)
	return entries, nil
}

// pullContexts returns a function that tells the lump's contexts in a pull
// request: by its body, by its branch while that exists, and by the ledger.
func (s *survey) pullContexts() func(PullRequest) []string {
	branches, listed := s.remoteBranches(), map[int][]string{}
	for _, entry := range s.facts.Ledger {
		if entry.Lump == s.name && entry.Outcome == workspace.Opened {
			listed[entry.PullRequest] = entry.Contexts
		}
	}
	return func(pull PullRequest) []string {
		markers := workspace.ParseMarkers(pull.Body)
		if b := branches[pull.Branch]; len(markers) == 0 && b != nil && b.Tip.ID == pull.Head {
			for _, c := range b.Commits {
				markers = append(markers, c.Markers...)
			}
		}
		contexts := slices.Clone(listed[pull.Number])
		for _, m := range markers {
			if m.Lump == s.name && len(listed[pull.Number]) == 0 {
				contexts = append(contexts, m.Context)
			}
		}
		return contexts
	}
}

// recordPulls puts merged and closed pull requests in the ledger.
func (r *runner) recordPulls(ctx context.Context) error {
	if !r.usesForge() {
		if r.push && r.lump.PullRequest != nil {
			return invalidf(`"pullRequest" is set, and there is no forge to open it on`)
		}
		return nil
	}
	entries, err := r.syncPulls(ctx, r.survey)
	if err != nil && !r.push {
		// A pilot is worth running before there is a token.
		r.warnf("going by what a run last recorded of the pull requests: %v", err)
	} else if err != nil {
		return fmt.Errorf("cannot list the pull requests, so no agent was started: %w", err)
	}
	return r.repo.Record(ctx, entries...)
}

// checkForge refuses a token that may only read, before any agent is paid.
func (e *Engine) checkForge(ctx context.Context, s *survey) error {
	if err := e.opts.Forge.CheckOpen(ctx, s.baseBranch); err != nil {
		return fmt.Errorf("no pull request would open, so no agent was started: %w", err)
	}
	return nil
}

// openMissingPulls queues the open branches that a run pushed and did not live to
// open a pull request for.
func (r *runner) openMissingPulls() {
	if !r.push || !r.usesForge() {
		return
	}
	for _, open := range r.open {
		if items := r.itemsOn(open); r.links[open.Name] == "" && len(items) > 0 && r.options.inShard(items[0]) {
			r.courier.send(parcel{batch: &batch{name: open.Name, group: items[0].group, have: items}, commits: open.Commits}, false)
		}
	}
}

func (r *runner) openPull(ctx context.Context, p parcel) (string, error) {
	if url := r.links[p.name]; url != "" {
		return url, nil
	}
	request, unlisted, err := r.describePull(r.survey, p)
	if err != nil {
		return "", fmt.Errorf("pullRequest: %w", err)
	}
	r.forging.Lock()
	pull, err := r.opts.Forge.Open(ctx, request)
	r.forging.Unlock()
	switch {
	case err != nil && pull.URL == "":
		return "", fmt.Errorf("pushed, but its pull request did not open: %w\nthe next run opens it", err)
	case err != nil:
		r.warnf("%s: %v", pull.URL, err)
	}
	r.emit(Event{Kind: PullRequestOpened, Branch: p.name, URL: pull.URL})
	return pull.URL, r.enter(ctx, workspace.Entry{Outcome: workspace.Opened, PullRequest: pull.Number, URL: pull.URL, Branch: p.name, Contexts: unlisted})
}
