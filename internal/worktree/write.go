package worktree

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// Write gives some files, which are as in the tree now, their content in another tree.
//
// The patch of a context that failed in a locked clone has plain text where git-crypt expects its own.
// That is written as it is, because git-crypt would drop all of a short file.
func (f *Files) Write(ctx context.Context, now, wanted string, paths []string) error {
	if _, err := f.followFilters(ctx); err != nil {
		return err
	}
	active, err := f.activeFilters(ctx)
	if err != nil {
		return err
	}
	off := git.Filters{}
	for _, name := range f.rules.crypt {
		if strings.Contains(active[name].Smudge, "git-crypt") {
			off[name] = git.Filter{}
		}
	}
	secrets, err := f.changesBehind(ctx, slices.Collect(maps.Keys(off)), now, wanted)
	if err != nil {
		return err
	}
	starts, err := f.cryptStarts(ctx, blobsOf(secrets))
	if err != nil {
		return err
	}
	isEncrypted := func(change merging.Change) bool { return starts[change.To] != "" }
	others := without(paths, merging.Paths(slices.DeleteFunc(secrets, isEncrypted)))
	if err := merging.New(f.git).Write(ctx, f.dir, now, wanted, others); err != nil || len(others) == len(paths) {
		return err
	}
	return merging.New(f.git.WithConfig(off.Settings()...)).Write(ctx, f.dir, now, wanted, without(paths, others))
}
