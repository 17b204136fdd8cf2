package stepgit

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/atomicfile"
)

// Clones is how the git folders of a worktree's submodules stood at one moment: their
// settings, refs, hooks and indexes, but not their objects.
//
// A clone is too costly to make anew for each context, as Folder is. Restore has the
// same effect.
type Clones struct {
	// entries are by their paths in the folder that holds the clones.
	entries map[string]cloneEntry
}

// cloneEntry is a file, a link or a folder. Its fields are exported for gob.
type cloneEntry struct {
	Mode fs.FileMode
	// Content is the target of a link, or the names of a store's parts, each on a line.
	Content []byte
	// Time tells git which files of an index it must read again.
	Time time.Time
	// IsStore marks a folder of objects, whose content is not kept.
	IsStore bool
}

// ReadClones reads the clones in dir, which need not exist. It follows no link.
func ReadClones(dir string) (*Clones, error) {
	clones := &Clones{entries: map[string]cloneEntry{}}
	root, err := openClones(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return clones, nil
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return clones, fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." || strings.HasSuffix(name, ".lock") && !isFolder(root, name) {
			return err
		}
		entry, err := readCloneEntry(root, name)
		clones.entries[name] = entry
		if err == nil && entry.IsStore {
			return fs.SkipDir
		}
		return err
	})
}

// openClones opens dir, but not through a link that a step has put in its place.
func openClones(dir string) (*os.Root, error) {
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fs.ErrNotExist
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	return parent.OpenRoot(filepath.Base(dir))
}

func isFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}

func readCloneEntry(root *os.Root, name string) (cloneEntry, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return cloneEntry{}, err
	}
	entry := cloneEntry{Mode: info.Mode(), Time: info.ModTime()}
	switch {
	case info.IsDir():
		entry.IsStore = isStore(root, name)
		if entry.IsStore {
			entry.Content = []byte(strings.Join(partsOfStore(root, name), "\n"))
		}
	case info.Mode().IsRegular():
		entry.Content, err = root.ReadFile(name)
	case info.Mode()&fs.ModeSymlink != 0:
		var target string
		target, err = root.Readlink(name)
		entry.Content = []byte(target)
	}
	return entry, err
}

// isStore tells a git folder's objects from a submodule or a ref of the same name.
func isStore(root *os.Root, name string) bool {
	if base := path.Base(name); base != "objects" && base != "lfs" {
		return false
	}
	config, err := root.Lstat(path.Join(path.Dir(name), "config"))
	return err == nil && !config.IsDir() && isFolder(root, path.Join(path.Dir(name), "refs"))
}

// partsOfStore returns the packs and the folders of loose objects, which only git's
// garbage collection removes.
func partsOfStore(root *os.Root, store string) []string {
	folder, err := fs.Sub(root.FS(), store)
	if err != nil {
		return nil
	}
	// Glob fails only for a bad pattern.
	loose, _ := fs.Glob(folder, "[0-9a-f][0-9a-f]")
	packs, _ := fs.Glob(folder, "pack/*.pack")
	return append(loose, packs...)
}

// Restore puts the clones in dir back as they were. It removes those that are new, and
// those that may have lost objects, since their refs could no longer be put back.
func (c *Clones) Restore(dir string) error {
	root, err := openClones(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()

	missing := c.restorable(root)
	err = fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		wanted, isWanted := missing[name]
		isIntact := isWanted && wanted.isAt(root, name)
		if isIntact {
			delete(missing, name)
		} else {
			err = root.RemoveAll(name)
		}
		if err == nil && found.IsDir() && (wanted.IsStore || !isIntact) {
			return fs.SkipDir
		}
		return err
	})
	// In this order, a folder comes before what is in it.
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		err = errors.Join(err, missing[name].writeTo(root, name))
	}
	return err
}

// restorable returns the entries of the clones that still have all of their objects.
func (c *Clones) restorable(root *os.Root) map[string]cloneEntry {
	entries := maps.Clone(c.entries)
	for name, entry := range c.entries {
		if entry.IsStore && !entry.hasItsParts(root, name) {
			clone := path.Dir(name) + "/"
			maps.DeleteFunc(entries, func(name string, _ cloneEntry) bool { return strings.HasPrefix(name+"/", clone) })
		}
	}
	return entries
}

func (e cloneEntry) hasItsParts(root *os.Root, store string) bool {
	now := partsOfStore(root, store)
	for part := range strings.FieldsSeq(string(e.Content)) {
		if !slices.Contains(now, part) {
			return false
		}
	}
	return true
}

func (e cloneEntry) isAt(root *os.Root, name string) bool {
	if e.Mode.IsDir() {
		return isFolder(root, name)
	}
	now, err := readCloneEntry(root, name)
	return err == nil && now.Mode == e.Mode && bytes.Equal(now.Content, e.Content)
}

func (e cloneEntry) writeTo(root *os.Root, name string) error {
	switch {
	case e.Mode.IsDir():
		return root.Mkdir(name, 0o777)
	case e.Mode&fs.ModeSymlink != 0:
		return root.Symlink(string(e.Content), name)
	case !e.Mode.IsRegular():
		// A socket or a pipe belongs to a process, and is of no use without it.
		return nil
	}
	if err := root.WriteFile(name, e.Content, e.Mode.Perm()); err != nil {
		return err
	}
	return errors.Join(root.Chmod(name, e.Mode.Perm()), root.Chtimes(name, e.Time, e.Time))
}

// Save writes the clones to a file, for a later run. Only the user can read it, since
// their settings may hold credentials.
func (c *Clones) Save(file string) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(c.entries); err != nil {
		return err
	}
	return atomicfile.WritePrivate(file, encoded.Bytes())
}

// LoadClones reads what Save wrote.
func LoadClones(file string) (*Clones, error) {
	encoded, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	clones := new(Clones)
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&clones.entries); err != nil {
		return nil, err
	}
	return clones, nil
}
