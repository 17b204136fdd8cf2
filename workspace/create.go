package workspace

import (
	"context"

	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
)

// Create makes dir a new repository, commits its files on main, and pushes them to
// a new bare repository at remote. It is for trying lump, so the user's own
// signing and hooks are off in it.
func Create(ctx context.Context, dir, remote string) error {
	g, err := git.New(dir)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--bare", "--initial-branch=main", "--template=", "--", remote},
		{"init", "--quiet", "--initial-branch=main", "--template="},
		{"config", "user.name", "lump"},
		{"config", "user.email", "lump@localhost"},
		{"config", "commit.gpgSign", "false"},
		{"config", "core.hooksPath", ".git/hooks"},
		{"remote", "add", defaults.Remote, remote},
		{"add", "--all", "--force"},
		{"commit", "--quiet", "--message=Start"},
		{"push", "--quiet", "--set-upstream", defaults.Remote, "main"},
	} {
		if err := g.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}
