package workspace

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/worktree"
)

// stepsFolder is the steps' git folder, inside that of their worktree. There, the
// user's settings for a place, by includeIf, apply to it too.
const stepsFolder = "steps"

// worktreeSite is the site of a worktree of the Pool.
type worktreeSite struct {
	space *Workspace
	pool  *Pool
	files *worktree.Files
	// lfsSetup is the settings with which the last setup told Git LFS where and how to upload.
	lfsSetup []string
}

// workspace returns a worktree, whose steps run in box unless that is nil.
func (p *Pool) workspace(dir, gitDir string, box *sandbox.Sandbox) *Workspace {
	w := p.repo.workspace(dir, gitDir)
	if isForSandboxes(gitDir) {
		w.git = p.repo.wary(w.git, box)
	}
	var inside *git.Runner
	if box != nil {
		w.sandbox = box
		w.stepsGit = p.repo.git.Through(box.Prefix())
		inside = &w.stepsGit
	}
	hash := crypto.SHA1
	if p.repo.sha256 {
		hash = crypto.SHA256
	}
	files := worktree.New(worktree.Options{Git: w.git, Dir: dir, GitDir: gitDir, Hash: hash, Sparse: p.Sparse, Inside: inside})
	w.site = &worktreeSite{space: w, pool: p, files: files}
	return w
}

// detachAt returns the update that moves the worktree's HEAD. After a crash, that
// tells which commit its leftovers are on.
func (w *Workspace) detachAt(commit string) git.RefUpdate {
	return git.RefUpdate{Ref: "worktrees/" + filepath.Base(w.gitDir) + "/HEAD", To: commit, Force: true}
}

func (s *worktreeSite) reset(ctx context.Context, _ string, to Commit) error {
	w := s.space
	// Only with Lend does the workspace know when something may have run in it.
	untouched := w.filesMatchHead && s.files.Steps != nil
	w.head = to
	w.submodules = nil
	w.filesMatchHead = false
	// Moving HEAD needs the git lock, which another job may hold. The files do not
	// need it, so they are reset meanwhile.
	var head errgroup.Group
	head.Go(func() error { return w.repo.updateRefs(ctx, w.detachAt(to.ID)) })
	warnings, err := s.files.Reset(ctx, to.ID, untouched)
	if err := errors.Join(err, head.Wait(), w.abandonOperations(ctx)); err != nil {
		return err
	}
	w.warnings = warnings
	w.filesMatchHead = true
	return nil
}

// Widen has a sparse worktree check out more until it is put back: the files that tip has changed
// since it left base, which checks must see, and some paths of files or folders. Call it before
// At, since it may take a Reset.
func (w *Workspace) Widen(ctx context.Context, base, tip Commit, paths ...string) error {
	s, isWorktree := w.site.(*worktreeSite)
	if !isWorktree || len(s.pool.Sparse) == 0 {
		return nil
	}
	var changed []string
	if base.ID != tip.ID {
		ctx = context.WithoutCancel(ctx)
		// A shallow clone may lack the commit at which they parted.
		fork, _ := w.repo.git.Output(ctx, "merge-base", base.ID, tip.ID)
		var err error
		if changed, err = w.repo.git.ChangedPaths(ctx, cmp.Or(fork, base.ID), tip.ID); err != nil {
			return err
		}
	}
	if s.files.Widen(changed, paths) {
		w.filesMatchHead = false
	}
	return nil
}

// putAway ends the worktree's part in a branch.
func (s *worktreeSite) putAway() {
	// A setup may have left a process that went on writing after the last context.
	if wasWider := s.files.Narrow(); wasWider || s.files.HasSetup() {
		s.space.filesMatchHead = false
	}
	s.files.DropSetup()
}

// close leaves an ordinary worktree, which git's own commands can repair or remove.
func (s *worktreeSite) close() {
	if w := s.space; w.Intact() && pointAt(w.dir, w.gitDir) == nil {
		_ = os.RemoveAll(filepath.Join(w.gitDir, stepsFolder))
		// Even an empty one would make `git worktree remove` ask for --force.
		_ = os.Remove(filepath.Join(w.gitDir, stepgit.ClonesFolder))
	}
}

func (s *worktreeSite) keepSetup(ctx context.Context) error {
	if err := s.files.KeepSetup(ctx); err != nil {
		return err
	}
	w := s.space
	w.filesMatchHead = true
	steps := s.files.Steps
	if steps == nil {
		return nil
	}
	// What it has downloaded then serves the next setup too.
	return errors.Join(w.repo.adoptLFSObjects(steps.Dir()), s.keepLFSSetup(ctx))
}

