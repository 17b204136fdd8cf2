package repos

import (
	"context"
	"slices"

	"github.com/lump/lump/engine"
)

// branchWork is Sync, Merge or Close in one repository. confirm may be nil.
type branchWork func(e *engine.Engine, sel engine.Selection, confirm func([]engine.OpenBranch) bool) (*engine.Summary, error)

// upkeep is one of the commands on open branches.
type upkeep struct {
	selection engine.Selection
	dryRun    bool
	confirm   func([]engine.OpenBranch) bool
	// isFinal is set if it cannot be undone.
	isFinal bool
	// everywhere takes the repositories that have no branch too.
	everywhere bool
	// counted are the actions that the selection's Limit counts.
	counted []engine.UpkeepAction
	work    branchWork
}

// Sync is the engine's, for all repositories.
func (s *Set) Sync(ctx context.Context, opts engine.SyncOptions) (*engine.Summary, error) {
	if s.loaded.Lump.Disabled && !opts.DryRun {
		return s.refuseDisabled()
	}
	return s.keepUp(ctx, upkeep{
		selection: opts.Selection,
		dryRun:    opts.DryRun,
		counted:   []engine.UpkeepAction{engine.UpkeepRebuild, engine.UpkeepRevise, engine.UpkeepUpdate},
		work: func(e *engine.Engine, sel engine.Selection, _ func([]engine.OpenBranch) bool) (*engine.Summary, error) {
			own := opts
			own.Selection = sel
			return e.Sync(ctx, own)
		},
	})
}

// Merge is the engine's, for all repositories.
func (s *Set) Merge(ctx context.Context, opts engine.MergeOptions) (*engine.Summary, error) {
	return s.keepUp(ctx, upkeep{
		selection: opts.Selection,
		dryRun:    opts.DryRun,
		confirm:   opts.Confirm,
		isFinal:   true,
		counted:   []engine.UpkeepAction{engine.UpkeepMerge},
		work: func(e *engine.Engine, sel engine.Selection, confirm func([]engine.OpenBranch) bool) (*engine.Summary, error) {
			own := opts
			own.Selection = sel
			own.Confirm = confirm
			return e.Merge(ctx, own)
		},
	})
}

// Close is the engine's, for all repositories. Choosing some of those is a selector too.
func (s *Set) Close(ctx context.Context, opts engine.CloseOptions) (*engine.Summary, error) {
	chosen := opts.Selection
	isNarrowed := len(s.loaded.Repos.Only)+len(chosen.Exclude) > 0
	if opts.All && len(chosen.Exclude) > 0 {
		return nil, invalidf("--all ends the whole lump, so it takes no selector but --repo")
	}
	if !opts.All && !isNarrowed && len(chosen.Contexts)+len(chosen.Statuses)+len(chosen.Branches)+len(chosen.PullRequests) == 0 {
		return nil, invalidf("say which branches to close, with --repo, --context, --branch, --pr, --status or --exclude; or end the whole lump with --all")
	}
	return s.keepUp(ctx, upkeep{
		selection:  opts.Selection,
		dryRun:     opts.DryRun,
		confirm:    opts.Confirm,
		isFinal:    true,
		everywhere: opts.All,
		work: func(e *engine.Engine, sel engine.Selection, confirm func([]engine.OpenBranch) bool) (*engine.Summary, error) {
			if isNarrowed && !opts.All && len(sel.Statuses) == 0 {
				// The engine wants a selector of its own, and this one leaves nothing out.
				for _, status := range engine.Statuses() {
					sel.Statuses = append(sel.Statuses, string(status))
				}
			}
			own := opts
			own.Selection = sel
			own.Confirm = confirm
			return e.Close(ctx, own)
		},
	})
}

func (s *Set) keepUp(ctx context.Context, u upkeep) (*engine.Summary, error) {
	round := s.newRound()
	round.dryRun = u.dryRun
	whole := u.selection
	whole.Limit = 0
	surveys, err := s.surveyAll(ctx, whole, call{}, (*engine.Engine).Look)
	if err == nil && u.isFinal {
		err = s.dropIdleExcludes(whole, surveys)
	}
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(surveys), func(found *survey) bool { return !u.everywhere && !found.HasBranches && !found.HasChores })
	agreed, isAgreed, err := s.askOnce(ctx, u, chosen)
	if err != nil || !isAgreed {
		return nil, err
	}
	room := u.selection.Limit
	isIn := func(found *survey) bool { return !found.member.isOut() }
	work := func(e *engine.Engine, found *survey) (*engine.Summary, error) {
		sel := found.share.Selection
		sel.Limit = room
		return u.work(e, sel, s.onlyAgreed(found.member, agreed))
	}
	if room == 0 {
		round.each(ctx, chosen, isIn, work)
		return round.end(ctx, surveys)
	}
	// Only when a repository has ended is it known how much of the limit is left.
	for i := 0; i < len(chosen) && room > 0; i++ {
		round.each(ctx, chosen[i:i+1], isIn, work)
		for _, result := range chosen[i].Summary.Upkeep {
			if slices.Contains(u.counted, result.Action) {
				room--
			}
		}
	}
	return round.end(ctx, surveys)
}

// askOnce puts the question of every repository to the user as one. It learns each by
// starting the work and calling it off there. It returns the names of the branches that
// were agreed to, or nil if there is no one to ask.
func (s *Set) askOnce(ctx context.Context, u upkeep, surveys []*survey) (agreed map[string]bool, ok bool, err error) {
	if u.confirm == nil || u.dryRun {
		return nil, true, nil
	}
	byMember := map[*member]*[]engine.OpenBranch{}
	for _, found := range surveys {
		byMember[found.member] = new([]engine.OpenBranch)
	}
	errs := inParallel(surveys, func(found *survey) error {
		return s.visit(ctx, found.member, call{access: toChange, quiet: true}, func(e *engine.Engine) error {
			sel := found.share.Selection
			sel.Limit = u.selection.Limit
			summary, err := u.work(e, sel, func(branches []engine.OpenBranch) bool {
				*byMember[found.member] = branchesIn(found.member, branches)
				return false
			})
			if summary != nil {
				// It had no question. What went wrong in it shows when it is done again.
				return nil
			}
			return err
		})
	})
	if err := s.takeFailures(ctx, surveys, errs); err != nil {
		return nil, false, err
	}
	var all []engine.OpenBranch
	for _, found := range surveys {
		all = append(all, *byMember[found.member]...)
	}
	if limit := u.selection.Limit; limit > 0 {
		all = all[:min(len(all), limit)]
	}
	if (len(all) > 0 || u.everywhere) && !u.confirm(all) {
		return nil, false, context.Cause(ctx)
	}
	agreed = map[string]bool{}
	for _, branch := range all {
		agreed[branch.Branch] = true
	}
	return agreed, true, nil
}

// onlyAgreed returns the answer to a repository's own question, or nil if the user was not asked.
func (s *Set) onlyAgreed(m *member, agreed map[string]bool) func([]engine.OpenBranch) bool {
	if agreed == nil {
		return nil
	}
	return func(branches []engine.OpenBranch) bool {
		isNew := slices.ContainsFunc(branches, func(branch engine.OpenBranch) bool { return !agreed[m.qualify(branch.Branch)] })
		if isNew {
			s.warn(m.name, "it is left as it is, since it now has a branch that you were not asked about; run this again")
		}
		return !isNew
	}
}
