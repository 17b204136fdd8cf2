package project

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// IsDedicated reports whether lump owns the clone and may reset it. A mode that is
// not "" beats the clone's own settings.
func (p *Project) IsDedicated(ctx context.Context, mode string) (bool, error) {
	switch chosen := cmp.Or(mode, p.Settings.Mode); {
	case chosen == lumpfile.ModeShared:
		return false, nil
	case chosen != lumpfile.ModeDedicated:
		return false, invalidf("there is no mode %q; use shared or dedicated", chosen)
	case p.notRepo != nil:
		return false, p.notRepo
	case mode != "":
		return true, nil
	}
	// Someone may have committed the local settings by mistake. Dedicated mode
	// would then reset the checkout of everyone who pulls them.
	tracked, err := p.Repo.Tracked(ctx, workspace.LocalSettings()...)
	if err != nil {
		return false, err
	}
	if len(tracked) > 0 {
		return false, invalidf("%s is committed, so it cannot switch on dedicated mode, which resets the clone; untrack it with `git rm --cached %[1]s`, or pass --mode", tracked[0])
	}
	return true, nil
}

// dedicatedClone moves a clone that lump owns among the allowed branches. Its user
// holds the lock of the checkout.
type dedicatedClone struct {
	project *Project
	allowed allowlist
	// branch is the one that the clone was last reset to.
	branch string
}

// resetToPrimary resets the clone to the project's primary branch, and reads the
// allowlist there.
func (p *Project) resetToPrimary(ctx context.Context) (*dedicatedClone, error) {
	if p.Repo.RemoteURL(p.Remote()) == "" {
		return nil, invalidf("dedicated mode resets the clone to %s, and there is no such remote; add it, or use shared mode", p.Remote())
	}
	current, err := p.returnToPrimary(ctx)
	if err != nil {
		return nil, err
	}
	primary, err := p.primaryBranch(ctx)
	if err != nil {
		return nil, err
	}
	if primary != current {
		if err := p.resetTo(ctx, primary); err != nil {
			return nil, err
		}
	}
	allowed := allowlist{primary: primary, patterns: p.Settings.DiscoveryBranches}
	if len(allowed.patterns) == 0 {
		allowed.patterns = lumpfile.BranchPatterns{primary}
	}
	allowed.ownPrefixes, err = p.Settings.BranchPrefixes()
	if err != nil {
		return nil, Invalid(err)
	}
	return &dedicatedClone{project: p, allowed: allowed, branch: primary}, nil
}

func (p *Project) primaryBranch(ctx context.Context) (string, error) {
	if named := cmp.Or(p.Settings.DiscoveryBranches.FirstName(), p.Settings.BaseBranch); named != "" {
		return named, nil
	}
	return p.Repo.DefaultBranch(ctx, p.Remote(), true)
}

// primaryNote is the file that names the primary branch while the clone is on another.
func (p *Project) primaryNote() string { return filepath.Join(p.Repo.DataDir(), "primary-branch") }

// returnToPrimary resets a clone that an earlier run left on another branch, whose
// settings must not decide which branch is the primary one. It returns the branch
// that it reset to, or "".
func (p *Project) returnToPrimary(ctx context.Context) (string, error) {
	note, err := os.ReadFile(p.primaryNote())
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	primary := string(note)
	if err := p.resetTo(ctx, primary); err != nil {
		if !p.isGoneFromRemote(ctx, primary) {
			return "", err
		}
		primary = ""
	}
	return primary, os.Remove(p.primaryNote())
}

// isGoneFromRemote reports whether a branch is known to be renamed or deleted.
func (p *Project) isGoneFromRemote(ctx context.Context, branch string) bool {
	branches, err := p.Repo.RemoteBranches(ctx, p.Remote())
	return err == nil && !slices.Contains(branches, branch)
}

// resetTo resets the clone to a branch of the remote, and reads the settings there.
func (p *Project) resetTo(ctx context.Context, branch string) error {
	if err := p.Repo.Fetch(ctx, p.Remote(), cmp.Or(p.Settings.BranchPrefix, defaults.BranchPrefix), branch); err != nil {
		return err
	}
	if err := p.forgetPreparation(); err != nil {
		return err
	}
	// If the branch's settings are broken, Dedicate puts the checkout back, since a
	// clone that cannot read its settings could never fetch their repair.
	before := p.Settings
	err := p.Repo.Dedicate(ctx, p.Remote(), branch, p.readSettings)
	if err != nil {
		p.Settings = before
	}
	return err
}

// moveTo resets the clone to a branch that the allowlist has admitted.
func (d *dedicatedClone) moveTo(ctx context.Context, branch string) error {
	if branch == d.branch {
		return nil
	}
	if err := os.WriteFile(d.project.primaryNote(), []byte(d.allowed.primary), 0o666); err != nil {
		return err
	}
	if err := d.project.resetTo(ctx, branch); err != nil {
		return err
	}
	d.branch = branch
	return nil
}

// refusedBranchError means that the allowlist does not admit a branch.
type refusedBranchError struct{ err error }

func (e *refusedBranchError) Error() string { return e.err.Error() }

func (e *refusedBranchError) Unwrap() error { return e.err }

// loadFrom loads a lump as a branch has it. It is the only way in which dedicated
// mode loads one, so a run and a worker obey the same allowlist.
func (d *dedicatedClone) loadFrom(ctx context.Context, branch, ref string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	if err := d.allowed.check(ref, branch); err != nil {
		return nil, &refusedBranchError{err: err}
	}
	if err := d.moveTo(ctx, branch); err != nil {
		return nil, err
	}
	loaded, err := d.project.Load(ctx, ref, overrides)
	if err != nil {
		return nil, err
	}
	// The allowlist lacks the prefix of a lump that is a module, or that is not on
	// the primary branch. Now that the prefix is known, ask again.
	if prefix := loaded.Lump.BranchPrefix; prefix != "" {
		d.allowed.ownPrefixes = append(d.allowed.ownPrefixes, prefix)
	}
	if err := d.allowed.check(ref, branch); err != nil {
		return nil, &refusedBranchError{err: err}
	}
	if loaded.Lump.Workspace == engine.WorkspaceInPlace && !loaded.Lump.Disabled {
		return nil, invalidf("dedicated mode resets the clone, and would discard what `workspace: inplace` commits; use worktree or branch")
	}
	return loaded, nil
}
