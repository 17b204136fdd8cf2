package workspace

import (
	"context"
	"errors"
	"fmt"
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
	blobs, err := t.blobsOf(ctx, paths)
	if err != nil {
		return err
	}
	err = t.git.ReadBlobs(ctx, blobs, func(i int, content []byte) error { return each(paths[i], content) })
	if missing, ok := errors.AsType[git.MissingBlobError](err); ok {
		return fmt.Errorf("git does not have the content of %s; fetch it, or run git fsck", paths[missing.Index])
	}
	return err
}

// Sizes returns the size in bytes of each of paths.
func (t *Tree) Sizes(ctx context.Context, paths []string) (map[string]int, error) {
	blobs, err := t.blobsOf(ctx, paths)
	if err != nil {
		return nil, err
	}
	out, err := t.git.WithIDs(blobs).Output(ctx, "cat-file", "--batch-check=%(objectsize)", "--buffer")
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

// blobsOf returns the object IDs of paths, and sees that the clone has them.
func (t *Tree) blobsOf(ctx context.Context, paths []string) ([]string, error) {
	var wanted []string
	for _, path := range paths {
		i, ok := slices.BinarySearch(t.paths, path)
		if !ok {
			return nil, fmt.Errorf("%s is not a file of the base commit", path)
		}
		wanted = append(wanted, t.blobs[i])
	}
	if t.promisor != "" && len(paths) > 1 {
		if err := t.fetchMissing(ctx, wanted); err != nil {
			return nil, fmt.Errorf("fetch the contents of files, which this partial clone lacks: %w", err)
		}
	}
	return wanted, nil
}

// fetchMissing gets those of some objects that the clone lacks in one
// request. Left to itself, cat-file connects to the remote once for each.
func (t *Tree) fetchMissing(ctx context.Context, wanted []string) error {
	out, err := t.git.Output(ctx, "rev-list", "--objects", "--missing=print", "--quiet", t.id)
	if err != nil {
		return err
	}
	isMissing := map[string]bool{}
	for line := range strings.SplitSeq(out, "\n") {
		isMissing[strings.TrimPrefix(line, "?")] = true
	}
	missing := slices.DeleteFunc(slices.Clone(wanted), func(id string) bool { return !isMissing[id] })
	if len(missing) == 0 {
		return nil
	}
	// If git told the remote which commits it has, the remote would take it to have their files too.
	g := t.git.WithConfig("fetch.negotiationAlgorithm=noop").WithIDs(missing)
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
