package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// The checks in this file tell, without starting an agent, whether a run can end
// well. Each takes a repository and not a project, since it needs no settings.

// The oldest git that lump works with.
const (
	oldestGitMajor = 2
	oldestGitMinor = 38
)

// CheckGit returns git's version, and an error if that is too old.
func CheckGit(ctx context.Context, repo *workspace.Repo) (version string, err error) {
	version, err = repo.Version(ctx)
	if err != nil {
		return "", err
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What cannot be read stays 0, which is too old.
	if slices.Compare([]int{major, minor}, []int{oldestGitMajor, oldestGitMinor}) < 0 {
		return version, fmt.Errorf("version %s is too old; install %d.%d or later", version, oldestGitMajor, oldestGitMinor)
	}
	return version, nil
}

// CheckForge asks the forge whether the lump may read pull requests, and open them
// against base. It asks nothing if the lump opens none or has no remote.
func CheckForge(ctx context.Context, repo *workspace.Repo, loaded *lumpfile.Loaded, base string) (asked bool, err error) {
	forge := forgeOf(repo, loaded)
	if forge == nil {
		return false, nil
	}
	if _, err := forge.PullRequests(ctx, cmp.Or(loaded.Lump.BranchPrefix, defaults.BranchPrefix)); err != nil {
		return true, err
	}
	return true, forge.CheckOpen(ctx, base)
}
