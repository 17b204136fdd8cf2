package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// loadForRun loads a lump in the given mode, or in the project's if that is "".
func (p *Project) loadForRun(ctx context.Context, ref, mode string, flags lumpfile.Overrides) (loaded *lumpfile.Loaded, err error) {
	dedicated, err := p.dedicated(ctx, mode)
	if err != nil {
		return nil, err
	}
	if dedicated {
		err = p.withCheckout(ctx, ref, func() (err error) {
			// A run that is going to be refused must not reset the clone under the one that holds the lump.
			if file, err := p.Find(ref); err == nil {
				if err := p.Repo.CheckLump(file.Name); err != nil {
					return err
				}
			}
			loaded, err = p.loadDedicated(ctx, ref, flags)
			return err
		})
		return loaded, err
	}
	// A crash may have left the checkout on a branch that lacks the lump.
	if _, err := p.Find(ref); err != nil {
		_ = p.withCheckout(ctx, ref, p.readSettings)
	}
	return p.Load(ctx, ref, flags)
}

// dedicated reports whether lump owns the clone, by the flag if it is not "", or
// else by this clone's own settings.
func (p *Project) dedicated(ctx context.Context, flag string) (bool, error) {
	switch mode := cmp.Or(flag, p.Mode); {
	case mode == lumpfile.ModeShared:
		return false, nil
	case mode != lumpfile.ModeDedicated:
		return false, invalid(fmt.Errorf("there is no mode %q; use shared or dedicated", mode))
	case flag != "":
		return true, nil
	}
	// Committed, the setting would reset the checkout of everyone who pulls it.
	tracked, err := p.Repo.Tracked(ctx, workspace.LocalSettings()...)
	if len(tracked) > 0 {
		return false, invalid(fmt.Errorf("%s is committed, so it cannot switch on dedicated mode, which resets the clone; untrack it with `git rm --cached %[1]s`, or pass --mode", tracked[0]))
	}
	return err == nil, err
}

// withCheckout runs use with the checkout locked, and restored after any crash.
func (p *Project) withCheckout(ctx context.Context, ref string, use func() error) error {
	lock, err := p.Repo.LockCheckout(ctx, true, strings.TrimSpace("lump run "+ref))
	if err != nil {
		return err
	}
	defer lock.Release()
	note, err := engine.Recover(ctx, p.Repo)
	if err != nil {
		return err
	}
	if note != "" {
		_, _ = fmt.Fprintln(p.app.Stderr, "warning:", note)
	}
	return use()
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

func matchesAny(patterns []string, branch string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, branch) })
}

func firstBranch(patterns []string) string {
	if i := slices.IndexFunc(patterns, func(pattern string) bool { return !isGlob(pattern) }); i >= 0 {
		return patterns[i]
	}
	return ""
}

// resetToPrimary resets a dedicated clone to the project's first discovery
// branch, and returns that branch and the allowlist as it stands there.
func (p *Project) resetToPrimary(ctx context.Context) (primary string, allowed []string, err error) {
	if p.Repo.RemoteURL(p.remote()) == "" {
		return "", nil, invalid(fmt.Errorf("dedicated mode resets the clone to %s, and there is no such remote; add it, or use shared mode", p.remote()))
	}
	at, err := p.returnToPrimary(ctx)
	if err != nil {
		return "", nil, err
	}
	if primary = cmp.Or(firstBranch(p.DiscoveryBranches), p.BaseBranch); primary == "" {
		if primary, err = p.Repo.DefaultBranch(ctx, p.remote(), true); err != nil {
			return "", nil, err
		}
	}
	if primary != at {
		if err := p.resetTo(ctx, primary); err != nil {
			return "", nil, err
		}
	}
	if allowed = p.DiscoveryBranches; len(allowed) == 0 {
		allowed = []string{primary}
	}
	return primary, allowed, nil
}

// primaryNote is the file that names the primary branch while the clone is on another.
func (p *Project) primaryNote() string { return filepath.Join(p.Repo.DataDir(), "primary-branch") }

func (p *Project) leavePrimary(ctx context.Context, primary, branch string) error {
	if err := os.WriteFile(p.primaryNote(), []byte(primary), 0o666); err != nil {
		return err
	}
	return p.resetTo(ctx, branch)
}

