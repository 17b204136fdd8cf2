package merging

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// Take returns tree with some paths as they are in another, from. Those that from
// lacks are removed.
func (m *Merger) Take(ctx context.Context, tree, from string, paths []string) (string, error) {
	changes, err := m.differencesAt(ctx, tree, from, paths)
	if err != nil || len(changes) == 0 {
		return tree, err
	}
	var result string
	err = m.withIndex(func(g git.Runner) (err error) {
		if err := g.Run(ctx, "read-tree", "--no-sparse-checkout", tree); err != nil {
			return err
		}
		if err := stage(ctx, g, changes); err != nil {
			return err
		}
		result, err = g.Output(ctx, "write-tree", "--missing-ok")
		return err
	})
	return result, err
}

// Write gives some files of a folder, which holds the tree now, their content in
// another tree. It leaves the folder's index and HEAD as they are.
func (m *Merger) Write(ctx context.Context, dir, now, wanted string, paths []string) error {
	changes, err := m.differencesAt(ctx, now, wanted, paths)
	if err != nil || len(changes) == 0 {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range changes {
		if !change.IsRemoval() {
			continue
		}
		if err := root.RemoveAll(change.Path); err != nil {
			return err
		}
		// As after git's own checkout, no empty folder stays.
		filescan.RemoveEmptyFolders(dir, change.Path)
	}
	return m.withIndex(func(g git.Runner) error {
		if err := stage(ctx, g, changes); err != nil {
			return err
		}
		return g.WithEnv("GIT_WORK_TREE="+dir).Run(ctx, "checkout-index", "--all", "--force")
	})
}

// StageModes follows Write. If git would not see on the disk that a file has become executable, or the reverse, it stages that file.
func (m *Merger) StageModes(ctx context.Context, now, wanted string, paths []string) error {
	if !m.git.IgnoresFileModes(ctx) {
		return nil
	}
	changes, err := m.differencesAt(ctx, now, wanted, paths)
	changes = slices.DeleteFunc(changes, func(change Change) bool { return !change.ChangesExecutable() })
	if err != nil || len(changes) == 0 {
		return err
	}
	return stage(ctx, m.git, changes)
}

func (m *Merger) differencesAt(ctx context.Context, from, to string, paths []string) ([]Change, error) {
	changes, err := m.Differences(ctx, from, to)
	sorted := slices.Sorted(slices.Values(paths))
	return slices.DeleteFunc(changes, func(change Change) bool {
		_, isWanted := slices.BinarySearch(sorted, change.Path)
		return !isWanted
	}), err
}

// withIndex gives use a git whose index is empty, and is thrown away afterwards.
func (m *Merger) withIndex(use func(git.Runner) error) error {
	dir, err := os.MkdirTemp("", "lump-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	g := m.git.WithConfig("core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false", "core.hooksPath="+os.DevNull)
	return use(g.WithEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index")))
}

func stage(ctx context.Context, g git.Runner, changes []Change) error {
	lines := make([]string, len(changes))
	for i, change := range changes {
		lines[i] = fmt.Sprintf("%s %s\t%s", change.Mode, change.To, change.Path)
	}
	return g.WithPaths(lines).Run(ctx, "update-index", "-z", "--index-info")
}

// Markers is a pattern for lines that git puts in a file that conflicts.
type Markers string

// The patterns. The attribute conflict-marker-size makes the lines longer.
const (
	// OuterMarkers stand around the sides of a conflict.
	OuterMarkers Markers = "^(<{7,}|>{7,}|[|]{7,})( |\r?$)"
	// AllMarkers has the line between the sides too, which may as well underline a heading.
	AllMarkers = OuterMarkers + "|^={7}\r?$"
)

// WithMarkers returns those of the paths that have conflict markers in a tree. A file
// may hold such lines on purpose, so it counts only if it has more of them than it has
// in each of the earlier trees.
func (m *Merger) WithMarkers(ctx context.Context, markers Markers, tree string, paths []string, earlier ...string) ([]string, error) {
	counts, err := m.countMarkers(ctx, markers, tree, paths)
	if err != nil || len(counts) == 0 {
		return nil, err
	}
	marked := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return counts[path] == 0 })
	for _, other := range earlier {
		before, err := m.countMarkers(ctx, markers, other, marked)
		if err != nil {
			return nil, err
		}
		marked = slices.DeleteFunc(marked, func(path string) bool { return counts[path] <= before[path] })
	}
	return marked, nil
}

func (m *Merger) countMarkers(ctx context.Context, markers Markers, tree string, paths []string) (map[string]int, error) {
	const pathsAtOnce = 200
	counts := map[string]int{}
	for some := range slices.Chunk(paths, pathsAtOnce) {
		args := []string{"grep", "--count", "-z", "--text", "--no-color", "--no-recurse-submodules", "-E", string(markers), tree, "--"}
		out, err := m.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, append(args, some...)...)
		if err != nil && !git.ExitedWith(err, 1) {
			return nil, err
		}
		// Each file is "tree:path NUL count LF".
		for out != "" {
			name, rest, _ := strings.Cut(out, "\x00")
			count, next, _ := strings.Cut(rest, "\n")
			counts[strings.TrimPrefix(name, tree+":")], _ = strconv.Atoi(count)
			out = next
		}
	}
	return counts, nil
}
