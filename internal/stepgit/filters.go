package stepgit

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/lump/lump/internal/git"
)

// WroteSettings reports whether the steps have changed a setting.
func (f *Folder) WroteSettings() bool { return !f.isAsWritten("config") || !f.isAsWritten(globalFile) }

// GitWithGlobal is Git with the steps' global settings, in which `git lfs install` defines its filter.
func (f *Folder) GitWithGlobal() git.Runner {
	return f.git.WithEnv("GIT_CONFIG_GLOBAL=" + f.path(globalFile))
}

// Differing returns those of some files that the steps' git, with its filters, would
// store otherwise than the commit has them. index is the path of an index of that commit.
func (f *Folder) Differing(ctx context.Context, commit, index string, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	scratch := f.path("lump-index-" + rand.Text())
	defer os.Remove(scratch)
	if err := git.CopyIndex(index, scratch); err != nil {
		return nil, err
	}
	g := f.GitWithGlobal().Thorough().WithEnv("GIT_INDEX_FILE=" + scratch)
	if err := g.WithPaths(files).Run(ctx, "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	return g.StagedPaths(ctx, commit, "--diff-filter=d")
}
