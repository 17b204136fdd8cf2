package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/limits"
)

// NoNewContexts is the Selection.Limit of a run that only finishes what earlier ones began.
const NoNewContexts = -1

// Outlook is what a run would find, for a caller that must choose among many repositories.
type Outlook struct {
	Plan *Plan
	// Kept is what RunOptions.ConfirmKept would see.
	Kept *Plan
	// Summary is that of a run which does nothing.
	Summary *Summary
	// Hindrance is what Summary.Stopped would say if a run could start none of the work that is left.
	Hindrance string
	// HasChores is set if a run would record, push or repair something even with no context to do.
	HasChores bool
	// HasBranches is set if the remote has any branch of the lump, open or not.
	HasBranches bool
	// IdleExcludes are those of the selection that match nothing, which Merge and Close refuse.
	IdleExcludes []string
}

// Look fetches, asks the forge and plans. It takes no lock and records nothing.
func (e *Engine) Look(ctx context.Context, sel Selection) (Outlook, error) {
	s, err := e.takeSnapshot(ctx, true)
	if err != nil {
		return Outlook{}, err
	}
	hasChores := len(s.renames) > 0 || e.lump.Upkeep != nil && len(s.lump.RemoteBranches()) > 0
	if e.usesForge() && !e.opts.NoFetch {
		withPulls, news, err := e.askForge(ctx, s)
		if err == nil {
			s = withPulls
		}
		// Whether a forge that does not answer is an error depends on the run, so that must start.
		hasChores = hasChores || err != nil || len(news)+len(missingPulls(s, sel))+len(stalePulls(s, sel)) > 0
	}
	plan, err := e.plan(ctx, s, sel, nil)
	if err != nil {
		return Outlook{}, err
	}
	kept := *plan
	kept.selected = nil
	kept.jobs = assign.Unnamed(plan.jobs, plan.selected, assign.Selection(sel))
	summary := &Summary{Lump: e.lump.Name, Unapproved: e.countUnapproved(ctx, s)}
	e.summarize(summary, s)
	return Outlook{
		Plan:         e.describe(plan, nil),
		Kept:         e.describe(&kept, nil),
		Summary:      summary,
		IdleExcludes: assign.Selection(sel).IdleExcludes(s.lump),
		Hindrance:    e.hindrance(plan),
		HasChores:    hasChores,
		HasBranches:  len(s.lump.RemoteBranches()) > 0,
	}, nil
}

func (e *Engine) hindrance(plan *jobPlan) string {
	canStart := func(job *assign.Job) bool { return !job.Waits }
	switch {
	case plan.snapshot.lump.IsEnded():
		return e.explainEnded()
	case len(plan.jobs) > 0 && !slices.ContainsFunc(plan.jobs, canStart):
		return limits.Ending{HeldBackAt: e.lump.MaxOpenBranches}.Explanation()
	}
	return ""
}

// missingPulls returns a job for each open branch that has no pull request.
func missingPulls(s *snapshot, sel Selection) []*assign.Job {
	return assign.MissingPulls(s.lump, assign.Selection(sel), func(branch string) bool { return s.pulls[branch].URL != "" })
}
