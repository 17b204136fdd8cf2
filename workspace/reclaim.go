package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// Reclaim settles the loans of a lump's branches that no Recover will: those whose checkout has
// been removed, and those that only the user can settle. For these it fails until they have.
// The caller holds LockLump. save and ErrMoved are as for Recover.
func (r *Repo) Reclaim(ctx context.Context, lump string, save func(from, to string) error) error {
	ctx = context.WithoutCancel(ctx)
	lent, err := r.git.Refs(ctx, lentRefsOf(lump))
	for _, gitDir := range r.gitDirs() {
		if _, isLumps := recordOf(lump, gitDir); isLumps {
			maps.DeleteFunc(lent, func(lentRef, _ string) bool { return strings.HasPrefix(lentRef, r.lentRefsIn(lump, gitDir)) })
		}
	}
	for _, lentRef := range slices.Sorted(maps.Keys(lent)) {
		err = errors.Join(err, r.reclaim(ctx, lentRef, save))
	}
	return err
}

func (r *Repo) reclaim(ctx context.Context, lentRef string, save func(from, to string) error) error {
	// Another shard's run may have ended this loan just now.
	was, err := r.resolveLent(ctx, lentRef)
	if err != nil || was == "" {
		return err
	}
	kind, ref := parseLentRef(lentRef)
	branch := audit.Branch{Git: r.git, Ref: ref, Was: was, StepAction: stepAction, IsHome: kind == lentHome}
	end := git.RefUpdate{Ref: lentRef, Force: true}
	if branch.IsHome {
		tip, err := r.Resolve(ctx, ref)
		if err != nil {
			return err
		}
		// The trace has gone with the checkout.
		branch.TraceIsLost = true
		return errors.Join(blameSteps(ctx, branch, tip.ID), r.updateRefs(ctx, end))
	}
	s, err := r.judgeStopped(ctx, branch, was)
	if err != nil {
		return err
	}
	if err := r.putBack(ctx, s, save); err != nil {
		return err
	}
	if s.head.ID != was {
		return r.undecided(branch, lentRef)
	}
	return errors.Join(s.moved, r.updateRefs(ctx, end))
}

// undecided is for commits that look like a person's, as do those of a hook, or of a
// step's git in a container. lump neither undoes a person's work nor pushes what may be unchecked.
func (r *Repo) undecided(branch audit.Branch, lentRef string) error {
	name := words.Quote(branch.Name())
	was := fmt.Sprintf("%.12s", branch.Was)
	problem := fmt.Sprintf("%s was moved during or after a run that was cut off, and lump cannot tell by whom; see `git log %s...%s`", branch.Name(), was, name)
	keep := fmt.Sprintf("if that is your work, and is to stay there, run `git update-ref -d %s`", words.Quote(lentRef))
	drop := fmt.Sprintf("if not, `git branch --force %s %s` restores it", name, was)
	if r.CheckedOut(branch.Name()) {
		drop += ", once you have switched to another branch"
	}
	return errors.New(problem + "\n" + keep + "\n" + drop)
}
