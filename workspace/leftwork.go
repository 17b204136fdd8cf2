package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/audit"
)

// trail is what a context's steps did with git, apart from the files that they left.
type trail struct {
	// history is nil if they have moved no ref outside the submodules.
	history *audit.History
	// tree is that of their files, or "" until those are staged.
	tree string
	// kept has the commits of the left work that is safe by now.
	kept []string
}

// endAt notes the tree of the steps' files. The trail may be nil.
func (t *trail) endAt(tree string) {
	if t != nil && t.tree == "" {
		t.tree = tree
	}
}

// checkTrail says why a tree is not the steps' own, whole work. It does so only for
// their first, since lump's bookkeeping is added after that.
func (w *Workspace) checkTrail(ctx context.Context, tree string) error {
	if w.trail == nil || w.trail.tree != "" {
		return nil
	}
	w.trail.endAt(tree)
	history, err := w.history(ctx)
	if err == nil && history != nil {
		err = history.Check(ctx)
	}
	if err != nil {
		return err
	}
	left, err := w.leftWork(ctx, history)
	if err != nil {
		return err
	}
	isUnchanged := tree == w.head.Tree
	for _, work := range left {
		if work.Branch != "" || isUnchanged {
			return w.keepLeft(ctx, work)
		}
	}
	return nil
}

// KeepLeftWork keeps what the steps of a failed context committed or stashed and then
// left, which Unsaved lacks. Call it after that. It returns a warning for each such piece
// of work, which says where it is now, or why it is lost.
func (w *Workspace) KeepLeftWork(ctx context.Context) []error {
	ctx = context.WithoutCancel(ctx)
	if w.trail == nil || w.trail.tree == "" {
		return nil
	}
	history, err := w.history(ctx)
	var left []audit.LeftWork
	if err == nil {
		left, err = w.leftWork(ctx, history)
	}
	if err != nil {
		return []error{fmt.Errorf("cannot look for work that the steps committed or stashed: %w", err)}
	}
	var warnings []error
	for _, work := range left {
		if !slices.Contains(w.trail.kept, work.Commit) {
			warnings = append(warnings, w.keepLeft(ctx, work))
		}
	}
	return warnings
}

// history returns that of the trail, complete, or nil.
func (w *Workspace) history(ctx context.Context) (*audit.History, error) {
	history := w.trail.history
	if history == nil || history.Tree != "" {
		return history, nil
	}
	changed, err := w.git.ChangedPaths(ctx, w.head.Tree, w.trail.tree)
	if err != nil {
		return nil, err
	}
	history.Start = w.head.ID
	history.Tree = w.trail.tree
	history.Changed = changed
	return history, nil
}

func (w *Workspace) leftWork(ctx context.Context, history *audit.History) (left []audit.LeftWork, err error) {
	if history != nil {
		left, err = history.Left(ctx)
	}
	if err != nil || w.submodules == nil {
		return left, err
	}
	inSubmodules, err := w.submodules.Left(ctx)
	return append(left, inSubmodules...), err
}

// keepLeft makes work outlive its context, and returns an error that tells of it.
func (w *Workspace) keepLeft(ctx context.Context, work audit.LeftWork) error {
	keep := w.site.keep
	if work.Submodule != "" {
		keep = w.keepAsPatch
	}
	place, err := keep(ctx, work)
	if err != nil {
		return fmt.Errorf("cannot keep the work that a step left in the commit %.10s: %w", work.Commit, err)
	}
	w.trail.kept = append(w.trail.kept, work.Commit)
	return work.KeptAs(place)
}

// keepAsPatch is for work in a submodule, whose commits do not belong in this repository.
func (w *Workspace) keepAsPatch(ctx context.Context, work audit.LeftWork) (string, error) {
	folder, err := w.newAsideFolder()
	if err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(folder, filepath.Base(work.Submodule)+".patch"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(w.submodules.WriteLeft(ctx, file, work), file.Close())
}
