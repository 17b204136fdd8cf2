package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/words"
)

// checkout is what a Workspace knows when it is the user's own.
type checkout struct {
	record checkoutRecord
	// kept has the files, and the folders with a final slash, that were dirty or
	// ignored at the start. They are never staged, reset or removed, even on a
	// branch that does not ignore them.
	kept map[string]bool
	// ignored has, in the same form, what was ignored when the running context began.
	// It is kept too, but for the files that its steps have written and forced into the index.
	ignored, forced map[string]bool
	// hidden has the files that the user told git not to look at.
	hidden map[string]bool
	// untracked has what git did not track or ignore at the start, folders with a final slash.
	untracked []string
	// moved is ErrMoved, or an error like it, once the branch of a run in place has moved for good.
	moved error
	// lent has the lent refs that the end of the loan removes, and the commit of each.
	lent map[string]string
}

func newCheckout(record checkoutRecord) *checkout {
	return &checkout{
		record:  record,
		kept:    map[string]bool{},
		ignored: map[string]bool{},
		forced:  map[string]bool{},
		hidden:  map[string]bool{},
		lent:    map[string]string{},
	}
}

func (c *checkout) keeps(path string) bool {
	return covers(c.kept, path) || covers(c.ignored, path) && !c.forced[path]
}

// covers reports whether some paths have one, or a folder above it.
func covers(paths map[string]bool, path string) bool {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if paths[path[:end]] || paths[path[:end]+"/"] {
			return true
		}
	}
	return false
}

// ErrDirty is the cause of a refusal to work in a checkout with uncommitted changes.
var ErrDirty = errors.New("the checkout has uncommitted changes")

// isLumpFile reports whether a path is in lump's own folders. People try a lump
// before they commit it, so changes there do not make the checkout count as dirty.
func isLumpFile(path string) bool {
	return strings.HasPrefix(path, ".lump/") || strings.HasPrefix(path, ".lumpcode/")
}

// Checkout returns this checkout as a workspace. The caller holds LockCheckout
// alone, and has called Recover. With stay, Close leaves the checkout at its last
// commit; otherwise it switches back.
func (r *Repo) Checkout(ctx context.Context, lump string, stay bool) (*Workspace, error) {
	w := r.checkoutWorkspace()
	if len(w.operationsUnderWay(ctx)) > 0 {
		return nil, fmt.Errorf("%w: a merge, rebase or cherry-pick is under way; finish it, or use `workspace: worktree`", ErrDirty)
	}
	dirty, ignored, err := w.status(ctx)
	if err != nil {
		return nil, err
	}
	if dirty, err = w.withoutPhantoms(ctx, dirty); err != nil {
		return nil, err
	}
	if err := w.checkSubmodulesUnmoved(ctx, dirty); err != nil {
		return nil, err
	}
	var refused []string
	for _, path := range dirty {
		if !isLumpFile(path) {
			refused = append(refused, path)
		}
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("%w (%s); commit or stash them, or use `workspace: worktree`", ErrDirty, words.Few(refused))
	}

	w.head, err = r.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	w.filesMatchHead = true
	record, err := w.describeStart(ctx)
	if err != nil {
		return nil, err
	}
	record.Lump = lump
	record.Stay = stay
	gitFolders, err := w.gitFoldersAmongFiles(ctx)
	if err != nil {
		return nil, err
	}
	record.Kept = slices.Concat(dirty, ignored, gitFolders, w.foldersInSubmodulesPlace(record.Submodules))
	if err := w.resume(ctx, record); err != nil {
		return nil, err
	}
	if w.checkout.untracked, err = w.git.List(ctx, "ls-files", "-z", "--others", "--directory", "--exclude-standard"); err != nil {
		return nil, err
	}
	site := w.site.(*checkoutSite)
	if record.OriginRef != "" {
		site.usersMoves = audit.MarkOf(ctx, w.git, record.OriginRef)
	}
	if site.users, err = site.readSubmodules(ctx); err != nil {
		return nil, err
	}
	site.settled = settledFiles{w.head.Tree, site.users}
	return w, record.write(r)
}

// describeStart returns a record of the checkout's branch, index and submodules as they are now.
func (w *Workspace) describeStart(ctx context.Context) (checkoutRecord, error) {
	record := checkoutRecord{Format: checkoutRecordFormat, Process: proc.ID(), Origin: w.head.ID}
	branch, err := w.repo.CurrentBranch(ctx)
	if err != nil {
		return record, err
	}
	if branch != "" {
		record.OriginRef = branchRef("", branch)
	}
	record.Ref = record.OriginRef
	record.Index, err = w.git.Output(ctx, "write-tree")
	if err != nil {
		return record, err
	}
	record.Submodules, err = w.git.Submodules(ctx)
	if err != nil {
		return record, err
	}
	record.LastMove, err = w.lastMove(ctx)
	return record, err
}

// resume makes w the checkout that a record describes.
func (w *Workspace) resume(ctx context.Context, record checkoutRecord) error {
	c := newCheckout(record)
	hidden, err := w.git.HiddenPaths(ctx)
	for _, path := range hidden {
		c.hidden[path] = true
		// A hidden file that is absent lies outside a sparse checkout. Git updates its
		// entry by itself, so it is not kept.
		c.kept[path] = exists(filepath.Join(w.dir, path))
	}
	for _, path := range record.Kept {
		c.kept[path] = true
	}
	w.checkout = c
	return err
}

func (w *Workspace) status(ctx context.Context) (dirty, ignored []string, err error) {
	entries, err := w.git.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
	for _, entry := range entries {
		if entry[0] == '!' {
			ignored = append(ignored, entry[3:])
		} else {
			dirty = append(dirty, entry[3:])
		}
	}
	return dirty, ignored, err
}

// Close gives the checkout back to the user, without what was not committed.
func (w *Workspace) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	site := w.site.(*checkoutSite)
	record := &w.checkout.record
	switches := !record.Stay || !w.filesMatchHead
	isAtRisk := site.goesWithSetup
	if switches {
		isAtRisk = anyPath
	}
	if err := site.keepLateEdits(ctx, isAtRisk); err != nil {
		return fmt.Errorf("%w\nthe next lump run tries again", err)
	}
	if err := errors.Join(site.revertSubmodules(ctx), site.dropSetup(ctx)); err != nil {
		return err
	}
	to := w.head
	if !record.Stay {
		// The user's branch may have moved during the run. Their own moves stay, and
		// an agent's are undone.
		var err error
		to, err = w.beforeSteps(ctx, record.OriginRef, record.Origin)
		if err != nil {
			return err
		}
	}
	if switches {
		if err := site.switchHome(ctx, to); err != nil {
			return fmt.Errorf("restore the checkout: %w\nthe next lump run tries again", err)
		}
	}
	// A step may have staged files that the user had left unstaged, so give the kept
	// paths the index entries that they had at the start.
	now, err := w.git.Output(ctx, "write-tree")
	if err != nil {
		return err
	}
	entries, err := w.keptEntries(ctx, now, record.Index)
	if err == nil && entries != "" {
		err = w.git.WithInput(entries).Run(ctx, "update-index", "-z", "--index-info")
	}
	if err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(w.gitDir, "lump-index"))
	return w.removeRecord(ctx)
}
