package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/stepgit"
)

const (
	checkoutRecordFormat = 1
	// stepAction starts the reflog lines of a step's own git commands.
	stepAction = reflogAction + " step"
)

// checkoutRecord is a file that says where a run in the checkout began. It exists from then until
// the checkout is given back.
type checkoutRecord struct {
	Format int    `json:"format"`
	Lump   string `json:"lump"`
	// Process is the run's, as in the checkout's lock.
	Process string `json:"process,omitempty"`
	// Stay is set if the run commits on the user's branch.
	Stay bool `json:"stay"`
	// OriginRef is the user's branch, or "" if HEAD was detached at Origin.
	OriginRef string `json:"originRef"`
	Origin    string `json:"origin"`
	// Index is the tree of the index, and LastMove the top of HEAD's reflog.
	Index    string   `json:"index"`
	LastMove string   `json:"lastMove"`
	Kept     []string `json:"kept"`
	// Submodules are those of the user's branch.
	Submodules []string `json:"submodules,omitempty"`
	// Ref is the branch that the run is on.
	Ref string `json:"ref"`
}

func checkoutRecordPath(gitDir string) string { return filepath.Join(gitDir, "lump", "checkout.json") }

func readCheckoutRecord(gitDir string) (record checkoutRecord, err error) {
	content, err := os.ReadFile(checkoutRecordPath(gitDir))
	if err == nil {
		err = json.Unmarshal(content, &record)
	}
	return record, err
}

func (record checkoutRecord) write(r *Repo) error {
	content, err := json.Marshal(record)
	if err == nil {
		err = atomicfile.Write(checkoutRecordPath(r.gitDir), content)
	}
	if err != nil {
		return fmt.Errorf("record where the checkout began: %w", err)
	}
	return nil
}

// removeRecord ends lump's hold on the checkout.
func (w *Workspace) removeRecord(ctx context.Context) error {
	if err := w.endLoan(ctx); err != nil {
		return err
	}
	return os.Remove(checkoutRecordPath(w.gitDir))
}

// lastMove returns the newest line of HEAD's reflog: its subject, then its time and commit.
func (w *Workspace) lastMove(ctx context.Context) (string, error) {
	return w.git.Output(ctx, "log", "--walk-reflogs", "-1", "--no-show-signature", "--date=raw", "--format=%gs %gd %H", "HEAD", "--")
}

// Recover gives back a checkout that a crashed run had taken, and reports whether
// it did. Before it drops anything, it calls save with the lump's name and
// the two ends of the leftovers' patch. The caller holds LockCheckout alone.
//
// If the moves of the run's steps cannot be told from a person's, or lie under those, the
// error is ErrMoved, once.
func (r *Repo) Recover(ctx context.Context, save func(lump, from, to string) error) (bool, error) {
	ctx = context.WithoutCancel(ctx)
	record, err := readCheckoutRecord(r.gitDir)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil || record.Format != checkoutRecordFormat {
		return false, fmt.Errorf("cannot read %s, which a stopped run left; put the checkout in order with git, and delete that file", checkoutRecordPath(r.gitDir))
	}

	w := r.checkoutWorkspace()
	lastMove, err := w.lastMove(ctx)
	if err != nil {
		return false, err
	}
	current, err := r.CurrentBranch(ctx)
	if err != nil {
		return false, err
	}
	onLumpBranch := record.Ref != record.OriginRef && branchRef("", current) == record.Ref
	userMovedHead := lastMove != record.LastMove && !strings.HasPrefix(lastMove, reflogAction)
	if userMovedHead && !onLumpBranch {
		w.checkout = newCheckout(record)
		return false, w.recoverBranchAlone(ctx, save)
	}

	// The user may have edited a lump since the crash, or made ignored files. Those
	// are not the run's leftovers, so they are kept.
	dirty, ignored, err := w.status(ctx)
	if err != nil {
		return false, err
	}
	record.Kept = append(record.Kept, ignored...)
	for _, path := range dirty {
		if isLumpFile(path) && !isWrittenByRuns(path) {
			record.Kept = append(record.Kept, path)
		}
	}
	if err := w.resume(ctx, record); err != nil {
		return false, err
	}
	branches, err := w.judgeStoppedBranches(ctx, false)
	if err != nil {
		return false, err
	}
	w.head = branches.head
	w.RemoveGitLocks()
	site := w.site.(*checkoutSite)
	site.isRecovering = true
	if site.users, err = audit.WatchUsersSubmodules(ctx, w.stepsGit, w.dir, record.Submodules, stepAction); err != nil {
		return false, err
	}
	tree, err := w.Salvage(ctx)
	if err == nil && tree != w.head.Tree {
		err = save(record.Lump, w.head.ID, tree)
	}
	if err != nil {
		return false, fmt.Errorf("save what a stopped run left in the checkout: %w", err)
	}
	return true, cmp.Or(w.Close(ctx), branches.moved)
}

// isWrittenByRuns reports whether a file in lump's folders is a receipt or a backlog's item.
func isWrittenByRuns(path string) bool {
	return strings.HasPrefix(path, receiptsFolder) || strings.Contains(path, "/todo/") || strings.Contains(path, "/completed/")
}

// Leftovers returns the two ends of a patch of what a run that was cut off left
// in a worktree, once. They are "" if there is nothing.
func (w *Workspace) Leftovers(ctx context.Context) (from, to string) {
	// With no index, it was never checked out.
	if !w.crashed || !exists(filepath.Join(w.gitDir, "index")) {
		return "", ""
	}
	w.crashed = false
	w.RemoveGitLocks()
	// If git cannot read the worktree, no patch can be made of it. The error is
	// dropped, since the next Reset repairs the worktree.
	head, err := w.beforeSteps(ctx, w.detachAt("").Ref, "")
	if err != nil {
		return "", ""
	}
	// How the files stood before the context is lost with its run, so git compares them
	// with the commit. Exit 1 means that it left out what it cannot stage.
	paths, err := w.leftoverPaths(ctx)
	if err != nil {
		return "", ""
	}
	g := w.git
	if steps := filepath.Join(w.gitDir, stepsFolder); exists(steps) && !isForSandboxes(w.gitDir) {
		g = w.site.(*worktreeSite).files.GitAfterKill(ctx, stepgit.NewFolder(w.stepsGit, steps, w.dir, nil))
		defer func() { _ = w.repo.adoptLFSObjects(steps) }()
	}
	if err := g.Run(ctx, append([]string{"add", "--all", "--sparse", "--ignore-errors", "--"}, paths...)...); err != nil && !git.ExitedWith(err, 1) {
		return "", ""
	}
	to, err = g.Output(ctx, "write-tree")
	if err != nil || to == head.Tree {
		return "", ""
	}
	return head.ID, to
}
