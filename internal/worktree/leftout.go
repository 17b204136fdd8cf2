package worktree

import (
	"bytes"
	"context"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// leftOut is what a commit has outside the cone, in order of path.
type leftOut []leftOutEntry

type leftOutEntry struct {
	// record is its line of `git ls-files --stage`, which ends in path.
	record, path string
	isSubmodule  bool
}

// from returns the entries whose paths do not come before a text.
func (l leftOut) from(text string) leftOut {
	at, _ := slices.BinarySearchFunc(l, text, func(e leftOutEntry, text string) int { return strings.Compare(e.path, text) })
	return l[at:]
}

func (l leftOut) find(file string) (leftOutEntry, bool) {
	if rest := l.from(file); len(rest) > 0 && rest[0].path == file {
		return rest[0], true
	}
	return leftOutEntry{}, false
}

func (l leftOut) has(file string) bool {
	_, found := l.find(file)
	return found
}

// around yields the paths of the entries that lie at, above or below a path.
func (l leftOut) around(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for above := file; above != "."; above = path.Dir(above) {
			if l.has(above) && !yield(above) {
				return
			}
		}
		folder := file + "/"
		for _, entry := range l.from(folder) {
			if !strings.HasPrefix(entry.path, folder) || !yield(entry.path) {
				return
			}
		}
	}
}

func (l leftOut) meets(file string) bool {
	for range l.around(file) {
		return true
	}
	return false
}

func (l leftOut) submodules() (paths []string) {
	for _, entry := range l {
		if entry.isSubmodule {
			paths = append(paths, entry.path)
		}
	}
	return paths
}

// setupMadeLeftOut reports whether the setup has made a file that the commit has outside the cone.
func (f *Files) setupMadeLeftOut() bool {
	for file, change := range f.setup.changes {
		if isFile(change) && f.leftOut.has(file) {
			return true
		}
	}
	return false
}

// asCommitted returns those of some new files that the commit has outside the cone, and
// has just so. A step has checked them out, or a build has made them again.
func (f *Files) asCommitted(ctx context.Context, created []string) ([]string, error) {
	var files, records []string
	for _, file := range created {
		if entry, found := f.leftOut.find(file); found && !entry.isSubmodule {
			files = append(files, file)
			records = append(records, entry.record)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	scratch := filepath.Join(f.gitDir, "lump-left-out")
	_ = os.RemoveAll(scratch)
	if err := os.Mkdir(scratch, 0o777); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	g := f.git.WithEnv("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if err := g.WithPaths(records).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	modified, err := g.List(ctx, "ls-files", "--modified", "-z")
	if err != nil || len(modified) == 0 {
		return files, err
	}
	// Git also takes for modified a file that it has just written, if it would convert that on the way
	// back. In an empty folder it goes by the commit's attributes, whatever a step has done to those.
	copies := filepath.Join(scratch, "files")
	if err := os.Mkdir(copies, 0o777); err != nil {
		return nil, err
	}
	g = withAllAttributes(f.git).In(copies).WithEnv("GIT_INDEX_FILE="+f.HeadIndex(), "GIT_WORK_TREE="+copies)
	// A file that it cannot write, as when a filter fails, stays among the modified.
	_ = g.WithPaths(modified).Run(ctx, "checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin")
	modified = slices.DeleteFunc(modified, func(file string) bool {
		return isSameFile(filepath.Join(f.dir, file), filepath.Join(copies, file))
	})
	return without(files, modified), nil
}

// withAllAttributes has git also heed a .gitattributes that lies outside the cone. In cone mode
// older versions of git do not, and would store a file without its filter.
func withAllAttributes(g git.Runner) git.Runner {
	return g.WithConfig("core.sparseCheckoutCone=false")
}

// isSameFile reports whether two ordinary files have the same bytes, and the same mode for git.
func isSameFile(a, b string) bool {
	const modeForGit = fs.ModeType | 0o100
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || !infoA.Mode().IsRegular() {
		return false
	}
	if infoA.Mode()&modeForGit != infoB.Mode()&modeForGit || infoA.Size() != infoB.Size() {
		return false
	}
	contentA, errA := os.ReadFile(a)
	contentB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(contentA, contentB)
}
