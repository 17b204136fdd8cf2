package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/workspace"
)

// ownersFiles are where the forges look, in their order.
var ownersFiles = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"}

// readOwners returns nil, which gives no file an owner, if the tree has no CODEOWNERS.
func readOwners(ctx context.Context, tree *workspace.Tree) (*contexts.Owners, error) {
	i := slices.IndexFunc(ownersFiles, tree.Has)
	if i < 0 {
		return nil, nil
	}
	var owners *contexts.Owners
	err := tree.ReadFiles(ctx, ownersFiles[i:i+1], func(_ string, content []byte) error {
		owners = contexts.ParseOwners(content)
		return nil
	})
	return owners, err
}
