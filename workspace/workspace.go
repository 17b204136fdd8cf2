package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/internal/git"
)

// Workspace is a folder in which steps run: a worktree of the Pool, or the
// user's checkout. Use it from one goroutine.
//
// A context goes Reset, its steps, Snapshot, Commit, and Advance.
type Workspace struct {
	repo        *Repo
	dir, gitDir string
	git         git.Runner
	// checkout is nil for a worktree.
	checkout *checkout

	// head is the commit that the next marker goes on.
	head Commit
	// filesMatchHead is set while the files are known to be exactly those of head.
	filesMatchHead bool
	// committed is the last commit that was made of exactly the files.
	committed string
	// crashed is set for a worktree that its last run did not give back, and empty
	// for one that was just made.
	crashed, empty bool
	// alwaysStaged are files of lump's own that are staged even if they are ignored.
	alwaysStaged []string
}

func (r *Repo) workspace(dir, gitDir string) *Workspace {
	// A step may delete .git, and git would then find a repository in a folder above.
	// Naming both folders keeps git from searching.
	g := r.git.In(dir).WithEnv("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir, "GIT_REFLOG_ACTION="+reflogAction)
	return &Workspace{repo: r, dir: dir, gitDir: gitDir, git: g}
}

// Dir returns the workspace's folder.
func (w *Workspace) Dir() string { return w.dir }

// Head returns the commit that the workspace is at.
func (w *Workspace) Head() Commit { return w.head }

// StepEnv returns what the environment of a step must have. After a crash, it
// tells an agent's commits from a person's.
func StepEnv() map[string]string { return map[string]string{"GIT_REFLOG_ACTION": stepAction} }

// Reset makes the files those of a commit, and drops all other changes but
// ignored files. The checkout is also switched to branch, which must be at that commit.
func (w *Workspace) Reset(ctx context.Context, branch string, to Commit) error {
	// A reset that is cancelled halfway leaves files of two commits, so let it finish.
	ctx = context.WithoutCancel(ctx)
	w.alwaysStaged = nil
	if w.checkout != nil && w.checkout.moved {
		return ErrMoved
	}
	if w.checkout != nil {
		return w.switchTo(ctx, branchRef("", branch), to)
	}
	w.head = to
	// Moving HEAD needs the git lock, which another job may hold. The files do not
	// need it, so they are reset meanwhile.
	var head errgroup.Group
	head.Go(func() error { return w.attach(ctx) })
	err := w.git.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", to.ID)
	if err == nil && !w.empty {
		err = w.git.Run(ctx, "clean", "-ffdq")
	}
	if err := errors.Join(err, head.Wait()); err != nil {
		return err
	}
	w.filesMatchHead = true
	w.empty = false
	if !exists(filepath.Join(w.dir, ".gitmodules")) {
		return nil
	}
	// submodule init writes the configuration that all worktrees share, so it needs the lock.
	if err := w.repo.withGitLock(ctx, func() error { return w.git.Run(ctx, "submodule", "--quiet", "init") }); err != nil {
		return err
	}
	return w.git.Run(ctx, "submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout")
}

// At reports whether the workspace needs no Reset to start from a commit.
func (w *Workspace) At(branch string, c Commit) bool {
	onBranch := w.checkout == nil || w.checkout.record.Ref == branchRef("", branch)
	return onBranch && w.filesMatchHead && w.head.ID == c.ID
}

// Snapshot stages every change as `git add -A` does, and returns the tree. Commits
// that a step made by itself are folded into it.
func (w *Workspace) Snapshot(ctx context.Context) (string, error) { return w.snapshot(ctx, false) }

// Salvage is Snapshot for edits that are about to be dropped: it leaves out what
// git refuses to stage, such as a new repository inside this one.
func (w *Workspace) Salvage(ctx context.Context) (string, error) { return w.snapshot(ctx, true) }

func (w *Workspace) snapshot(ctx context.Context, lenient bool) (tree string, err error) {
	ctx = context.WithoutCancel(ctx)
	w.filesMatchHead = false
	if err := w.stage(ctx, w.git, lenient); err != nil {
		return "", err
	}
	tree, err = w.git.Output(ctx, "write-tree")
	if err != nil || w.checkout == nil {
		return tree, err
	}
	err = w.attach(ctx)
	tolerated := lenient && errors.Is(err, ErrMoved)
	if err != nil && !tolerated {
		return "", err
	}
	return w.withKept(ctx, tree, w.head.Tree)
}

// stage adds every change to g's index. With lenient, files that git refuses are left out.
func (w *Workspace) stage(ctx context.Context, g git.Runner, lenient bool) error {
	if w.checkout != nil {
		return w.stageAllButKept(ctx, g, lenient)
	}
	added, err := g.Output(ctx, "add", "-A", "--verbose", "--ignore-errors")
	if lenient && git.ExitedWith(err, 1) && !w.repo.DiskFull(w.dir) {
		err = nil
	}
	if err == nil && strings.Contains("\n"+added, "\nremove '") {
		// The worktree is in the cache folder, which a user may delete during a run.
		// At first that looks like a step that removed files. So wait, and see whether
		// files are still disappearing.
		time.Sleep(20 * time.Millisecond)
		if more, _ := g.Output(ctx, "ls-files", "--deleted"); more != "" {
			return w.vanished()
		}
	}
	if !w.Intact() {
		return w.vanished()
	}
	if err != nil || len(w.alwaysStaged) == 0 {
		return err
	}
	return g.WithPaths(w.alwaysStaged).Run(ctx, "update-index", "--add", "-z", "--stdin")
}

// Intact reports whether the workspace's folder is still there.
func (w *Workspace) Intact() bool { return exists(filepath.Join(w.dir, ".git")) }

func (w *Workspace) vanished() error {
	return fmt.Errorf("the worktree %s was deleted while in use; run again, and lump makes a new one", w.dir)
}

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
	updates := []git.RefUpdate{{Ref: branchRef("", branch), From: from, To: c.ID}}
	// In the checkout, HEAD follows the branch by itself.
	if w.checkout == nil {
		updates = append(updates, w.detachAt(c))
	}
	err := w.abandonOperations()
	if err == nil {
		err = w.repo.updateRefs(ctx, updates...)
	}
	if err == nil {
		w.head = c
		w.alwaysStaged = nil
		w.filesMatchHead = w.committed == c.ID
	}
	return err
}

