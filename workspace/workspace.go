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
)

// Workspace is a folder in which steps run: a worktree of the Pool, or the
// user's checkout. Use it from one goroutine.
//
// A context goes Reset, its steps, Snapshot, Commit, and Advance.
type Workspace struct {
	repo        *Repo
	dir, gitDir string
	git         git
	// checkout is nil for a worktree.
	checkout *checkout

	// head is the commit that the next marker goes on. settled is set while the
	// files are known to be exactly those of head.
	head    Commit
	settled bool
	// committed is the last commit that was made of exactly the files.
	committed string
	// crashed is set for a worktree that its last run did not give back, and empty
	// for one that was just made.
	crashed, empty bool
	// forced are files of lump's own that are staged even if they are ignored.
	forced []string
}

func (r *Repo) workspace(dir, gitDir string) *Workspace {
	// Named outright, the folders cannot be mistaken for those of a repository
	// further up when a step deletes .git.
	g := r.git.with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir, "GIT_REFLOG_ACTION="+reflogAction)
	g.dir = dir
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
	// Half a reset is worse than a late stop.
	ctx = context.WithoutCancel(ctx)
	w.forced = nil
	if w.checkout != nil && w.checkout.moved {
		return ErrMoved
	} else if w.checkout != nil {
		return w.switchTo(ctx, branchRef("", branch), to)
	}
	w.head = to
	// Moving HEAD may wait for another job's lock, and the files need not.
	var head errgroup.Group
	head.Go(func() error { return w.attach(ctx) })
	err := w.git.do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", to.ID)
	if err == nil && !w.empty {
		err = w.git.do(ctx, "clean", "-ffdq")
	}
	if err = errors.Join(err, head.Wait()); err != nil {
		return err
	}
	w.settled, w.empty = true, false
	if !exists(filepath.Join(w.dir, ".gitmodules")) {
		return nil
	}
	// Submodules are registered in the shared configuration.
	if err := w.repo.mutate(ctx, func() error { return w.git.do(ctx, "submodule", "--quiet", "init") }); err != nil {
		return err
	}
	return w.git.do(ctx, "submodule", "--quiet", "update", "--init", "--recursive", "--force", "--checkout")
}

// At reports whether the workspace needs no Reset to start from a commit.
func (w *Workspace) At(branch string, c Commit) bool {
	return w.settled && w.head.ID == c.ID && (w.checkout == nil || w.checkout.Ref == branchRef("", branch))
}

// Snapshot stages every change as `git add -A` does, and returns the tree. Commits
// that a step made by itself are folded into it.
func (w *Workspace) Snapshot(ctx context.Context) (string, error) { return w.snapshot(ctx, false) }

// Salvage is Snapshot for edits that are about to be dropped: it leaves out what
// git refuses to stage, such as a new repository inside this one.
func (w *Workspace) Salvage(ctx context.Context) (string, error) { return w.snapshot(ctx, true) }

func (w *Workspace) snapshot(ctx context.Context, lenient bool) (tree string, err error) {
	ctx = context.WithoutCancel(ctx)
	w.settled = false
	if err := w.stage(ctx, w.git, lenient); err != nil {
		return "", err
	}
	if tree, err = w.git.run(ctx, "write-tree"); err != nil || w.checkout == nil {
		return tree, err
	}
	if err := w.attach(ctx); err != nil && (!lenient || !errors.Is(err, ErrMoved)) {
		return "", err
	}
	return w.withKept(ctx, tree, w.head.Tree)
}

func (w *Workspace) stage(ctx context.Context, g git, lenient bool) error {
	if w.checkout != nil {
		return w.stageAllButKept(ctx, g, lenient)
	}
	added, err := g.run(ctx, "add", "-A", "--verbose", "--ignore-errors")
	if lenient && exitedWith(err, 1) && !w.repo.DiskFull(w.dir) {
		err = nil
	}
	if err == nil && strings.Contains("\n"+added, "\nremove '") {
		// Someone who is deleting the cache must not be taken for the agent.
		time.Sleep(20 * time.Millisecond)
		if more, _ := g.run(ctx, "ls-files", "--deleted"); more != "" {
			return w.vanished()
		}
	}
	if !w.Intact() {
		return w.vanished()
	}
	if err != nil || len(w.forced) == 0 {
		return err
	}
	return g.input(nulJoined(w.forced)).do(ctx, "update-index", "--add", "-z", "--stdin")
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
	updates := []refUpdate{{ref: branchRef("", branch), from: from, to: c.ID}}
	// In the checkout, HEAD follows the branch by itself.
	if w.checkout == nil {
		updates = append(updates, w.detachAt(c))
	}
	err := w.abandonOperations()
	if err == nil {
		err = w.repo.updateRefs(ctx, updates...)
	}
	if err == nil {
		w.head, w.forced, w.settled = c, nil, w.committed == c.ID
	}
	return err
}

func (w *Workspace) detachAt(c Commit) refUpdate {
	return refUpdate{ref: "worktrees/" + filepath.Base(w.gitDir) + "/HEAD", to: c.ID, force: true}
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
		if path := filepath.Join(w.gitDir, name); w.checkout == nil {
			_ = os.Remove(path)
		} else {
			// Here the lock may be that of the user's editor.
			removeIfStale(path)
		}
	}
}

// scratchIndex returns git with a copy of the index, to stage in without a step
// seeing it.
func (w *Workspace) scratchIndex() (git, error) {
	index, scratch := filepath.Join(w.gitDir, "index"), filepath.Join(w.gitDir, "lump-index")
	_ = os.Remove(scratch + ".lock")
	info, err := os.Stat(index)
	if err != nil {
		return git{}, err
	}
	content, err := os.ReadFile(index)
	if err != nil {
		return git{}, err
	}
	// Git trusts an entry only if it is older than the index, so the time is part of it.
	err = errors.Join(os.WriteFile(scratch, content, 0o666), os.Chtimes(scratch, info.ModTime(), info.ModTime()))
	return w.git.with("GIT_INDEX_FILE=" + scratch), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
