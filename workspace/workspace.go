package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/sandbox"
)

// Workspace is a folder in which steps run: a worktree of the Pool, or the
// user's checkout. Use it from one goroutine.
//
// A context goes Reset, Lend, its steps, TakeBack, Collect, Commit, and Advance.
type Workspace struct {
	repo        *Repo
	dir, gitDir string
	git         git.Runner
	site        site
	// sandbox is that of the steps, or nil. stepsGit is for git folders that they can
	// write, and so runs inside it.
	sandbox  *sandbox.Sandbox
	stepsGit git.Runner
	// checkout is nil for a worktree.
	checkout *checkout

	// head is the commit that the next marker goes on.
	head Commit
	// filesMatchHead is set while the files are known to be those of head, and the setup's.
	filesMatchHead bool
	// committed is the last commit that was made of exactly the files.
	committed string
	// crashed is set for a worktree that its last run did not give back.
	crashed bool
	// alwaysStaged are files of lump's own that are staged even if they are ignored.
	alwaysStaged []string
	// unstable has the blobs, each with its path, that are known not to survive a checkout.
	unstable map[string]bool
	// warnings are those of the last Reset, until a loan takes them.
	warnings []string

	// loan is the last one, and madeBySetup has the new files of the setups for its branch.
	loan        Loan
	madeBySetup map[string]bool

	// submodules and trail follow the running context, from Lend and from TakeBack on.
	submodules *audit.Submodules
	trail      *trail
}

// site is what differs between a worktree and the user's checkout.
type site interface {
	reset(ctx context.Context, branch string, to Commit) error
	// lend returns the steps' environment.
	lend(ctx context.Context, loan Loan) (map[string]string, error)
	// watchSubmodules returns how the commit's submodules stand before a context.
	watchSubmodules(ctx context.Context) (*audit.Submodules, error)
	// takeBack returns nil if the steps have moved no ref.
	takeBack(ctx context.Context) (*audit.History, error)
	// keep makes work that they left outlive the context, and returns a name for its commit.
	keep(ctx context.Context, work audit.LeftWork) (string, error)

	keepSetup(ctx context.Context) error
	// newSetupFiles leaves out those that git ignores.
	newSetupFiles() []string
	setup() (edits []string, kept bool)

	// stage returns the files as a tree. With links nil, it leaves out repositories
	// inside the workspace and refuses nothing.
	stage(ctx context.Context, links linkCheck) (Edit, error)
	// newRepositories returns those that the steps had made in the workspace at the last
	// stage, and asideFolder a place for them on the same file system.
	newRepositories(ctx context.Context) ([]string, error)
	asideFolder() string
	changed(ctx context.Context, match func(path string) bool) ([]string, error)
	restore(ctx context.Context, match func(path string) bool) ([]string, error)
	write(ctx context.Context, now, wanted string, paths []string) error
	// filesGit returns a runner with the filters that the files were last read with.
	filesGit() git.Runner

	// commitWithHooks runs `git commit` on a tree, and returns the commit's ID.
	commitWithHooks(ctx context.Context, tree string, commit func(git.Runner) error) (string, error)
	// advance moves a branch to a commit of the last stage, and reports whether the files then match it.
	advance(ctx context.Context, branch git.RefUpdate, exact bool) (bool, error)
}

// linkCheck gets the repositories that steps made in a workspace, and returns the
// paths to record as submodules.
type linkCheck func(repositories []string) ([]string, error)

func (r *Repo) workspace(dir, gitDir string) *Workspace {
	// A step may delete .git or point it elsewhere. Naming both folders keeps git from looking.
	g := r.git.In(dir).WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir, "GIT_REFLOG_ACTION="+reflogAction)
	return &Workspace{repo: r, dir: dir, gitDir: gitDir, git: g, stepsGit: r.git, madeBySetup: map[string]bool{}}
}

// Dir returns the workspace's folder.
func (w *Workspace) Dir() string { return w.dir }

// Head returns the commit that the workspace is at.
func (w *Workspace) Head() Commit { return w.head }

// StepEnv returns what the environment of a step in the user's checkout must have. It
// tells an agent's commits from a person's, also after a crash.
func StepEnv() map[string]string { return map[string]string{"GIT_REFLOG_ACTION": stepAction} }

// Reset makes the files those of a commit, and drops all other changes but
// ignored files. The checkout is also switched to branch, which must be at that commit.
func (w *Workspace) Reset(ctx context.Context, branch string, to Commit) error {
	// A reset that is cancelled halfway leaves files of two commits, so let it finish.
	ctx = context.WithoutCancel(ctx)
	w.alwaysStaged = nil
	w.trail = nil
	return w.site.reset(ctx, branch, to)
}

// At reports whether the workspace needs no Reset to start from a commit.
func (w *Workspace) At(branch string, c Commit) bool {
	onBranch := w.checkout == nil || w.checkout.record.Ref == branchRef("", branch)
	return onBranch && w.filesMatchHead && w.head.ID == c.ID
}

// Intact reports whether the workspace's folder is still there.
func (w *Workspace) Intact() bool { return exists(filepath.Join(w.dir, ".git")) }

// Commit stores a marker commit of a Snapshot's tree on Head. It moves no
// branch. With hooks, the repository's commit hooks run.
func (w *Workspace) Commit(ctx context.Context, tree string, m Message, hooks bool) (Commit, error) {
	if hooks && tree != w.head.Tree {
		// What a hook leaves in the files is unknown, so a Reset must follow.
		return w.commitWithHooks(ctx, tree, m)
	}
	c, err := w.repo.markerCommit(context.WithoutCancel(ctx), tree, w.head, m.render(tree))
	w.committed = c.ID
	return c, err
}

// Advance moves a branch, if it is still at from, to the last Commit, and makes
// that the workspace's Head. With from "" it creates the branch.
func (w *Workspace) Advance(ctx context.Context, branch, from string, c Commit) error {
	matches, err := w.site.advance(ctx, git.RefUpdate{Ref: branchRef("", branch), From: from, To: c.ID}, w.committed == c.ID)
	if err != nil {
		return err
	}
	w.head = c
	w.filesMatchHead = matches
	w.alwaysStaged = nil
	w.submodules = nil
	w.trail = nil
	return nil
}

// RemoveGitLocks removes the locks that a step's git left when it was
// killed. Call it only after all of the step's processes have ended.
func (w *Workspace) RemoveGitLocks() {
	for _, name := range []string{"index.lock", "HEAD.lock"} {
		path := filepath.Join(w.gitDir, name)
		if w.checkout == nil {
			_ = os.Remove(path)
		} else {
			// In the user's checkout, their editor may be running git right now.
			removeIfStale(path)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
