package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
)

// Clone opens the repository at dir, after cloning url there if it is missing.
// It has no files checked out. Several processes may ask for one dir at once.
func Clone(ctx context.Context, url, dir string) (*Repo, error) {
	if !exists(dir) {
		if err := cloneAside(ctx, url, dir); err != nil {
			return nil, err
		}
	}
	// If dir is no repository, Open would find one in a folder above it.
	if !exists(filepath.Join(dir, ".git")) {
		return nil, fmt.Errorf("%s is not a clone; delete it", dir)
	}
	r, err := Open(ctx, dir)
	if err != nil || r.RemoteURL(defaults.Remote) == url {
		return r, err
	}
	// The URL may hold a token that was renewed since the clone was made.
	defer r.Close()
	if err := r.withGitLock(ctx, func() error { return r.git.Run(ctx, "config", "--", "remote.origin.url", url) }); err != nil {
		return nil, err
	}
	return Open(ctx, dir)
}

// cloneAside lets dir appear only when the clone is complete.
func cloneAside(ctx context.Context, url, dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	aside, err := os.MkdirTemp(filepath.Dir(dir), "cloning-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	g, err := git.New(aside)
	if err != nil {
		return err
	}
	if err := g.Run(ctx, "clone", "--quiet", "--no-checkout", "--origin="+defaults.Remote, "--", url, "."); err != nil {
		return err
	}
	err = os.Rename(aside, dir)
	if exists(dir) {
		// If the rename failed, another process was first, and its clone is as good.
		return nil
	}
	return err
}

// Differing returns the files at or under paths, given from the root, that are
// not in the checkout as they are in a commit. Ignored files do not count.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Differing(ctx context.Context, commit string, paths ...string) ([]string, error) {
	g := r.git.WithEnv("GIT_LITERAL_PATHSPECS=1")
	changed, err := g.List(ctx, append([]string{"diff", "--name-only", "--no-renames", "-z", commit, "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	untracked, err := g.List(ctx, append([]string{"ls-files", "--others", "--exclude-standard", "-z", "--"}, paths...)...)
	differing := append(changed, untracked...)
	slices.Sort(differing)
	return slices.Compact(differing), err
}