func (s *worktreeSite) newSetupFiles() []string { return s.files.NewSetupFiles() }

func (s *worktreeSite) setup() ([]string, bool) { return s.files.SetupEdits(), s.files.HasSetup() }

func (s *worktreeSite) stage(ctx context.Context, links linkCheck) (Edit, error) {
	staged, err := s.files.Stage(ctx, worktree.Extras{Forced: s.space.alwaysStaged, Links: links})
	if steps := s.files.Steps; err == nil && links != nil && steps != nil && steps.Staged() {
		err = audit.CheckResolved(ctx, steps.Git(), s.space.dir)
	}
	if err != nil {
		return Edit{}, err
	}
	if staged.Tree == "" {
		return Edit{Tree: s.space.head.Tree}, nil
	}
	if steps := s.files.Steps; steps != nil {
		// Their Git LFS stores files in their git folder, which does not last.
		if err := s.space.repo.adoptLFSObjects(steps.Dir()); err != nil {
			return Edit{}, err
		}
	}
	if links != nil {
		err = s.checkLFS(ctx, staged.Tree)
	}
	return Edit(staged), err
}

func (s *worktreeSite) checkLFS(ctx context.Context, tree string) error {
	whole, err := s.files.WithoutLFS(ctx, tree)
	if err != nil {
		return err
	}
	if len(whole) == 0 {
		return s.checkLFSAddress(ctx, tree)
	}
	if warn := s.space.loan.Warn; warn != nil {
		warn("files that .gitattributes gives to Git LFS are committed without it; run `git lfs install` in your checkout or in postSetupWorkspaceCommand")
	}
	return nil
}

func (s *worktreeSite) newRepositories(context.Context) ([]string, error) {
	return s.files.NewRepositories(), nil
}

func (s *worktreeSite) asideFolder() string { return s.pool.dir }

func (s *worktreeSite) changed(ctx context.Context, match func(string) bool) ([]string, error) {
	return s.files.Changed(ctx, s.space.submodules, match)
}

func (s *worktreeSite) restore(ctx context.Context, match func(string) bool) ([]string, error) {
	paths, err := s.files.Changed(ctx, nil, match)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	return paths, s.files.Restore(ctx, paths)
}

func (s *worktreeSite) write(ctx context.Context, now, wanted string, paths []string) error {
	if err := s.files.Write(ctx, now, wanted, paths); err != nil || s.files.Steps == nil {
		return err
	}
	return merging.New(s.files.Steps.Git()).StageModes(ctx, now, wanted, paths)
}

func (s *worktreeSite) filesGit() git.Runner { return s.files.Git() }

// commitWithHooks commits in the steps' git folder, since hooks such as lint-staged
// use the stash too. Only the objects go to the user's repository.
func (s *worktreeSite) commitWithHooks(ctx context.Context, tree string, commit func(git.Runner) error) (string, error) {
	repo := s.space.repo
	steps, err := s.renewSteps(ctx, stepgit.Start{Index: s.files.StagedIndex(), Filters: s.files.FiltersForHooks()})
	if err != nil {
		return "", err
	}
	hooks, err := githooks.DirFor(ctx, steps.Git(), repo.git)
	if err != nil {
		return "", err
	}
	g := steps.GitWithGlobal().WithConfig("core.hooksPath="+hooks, stepgit.OwnLFSStorage)
	// A sandbox cannot write the user's objects, so its commit is fetched afterwards.
	isSandboxed := s.space.sandbox != nil
	if !isSandboxed {
		g = g.WithEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(repo.commonDir, "objects"))
	}
	if err := g.Run(ctx, "read-tree", "--reset", "-i", tree); err != nil {
		return "", err
	}
	if err := commit(g); err != nil {
		return "", err
	}
	id, err := g.Output(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", err
	}
	if isSandboxed {
		if err := s.fetchFromSteps(ctx, "HEAD"); err != nil {
			return "", err
		}
	}
	return id, errors.Join(repo.adoptLFSObjects(steps.Dir()), s.files.CheckHooks(ctx, tree, id))
}

func (s *worktreeSite) advance(ctx context.Context, branch git.RefUpdate, exact bool) (bool, error) {
	if err := s.space.repo.updateRefs(ctx, branch, s.space.detachAt(branch.To)); err != nil {
		return false, err
	}
	if !s.files.Advance(branch.To, exact) {
		return false, nil
	}
	// The branch has moved, so an error here is for the Reset that follows to report.
	ready, _ := s.files.RenewSubmodules(ctx)
	return ready, nil
}
