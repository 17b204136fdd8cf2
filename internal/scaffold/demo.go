package scaffold

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/workspace"
)

//go:embed all:demo
var demoFiles embed.FS

// DemoLump is the path of the demo's lump in its repository.
const DemoLump = ".lump/lumps/describe/lump.yaml"

// Demo is a scratch repository with a lump that needs no agent. All its folders
// are in one temporary folder, so deleting that removes the whole demo.
type Demo struct {
	Project string
	Remote  string
	// Cache is a folder for the demo's worktrees.
	Cache string
}

// NewDemo makes the demo's repository, and pushes it to a remote of its own.
func NewDemo(ctx context.Context) (*Demo, error) {
	dir, err := os.MkdirTemp("", "lump-demo-")
	if err != nil {
		return nil, err
	}
	demo := &Demo{
		Project: filepath.Join(dir, "project"),
		Remote:  filepath.Join(dir, "remote.git"),
		Cache:   filepath.Join(dir, "cache"),
	}
	files, err := fs.Sub(demoFiles, "demo")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(demo.Project, files); err != nil {
		return nil, err
	}
	return demo, workspace.Create(ctx, demo.Project, demo.Remote)
}

// PushConflict changes main as a colleague would, so that one of the lump's branches no longer merges.
func (d *Demo) PushConflict(ctx context.Context) error {
	const changed = "#!/bin/sh\nset -e\necho \"deploying\"\n"
	if err := write(filepath.Join(d.Project, "src", "deploy.sh"), changed); err != nil {
		return err
	}
	g, err := git.New(d.Project)
	if err != nil {
		return err
	}
	if err := g.Run(ctx, "commit", "--quiet", "--all", "--message=Stop a deployment at the first error"); err != nil {
		return err
	}
	return g.Run(ctx, "push", "--quiet")
}
