package workspace

import (
	"context"
	"errors"
	"fmt"
)

// Dedicate makes the checkout exactly the remote's branch, for a clone that only
// lump uses. Ignored files and LocalSettings stay. The caller holds
// LockCheckout alone, and has fetched. If accept then fails, the checkout goes
// back to the commit that it was at, detached.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Dedicate(ctx context.Context, remote, branch string, accept func() error) error {
	before, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	tip, err := r.Tip(ctx, remote, branch)
	if err != nil {
		return err
	}
	if tip.ID == "" {
		return fmt.Errorf("there is no branch %q to reset the dedicated clone to", branch)
	}
	ctx = context.WithoutCancel(ctx)
	// A checkout may download files, with LFS or in a partial clone, so it runs
	// without the git lock. The lock on the checkout keeps other lumps out.
	if err := r.git.Run(ctx, "checkout", "--quiet", "--force", "--no-track", "-B", branch, tip.ID, "--"); err != nil {
		return err
	}
	args := []string{"clean", "-fdq"}
	for _, path := range LocalSettings() {
		args = append(args, "--exclude=/"+path)
	}
	if err := r.git.Run(ctx, args...); err != nil {
		return err
	}
	err = accept()
	if err != nil && before.ID != "" {
		if undo := r.git.Run(ctx, "checkout", "--quiet", "--force", "--detach", before.ID, "--"); undo != nil {
			return errors.Join(err, undo)
		}
	}
	return err
}

// LocalSettings returns the files that hold one clone's own settings.
func LocalSettings() []string {
	return []string{".lump/local.yaml", ".lump/local.yml", ".lumpcode/local.json"}
}
