package audit

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// noCommit is the head of a repository whose branch has none yet, in git's words.
const noCommit = "(initial)"

// submodule is the state of one. It is zero for an empty folder.
type submodule struct {
	// head is "" if git cannot read it.
	head, branch string
	// pointer is the content of its .git, or "" if that is no file.
	pointer string
	// tree holds its files as they are on disk, whatever its index says of them.
	tree string
	// edits are the differences from head to tree.
	edits []merging.Change
	// repositories are the new ones inside it, which it does not track.
	repositories []string
	// ignored has the files, and the folders with a final slash, that it ignores. asStart sorts them.
	ignored []string
	// unread describes its files if there is no tree of them.
	unread string
}

func (now submodule) isClean() bool {
	return len(now.edits)+len(now.repositories) == 0 && now.unread == ""
}

func (now submodule) hasSameEdits(before submodule) bool {
	// What an edit replaces may differ, if the submodule has moved to another commit.
	isSame := func(a, b merging.Change) bool { return a.Path == b.Path && a.To == b.To && a.Mode == b.Mode }
	return slices.EqualFunc(now.edits, before.edits, isSame) && slices.Equal(now.repositories, before.repositories) && now.unread == before.unread
}

// hasNewEdits is false for a submodule that a step has put back to its commit, or emptied.
func (now submodule) hasNewEdits(before submodule) bool {
	return !now.isClean() && !now.hasSameEdits(before)
}

func (now submodule) equal(before submodule) bool {
	return now.head == before.head && now.branch == before.branch && now.pointer == before.pointer && now.hasSameEdits(before)
}

func (now submodule) hasCommit() bool { return now.head != "" && now.head != noCommit }

func (now submodule) isEmpty() bool { return now.head == "" && now.isClean() }

// ignores reports whether a file is ignored, or lies in a folder that is.
func (now submodule) ignores(file string) bool {
	for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		_, isFile := slices.BinarySearch(now.ignored, file[:end])
		_, isFolder := slices.BinarySearch(now.ignored, file[:end]+"/")
		if isFile || isFolder {
			return true
		}
	}
	return false
}

// ignoredByNewRules returns what is newly ignored, without final slashes, if the rules have changed.
func (now submodule) ignoredByNewRules(before submodule) []string {
	if now.equal(before) || !slices.ContainsFunc(merging.Paths(now.edits), filescan.IsIgnoreFile) {
		return nil
	}
	var paths []string
	for _, path := range now.ignored {
		if path = strings.TrimSuffix(path, "/"); !before.ignores(path) && !before.ignoresBelow(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (now submodule) ignoresBelow(folder string) bool {
	return slices.ContainsFunc(now.ignored, func(path string) bool { return strings.HasPrefix(path, folder+"/") })
}

// asStart returns the state as that before a context. The repositories that it has by
// then are no work of the steps, and so count as ignored.
func (now submodule) asStart() submodule {
	for _, inner := range now.repositories {
		now.ignored = append(now.ignored, inner+"/")
	}
	slices.Sort(now.ignored)
	now.repositories = nil
	return now
}

// read returns how a submodule stands now. What it ignored before the context is left
// out, whatever a step has done to the rules.
func (s *Submodules) read(ctx context.Context, path string) submodule {
	dir := filepath.Join(s.dir, path)
	if !s.isFolder(path) {
		return submodule{}
	}
	entries, _ := os.ReadDir(dir)
	if len(entries) == 0 {
		return submodule{}
	}
	g := s.in(path)
	state, suspects, err := readStatus(ctx, g)
	if err != nil {
		// It is not checked out, and has files all the same.
		return submodule{pointer: readPointer(dir), unread: fmt.Sprint(len(entries), " files")}
	}
	state.pointer = readPointer(dir)
	before := s.before[path]
	// A submodule that its new commit has dropped is no new repository.
	state.repositories = slices.DeleteFunc(state.repositories, func(inner string) bool { return before.ignores(inner) || s.Has(path+"/"+inner) })

	// The status passes over a file that git was told not to look at, or now ignores.
	hidden, err := g.HiddenPaths(ctx)
	suspects = slices.DeleteFunc(slices.Concat(suspects, hidden, merging.Paths(before.edits)), before.ignores)
	state.tree = state.head
	if err == nil && (len(suspects) > 0 || state.head == noCommit) {
		state.tree, state.edits, err = snapshot(ctx, g, dir, state.head, suspects)
	}
	if err != nil {
		state.tree = ""
		state.unread = err.Error()
	}
	return state
}

// isFolder reports whether a path is a folder of the workspace. A step may have put a
// link in its place, or in that of a folder above.
func (s *Submodules) isFolder(path string) bool {
	return filepath.IsLocal(path) && filescan.IsPlainFolder(s.dir, path)
}

func readPointer(dir string) string {
	pointer := filepath.Join(dir, ".git")
	if info, err := os.Lstat(pointer); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(pointer)
	return string(content)
}

// readStatus returns what `git status` tells of a submodule, and the paths that it lists as changed.
func readStatus(ctx context.Context, g git.Runner) (state submodule, changed []string, err error) {
	// A submodule further inside is read by itself, so only its commit matters here.
	lines, err := g.List(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty")
	// The path is the last field of a line.
	const fieldsOfChanged, fieldsOfUnmerged = 8, 10
	for _, line := range lines {
		switch kind, rest, _ := strings.Cut(line, " "); {
		case strings.HasPrefix(line, "# branch.oid "):
			state.head = lastField(rest, 2)
		case strings.HasPrefix(line, "# branch.head ") && lastField(rest, 2) != "(detached)":
			state.branch = lastField(rest, 2)
		case kind == "1":
			changed = append(changed, lastField(rest, fieldsOfChanged))
		case kind == "u":
			changed = append(changed, lastField(rest, fieldsOfUnmerged))
		case kind == "?" && strings.HasSuffix(rest, "/"):
			state.repositories = append(state.repositories, strings.TrimSuffix(rest, "/"))
		case kind == "?":
			changed = append(changed, rest)
		case kind == "!":
			state.ignored = append(state.ignored, rest)
		}
	}
	return state, changed, err
}

func lastField(line string, count int) string {
	fields := strings.SplitN(line, " ", count)
	return fields[len(fields)-1]
}

// snapshot returns the tree of head with some paths as they are in dir, and how it differs from head.
func snapshot(ctx context.Context, g git.Runner, dir, head string, paths []string) (tree string, edits []merging.Change, err error) {
	// The index is a new one, so nothing in it is hidden. It lies in the git folder,
	// because git in a sandbox can write there.
	index, err := g.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "lump-index-"+rand.Text())
	if err != nil {
		return "", nil, err
	}
	defer os.Remove(index)
	g = g.WithEnv("GIT_INDEX_FILE=" + index).WithConfig("core.sparseCheckout=false")
	if head == noCommit {
		if head, err = g.Output(ctx, "write-tree"); err != nil {
			return "", nil, err
		}
	}
	if err := g.Run(ctx, "read-tree", "--no-recurse-submodules", head); err != nil {
		return "", nil, err
	}
	if err := g.Stage(ctx, paths, func(path string) bool { return filescan.IsFileOrRepository(dir, path) }); err != nil {
		return "", nil, err
	}
	if tree, err = g.Output(ctx, "write-tree", "--missing-ok"); err != nil {
		return "", nil, err
	}
	edits, err = merging.New(g).Differences(ctx, head, tree)
	return tree, edits, err
}
