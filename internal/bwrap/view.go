package bwrap

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Access is what a sandbox may do with a path and all that is below it.
type Access int

// The kinds of access.
const (
	Read Access = iota
	Write
	// Hide shows nothing of the path, but for what deeper rules give back.
	Hide
	// Scratch is an empty folder that can be written, and is gone with the sandbox.
	Scratch
)

// A Rule gives access to one path, which is absolute and clean.
type Rule struct {
	Path   string
	Access Access
	// Source, if set, is the file or folder that is shown in the place of Path.
	Source string
	// Link, if set, makes Path a symbolic link with this target.
	Link string
}

// view has the rule of each path. Where there is none, that of the nearest folder above holds.
type view map[string]mount

type mount struct {
	access Access
	source string
	// link, if set, makes the path a symbolic link with this target.
	link string
}

// showsHost reports whether a mount is the machine's own path, read-only.
func (m mount) showsHost() bool { return m.access == Read && m.source == "" && m.link == "" }

func (m mount) isEmpty() bool { return m.access == Hide || m.access == Scratch }

func newView(rules []Rule) (view, error) {
	v := view{}
	for _, rule := range rules {
		v[rule.Path] = mount{access: rule.Access, source: rule.Source, link: rule.Link}
	}
	for _, path := range v.paths() {
		if v[path].access == Hide && !isFolder(path) && v.above(path).showsHost() {
			if err := v.rebuild(filepath.Dir(path)); err != nil {
				return nil, fmt.Errorf("hide %s: %w", path, err)
			}
		}
	}
	return v, nil
}

// paths puts a folder before all that is in it.
func (v view) paths() []string { return slices.Sorted(maps.Keys(v)) }

// above returns the mount that a path lies in.
func (v view) above(path string) mount {
	for path != "/" {
		path = filepath.Dir(path)
		if m, ok := v[path]; ok {
			return m
		}
	}
	return mount{access: Read}
}

// mostEntries is the size of the largest folder that is rebuilt. The time of
// bubblewrap's start grows with the square of its mounts, and it takes fewer than 3,000.
const mostEntries = 1000

// rebuild makes a folder of its entries one by one, so that a hidden file can be left out.
//
// A mount on top of the file would not do. The kernel drops it as soon as a program
// outside replaces the file, as git does with its stored credentials after each push.
func (v view) rebuild(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil || folder == "/" {
		return nil
	}
	if len(entries) > mostEntries {
		return fmt.Errorf(`its folder has more than %d entries; move the file, or name the whole folder in "sandbox.hide"`, mostEntries)
	}
	v[folder] = mount{access: Hide}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if _, hasRule := v[path]; hasRule {
			continue
		}
		m := mount{access: Read}
		if entry.Type()&fs.ModeSymlink != 0 {
			m.link, _ = os.Readlink(path) // If it has just been removed, nothing is mounted.
		}
		v[path] = m
	}
	return nil
}

// args returns bubblewrap's arguments for the mounts, on top of a read-only root.
func (v view) args() []string {
	// A hidden folder is sealed last, once the mount points inside it are made.
	var args, seals []string
	for _, path := range v.paths() {
		m, above := v[path], v.above(path)
		source := path
		if m.source != "" {
			source = m.source
		}
		switch {
		case m.showsHost() && above.showsHost():
		case m.link != "" && !above.isEmpty():
			// The machine's own link is in sight.
		case m.link != "":
			args = append(args, "--symlink", m.link, path)
		case m.access == Read && !exists(source):
			// It is missing, or in a folder that the user may not enter.
		case m.access == Read:
			args = append(args, "--ro-bind-try", source, path)
		case m.access == Write:
			args = append(args, "--bind", source, path)
		case m.access == Scratch:
			args = append(args, "--perms", "1777", "--tmpfs", path)
		case isFolder(path) && (!above.isEmpty() || v.hasRuleBelow(path)):
			args = append(args, "--tmpfs", path)
			seals = append(seals, "--remount-ro", path)
		case exists(path) && !above.isEmpty():
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	return append(args, seals...)
}

func (v view) hasRuleBelow(folder string) bool {
	for path, m := range v {
		if m.access != Hide && strings.HasPrefix(path, folder+"/") {
			return true
		}
	}
	return false
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
