package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/defaults"
)

// Clone opens the repository at dir, after cloning url there if it is missing.
// It has no files checked out. Several processes may ask for one dir at once.
func Clone(ctx context.Context, url, dir string) (*Repo, error) {
	if !exists(dir) {
		if err := cloneAside(ctx, url, dir); err != nil {
			return nil, err
		}
	}
	// Open would settle for a repository further up.
	if !exists(filepath.Join(dir, ".git")) {
		return nil, fmt.Errorf("%s is not a clone; delete it", dir)
	}
	r, err := Open(ctx, dir)
	// The URL may hold a token, and tokens change.
	if err == nil && r.RemoteURL(defaults.Remote) != url {
		r.config["remote.origin.url"] = url
		err = r.mutate(ctx, func() error { return r.git.do(ctx, "config", "--", "remote.origin.url", url) })
	}
	return r, err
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
	g, err := newGit(aside)
	if err != nil {
		return err
	}
	if err := g.do(ctx, "clone", "--quiet", "--no-checkout", "--origin="+defaults.Remote, "--", url, "."); err != nil {
		return err
	}
	if err := os.Rename(aside, dir); !exists(dir) {
		return err
	}
	return nil
}

// Differing returns the files at or under paths, given from the root, that are
// not in the checkout as they are in a commit. Ignored files do not count.
func (r *Repo) Differing(ctx context.Context, commit string, paths ...string) ([]string, error) {
	g := r.git.with("GIT_LITERAL_PATHSPECS=1")
	changed, err := g.list(ctx, append([]string{"diff", "--name-only", "--no-renames", "-z", commit, "--"}, paths...)...)
	if err != nil {
		return nil, err
	}
	untracked, err := g.list(ctx, append([]string{"ls-files", "--others", "--exclude-standard", "-z", "--"}, paths...)...)
	return slices.Compact(slices.Sorted(slices.Values(append(changed, untracked...)))), err
}
