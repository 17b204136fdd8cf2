package merging

import (
	"context"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Apply returns a tree with the edits of a patch, and the paths that those change. Where the
// tree is not the one that the patch was made on, it merges. Paths that match a glob
// of except are left out.
func (m *Merger) Apply(ctx context.Context, tree, patch string, except ...string) (patched string, paths []string, err error) {
	apply := []string{"apply", "--cached", "--3way", "--whitespace=nowarn"}
	for _, glob := range except {
		apply = append(apply, "--exclude="+glob)
	}
	err = m.withIndex(func(g git.Runner) (err error) {
		if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
			return err
		}
		if err := g.WithInput(patch).Run(ctx, apply...); err != nil {
			return err
		}
		patched, err = g.Output(ctx, "write-tree", "--missing-ok")
		return err
	})
	if err != nil {
		return "", nil, err
	}
	changes, err := m.Differences(ctx, tree, patched)
	return patched, Paths(changes), err
}

// Submodules returns the paths of those that a tree has, or that its .gitmodules declares.
func (m *Merger) Submodules(ctx context.Context, tree string) (paths []string, err error) {
	err = m.withIndex(func(g git.Runner) (err error) {
		if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
			return err
		}
		paths, err = g.Submodules(ctx)
		return err
	})
	// This fails if there is no such file, or it declares none. Each entry is a key, a line break and the value.
	declared, _ := m.git.List(ctx, "config", "-z", "--blob", tree+":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	for _, entry := range declared {
		_, path, _ := strings.Cut(entry, "\n")
		paths = append(paths, path)
	}
	return paths, err
}
