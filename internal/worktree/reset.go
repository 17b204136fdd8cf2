package worktree

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/filescan"
)

// Reset makes the files those of a commit. Ignored files stay, and so does the work
// of the setup, unless a step has damaged it. untouched says that nothing has run
// since the last Advance, which saves a pass over the files. The warnings are about
// submodules that could not be fetched.
func (f *Files) Reset(ctx context.Context, to string, untouched bool) (warnings []string, err error) {
	if f.baseline != nil && !untouched && (to == f.anchor || f.HasSetup()) {
		if err := f.takeInUncommitted(ctx); err != nil {
			// Whatever is wrong with the files, git may be able to put it right.
			f.anchor = ""
			f.DropSetup()
		}
	}
	if !untouched {
		if _, err := f.RenewSubmodules(ctx); err != nil {
			return nil, err
		}
	}
	f.staged = nil
	f.head = to
	if to == f.anchor && !f.setup.converts() && f.backToAnchor(ctx) == nil {
		return nil, nil
	}
	f.anchor = ""
	warnings, err = f.resetFully(ctx, to)
	if err == nil && f.HasSetup() || !f.hasUnconvertedIndex() {
		return warnings, err
	}
	// The setup's files are still converted, though its work has just gone, or a step has broken one of its filters.
	f.DropSetup()
	more, err := f.resetFully(ctx, to)
	return append(warnings, more...), err
}

// takeInUncommitted adds what a failed context or a hook has left to the baseline.
func (f *Files) takeInUncommitted(ctx context.Context) error {
	changes, err := f.compare(ctx)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if _, wasSetups := f.setup.changes[change.Path]; wasSetups {
			f.DropSetup()
		}
	}
	f.noteWipes(ctx)
	if f.setup.isWiped {
		f.DropSetup()
	}
	if f.staged != nil && f.staged.isIrregular {
		f.anchor = ""
	}
	if err := f.accept(changes, false); err != nil {
		return err
	}
	// Files are removed by name later, but an empty folder has none to go by.
	for _, change := range slices.Backward(changes) {
		if change.Is == filescan.Folder {
			_ = os.Remove(filepath.Join(f.dir, change.Path))
		}
	}
	return nil
}

// backToAnchor undoes only the files that have changed since the anchor.
func (f *Files) backToAnchor(ctx context.Context) error {
	if err := f.borrow(conversion{}); err != nil {
		return err
	}
	var changed, tracked []string
	for file, isTracked := range f.sinceAnchor {
		if _, isSetups := f.setup.changes[file]; isSetups {
			continue
		}
		changed = append(changed, file)
		if isTracked {
			tracked = append(tracked, file)
		}
		// Git would pass over a file whose status, to the second, is that of the index.
		if err := f.removeFile(file); err != nil {
			return err
		}
		if !isTracked {
			filescan.RemoveEmptyFolders(f.dir, file)
		}
	}
	f.ageAnchorIndex()
	if err := f.useIndex(anchorIndex, stagingIndex, headIndex); err != nil {
		return err
	}
	if len(tracked) > 0 {
		if err := f.git.WithPaths(tracked).Run(ctx, "checkout-index", "--force", "-z", "--stdin"); err != nil {
			return err
		}
	}
	for _, file := range changed {
		delete(f.sinceAnchor, file)
	}
	return errors.Join(f.baseline.Reread(changed), f.dropUnconvertedIndex())
}

// ageAnchorIndex moves the time of the anchor's index past that of its files.
//
// Git distrusts the status of each file that is as new as the index, to the second,
// and reads it again at every use. Rewriting an index ends that, but this one is
// never rewritten. Once that second is over, any edit changes a file's status.
func (f *Files) ageAnchorIndex() {
	if f.anchorAged || len(f.rewrittenBySetup()) > 0 {
		return
	}
	index := filepath.Join(f.gitDir, anchorIndex)
	info, err := os.Stat(index)
	if err != nil {
		return
	}
	// The margin is for a file system whose clock ticks less often than this process's.
	const margin = 50 * time.Millisecond
	nextSecond := info.ModTime().Truncate(time.Second).Add(time.Second)
	if time.Since(nextSecond) > margin {
		f.anchorAged = os.Chtimes(index, nextSecond, nextSecond) == nil
	}
}

// removeFile follows no link out of the worktree, which a step may have put in the place of a folder.
func (f *Files) removeFile(file string) error {
	if !filescan.IsPlainFile(f.dir, file) {
		return nil
	}
	return os.Remove(filepath.Join(f.dir, file))
}

