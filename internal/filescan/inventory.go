package filescan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Inventory is the names of all that lay at and below some paths. Unlike a Baseline it
// enters ignored folders, and reads the status of no file in them.
type Inventory struct {
	root string
	// tops are the paths that it was taken of, as far as they were there.
	tops map[string]bool
	// names has those in each folder, in order.
	names map[string][]string
}

// TakeInventory follows no link. It passes over what it may not read, and over the
// inside of a ".git", from which git removes files as it sees fit.
func TakeInventory(root string, paths []string) *Inventory {
	i := &Inventory{root: root, tops: map[string]bool{}, names: map[string][]string{}}
	for _, path := range paths {
		info, err := lstat(filepath.Join(root, path))
		if err != nil {
			continue
		}
		i.tops[path] = true
		if info.isFolder() {
			i.list(path)
		}
	}
	return i
}

func (i *Inventory) list(folder string) {
	if _, isListed := i.names[folder]; isListed || filepath.Base(folder) == ".git" {
		return
	}
	entries, _ := os.ReadDir(filepath.Join(i.root, folder))
	names := make([]string, len(entries))
	for at, entry := range entries {
		names[at] = entry.Name()
		if entry.IsDir() {
			i.list(folder + "/" + entry.Name())
		}
	}
	i.names[folder] = names
}

// Has reports whether a path is one of those that it was taken of.
func (i *Inventory) Has(path string) bool { return i.tops[path] }

// IsIncomplete reports whether any of it is gone now.
func (i *Inventory) IsIncomplete() bool {
	for path := range i.tops {
		if _, err := lstat(filepath.Join(i.root, path)); err != nil {
			return true
		}
	}
	for folder, names := range i.names {
		now, _ := os.ReadDir(filepath.Join(i.root, folder))
		for _, name := range names {
			if _, isThere := slices.BinarySearchFunc(now, name, compareName); !isThere {
				return true
			}
		}
	}
	return false
}

func compareName(entry os.DirEntry, name string) int { return strings.Compare(entry.Name(), name) }
