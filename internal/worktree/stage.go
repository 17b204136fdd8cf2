package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
)

// ErrVanished is the cause of a failure to read a worktree that someone has deleted.
var ErrVanished = errors.New("was deleted while in use; run again, and lump makes a new one")

// edit is what the steps did to the files.
type edit struct {
	changes []filescan.Change
	// add and remove are what to stage, and created those of add that were not there before.
	add, remove, created []string
	// executable and notExecutable are those of add whose mode does not come from the file.
	executable, notExecutable []string
	// repositories are new ones inside the worktree.
	repositories []string
	// changesFilters is set if the steps have added or removed one. Then add may have files that were only converted.
	changesFilters bool
	// isLenient takes a file as it is if a filter that the user lacks refuses it, so that a patch can keep it.
	isLenient bool
	// hidden are the files that the steps' git leaves out of a sparse checkout.
	hidden []string
	// stepsErr is set if the steps have damaged their git folder. The edit then goes
	// by the files alone, which is enough to keep it as a patch.
	stepsErr error
	// isIrregular is set if a commit of the edit would differ from the files, or
	// change the rules by which they are read.
	isIrregular bool
	// undoesSetupEdit is set if the steps have taken back the setup's change to a tracked file.
	undoesSetupEdit bool
}

// Staged is the result of Stage.
type Staged struct {
	Tree string
	// Touched has every path in which Tree may differ from the commit.
	Touched []string
}

// Extras decides what a Stage adds besides the steps' files.
type Extras struct {
	// Forced are files to add even if git ignores them.
	Forced []string
	// Links gets the repositories that the steps made, and returns the paths to
	// record as submodules. If it is nil, none are, and nothing is refused.
	Links func(repositories []string) ([]string, error)
}

// Stage returns the commit's tree with what the steps did to it.
func (f *Files) Stage(ctx context.Context, extras Extras) (Staged, error) {
	e, err := f.readEdit(ctx)
	if err != nil {
		return Staged{}, err
	}
	f.staged = e
	f.noteWipes(ctx)
	if extras.Links != nil {
		if e.stepsErr != nil {
			return Staged{}, e.stepsErr
		}
		links, err := extras.Links(e.repositories)
		if err != nil {
			return Staged{}, err
		}
		if err := errors.Join(f.checkUnseen(ctx, "a step", e), f.checkSparsedOut(ctx, e), f.checkUnseenDeleted(ctx, e)); err != nil {
			return Staged{}, err
		}
		e.force(links)
	}
	e.force(extras.Forced)
	staged, err := f.stage(ctx, e)
	if err != nil && extras.Links == nil {
		e.isLenient = true
		staged, err = f.stage(ctx, e)
	}
	if err != nil {
		return Staged{}, err
	}
	if extras.Links != nil && staged.Tree != "" {
		if err := errors.Join(f.checkFiltered(ctx, "a step", staged.Tree), f.checkEncryptedOnce(ctx, e.add)); err != nil {
			return Staged{}, err
		}
	}
	e.undoesSetupEdit, err = f.undoesSetupEdit(ctx, e, staged.Tree)
	return staged, err
}

// NewRepositories returns those that the last Stage found inside the worktree.
func (f *Files) NewRepositories() []string {
	if f.staged == nil {
		return nil
	}
	return slices.Clone(f.staged.repositories)
}

// force adds paths that the pass over the files does not report.
func (e *edit) force(paths []string) {
	for _, path := range paths {
		if !slices.Contains(e.add, path) {
			e.add = append(e.add, path)
			e.isIrregular = true
		}
	}
}

// stage returns an empty Staged if there is no edit.
func (f *Files) stage(ctx context.Context, e *edit) (Staged, error) {
	own := slices.Concat(e.remove, e.add)
	if len(own) == 0 {
		return Staged{}, f.useIndex(headIndex, stagingIndex)
	}
	e.addSetupEdits(f)
	tree, err := f.writeTree(ctx, e)
	if err != nil || !e.changesFilters {
		return Staged{Tree: tree, Touched: slices.Concat(e.remove, e.add)}, err
	}
	changed, err := f.git.ChangedPaths(ctx, f.head, tree)
	if err != nil || len(without(own, changed)) == len(own) {
		return Staged{}, errors.Join(err, f.useIndex(headIndex, stagingIndex))
	}
	return Staged{Tree: tree, Touched: changed}, nil
}

// writeTree returns head's tree with the files that an edit adds and removes.
func (f *Files) writeTree(ctx context.Context, e *edit) (string, error) {
	if err := f.useIndex(headIndex, stagingIndex); err != nil {
		return "", err
	}
	g := f.git
	if e.isLenient {
		g = g.WithConfig(f.borrowed.filters.Optional()...)
	}
	updates := []struct{ paths, flags []string }{
		{e.remove, []string{"--force-remove"}},
		{e.add, []string{"--add", "--replace"}},
		{e.executable, []string{"--chmod=+x"}},
		{e.notExecutable, []string{"--chmod=-x"}},
	}
	for _, update := range updates {
		if len(update.paths) == 0 {
			continue
		}
		args := slices.Concat([]string{"update-index"}, update.flags, []string{"-z", "--stdin"})
		if err := withAllAttributes(g).WithPaths(update.paths).Run(ctx, args...); err != nil {
			return "", f.withoutPrefix(err)
		}
	}
	return g.Output(ctx, "write-tree")
}

