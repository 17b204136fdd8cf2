package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/words"
)

// checkSetupInCone refuses a setup that has checked out other folders, or has written over
// files that it could not see. A Reset would know of neither.
func (f *Files) checkSetupInCone(ctx context.Context, changes []filescan.Change) error {
	if len(f.sparse) > 0 && f.Steps != nil && f.Steps.ChangedSparse() {
		return errors.New("postSetupWorkspace ran `git sparse-checkout`; name the folders in \"sparse\" instead")
	}
	e := editOf(changes)
	if err := f.dropAsCommitted(ctx, e); err != nil {
		return err
	}
	return f.checkUnseen(ctx, "postSetupWorkspace", e)
}

// dropAsCommitted takes out of an edit the files that have only appeared.
func (f *Files) dropAsCommitted(ctx context.Context, e *edit) error {
	same, err := f.asCommitted(ctx, e.created)
	if len(same) > 0 {
		e.add = without(e.add, same)
		e.created = without(e.created, same)
		// They must not stay, since the next steps' git may remove them again.
		e.isIrregular = true
	}
	return err
}

// checkUnseen refuses new files that take the place of the commit's outside the
// cone. Their writer could not read those, so the commit would drop what they hold.
func (f *Files) checkUnseen(ctx context.Context, writer string, e *edit) error {
	visible := f.stepsCone(ctx)
	if len(visible) == 0 {
		return nil
	}
	var unseen []string
	for _, file := range e.created {
		unseen = slices.AppendSeq(unseen, f.leftOut.around(file))
	}
	for _, repository := range e.repositories {
		if entry, _ := f.leftOut.find(repository); !entry.isSubmodule {
			unseen = slices.AppendSeq(unseen, f.leftOut.around(repository))
		}
	}
	slices.Sort(unseen)
	if unseen = slices.DeleteFunc(slices.Compact(unseen), visible.tester()); len(unseen) > 0 {
		return fmt.Errorf(`%s wrote over %s, which the commit has but "sparse" left out of the workspace; add its folder to "sparse"`, writer, words.Few(unseen))
	}
	return nil
}

// stepsCone returns the cone with what the steps have added to theirs. It has every
// file if they have left git's cone mode, since lump cannot tell then what they saw.
func (f *Files) stepsCone(ctx context.Context) Cone {
	if len(f.sparse) == 0 || f.Steps == nil || !f.Steps.ChangedSparse() {
		return f.sparse
	}
	g := f.Steps.Git()
	isCone, _ := g.Output(ctx, "config", "--bool", "core.sparseCheckoutCone")
	folders, err := g.Output(ctx, "sparse-checkout", "list")
	if isCone != "true" || err != nil {
		return nil
	}
	cone := slices.Clone(f.sparse)
	for folder := range strings.SplitSeq(folders, "\n") {
		if unquoted, err := strconv.Unquote(folder); err == nil && strings.HasPrefix(folder, `"`) {
			folder = unquoted
		}
		cone = append(cone, folder)
	}
	return cone
}

// ignoredByScan returns those of the paths that a pass over the files is to skip. Git ignores
// nothing that the commit has, so the pass must reach such paths outside the cone too.
func (f *Files) ignoredByScan(ctx context.Context, paths []string) ([]string, error) {
	return f.ignored(ctx, slices.DeleteFunc(slices.Clone(paths), f.leftOut.meets))
}

// ignored returns those of the paths that git ignores, also by the rules of a
// .gitignore that lies outside the cone.
func (f *Files) ignored(ctx context.Context, paths []string) ([]string, error) {
	ignored, err := f.git.Ignored(ctx, paths)
	if err != nil {
		return nil, err
	}
	// Git refuses to judge a path inside a submodule, which then counts as a new file.
	outside, _ := f.git.IgnoredUntracked(ctx, slices.DeleteFunc(without(paths, ignored), f.sparse.Has))
	return append(ignored, outside...), nil
}

// checkSparsedOut refuses an edit that a step staged or committed, and that a sparse
// checkout then took out of the workspace. No later check has seen it.
func (f *Files) checkSparsedOut(ctx context.Context, e *edit) error {
	if len(e.hidden) == 0 {
		return nil
	}
	staged, err := f.Steps.Git().StagedPaths(ctx, f.head)
	visible := without(staged, e.hidden)
	gone := without(without(staged, visible), e.add)
	switch {
	case len(gone) == 0:
		return err
	case f.Steps.ChangedSparse():
		return fmt.Errorf("a step changed %s, and then left that out with `git sparse-checkout`; have it end with `git sparse-checkout disable`", words.Few(gone))
	}
	return fmt.Errorf(`a step staged or committed %s, which git then took out of the workspace; add its folder to "sparse"`, words.Few(gone))
}

// checkUnseenDeleted refuses the deletion of a file outside the cone. It is not followed, because a
// damaged index shows all such files as deleted. A file that the steps' git
// hides does not count, since git removes such files by itself.
func (f *Files) checkUnseenDeleted(ctx context.Context, e *edit) (err error) {
	if len(f.sparse) == 0 {
		return nil
	}
	var deleted []string
	if f.Steps != nil && f.Steps.Staged() {
		deleted, err = f.Steps.Git().List(ctx, "diff-index", "--name-only", "--no-renames", "--diff-filter=D", "--ignore-submodules=dirty", "-z", f.head, "--")
	}
	for _, change := range e.changes {
		_, bySetup := f.setup.changes[change.Path]
		if bySetup && change.Is == filescan.Absent && change.Was != filescan.Folder && f.leftOut.has(change.Path) {
			deleted = append(deleted, change.Path)
		}
	}
	slices.Sort(deleted)
	deleted = slices.Compact(deleted)
	deleted = without(slices.DeleteFunc(deleted, f.sparse.tester()), slices.Concat(e.add, e.remove, e.repositories, e.hidden))
	if len(deleted) > 0 {
		return fmt.Errorf(`a step deleted %s, which "sparse" left out of the workspace; add its folder to "sparse"`, words.Few(deleted))
	}
	return err
}
