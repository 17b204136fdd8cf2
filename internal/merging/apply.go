package merging

import (
	"context"
	"strings"

	"github.com/lump/lump/internal/git"
)

var escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Apply returns a tree with the edits of a patch, and the paths that those change. Where the
// tree is not the one that the patch was made on, it merges. Paths that match the glob
// except are left out, and so are those inside submodules.
func (m *Merger) Apply(ctx context.Context, tree, patch, except string) (patched string, paths []string, err error) {
	err = m.withIndex(func(g git.Runner) (err error) {
		if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
			return err
		}
		submodules, err := g.Submodules(ctx)
		if err != nil {
			return err
		}
		apply := []string{"apply", "--cached", "--3way", "--whitespace=nowarn", "--exclude=" + except}
		for _, path := range submodules {
			apply = append(apply, "--exclude="+escapeGlob.Replace(path)+"/*")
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