// addSetupEdits adds the setup's edits to the commit's files, since the checks ran with them.
func (e *edit) addSetupEdits(f *Files) {
	for _, path := range f.SetupEdits() {
		switch {
		case slices.Contains(e.add, path) || slices.Contains(e.remove, path):
		case f.setup.changes[path].Is == filescan.Tracked:
			e.add = append(e.add, path)
		default:
			e.remove = append(e.remove, path)
		}
	}
}

// scan compares the files with the baseline.
func (f *Files) scan(ctx context.Context) ([]filescan.Change, error) {
	if f.baseline == nil {
		return nil, fmt.Errorf("the worktree %s has not been reset", f.dir)
	}
	changes, err := f.compare(ctx)
	if deleted := countDeleted(changes); deleted > 0 {
		// The worktree is in the cache folder, which a user may delete during a run.
		// At first that looks like a step that removed files. So wait, and see whether
		// files are still disappearing.
		time.Sleep(20 * time.Millisecond)
		changes, err = f.compare(ctx)
		if err == nil && countDeleted(changes) > deleted {
			return nil, fmt.Errorf("the worktree %s %w", f.dir, ErrVanished)
		}
	}
	if _, statErr := os.Lstat(filepath.Join(f.dir, ".git")); statErr != nil {
		return nil, fmt.Errorf("the worktree %s %w", f.dir, ErrVanished)
	}
	return changes, err
}

// compare returns what differs from the baseline, and makes sure that git sees that too.
//
// A file keeps its times when its folder is renamed. To the second, they may be just
// those that an index has for the file that was in its place. So it gets new ones.
func (f *Files) compare(ctx context.Context) ([]filescan.Change, error) {
	changes, err := f.baseline.Compare(ctx)
	for _, change := range changes {
		if change.Is == filescan.Tracked && !f.baseline.WrittenSince(change.Path) {
			// This fails for a file that a container has made. Git then has another owner to tell it by.
			_ = unix.Lutimes(filepath.Join(f.dir, change.Path), nil)
		}
	}
	return changes, err
}

func countDeleted(changes []filescan.Change) int {
	count := 0
	for _, change := range changes {
		if change.Was == filescan.Tracked && change.Is == filescan.Absent {
			count++
		}
	}
	return count
}

func (f *Files) readEdit(ctx context.Context) (*edit, error) {
	changes, err := f.scan(ctx)
	if err != nil {
		return nil, err
	}
	e := editOf(changes)
	var filtersErr error
	if e.changesFilters, filtersErr = f.followFilters(ctx); e.changesFilters {
		// The next steps start without that change, so the files must not stay as they are.
		e.isIrregular = true
		f.anchor = ""
		f.setup.isWiped = f.setup.isWiped || f.setup.converts()
	}
	if err := f.dropAsCommitted(ctx, e); err != nil {
		return nil, err
	}
	if f.Steps != nil {
		e.stepsErr = cmp.Or(f.followSteps(ctx, e), filtersErr)
	}
	return e, nil
}

func editOf(changes []filescan.Change) *edit {
	e := &edit{changes: changes}
	for _, change := range changes {
		switch {
		case change.Is == filescan.Tracked || change.Is == filescan.Untracked:
			e.add = append(e.add, change.Path)
		case change.Was == filescan.Tracked || change.Was == filescan.Submodule:
			e.remove = append(e.remove, change.Path)
		case change.Is == filescan.Repository:
			e.repositories = append(e.repositories, change.Path)
		}
		if change.Was == filescan.Absent && change.Is == filescan.Untracked {
			e.created = append(e.created, change.Path)
		}
		e.isIrregular = e.isIrregular || needsFullReset(change)
	}
	return e
}

func without(paths, unwanted []string) []string {
	isUnwanted := make(map[string]bool, len(unwanted))
	for _, path := range unwanted {
		isUnwanted[path] = true
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return isUnwanted[path] })
}

// Changed returns those of the paths that a Stage would change which match. Without
// submodules, it leaves out the moves of those, which Restore cannot undo.
func (f *Files) Changed(ctx context.Context, submodules *audit.Submodules, match func(path string) bool) ([]string, error) {
	e, err := f.readEdit(ctx)
	if err != nil {
		return nil, err
	}
	if e.stepsErr != nil {
		return nil, e.stepsErr
	}
	if submodules != nil {
		e.force(submodules.Moved(ctx, e.repositories, match))
	}
	if !slices.ContainsFunc(slices.Concat(e.add, e.remove), match) {
		return nil, nil
	}
	// Only git can tell whether a file that has a filter is really another.
	staged, err := f.stage(ctx, e)
	if err != nil || staged.Tree == "" {
		return nil, err
	}
	paths, err := f.git.ChangedPaths(ctx, f.head, staged.Tree)
	return slices.DeleteFunc(paths, func(path string) bool { return !match(path) }), err
}

// Restore gives paths their content in the commit again, or removes those that it lacks.
func (f *Files) Restore(ctx context.Context, paths []string) error {
	if slices.ContainsFunc(f.submodules, func(submodule string) bool { return slices.Contains(paths, submodule) }) {
		// What the setup has built in there does not come back.
		f.setup.isWiped = true
	}
	// Changed has left the edit staged, so this also knows the new files.
	if err := f.git.RestoreFiles(ctx, f.head, paths); err != nil {
		return err
	}
	if f.Steps == nil || !f.Steps.Staged() {
		return nil
	}
	return f.Steps.Git().Unstage(ctx, f.head, paths)
}