// resetFully has git go over every file, and takes a new baseline.
func (f *Files) resetFully(ctx context.Context, to string) ([]string, error) {
	if len(f.SetupEdits()) > 0 || f.wouldUnconvert(ctx, to) {
		f.DropSetup()
		// What that setup did to the submodules goes with it.
		f.checkedOut = nil
	}
	if f.setupMadeLeftOut() {
		// Git is about to remove that file.
		f.DropSetup()
	}
	if err := f.sparse.writeTo(f.gitDir); err != nil {
		return nil, err
	}
	if f.baseline == nil {
		if err := f.takeOver(ctx); err != nil {
			return nil, err
		}
	}
	f.baseline = nil
	former := f.presentSubmodules(ctx)
	if err := f.checkOut(ctx, to); err != nil {
		return nil, err
	}
	entries, err := f.listIndex(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.readFilterRules(ctx, entries); err != nil {
		return nil, err
	}
	warnings, err := f.moveSubmodules(ctx, entries)
	if err != nil {
		return nil, err
	}
	if err := f.removeFormerSubmodules(former, entries); err != nil {
		return nil, err
	}
	baseline, err := f.takeCleanBaseline(ctx, entries)
	if err != nil {
		return nil, err
	}
	if err := f.useIndex(stagingIndex, headIndex, anchorIndex); err != nil {
		return nil, err
	}
	f.baseline = baseline
	if !f.hasUnconvertedIndex() {
		f.anchor = to
	}
	f.anchorAged = false
	f.sinceAnchor = map[string]bool{}
	for file, change := range f.setup.changes {
		if isFile(change) {
			f.sinceAnchor[file] = false
		} else if change.Is == filescan.Repository {
			f.anchor = ""
		}
	}
	return warnings, nil
}

// takeOver prepares a worktree that another run has used, perhaps with other
// sparse folders, or with steps that could hide files in its index.
func (f *Files) takeOver(ctx context.Context) error {
	if _, err := os.Stat(f.StagedIndex()); err != nil {
		return nil
	}
	hidden, err := f.git.HiddenPaths(ctx)
	if err != nil {
		return err
	}
	isMeantToBeHidden := func(file string) bool { return !f.sparse.Has(file) }
	return f.git.Unhide(ctx, slices.DeleteFunc(hidden, isMeantToBeHidden))
}

// listIndex returns the entries of the index that lie in the cone, and notes their submodules and the rest.
func (f *Files) listIndex(ctx context.Context) ([]filescan.Entry, error) {
	var entries []filescan.Entry
	f.submodules = nil
	f.leftOut = nil
	isCheckedOut := f.sparse.tester()
	err := f.git.Records(ctx, func(record []byte) {
		line := string(record)
		entry := parseEntry(line)
		if !isCheckedOut(entry.Path) {
			f.leftOut = append(f.leftOut, leftOutEntry{record: line, path: entry.Path, isSubmodule: entry.Submodule})
			return
		}
		entries = append(entries, entry)
		if entry.Submodule {
			f.submodules = append(f.submodules, entry.Path)
		}
	}, "ls-files", "--stage", "-z")
	return entries, err
}

// parseEntry reads a record of `git ls-files --stage`: "mode id stage", a tab and the path.
func parseEntry(record string) filescan.Entry {
	head, file, _ := strings.Cut(record, "\t")
	mode, rest, _ := strings.Cut(head, " ")
	id, _, _ := strings.Cut(rest, " ")
	blob, _ := hex.DecodeString(id)
	return filescan.Entry{Path: file, Submodule: mode == "160000", Blob: blob}
}

// takeCleanBaseline removes what is neither the commit's, nor ignored, nor the setup's.
func (f *Files) takeCleanBaseline(ctx context.Context, entries []filescan.Entry) (*filescan.Baseline, error) {
	options := filescan.Options{Root: f.dir, Hash: f.hash, Ignored: f.ignoredByScan}
	for {
		baseline, others, err := filescan.Take(ctx, options, entries)
		if err != nil {
			return nil, err
		}
		var kept []filescan.Change
		mustRepeat := false
		// Backward, a folder comes after what is in it.
		for _, other := range slices.Backward(others) {
			removed, err := f.removeLitter(other)
			if err != nil {
				return nil, err
			}
			switch {
			case !removed:
				kept = append(kept, other)
			case f.HasSetup() && f.inventory.Has(other.Path):
				// It was ignored when the setup ran. The rest of the setup's work must go too.
				f.DropSetup()
				mustRepeat = true
			case filescan.IsIgnoreFile(other.Path):
				// A .gitignore that a step left may have hidden more of that step's files.
				mustRepeat = true
			}
		}
		if !mustRepeat {
			slices.Reverse(kept)
			return baseline, baseline.Accept(kept, false)
		}
	}
}

func (f *Files) removeLitter(litter filescan.Change) (removed bool, err error) {
	full := filepath.Join(f.dir, litter.Path)
	_, isSetups := f.setup.changes[litter.Path]
	switch {
	case isSetups || litter.Is == filescan.Ignored:
		return false, nil
	case litter.Is == filescan.Folder:
		// It stays if it holds ignored files.
		return os.Remove(full) == nil, nil
	}
	if err := os.RemoveAll(full); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, nil
}
