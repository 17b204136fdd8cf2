package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// saveUnconvertedIndex must come before any index takes a converted file for up to date. No
// reset would touch that file again, and later steps may lack its filter, even in another run.
func (f *Files) saveUnconvertedIndex() error {
	if f.hasUnconvertedIndex() {
		return nil
	}
	return f.useIndex(headIndex, unconvertedIndex)
}

func (f *Files) hasUnconvertedIndex() bool {
	_, err := os.Lstat(filepath.Join(f.gitDir, unconvertedIndex))
	return err == nil
}

func (f *Files) dropUnconvertedIndex() error {
	return errors.Join(os.RemoveAll(f.attributesFile()), os.RemoveAll(filepath.Join(f.gitDir, unconvertedIndex)))
}

// checkOut has git write the files of a commit. Converted ones stay only with the setup that converted them.
func (f *Files) checkOut(ctx context.Context, commit string) error {
	if err := f.borrow(f.setup.conversion); err != nil {
		return err
	}
	readTree := func() error { return f.git.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit) }
	if err := readTree(); err != nil || f.setup.converts() || !f.hasUnconvertedIndex() {
		return err
	}
	// The older index does not know the files that have been added since, so it comes second.
	if err := f.useIndex(unconvertedIndex, stagingIndex); err != nil {
		return err
	}
	if err := readTree(); err != nil {
		return err
	}
	return f.dropUnconvertedIndex()
}

// wouldUnconvert reports whether checkOut would undo the setup's conversion of a file. It
// writes again what differs or was touched, and only a borrowed filter converts that anew.
func (f *Files) wouldUnconvert(ctx context.Context, commit string) bool {
	if len(f.setup.converted) == 0 {
		return false
	}
	written, err := f.git.List(ctx, "diff-index", "--name-only", "--no-renames", "--ignore-submodules", "-z", commit, "--")
	written = without(written, without(written, f.setup.converted))
	if err != nil || len(written) == 0 {
		return err != nil
	}
	filterOf, err := withAllAttributes(f.git).Attribute(ctx, "filter", written)
	return err != nil || slices.ContainsFunc(written, func(file string) bool {
		_, isBorrowed := f.setup.conversion.filters[filterOf[file]]
		return !isBorrowed
	})
}
