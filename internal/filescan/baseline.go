// Package filescan finds what has changed in a folder since a known moment.
//
// Git can only say how the files differ from a commit. That includes what no step
// did, such as a setup's output or line endings that git would renormalise, and it
// relies on an index, in which a step can hide a file. A Baseline instead remembers
// how each file stood when a context began. Comparing with it takes one pass over
// the folder, and reads only the files that were touched.
//
// It does not judge what is ignored, or what a file's blob is: git does. Start at
// Take, then Baseline.Compare.
package filescan

import (
	"context"
	"crypto"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Kind is what a path is.
type Kind uint8

// The kinds. A symbolic link is a file.
const (
	Absent Kind = iota
	// Tracked is a file that the commit has, and Untracked one that it lacks.
	Tracked
	Untracked
	// Ignored is a file or a whole folder that git ignores.
	Ignored
	Folder
	// Submodule is a repository that the commit has, and Repository one that it
	// lacks. What is inside them is not looked at.
	Submodule
	Repository
)

// Change is a path that differs from the baseline. A new file is Untracked.
type Change struct {
	Path    string
	Was, Is Kind
	file    fileState
}

// Entry is a file or a submodule of the commit.
type Entry struct {
	Path      string
	Submodule bool
	// Blob is its object's ID, in bytes.
	Blob []byte
}

// Options say how to read a folder.
type Options struct {
	Root string
	// Hash is that of the repository's objects.
	Hash crypto.Hash
	// Ignored returns those of the paths that git ignores.
	Ignored func(ctx context.Context, paths []string) ([]string, error)
}

// Baseline is how a folder stood. Use it from one goroutine.
type Baseline struct {
	options Options
	top     *node
	// updated is the file system's time at the last change to the baseline.
	updated int64
}

// node is a path in the baseline.
type node struct {
	kind     Kind
	file     fileState
	children map[string]*node
	// listing is that of a folder at the last pass, or nil.
	listing *listing
}

func newFolder() *node { return &node{kind: Folder, children: map[string]*node{}} }

// Take makes the baseline of a folder in which the commit's files are as git wrote
// them. It also returns what else is there, which is not in the baseline until it
// is accepted. The folder must have a ".git".
func Take(ctx context.Context, options Options, commit []Entry) (*Baseline, []Change, error) {
	b := &Baseline{options: options, top: newFolder()}
	for _, entry := range commit {
		n := &node{kind: Tracked}
		if entry.Submodule {
			n.kind = Submodule
		}
		copy(n.file.sum[:], entry.Blob)
		b.set(entry.Path, n)
	}
	if err := b.readClock(); err != nil {
		return nil, nil, err
	}
	changes, err := (&scan{baseline: b, isFirst: true}).run(ctx)
	var others []Change
	for _, change := range changes {
		if change.Is == Absent {
			// A sparse checkout leaves some of the commit's files out.
			b.set(change.Path, nil)
		} else {
			others = append(others, change)
		}
	}
	return b, others, err
}

// Compare returns what differs from the baseline: first what is gone, and then
// the rest, each in order of path. A file that was only touched does not differ.
// One that was ignored stays so, whatever has happened to .gitignore since.
func (b *Baseline) Compare(ctx context.Context) ([]Change, error) {
	return (&scan{baseline: b}).run(ctx)
}

// Accept makes changes part of the baseline. With committed, their files and
// repositories count as the commit's from now on.
func (b *Baseline) Accept(changes []Change, committed bool) error {
	if err := b.readClock(); err != nil {
		return err
	}
	for _, change := range changes {
		switch {
		case change.Is == Absent:
			b.set(change.Path, nil)
		case change.Is == Folder:
			b.set(change.Path, newFolder())
		case committed && change.Is == Untracked:
			b.set(change.Path, &node{kind: Tracked, file: change.file})
		case committed && change.Is == Repository:
			b.set(change.Path, &node{kind: Submodule})
		default:
			b.set(change.Path, &node{kind: change.Is, file: change.file})
		}
	}
	return nil
}

// Reread updates the baseline for files that the caller has removed, or has had
// git write from the commit.
func (b *Baseline) Reread(paths []string) error {
	if err := b.readClock(); err != nil {
		return err
	}
	for _, path := range paths {
		info, err := lstat(b.full(path))
		switch {
		case err == nil && info.isFolder():
			// The commit has a folder where a step had made a file. Its files are among the paths.
			continue
		case !IsPlainFile(b.options.Root, path):
			b.set(path, nil)
			continue
		}
		file, err := b.readFile(path, info, b.updated)
		if err != nil {
			return err
		}
		b.set(path, &node{kind: Tracked, file: file})
	}
	return nil
}

// IgnoredPaths returns the files and the whole folders that git ignores.
func (b *Baseline) IgnoredPaths() []string { return b.top.appendIgnored(nil, "") }

func (n *node) appendIgnored(paths []string, prefix string) []string {
	for name, child := range n.children {
		switch child.kind {
		case Ignored:
			paths = append(paths, prefix+name)
		case Folder:
			paths = child.appendIgnored(paths, prefix+name+"/")
		}
	}
	return paths
}

// set puts a node at a path, or with nil removes what is there.
func (b *Baseline) set(path string, n *node) {
	folder := b.top
	for {
		name, rest, deeper := strings.Cut(path, "/")
		child := folder.children[name]
		switch {
		case !deeper && n == nil:
			delete(folder.children, name)
			return
		case !deeper:
			// A copy, so that the baseline does not keep the whole path in memory.
			folder.children[strings.Clone(name)] = n
			return
		case child != nil && child.kind == Folder:
		case n == nil:
			return
		default:
			child = newFolder()
			folder.children[strings.Clone(name)] = child
		}
		folder = child
		path = rest
	}
}

func (b *Baseline) full(path string) string { return filepath.Join(b.options.Root, path) }

func (b *Baseline) readClock() (err error) {
	b.updated, err = Now(b.full(".git"))
	return err
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotFolder) }