func (w *Workspace) detachAt(c Commit) git.RefUpdate {
	return git.RefUpdate{Ref: "worktrees/" + filepath.Base(w.gitDir) + "/HEAD", To: c.ID, Force: true}
}

// attach puts HEAD back where lump left it, whatever a step did to it. It does
// not touch files.
func (w *Workspace) attach(ctx context.Context) error {
	if err := w.abandonOperations(); err != nil {
		return err
	}
	if w.checkout != nil {
		return w.attachCheckout(ctx)
	}
	return w.repo.updateRefs(ctx, w.detachAt(w.head))
}

// abandonOperations forgets a merge or the like that a step left unfinished.
func (w *Workspace) abandonOperations() error {
	for _, name := range operationsUnderWay(w.gitDir) {
		if err := os.RemoveAll(filepath.Join(w.gitDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// operationsUnderWay returns the files that mark an unfinished merge or the like.
func operationsUnderWay(gitDir string) []string {
	marks := []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer"}
	return slices.DeleteFunc(marks, func(name string) bool { return !exists(filepath.Join(gitDir, name)) })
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

// scratchIndex returns git with a copy of the index, to stage in without a step
// seeing it.
func (w *Workspace) scratchIndex() (git.Runner, error) {
	index := filepath.Join(w.gitDir, "index")
	scratch := filepath.Join(w.gitDir, "lump-index")
	_ = os.Remove(scratch + ".lock")
	info, err := os.Stat(index)
	if err != nil {
		return git.Runner{}, err
	}
	content, err := os.ReadFile(index)
	if err != nil {
		return git.Runner{}, err
	}
	// Git rereads the files that are as new as the index itself. A copy with a later
	// time would make it miss edits to them, so the copy gets the original's time.
	err = errors.Join(os.WriteFile(scratch, content, 0o666), os.Chtimes(scratch, info.ModTime(), info.ModTime()))
	return w.git.WithEnv("GIT_INDEX_FILE=" + scratch), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
