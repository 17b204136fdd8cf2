package worktree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
)

// Cone is the folders of a sparse checkout, as clean paths from the top. As in git's
// cone mode, it also has the files that lie directly in the folders above them.
// With no folders it has every file.
type Cone []string

// Has reports whether a file is checked out.
func (c Cone) Has(file string) bool {
	parent := file[:strings.LastIndexByte(file, '/')+1]
	return len(c) == 0 || slices.ContainsFunc(c, func(folder string) bool {
		return strings.HasPrefix(parent, folder+"/") || strings.HasPrefix(folder, parent)
	})
}

// hasFolder reports whether all of a folder is checked out.
func (c Cone) hasFolder(folder string) bool {
	return slices.ContainsFunc(c, func(whole string) bool { return strings.HasPrefix(folder+"/", whole+"/") })
}

// tester returns Has for many files, of which those in one folder come together.
func (c Cone) tester() func(file string) bool {
	lastParent, has := "", true
	return func(file string) bool {
		if parent := file[:strings.LastIndexByte(file, '/')+1]; parent != lastParent {
			lastParent, has = parent, c.Has(file)
		}
		return has
	}
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Patterns returns the cone as git's file info/sparse-checkout, or "" if it has every file.
// `git sparse-checkout set` would write that too, but also changes the user's configuration.
func (c Cone) Patterns() string {
	if len(c) == 0 {
		return ""
	}
	isWhole := map[string]bool{}
	for _, folder := range c {
		if slices.ContainsFunc(c, func(above string) bool { return strings.HasPrefix(folder, above+"/") }) {
			continue
		}
		isWhole[folder] = true
		for above := path.Dir(folder); above != "."; above = path.Dir(above) {
			isWhole[above] = false
		}
	}
	patterns := "/*\n!/*/\n"
	for _, folder := range slices.Sorted(maps.Keys(isWhole)) {
		pattern := "/" + escapePattern.Replace(folder) + "/"
		patterns += pattern + "\n"
		if !isWhole[folder] {
			patterns += "!" + pattern + "*/\n"
		}
	}
	return patterns
}

func (c Cone) writeTo(gitDir string) error {
	file := filepath.Join(gitDir, "info", "sparse-checkout")
	if len(c) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(c.Patterns()), 0o666)
}

// Cone returns the folders that are checked out now.
func (f *Files) Cone() Cone { return f.sparse }

// Widen adds to the cone, from the Reset that must follow until Narrow, and reports whether
// it has grown. paths may be files or folders.
//
// Git's cone mode knows no single files, but takes the path of one for a folder's. So each
// comes with the files beside and above it.
func (f *Files) Widen(files, paths []string) bool {
	size := len(f.sparse)
	add := func(path string) {
		// A context's file may lie outside the repository, and no pattern can hold a line break.
		if isBelowTop(path) && !strings.Contains(path, "\n") {
			f.sparse = append(f.sparse, path)
			f.anchor = ""
		}
	}
	for _, file := range files {
		if !f.sparse.Has(file) {
			add(file)
		}
	}
	for _, path := range paths {
		isThere := f.sparse.hasFolder(path) || f.sparse.Has(path) && filescan.IsPlainFile(f.dir, path)
		if !isThere {
			add(path)
		}
	}
	return len(f.sparse) > size
}

// Narrow undoes Widen, as of the Reset that must follow. It reports whether there was any.
func (f *Files) Narrow() bool {
	if len(f.sparse) == len(f.named) {
		return false
	}
	f.sparse = f.named
	f.anchor = ""
	return true
}

// isBelowTop reports whether a text is a path in a worktree, written as git writes it.
func isBelowTop(path string) bool {
	return fs.ValidPath(strings.ToValidUTF8(path, "?")) && path != "."
}
