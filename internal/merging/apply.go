package merging

import (
	"context"

	"github.com/lump/lump/internal/git"
)

// Apply makes the edits of a patch in a folder that holds tree, and returns the paths that
// it changed. Where the tree is not the one that the patch was made on, it merges. If that
// fails, the folder stays as it is. Paths that match the glob except are left out.
func (m *Merger) Apply(ctx context.Context, dir, tree, patch, except string) ([]string, error) {
	var patched string
	err := m.withIndex(func(g git.Runner) (err error) {
		if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
			return err
		}
		if err := g.WithInput(patch).Run(ctx, "apply", "--cached", "--3way", "--whitespace=nowarn", "--exclude="+except); err != nil {
			return err
		}
		patched, err = g.Output(ctx, "write-tree", "--missing-ok")
		return err
	})
	if err != nil {
		return nil, err
	}
	changes, err := m.Differences(ctx, tree, patched)
	if err != nil {
		return nil, err
	}
	paths := Paths(changes)
	return paths, m.Write(ctx, dir, tree, patched, paths)
}