// returnToPrimary undoes leavePrimary, since the settings on any other branch have
// no say in what is allowed. It returns the branch that it reset to, if any.
func (p *Project) returnToPrimary(ctx context.Context) (string, error) {
	note, err := os.ReadFile(p.primaryNote())
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	primary := string(note)
	if err := p.resetTo(ctx, primary); err != nil {
		if branches, unknown := p.Repo.RemoteBranches(ctx, p.remote()); unknown != nil || slices.Contains(branches, primary) {
			return "", err
		}
		primary = "" // It was renamed or deleted.
	}
	return primary, os.Remove(p.primaryNote())
}

// eachDiscoveryBranch resets the clone to each of the remote's branches that the
// project allows, the primary one first, and calls visit there.
func (p *Project) eachDiscoveryBranch(ctx context.Context, visit func(branch string) error) error {
	primary, allowed, err := p.resetToPrimary(ctx)
	if err != nil {
		return err
	}
	if err := visit(primary); err != nil || slices.Equal(allowed, []string{primary}) {
		return err
	}
	branches, err := p.Repo.RemoteBranches(ctx, p.remote())
	errs := []error{err}
	for _, branch := range branches {
		// A wide glob must not make lumps of lump's own branches.
		if branch == primary || !matchesAny(allowed, branch) || strings.HasPrefix(branch, "lump/") {
			continue
		}
		if err = p.leavePrimary(ctx, primary, branch); err == nil {
			err = visit(branch)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("on %s: %w", branch, err))
		}
	}
	return errors.Join(errs...)
}

func (p *Project) remote() string { return cmp.Or(p.Remote, "origin") }

func (p *Project) resetTo(ctx context.Context, branch string) error {
	if err := p.Repo.Fetch(ctx, p.remote(), "lump/", branch); err != nil {
		return err
	}
	// Left on broken settings, the clone could never fetch their repair.
	before := p.Project
	err := p.Repo.Dedicate(ctx, p.remote(), branch, p.readSettings)
	if err != nil {
		p.Project = before
	}
	return err
}

func notAllowed(ref, branch string, allowed []string) error {
	return invalid(fmt.Errorf("the discovery branch of %s, %s, is not in the project's discoveryBranches (%s); add it in .lump/project.yaml", ref, branch, strings.Join(allowed, ", ")))
}

// loadOwned loads a lump that is to run in a dedicated clone.
func (p *Project) loadOwned(ctx context.Context, ref string, flags lumpfile.Overrides) (*lumpfile.Loaded, error) {
	loaded, err := p.Load(ctx, ref, flags)
	if err == nil && loaded.Lump.Workspace == engine.WorkspaceInPlace && !loaded.Lump.Disabled {
		return nil, invalid(errors.New("dedicated mode resets the clone, and would discard what `workspace: inplace` commits; use worktree or branch"))
	}
	return loaded, err
}

// loadDedicated loads a lump from its discovery branch, if the project allows that branch.
func (p *Project) loadDedicated(ctx context.Context, ref string, flags lumpfile.Overrides) (*lumpfile.Loaded, error) {
	primary, allowed, err := p.resetToPrimary(ctx)
	if err != nil {
		return nil, err
	}
	// It takes one move to reach the branch that the flag or the lump names, and
	// the lump that is found there must agree.
	at, wanted := primary, cmp.Or(flags.DiscoveryBranch, primary)
	for moves := 0; ; moves++ {
		if !matchesAny(allowed, wanted) {
			return nil, notAllowed(ref, wanted, allowed)
		}
		if wanted != at {
			if at, err = wanted, p.leavePrimary(ctx, primary, wanted); err != nil {
				return nil, err
			}
		}
		loaded, err := p.loadOwned(ctx, ref, flags)
		switch {
		case err != nil:
			return nil, err
		case len(loaded.DiscoveryBranches) == 0 || matchesAny(loaded.DiscoveryBranches, at):
			return loaded, nil
		}
		if wanted = firstBranch(loaded.DiscoveryBranches); wanted == "" || moves > 0 {
			return nil, invalid(fmt.Errorf("%s is not to be run from %s; choose one of its discovery branches (%s) with --discovery-branch", ref, at, strings.Join(loaded.DiscoveryBranches, ", ")))
		}
	}
}
