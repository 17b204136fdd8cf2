package project

import (
	"cmp"
	"context"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// LoadForRun loads a lump that is about to run, in the given mode or else the
// project's. In dedicated mode it first resets the clone to the lump's discovery branch.
func (p *Project) LoadForRun(ctx context.Context, ref, mode string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	dedicated, err := p.IsDedicated(ctx, mode)
	if err != nil {
		return nil, err
	}
	if dedicated {
		return p.loadDedicated(ctx, ref, overrides)
	}
	return p.loadShared(ctx, ref, overrides)
}

func (p *Project) loadShared(ctx context.Context, ref string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	if _, err := p.Settings.Find(ref); err != nil {
		// A run that crashed may have left the checkout on a branch that lacks the
		// lump. If restoring it fails, the missing lump is still the error to report.
		_ = p.restoreCheckout(ctx, ref)
	}
	return p.Load(ctx, ref, overrides)
}

func (p *Project) loadDedicated(ctx context.Context, ref string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	lock, err := p.lockCheckout(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	// If another run holds the lump, this one will be refused. Find that out now,
	// before the clone is reset under the other run.
	if file, err := p.Settings.Find(ref); err == nil {
		if err := p.Repo.CheckLump(file.Name); err != nil {
			return nil, err
		}
	}
	clone, err := p.resetToPrimary(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := clone.loadFrom(ctx, cmp.Or(overrides.DiscoveryBranch, clone.allowed.primary), ref, overrides)
	if err != nil {
		return nil, err
	}
	// The lump may name another branch as its own. Go there once; the lump as it is
	// written there must agree.
	if own := loaded.DiscoveryBranches.FirstName(); own != "" && !mayRunFrom(loaded, clone.branch) {
		loaded, err = clone.loadFrom(ctx, own, ref, overrides)
		if err != nil {
			return nil, err
		}
	}
	if !mayRunFrom(loaded, clone.branch) {
		return nil, invalidf("%s is not to be run from %s; choose one of its discovery branches (%s) with --discovery-branch", ref, clone.branch, loaded.DiscoveryBranches)
	}
	return loaded, nil
}

// mayRunFrom reports whether a lump's own file lets it run from a branch.
func mayRunFrom(loaded *lumpfile.Loaded, branch string) bool {
	return len(loaded.DiscoveryBranches) == 0 || loaded.DiscoveryBranches.Match(branch)
}

// lockCheckout locks the checkout, and puts it back as it was before any run that crashed.
func (p *Project) lockCheckout(ctx context.Context, ref string) (*workspace.Lock, error) {
	lock, err := p.Repo.LockCheckout(ctx, true, strings.TrimSpace("lump run "+ref))
	if err != nil {
		return nil, err
	}
	note, err := engine.Recover(ctx, p.Repo)
	if note != "" {
		p.warnf("%s", note)
	}
	if err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// restoreCheckout undoes what a run that crashed did to the checkout, and reads
// the settings again.
func (p *Project) restoreCheckout(ctx context.Context, ref string) error {
	if p.Repo == nil {
		return nil
	}
	lock, err := p.lockCheckout(ctx, ref)
	if err != nil {
		return err
	}
	defer lock.Release()
	return p.readSettings()
}
