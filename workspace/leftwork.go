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
	tree      string
	isChecked bool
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
	if w.trail == nil || w.trail.isChecked {
		return nil
	}
	w.trail.isChecked = true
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
	for _, work := range left {
		if work.IsMissed(tree == w.head.Tree) {
			return errors.New(w.keepLeft(ctx, work))
		}
	}
	return nil
}

// KeepLeftWork keeps what the steps of a failed context committed or stashed and then
// left, which Unsaved lacks. Call it after that. It returns a warning for each such piece
// of work, which says where it is now, or why it is lost.
func (w *Workspace) KeepLeftWork(ctx context.Context) (warnings []string) {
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
		return []string{fmt.Sprint("cannot look for work that the steps committed or stashed: ", err)}
	}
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

// keepLeft makes work outlive its context, and returns what to tell the user.
func (w *Workspace) keepLeft(ctx context.Context, work audit.LeftWork) string {
	var place audit.Place
	var err error
	if work.Submodule == "" {
		place.Name, err = w.site.keep(ctx, work)
	} else {
		place, err = w.keepOfSubmodule(ctx, work)
	}
	if err != nil {
		return fmt.Sprintf("cannot keep the work that a step left in the commit %.10s: %v", work.Commit, err)
	}
	w.trail.kept = append(w.trail.kept, work.Commit)
	return work.Explain(w.repo.root, place)
}

// keepOfSubmodule needs a bundle unless the submodule is the user's own, since lump puts any other back.
func (w *Workspace) keepOfSubmodule(ctx context.Context, work audit.LeftWork) (audit.Place, error) {
	ref, err := w.submodules.KeepLeft(ctx, work)
	if err != nil || w.submodules.IsUsers(work.Submodule) {
		return audit.Place{Name: ref}, err
	}
	folder, err := w.newAsideFolder()
	if err != nil {
		return audit.Place{}, err
	}
	file, err := os.Create(filepath.Join(folder, filepath.Base(work.Submodule)+".bundle"))
	if err != nil {
		return audit.Place{}, err
	}
	err = w.submodules.WriteBundle(ctx, file, work.Submodule, ref)
	return audit.Place{Name: ref, Bundle: file.Name()}, errors.Join(err, file.Close())
}
