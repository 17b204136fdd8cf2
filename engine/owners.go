package engine

import (
	"context"

	"github.com/lump/lump/internal/codeowners"
	"github.com/lump/lump/workspace"
)

// readOwners returns nil, which gives no file an owner, if the tree has no CODEOWNERS.
func (e *Engine) readOwners(ctx context.Context, tree *workspace.Tree) (*codeowners.Rules, error) {
	path, dialect := codeowners.Find(tree.Has, e.opts.ForgeKind)
	if path == "" {
		return nil, nil
	}
	var rules *codeowners.Rules
	err := tree.ReadFiles(ctx, []string{path}, func(_ string, content []byte) error {
		rules = codeowners.Parse(content, dialect)
		return nil
	})
	return rules, err
}
