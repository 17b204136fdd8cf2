// Package task is "lump task": the micromanage recipe on the user's own checkout,
// with Lumbergh's three hooks and its settings. The agent, not lump, makes the
// branch, the commits and the pull request.
//
// Start at Open, then Project.Run.
package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/workspace"
)

// Project is the folder that a task works in.
type Project struct {
	Dir string

	settings lumpfile.Task
	files    *lumpfile.Project
	repo     *workspace.Repo // nil outside git, where hooks of the user's own still work
}

// Open finds the project around a folder and reads its settings. The project is
// the repository, unless the folder has a .lumbergh of its own.
func Open(ctx context.Context, dir string) (*Project, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	p := &Project{Dir: dir}
	if repo, err := workspace.Open(ctx, dir); err == nil {
		p.repo = repo
		if _, err := os.Stat(filepath.Join(dir, lumberghDir)); err != nil {
			p.Dir = repo.Root()
		}
	}
	if err := p.readSettings(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// readSettings puts lump's settings over Lumbergh's.
func (p *Project) readSettings() (err error) {
	p.settings, err = lumberghSettings(p.Dir)
	if err != nil {
		return err
	}
	p.files, err = lumpfile.LoadProject(p.Dir)
	if err != nil {
		return err
	}
	if p.repo != nil {
		p.files.Statuses = project.StatusesIn(p.repo)
	}
	p.Override(p.files.Task)
	return nil
}

// remote returns the name of the project's remote, or "" if it has none.
func (p *Project) remote() string {
	name := cmp.Or(p.files.Remote, defaults.Remote)
	if p.repo == nil || p.repo.RemoteURL(name) == "" {
		return ""
	}
	return name
}

// Close releases the repository.
func (p *Project) Close() {
	if p.repo != nil {
		p.repo.Close()
	}
}

// branches returns the checkout's branch and the base branch.
func (p *Project) branches(ctx context.Context) (current, base string, err error) {
	if p.repo == nil {
		return "", p.files.BaseBranch, nil
	}
	current, err = p.repo.CurrentBranch(ctx)
	if err != nil || p.files.BaseBranch != "" {
		return current, p.files.BaseBranch, err
	}
	// A repository with no commits has no default branch. The pre-flight refuses it
	// with a better message, so the error is dropped here.
	base, _ = p.repo.DefaultBranch(ctx, p.remote(), false)
	return current, cmp.Or(base, "main"), nil
}

// ErrNoForge means that the project has no pull requests to check.
var ErrNoForge = errors.New("no forge found")

// OpenPullRequests lists them for the built-in hooks, which ask lump where they
// cannot use GitHub's gh program.
func (p *Project) OpenPullRequests(ctx context.Context) ([]engine.PullRequest, error) {
	f := forge.New(forge.Config{Dir: p.Dir, Remote: p.remote(), Kind: p.files.Forge.Kind, URL: p.files.Forge.URL})
	open, err := f.OpenPullRequests(ctx)
	if errors.Is(err, forge.ErrUnknown) {
		return nil, ErrNoForge
	}
	return open, err
}
