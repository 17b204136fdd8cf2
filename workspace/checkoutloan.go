package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

func (s *checkoutSite) lend(ctx context.Context, loan Loan) (map[string]string, error) {
	w := s.space
	// A step's `git commit` would start maintenance in the background. That is ended
	// with the context, and may then leave a lock in the user's repository.
	env := git.SettingEnv("maintenance.auto", "false")
	if loan.ForHooks {
		return env, s.lendToHook(ctx)
	}
	now, err := filescan.Now(w.gitDir)
	if err != nil {
		return nil, err
	}
	s.lentAt = now
	s.warn = loan.Warn
	dirty, ignored, err := w.status(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkItemCommitted(loan.File, dirty); err != nil {
		return nil, err
	}
	s.drafts = w.readDrafts(dirty)
	for _, path := range ignored {
		// A step may rewrite .gitignore, which must not bring these into its commit.
		w.checkout.ignored[path] = true
	}
	s.refs, err = audit.WatchRefs(ctx, audit.RefOptions{
		Git:        w.git,
		Own:        w.checkout.record.Ref,
		Home:       w.checkout.record.OriginRef,
		StepAction: stepAction,
		Trace:      w.tracePath(),
	})
	if err != nil {
		return nil, err
	}
	if err := w.startLoan(ctx, w.head.ID, s.refs.Home()); err != nil {
		return nil, err
	}
	maps.Copy(env, s.refs.Env())
	maps.Copy(env, StepEnv())
	return env, nil
}

func (s *checkoutSite) lendToHook(ctx context.Context) error {
	w := s.space
	if w.checkout.record.Stay {
		// In place, what a hook does stays.
		return nil
	}
	w.filesMatchHead = false
	if len(w.checkout.lent) > 0 {
		// The branch could not be put back after the last loan, which therefore goes on.
		return nil
	}
	// A person may have committed during the push.
	tip, err := w.repo.Resolve(ctx, w.checkout.record.Ref)
	if err != nil {
		return err
	}
	s.beforeHook = cmp.Or(tip.ID, w.head.ID)
	return w.startLoan(ctx, s.beforeHook, "")
}

// undoHooksCommits leaves their files, which are late edits from here on.
func (s *checkoutSite) undoHooksCommits(ctx context.Context) error {
	was := s.beforeHook
	if was == "" {
		return nil
	}
	s.beforeHook = ""
	w := s.space
	ref := w.checkout.record.Ref
	tip, err := w.repo.Resolve(ctx, ref)
	if err != nil {
		return err
	}
	if tip.ID != was {
		if err := s.keepLateCommit(ctx); err != nil {
			return err
		}
		if err := w.repo.updateRefs(ctx, git.RefUpdate{Ref: ref, To: was, Force: true}); err != nil {
			return err
		}
	}
	return w.endLoan(ctx)
}

func (s *checkoutSite) takeBack(ctx context.Context) (*audit.History, error) {
	refs := s.refs
	s.refs = nil
	if refs == nil {
		// The loan was to a hook.
		return nil, s.undoHooksCommits(ctx)
	}
	head, headErr := s.space.repo.Resolve(ctx, "HEAD")
	made, err := refs.Check(ctx)
	if err != nil {
		err = errors.Join(err, s.space.putHomeBack(ctx))
	}
	if len(s.drafts) > 0 && refs.MayHaveWipedFiles() {
		stashes, stashErr := refs.NewStashes(ctx)
		err = errors.Join(err, stashErr, s.restoreDrafts(ctx, stashes))
	}
	if submodules := s.space.submodules; submodules != nil {
		err = errors.Join(err, submodules.CheckRefs(ctx))
	}
	if len(made) == 0 && head.ID == s.space.head.ID && !refs.HeadMoved(ctx) {
		return nil, err
	}
	err = errors.Join(err, s.keepLateCommit(ctx))
	history := refs.History(made)
	history.Head = head.ID
	// With an error too, the history serves to keep the failed context's work.
	return history, errors.Join(err, headErr)
}

// keep needs no ref for a branch that steps made, which stays in the user's repository.
func (s *checkoutSite) keep(ctx context.Context, work audit.LeftWork) (string, error) {
	if work.Branch != "" {
		return work.Branch, nil
	}
	kept := audit.KeptRef(work.Commit)
	return kept, s.space.repo.updateRefs(ctx, git.RefUpdate{Ref: kept, To: work.Commit, Force: true})
}
