package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/atomicfile"
)

const (
	journalFormat = 1
	// stepAction starts the reflog lines of a step's own git commands.
	stepAction = reflogAction + " step"
)

// journal records where a run in the checkout began. It exists from then until
// the checkout is given back.
type journal struct {
	Format int    `json:"format"`
	Lump   string `json:"lump"`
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

func journalPath(r *Repo) string { return filepath.Join(r.gitDir, "lump", "checkout.json") }

func (j journal) write(r *Repo) error {
	content, err := json.Marshal(j)
	if err == nil {
		err = atomicfile.Write(journalPath(r), content)
	}
	if err != nil {
		return fmt.Errorf("record where the checkout began: %w", err)
	}
	return nil
}

// lastMove returns the newest line of HEAD's reflog: its subject, then its time and commit.
func (w *Workspace) lastMove(ctx context.Context) (string, error) {
	return w.git.run(ctx, "log", "--walk-reflogs", "-1", "--no-show-signature", "--date=raw", "--format=%gs %gd %H", "HEAD", "--")
}

// Recover gives back a checkout that a crashed run had taken, and reports whether
// there was one. Before it drops anything, it calls save with the lump's name and
// the two ends of the leftovers' patch. The caller holds LockCheckout alone.
func (r *Repo) Recover(ctx context.Context, save func(lump, from, to string) error) (bool, error) {
	ctx = context.WithoutCancel(ctx)
	content, err := os.ReadFile(journalPath(r))
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	var j journal
	if err == nil {
		err = json.Unmarshal(content, &j)
	}
	if err != nil || j.Format != journalFormat {
		return false, fmt.Errorf("cannot read %s, which a stopped run left; put the checkout in order with git, and delete that file", journalPath(r))
	}

	w := r.workspace(r.root, r.gitDir)
	lastMove, err := w.lastMove(ctx)
	if err != nil {
		return false, err
	}
	current, err := r.CurrentBranch(ctx)
	if err != nil {
		return false, err
	}
	onLumpBranch := j.Ref != j.OriginRef && branchRef("", current) == j.Ref
	if !onLumpBranch && lastMove != j.LastMove && !strings.HasPrefix(lastMove, reflogAction) {
		// The user has since moved on, and what is in the checkout now is theirs.
		return false, os.Remove(journalPath(r))
	}

	// So is a lump that they changed after the crash, and whatever is ignored now.
	dirty, ignored, err := w.status(ctx)
	if err != nil {
		return false, err
	}
	j.Kept = append(j.Kept, ignored...)
	for _, path := range dirty {
		if isLumps(path) && !strings.HasPrefix(path, receiptsFolder) && !strings.Contains(path, "/todo/") && !strings.Contains(path, "/completed/") {
			j.Kept = append(j.Kept, path)
		}
	}
	if err := w.resume(ctx, j); err != nil {
		return false, err
	}
	if w.head, err = w.beforeSteps(ctx, j.Ref, j.Origin); err != nil {
		return false, err
	}
	w.RemoveGitLocks()
	tree, err := w.Salvage(ctx)
	if err == nil && tree != w.head.Tree {
		err = save(j.Lump, w.head.ID, tree)
	}
	if err != nil {
		return false, fmt.Errorf("save what a stopped run left in the checkout: %w", err)
	}
	return true, w.Close(ctx)
}

// beforeSteps returns where a ref was before steps moved it, but nothing from
// before origin. Of a ref that is gone, or "", it returns origin.
func (w *Workspace) beforeSteps(ctx context.Context, ref, origin string) (Commit, error) {
	revisions := []string{ref, origin}
	if ref != "" {
		// A ref with no reflog is taken as it is.
		moves, _ := w.git.run(ctx, "log", "--walk-reflogs", "--max-count=1000", "--no-show-signature", "--format=%H %gs", "--end-of-options", ref, "--")
		for move := range strings.Lines(moves) {
			if id, subject, _ := strings.Cut(move, " "); id == origin || !strings.HasPrefix(subject, stepAction) {
				revisions[0] = id
				break
			}
		}
	}
	for _, revision := range revisions {
		if c, err := w.repo.Resolve(ctx, revision); c.ID != "" || err != nil {
			return c, err
		}
	}
	return Commit{}, fmt.Errorf("the commit %s, where a run began, is gone; delete %s", origin, journalPath(w.repo))
}

// Leftovers returns the two ends of a patch of what a run that was cut off left
// in a worktree, once. They are "" if there is nothing.
func (w *Workspace) Leftovers(ctx context.Context) (from, to string) {
	// With no index, it was never checked out.
	if !w.crashed || !exists(filepath.Join(w.gitDir, "index")) {
		return "", ""
	}
	w.crashed = false
	// What is too broken to read is too broken to save, and a Reset mends it.
	head, err := w.beforeSteps(ctx, w.detachAt(Commit{}).ref, "")
	if err != nil {
		return "", ""
	}
	if to, err = w.Salvage(ctx); err != nil || to == head.Tree {
		return "", ""
	}
	return head.ID, to
}

// Dedicate makes the checkout exactly the remote's branch, for a clone that only
// lump uses. Ignored files and LocalSettings stay. The caller holds
// LockCheckout alone, and has fetched. If accept then fails, the checkout goes
// back to the commit that it was at, detached.
func (r *Repo) Dedicate(ctx context.Context, remote, branch string, accept func() error) error {
	before, err := r.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	tip, err := r.Tip(ctx, remote, branch)
	if err != nil {
		return err
	}
	if tip.ID == "" {
		return fmt.Errorf("there is no branch %q to reset the dedicated clone to", branch)
	}
	ctx = context.WithoutCancel(ctx)
	return r.mutate(ctx, func() error {
		if err := r.git.do(ctx, "checkout", "--quiet", "--force", "--no-track", "-B", branch, tip.ID, "--"); err != nil {
			return err
		}
		args := []string{"clean", "-fdq"}
		for _, path := range LocalSettings() {
			args = append(args, "--exclude=/"+path)
		}
		if err := r.git.do(ctx, args...); err != nil {
			return err
		}
		err := accept()
		if err != nil && before.ID != "" {
			if undo := r.git.do(ctx, "checkout", "--quiet", "--force", "--detach", before.ID, "--"); undo != nil {
				return errors.Join(err, undo)
			}
		}
		return err
	})
}

// LocalSettings returns the files that hold one clone's own settings.
func LocalSettings() []string {
	return []string{".lump/local.yaml", ".lump/local.yml", ".lumpcode/local.json"}
}
