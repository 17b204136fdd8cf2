package worktree

import (
	"context"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/merging"
)

const lfsFilter = "lfs"

var knownFilter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`filter=(git-crypt\S*|lfs\S*)`) })

// filterRules is what the attributes of a commit say of git-crypt and Git LFS.
type filterRules struct {
	// blobs are those of the files that were read.
	blobs []string
	// crypt has the names of git-crypt's filters, of which there is one for each key.
	crypt   []string
	usesLFS bool
}

// readFilterRules starts no process if the commit has the same attributes as the last.
func (f *Files) readFilterRules(ctx context.Context, entries []filescan.Entry) error {
	var blobs []string
	add := func(entry filescan.Entry) {
		if !entry.Submodule {
			blobs = append(blobs, hex.EncodeToString(entry.Blob))
		}
	}
	for _, entry := range entries {
		if isAttributesFile(entry.Path) {
			add(entry)
		}
	}
	for _, entry := range f.leftOut {
		if isAttributesFile(entry.path) {
			add(parseEntry(entry.record))
		}
	}
	if slices.Equal(blobs, f.rules.blobs) {
		return nil
	}
	rules := filterRules{blobs: blobs}
	err := f.git.ReadBlobs(ctx, blobs, func(_ int, content []byte) error {
		for _, match := range knownFilter().FindAllSubmatch(content, -1) {
			if name := string(match[1]); strings.HasPrefix(name, "git-crypt") {
				rules.crypt = append(rules.crypt, name)
			} else if name == lfsFilter {
				rules.usesLFS = true
			}
		}
		return nil
	})
	if err == nil {
		f.rules = rules
	}
	return err
}

func (f *Files) hasLFSFilter(ctx context.Context) (bool, error) {
	active, err := f.activeFilters(ctx)
	_, isKnown := active[lfsFilter]
	return isKnown, err
}

// ForLFSUpload returns the files to which a tree gives content that Git LFS would upload.
func (f *Files) ForLFSUpload(ctx context.Context, tree string) ([]string, error) {
	if isInstalled, err := f.hasLFSFilter(ctx); !isInstalled || err != nil {
		return nil, err
	}
	changes, err := f.changesBehind(ctx, []string{lfsFilter}, f.head, tree)
	// An empty file gets no pointer.
	needsNone := func(change merging.Change) bool { return change.From == change.To || f.startOf(change.Path, 1) == "" }
	return merging.Paths(slices.DeleteFunc(changes, needsNone)), err
}

// lfsPointerStart begins the small file that git stores in the place of a large one.
const lfsPointerStart = "version https://git-lfs"

// WithoutLFS returns the files that a tree changes, and holds whole where
// the attributes ask for Git LFS. Git does that when no one has installed it.
func (f *Files) WithoutLFS(ctx context.Context, tree string) ([]string, error) {
	if !f.rules.usesLFS {
		return nil, nil
	}
	if isInstalled, err := f.hasLFSFilter(ctx); isInstalled || err != nil {
		return nil, err
	}
	changes, err := f.changesBehind(ctx, []string{lfsFilter}, f.head, tree)
	isWhole := func(file string) bool {
		start := f.startOf(file, len(lfsPointerStart))
		return start != "" && start != lfsPointerStart
	}
	return slices.DeleteFunc(merging.Paths(changes), func(file string) bool { return !isWhole(file) }), err
}
