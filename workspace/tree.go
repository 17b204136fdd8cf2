package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Tree is the files of one commit.
type Tree struct {
	git   git.Runner
	paths []string
	blobs []string
	// submodules are not among the paths.
	submodules []string
	id         string
	// promisor is the remote that has the files which a partial clone lacks, or "".
	promisor string
}

// Tree lists the files of a commit. Submodules are left out.
func (r *Repo) Tree(ctx context.Context, commit Commit) (*Tree, error) {
	entries, err := r.git.List(ctx, "ls-tree", "-r", "-z", "--full-tree", commit.Tree)
	if err != nil {
		return nil, err
	}
	t := &Tree{
		git:      r.git,
		id:       commit.Tree,
		promisor: r.promisor(),
		paths:    make([]string, 0, len(entries)),
		blobs:    make([]string, 0, len(entries)),
	}
	// An entry is "mode type id TAB path", and git's order is that of the paths' bytes.
	for _, entry := range entries {
		head, path, _ := strings.Cut(entry, "\t")
		if _, blob, ok := strings.Cut(head, " blob "); ok {
			t.paths = append(t.paths, path)
			t.blobs = append(t.blobs, blob)
		} else {
			t.submodules = append(t.submodules, path)
		}
	}
	return t, nil
}

// Paths returns the sorted paths of all files. Do not change them.
func (t *Tree) Paths() []string { return t.paths }

// ReadFiles calls each with the content of every path, in order, from one git
// process. The content is valid only during the call.
func (t *Tree) ReadFiles(ctx context.Context, paths []string, each func(path string, content []byte) error) error {
	if len(paths) == 0 {
		return nil
	}
	g, err := t.withBlobsOf(ctx, paths)
	if err != nil {
		return err
	}
	return g.Stream(ctx, func(out *bufio.Reader) error {
		var content []byte
		for _, path := range paths {
			header, err := out.ReadString('\n')
			if err != nil {
				return err
			}
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil {
				return fmt.Errorf("git does not have the content of %s; fetch it, or run git fsck", path)
			}
			content = slices.Grow(content[:0], size+1)[:size+1]
			if _, err := io.ReadFull(out, content); err != nil {
				return err
			}
			if err := each(path, content[:size]); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch=%(objectsize)", "--buffer")
}

// Sizes returns the size in bytes of each of paths.
func (t *Tree) Sizes(ctx context.Context, paths []string) (map[string]int, error) {
	g, err := t.withBlobsOf(ctx, paths)
	if err != nil {
		return nil, err
	}
	out, err := g.Output(ctx, "cat-file", "--batch-check=%(objectsize)", "--buffer")
	if err != nil || out == "" {
		return nil, err
	}
	sizes := make(map[string]int, len(paths))
	for i, size := range strings.Split(out, "\n") {
		sizes[paths[i]], _ = strconv.Atoi(size)
	}
	return sizes, nil
}

// Has reports whether path is a file of the tree.
func (t *Tree) Has(path string) bool {
	_, ok := slices.BinarySearch(t.paths, path)
	return ok
}

// HasFolder reports whether path is a folder or a submodule of the tree.
func (t *Tree) HasFolder(path string) bool {
	isInside := func(other string) bool { return strings.HasPrefix(other+"/", path+"/") }
	next, _ := slices.BinarySearch(t.paths, path+"/")
	return next < len(t.paths) && isInside(t.paths[next]) || slices.ContainsFunc(t.submodules, isInside)
}

// withBlobsOf returns git with the object IDs of paths on its input.
func (t *Tree) withBlobsOf(ctx context.Context, paths []string) (git.Runner, error) {
	var wanted strings.Builder
	for _, path := range paths {
		i, ok := slices.BinarySearch(t.paths, path)
		if !ok {
			return git.Runner{}, fmt.Errorf("%s is not a file of the base commit", path)
		}
		wanted.WriteString(t.blobs[i] + "\n")
	}
	if t.promisor != "" && len(paths) > 1 {
		if err := t.fetchMissing(ctx, wanted.String()); err != nil {
			return git.Runner{}, fmt.Errorf("fetch the contents of files, which this partial clone lacks: %w", err)
		}
	}
	return t.git.WithInput(wanted.String()), nil
}

// fetchMissing takes object IDs, one a line, and gets those that the clone lacks in one
// request. Left to itself, cat-file connects to the remote once for each.
func (t *Tree) fetchMissing(ctx context.Context, wanted string) error {
	out, err := t.git.Output(ctx, "rev-list", "--objects", "--missing=print", "--quiet", t.id)
	if err != nil {
		return err
	}
	isMissing := map[string]bool{}
	for line := range strings.Lines(out + "\n") {
		isMissing[strings.TrimPrefix(line, "?")] = true
	}
	missing := slices.DeleteFunc(slices.Collect(strings.Lines(wanted)), func(line string) bool { return !isMissing[line] })
	if len(missing) == 0 {
		return nil
	}
	// If git told the remote which commits it has, the remote would take it to have their files too.
	g := t.git.WithConfig("fetch.negotiationAlgorithm=noop").WithInput(strings.Join(missing, ""))
	_, err = g.Network(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", t.promisor)
	return err
}

// promisor returns the remote of a partial clone, or "" for a whole one.
func (r *Repo) promisor() string {
	for _, entry := range r.configEntries {
		key, _, _ := strings.Cut(entry, "\n")
		rest, isOfRemote := strings.CutPrefix(key, "remote.")
		name, isPromisor := strings.CutSuffix(rest, ".promisor")
		if isOfRemote && isPromisor && r.enabled(key) {
			return name
		}
	}
	return ""
}
