package filescan

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"slices"
	"strings"
)

// Inventory is the names of all that lay at and below some paths. Unlike a Baseline it
// enters ignored folders, and reads the status of no file in them.
type Inventory struct {
	root string
	// tops are the paths that it was taken of, as far as they were there.
	tops    map[string]fileInfo
	folders map[string]contents
}

// contents are a folder's entries, in order. Their info is as that of a listing.
type contents struct {
	entries []fs.DirEntry
	info    fileInfo
}

// TakeInventory follows no link. It passes over what it may not read, and over the inside of a
// ".git", from which git removes files as it sees fit. It reads only the folders that have
// changed since the last inventory, which may be nil.
func (b *Baseline) TakeInventory(paths []string, last *Inventory) *Inventory {
	i := &Inventory{root: b.options.Root, tops: map[string]fileInfo{}, folders: map[string]contents{}}
	var known map[string]contents
	if last != nil {
		known = last.folders
	}
	for _, top := range paths {
		if info, err := lstat(i.full(top)); err == nil {
			i.tops[top] = info
			i.list(top, known, b.updated)
		}
	}
	return i
}

func (i *Inventory) full(file string) string { return path.Join(i.root, file) }

// list adds a folder and those below it. now is the file system's time, from before the call.
func (i *Inventory) list(folder string, known map[string]contents, now int64) {
	info, err := lstat(i.full(folder))
	if _, isListed := i.folders[folder]; isListed || err != nil || !info.isFolder() || path.Base(folder) == ".git" {
		return
	}
	inside := known[folder]
	if inside.info != info {
		inside = contents{}
		inside.entries, _ = os.ReadDir(i.full(folder))
	}
	if info.changed < now {
		inside.info = info
	}
	i.folders[folder] = inside
	for _, entry := range inside.entries {
		if entry.IsDir() {
			i.list(folder+"/"+entry.Name(), known, now)
		}
	}
}

// Has reports whether a path was there.
func (i *Inventory) Has(file string) bool {
	_, isTop := i.tops[file]
	return isTop || hasName(i.folders[path.Dir(file)].entries, path.Base(file))
}

// Missing yields the paths that are gone now. That includes a top
// that has become another kind of thing, or a file of another size.
func (i *Inventory) Missing() iter.Seq[string] {
	return func(yield func(string) bool) {
		for top, before := range i.tops {
			now, err := lstat(i.full(top))
			isGone := err != nil || now.gitMode() != before.gitMode() || now.isFile() && now.size != before.size
			if isGone && !yield(top) {
				return
			}
		}
		for folder, before := range i.folders {
			if info, err := lstat(i.full(folder)); err == nil && info == before.info {
				continue
			}
			now, _ := os.ReadDir(i.full(folder))
			for _, entry := range before.entries {
				if !hasName(now, entry.Name()) && !yield(folder+"/"+entry.Name()) {
					return
				}
			}
		}
	}
}

func hasName(entries []fs.DirEntry, name string) bool {
	_, isThere := slices.BinarySearchFunc(entries, name, func(entry fs.DirEntry, name string) int {
		return strings.Compare(entry.Name(), name)
	})
	return isThere
}
