package worktree

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// WatchSteps readies the files for a context's steps, and returns what their environment must have.
func (f *Files) WatchSteps(ctx context.Context) map[string]string {
	f.strays = nil
	if filescan.IsPlainFile(f.dir, git.ModulesFile) {
		for _, declared := range f.plainGit.DeclaredSubmodules(ctx, "") {
			if path := declared.Path; !slices.Contains(f.submodules, path) && isBelowTop(path) && filescan.IsFileOrRepository(f.dir, path) {
				f.strays = append(f.strays, path)
			}
		}
	}
	if !f.tracesSteps() {
		return nil
	}
	return audit.TraceEnv(f.Steps.Trace())
}

// tracesSteps lets a trace of the user's own come first, unless what is committed depends on lump's.
func (f *Files) tracesSteps() bool { return len(f.strays) > 0 || f.HasSetup() && !audit.UserTraces() }

// stepsCommands returns the git commands of the steps.
func (f *Files) stepsCommands() audit.Commands {
	if !f.tracesSteps() {
		return audit.AnyCommands()
	}
	return audit.ReadCommands(f.Steps.Trace(), f.dir)
}

// followSteps adjusts an edit by what the steps have told their own git.
func (f *Files) followSteps(ctx context.Context, e *edit) error {
	if err := f.dropStepsExcludes(ctx, e); err != nil {
		return err
	}
	changedSparse, staged := f.Steps.ChangedSparse(), f.Steps.Staged()
	var err error
	if changedSparse || len(f.sparse) > 0 && staged {
		e.hidden, err = f.Steps.Git().HiddenPaths(ctx)
	}
	if changedSparse {
		e.followSparse()
	}
	if err != nil || !staged {
		return err
	}
	return f.followIndex(ctx, e)
}

// dropStepsExcludes leaves out the new files that the steps, or the setup, have told
// their own git to ignore. They are removed at the next reset.
func (f *Files) dropStepsExcludes(ctx context.Context, e *edit) error {
	if !f.Steps.ChangedExcludes() {
		return nil
	}
	excluded, err := f.Steps.Git().Ignored(ctx, slices.DeleteFunc(slices.Concat(e.created, e.repositories), f.leftOut.meets))
	if len(excluded) > 0 {
		e.add = without(e.add, excluded)
		e.repositories = without(e.repositories, excluded)
		e.isIrregular = true
	}
	return err
}

// followSparse keeps the files that are gone only because a step narrowed its own sparse checkout.
func (e *edit) followSparse() {
	e.remove = without(e.remove, e.hidden)
	e.isIrregular = true
}

// followIndex carries over what a step can do only through the index: `git add --force` of an
// ignored file that it wrote, `git rm --cached` of a file that is now ignored, `git add --renormalize`
// after a change to .gitattributes, and modes. The content always comes from the files.
func (f *Files) followIndex(ctx context.Context, e *edit) error {
	fields, err := f.Steps.Git().List(ctx, "diff-index", "--cached", "--name-status", "--no-renames", git.AllSubmodules, "-z", f.head, "--")
	if err != nil {
		return fmt.Errorf("read what the steps staged: %w", err)
	}
	statusOf := map[string]string{}
	for change := range slices.Chunk(fields, 2) {
		statusOf[change[1]] = change[0]
	}
	staged := without(slices.Sorted(maps.Keys(statusOf)), slices.Concat(e.add, e.remove))
	if err := f.followIndexedSubmodules(ctx, e, without(staged, e.repositories), statusOf); err != nil {
		return err
	}
	staged = slices.DeleteFunc(staged, func(path string) bool { return !filescan.IsPlainFile(f.dir, path) })
	ignored, err := f.ignored(ctx, staged)
	if err != nil {
		return err
	}
	var forced []string
	for _, path := range ignored {
		switch {
		case statusOf[path] == "A" && f.baseline.WrittenSince(path):
			forced = append(forced, path)
		case statusOf[path] == "D":
			e.remove = append(e.remove, path)
			e.isIrregular = true
		}
	}
	if slices.ContainsFunc(e.add, isAttributesFile) {
		forced = append(forced, slices.DeleteFunc(staged, func(path string) bool { return statusOf[path] != "M" })...)
	}
	e.add = append(e.add, forced...)
	e.isIrregular = e.isIrregular || len(forced) > 0
	return f.followModes(ctx, e)
}

// followModes carries over `git add --chmod` and the mode of a moved file, where git does not go by those of the files.
func (f *Files) followModes(ctx context.Context, e *edit) error {
	if !f.git.IgnoresFileModes(ctx) {
		return nil
	}
	changes, err := merging.ListChanges(ctx, f.Steps.Git(), "diff-index", "--cached", f.head, "--")
	isAdded := map[string]bool{}
	for _, path := range e.add {
		isAdded[path] = true
	}
	for _, change := range changes {
		isInCommit := isAdded[change.Path] || change.WasPlainFile() && !slices.Contains(e.remove, change.Path)
		if !isInCommit || !change.ChangesExecutable() || !f.isOrdinaryFile(change.Path) {
			continue
		}
		if !isAdded[change.Path] {
			e.force([]string{change.Path})
		}
		if change.IsExecutable() {
			e.executable = append(e.executable, change.Path)
		} else {
			e.notExecutable = append(e.notExecutable, change.Path)
		}
	}
	return err
}

// followIndexedSubmodules is followIndex for the submodules among some staged paths.
func (f *Files) followIndexedSubmodules(ctx context.Context, e *edit, staged []string, statusOf map[string]string) error {
	repositories := slices.DeleteFunc(staged, func(path string) bool {
		return filescan.IsPlainFile(f.dir, path) || !filescan.IsFileOrRepository(f.dir, path)
	})
	ignored, err := f.git.Ignored(ctx, repositories)
	for _, path := range repositories {
		if statusOf[path] == "D" && slices.Contains(ignored, path) {
			e.remove = append(e.remove, path)
			e.isIrregular = true
		}
		_, isSetups := f.setup.changes[path]
		// The pass over the files has skipped it, since it is ignored, or was until now.
		if statusOf[path] == "A" && !isSetups && f.isStepsSubmodule(ctx, path) {
			e.repositories = append(e.repositories, path)
			e.isIrregular = true
			f.setup.isWiped = true
		}
	}
	return err
}

// isStepsSubmodule reports whether the steps have made a submodule of a repository that they
// staged. `git add --all --force` also stages one that they know nothing of.
func (f *Files) isStepsSubmodule(ctx context.Context, path string) bool {
	_, isDeclared := f.plainGit.SubmoduleName(ctx, path)
	return isDeclared && (!slices.Contains(f.strays, path) || f.stepsCommands().AddedByName(path))
}
