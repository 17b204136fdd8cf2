package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// Lenders calls visit with each checkout of the repository in which a run has one of a lump's
// branches, or had when it was cut off. Until Recover there, that branch may hold what a step committed.
func (r *Repo) Lenders(ctx context.Context, lump string, visit func(*Repo) error) error {
	for gitDir, record := range r.recordsOf(lump) {
		if !r.hasLumpsBranch(ctx, gitDir, record) {
			continue
		}
		if err := r.inCheckout(ctx, gitDir, visit); err != nil {
			return err
		}
	}
	return nil
}

// recordsOf returns the records of a lump's runs, by the git folder of their checkout.
func (r *Repo) recordsOf(lump string) map[string]checkoutRecord {
	records := map[string]checkoutRecord{}
	for _, gitDir := range r.gitDirs() {
		if record, err := readCheckoutRecord(gitDir); err == nil && record.Lump == lump {
			records[gitDir] = record
		}
	}
	return records
}

func (r *Repo) hasLumpsBranch(ctx context.Context, gitDir string, record checkoutRecord) bool {
	if record.Ref != record.OriginRef {
		return true
	}
	// The user may have been on it to begin with.
	lent, _ := r.git.Refs(ctx, r.lentRefsIn(record.Lump, gitDir)+lentOwn)
	return len(lent) > 0
}

// inCheckout calls visit with the checkout of a git folder.
func (r *Repo) inCheckout(ctx context.Context, gitDir string, visit func(*Repo) error) error {
	if gitDir == r.gitDir {
		return visit(r)
	}
	root := strings.TrimSuffix(gitDir, "/.git")
	if gitDir != r.commonDir {
		root = filepath.Dir(readPointerFile(filepath.Join(gitDir, "gitdir")))
	}
	other, err := Open(ctx, root)
	if err == nil {
		defer other.Close()
	}
	if err != nil || other.gitDir != gitDir {
		return fmt.Errorf("a run of this lump was cut off in %s, which git no longer finds; use `git worktree prune` if it is gone, or `git worktree repair` if it has moved", root)
	}
	return visit(other)
}

// Reclaim settles the loans of a lump's branches that no Recover will: those whose checkout has
// been removed, and those that only the user can settle. For these it fails until they have.
// The caller holds LockLump. save and ErrMoved are as for Recover.
func (r *Repo) Reclaim(ctx context.Context, lump string, save func(from, to string) error) error {
	ctx = context.WithoutCancel(ctx)
	lent, err := r.git.Refs(ctx, lentRefsOf(lump))
	for gitDir := range r.recordsOf(lump) {
		maps.DeleteFunc(lent, func(lentRef, _ string) bool { return strings.HasPrefix(lentRef, r.lentRefsIn(lump, gitDir)) })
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
	s, err := r.judgeStopped(ctx, branch, was)
	if err != nil {
		return err
	}
	end := git.RefUpdate{Ref: lentRef, Force: true}
	if branch.IsHome {
		return errors.Join(blameSteps(ctx, branch, s.tip.ID), r.updateRefs(ctx, end))
	}
	if err := r.putBack(ctx, s, save); err != nil {
		return err
	}
	if s.head.ID != was {
		return undecided(branch, lentRef)
	}
	return errors.Join(s.moved, r.updateRefs(ctx, end))
}

// undecided is for commits that look like a person's, as do those of a hook, or of a
// step's git in a container. lump neither undoes a person's work nor pushes what may be unchecked.
func undecided(branch audit.Branch, lentRef string) error {
	return fmt.Errorf("%[1]s was moved during or after a run that was cut off, and lump cannot tell by whom; see `git log %.12[3]s...%[2]s`\n"+
		"if that is your work, and lump is to push it, run `git update-ref -d %[4]s`\n"+
		"if not, `git branch --force %[2]s %.12[3]s` restores it",
		branch.Name(), words.Quote(branch.Name()), branch.Was, words.Quote(lentRef))
}
