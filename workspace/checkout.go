package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/words"
)

// checkout is what a Workspace knows when it is the user's own.
type checkout struct {
	journal
	// kept has the files, and the folders with a final slash, that were dirty or
	// ignored at the start. They are never staged, reset or removed, even on a
	// branch that does not ignore them.
	kept map[string]bool
	// hidden has the files that the user told git not to look at.
	hidden map[string]bool
	// moved is set once someone else has moved the branch of a run in place.
	moved bool
}

func (c *checkout) keeps(path string) bool {
	if c == nil {
		return false
	}
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if c.kept[path[:end]] || c.kept[path[:end]+"/"] {
			return true
		}
	}
	return false
}

// ErrDirty is the cause of a refusal to work in a checkout with uncommitted changes.
var ErrDirty = errors.New("the checkout has uncommitted changes")

// ErrMoved stops a run in place whose branch was moved by other than its steps.
// The workspace's Head is then where they put it.
var ErrMoved = errors.New("the branch was moved during the run, by a person or a workspace hook; that stands, so run again to go on from there")

// isLumps reports whether a path may be dirty: people try a lump before they commit it.
func isLumps(path string) bool {
	return strings.HasPrefix(path, ".lump/") || strings.HasPrefix(path, ".lumpcode/")
}

// Checkout returns this checkout as a workspace. The caller holds LockCheckout
// alone, and has called Recover. With stay, Close leaves the checkout at its last
// commit; otherwise it switches back.
func (r *Repo) Checkout(ctx context.Context, lump string, stay bool) (*Workspace, error) {
	if marks := operationsUnderWay(r.gitDir); len(marks) > 0 {
		return nil, fmt.Errorf("%w: a merge, rebase or cherry-pick is under way; finish it, or use `workspace: worktree`", ErrDirty)
	}
	w := r.workspace(r.root, r.gitDir)
	dirty, ignored, err := w.status(ctx)
	if err != nil {
		return nil, err
	}
	var refused []string
	for _, path := range dirty {
		if !isLumps(path) {
			refused = append(refused, path)
		}
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("%w (%s); commit or stash them, or use `workspace: worktree`", ErrDirty, words.Few(refused))
	}

	j := journal{Format: journalFormat, Lump: lump, Stay: stay, Kept: append(dirty, ignored...)}
	if w.head, err = r.Resolve(ctx, "HEAD"); err != nil {
		return nil, err
	}
	if j.OriginRef, err = r.CurrentBranch(ctx); j.OriginRef != "" {
		j.OriginRef = branchRef("", j.OriginRef)
	}
	if err != nil {
		return nil, err
	}
	j.Origin, j.Ref, w.settled = w.head.ID, j.OriginRef, true
	if j.Index, err = w.git.run(ctx, "write-tree"); err != nil {
		return nil, err
	}
	err = w.git.records(ctx, func(entry []byte) {
		if head, path, _ := strings.Cut(string(entry), "\t"); strings.HasPrefix(head, "160000") {
			j.Submodules = append(j.Submodules, path)
		}
	}, "ls-files", "--stage", "-z")
	if err != nil {
		return nil, err
	}
	if j.LastMove, err = w.lastMove(ctx); err != nil {
		return nil, err
	}
	if err := w.resume(ctx, j); err != nil {
		return nil, err
	}
	return w, w.checkout.write(r)
}

// resume makes w the checkout that a journal describes.
func (w *Workspace) resume(ctx context.Context, j journal) error {
	c := &checkout{journal: j, kept: map[string]bool{}, hidden: map[string]bool{}}
	hidden, err := w.hiddenPaths(ctx)
	for _, path := range hidden {
		// One that is absent lies outside a sparse checkout, and git looks after it.
		c.hidden[path], c.kept[path] = true, exists(filepath.Join(w.dir, path))
	}
	for _, path := range j.Kept {
		c.kept[path] = true
	}
	w.checkout = c
	return err
}

func (w *Workspace) status(ctx context.Context) (dirty, ignored []string, err error) {
	entries, err := w.git.list(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
	for _, entry := range entries {
		if entry[0] == '!' {
			ignored = append(ignored, entry[3:])
		} else {
			dirty = append(dirty, entry[3:])
		}
	}
	return dirty, ignored, err
}

// switchTo is Reset for the checkout. An empty ref detaches HEAD.
func (w *Workspace) switchTo(ctx context.Context, ref string, to Commit) error {
	if err := w.stage(ctx, w.git, true); err != nil {
		return err
	}
	now, err := w.git.run(ctx, "write-tree")
	if err != nil {
		return err
	}
	target, err := w.withKept(ctx, to.Tree, now)
	if err != nil {
		return err
	}
	// Exit 1 only says that some kept file is dirty.
	if err := w.git.do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil && !exitedWith(err, 1) {
		return err
	}
	if err := w.git.do(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", now, target); err != nil {
		return err
	}
	if err := w.setAsideRepositories(ctx); err != nil {
		return err
	}
	if c := w.checkout; c.Ref != ref {
		if c.Ref = ref; ref != c.OriginRef {
			if err := c.write(w.repo); err != nil {
				return err
			}
		}
	}
	w.head, w.settled = to, true
	if err := w.attach(ctx); err != nil || !exists(filepath.Join(w.dir, ".gitmodules")) {
		return err
	}
	return w.git.do(ctx, "submodule", "--quiet", "update", "--recursive", "--checkout")
}

func (w *Workspace) attachCheckout(ctx context.Context) error {
	ref := w.checkout.Ref
	if ref == "" {
		return w.repo.updateRefs(ctx, refUpdate{ref: "HEAD", to: w.head.ID, force: true})
	}
	if out, _ := w.git.run(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD"); out == w.head.ID+"\n"+ref {
		return nil
	}
	// With no reflog, a person's commit cannot be told from an agent's.
	if c := w.checkout; c.Stay && (w.repo.config["core.logallrefupdates"] == "" || w.repo.enabled("core.logallrefupdates")) {
		theirs, err := w.beforeSteps(ctx, ref, w.head.ID)
		if err != nil {
			return err
		}
		if theirs.ID != w.head.ID {
			w.head, w.settled, c.moved = theirs, false, true
			return errors.Join(w.attachCheckout(ctx), ErrMoved)
		}
	}
	if err := w.repo.updateRefs(ctx, refUpdate{ref: ref, to: w.head.ID, force: true}); err != nil {
		return err
	}
	return w.git.do(ctx, "symbolic-ref", "-m", reflogAction, "HEAD", ref)
}

// Close gives the checkout back to the user, without what was not committed.
func (w *Workspace) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	c, to := w.checkout, w.head
	if !c.Stay {
		// The user may have moved their branch meanwhile, and so may an agent.
		var err error
		if to, err = w.beforeSteps(ctx, c.OriginRef, c.Origin); err != nil {
			return err
		}
	}
	if !c.Stay || !w.settled {
		if err := w.switchTo(ctx, c.OriginRef, to); err != nil {
			return fmt.Errorf("restore the checkout: %w\nthe next lump run tries again", err)
		}
	}
	// A step may have staged what the user had not.
	now, err := w.git.run(ctx, "write-tree")
	if err != nil {
		return err
	}
	entries, err := w.keptEntries(ctx, now, c.Index)
	if err == nil && entries != "" {
		err = w.git.input(entries).do(ctx, "update-index", "-z", "--index-info")
	}
	if err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(w.gitDir, "lump-index"))
	return os.Remove(journalPath(w.repo))
}
