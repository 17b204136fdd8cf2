package project

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/workspace"
)

// OpenAnywhere is Open for a folder that need not be in a repository. If it is in none,
// the project has no Repo, and only its lumps with "repos" can be loaded.
func OpenAnywhere(ctx context.Context, dir string, opts Options) (*Project, error) {
	p, notRepo := Open(ctx, dir, opts)
	if !git.IsNoRepository(notRepo) {
		return p, notRepo
	}
	root, _, err := plainRoot(dir)
	if err != nil {
		return nil, err
	}
	return start(&Project{Root: root, notRepo: notRepo}, opts)
}

// plainRoot returns the nearest folder from dir upward that has .lump, or else dir.
func plainRoot(dir string) (root string, hasLumps bool, err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", false, err
	}
	for root = dir; ; root = filepath.Dir(root) {
		if info, err := os.Stat(filepath.Join(root, ".lump")); err == nil && info.IsDir() {
			return root, true, nil
		}
		if root == filepath.Dir(root) {
			return dir, false, nil
		}
	}
}

// NeedRepo returns why the project is no repository, or nil if it is one.
func (p *Project) NeedRepo() error { return p.notRepo }

// DataDir returns lump's own folder for the project, which need not exist yet.
func (p *Project) DataDir() (string, error) {
	if p.Repo != nil {
		return p.Repo.DataDir(), nil
	}
	dir, err := standInFor(p.Root)
	return filepath.Join(dir, ".git", "lump"), err
}

// OpenHome returns the root of the project that holds dir, and the repository that has its
// locks and its data. It reads no settings. For a project that is no repository, that is an
// empty one in lump's state folder.
func OpenHome(ctx context.Context, dir string) (root string, _ *workspace.Repo, _ error) {
	repo, notRepo := OpenRepo(ctx, dir, Options{})
	if notRepo == nil {
		return repo.Root(), repo, nil
	}
	root, hasLumps, _ := plainRoot(dir)
	if !git.IsNoRepository(notRepo) || !hasLumps {
		return "", nil, notRepo
	}
	standIn, err := standInFor(root)
	if err != nil {
		return "", nil, err
	}
	if _, err := os.Stat(filepath.Join(standIn, ".git", "HEAD")); err != nil {
		g, err := git.New(root)
		if err == nil {
			err = g.Run(ctx, "init", "--quiet", "--", standIn)
		}
		if err != nil {
			return "", nil, err
		}
	}
	repo, err = workspace.Open(ctx, standIn)
	return root, repo, err
}

func standInFor(root string) (string, error) {
	state, err := repos.StateDir()
	return filepath.Join(state, "projects", fmt.Sprintf("%s-%.6x", workspace.Slug(filepath.Base(root)), sha256.Sum256([]byte(root)))), err
}