// IsPlainFile reports whether a path below root is a file now, and lies behind no link.
func IsPlainFile(root, path string) bool {
	info, err := lstat(filepath.Join(root, path))
	return err == nil && info.isFile() && IsInPlainFolder(root, path)
}

// IsFileOrRepository reports whether a path below root is something that git can stage now.
func IsFileOrRepository(root, path string) bool {
	_, err := lstat(filepath.Join(root, path, ".git"))
	return IsPlainFile(root, path) || err == nil && IsPlainFolder(root, path)
}

// IsInPlainFolder reports whether the folders of a path below root exist, and none is a link.
func IsInPlainFolder(root, path string) bool { return IsPlainFolder(root, filepath.Dir(path)) }

// IsPlainFolder reports whether a path below root is a folder now, and neither is nor lies behind a link.
func IsPlainFolder(root, path string) bool {
	for folder := filepath.Clean(path); folder != "."; folder = filepath.Dir(folder) {
		if info, err := lstat(filepath.Join(root, folder)); err != nil || !info.isFolder() {
			return false
		}
	}
	return true
}

// WrittenSince reports whether a file, which may be ignored, was written after
// the last change to the baseline.
func (b *Baseline) WrittenSince(path string) bool { return WrittenAfter(b.full(path), b.updated) }

// IsTouched reports whether a file that is not ignored has been written or removed, even if it is as it was.
func (b *Baseline) IsTouched(path string) bool {
	n := b.top
	for name := range strings.SplitSeq(path, "/") {
		if n = n.children[name]; n == nil {
			return false
		}
	}
	info, err := lstat(b.full(path))
	return n.kind != Ignored && (err != nil || info.changed > b.updated)
}

// RemoveEmptyFolders removes those above a file that is gone. It follows no link.
func RemoveEmptyFolders(root, file string) {
	if !IsInPlainFolder(root, file) {
		return
	}
	for folder := filepath.Dir(file); folder != "."; folder = filepath.Dir(folder) {
		if os.Remove(filepath.Join(root, folder)) != nil {
			break
		}
	}
}
