package worktree

import (
	"context"
	"encoding/hex"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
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

// standInFilters returns that of Git LFS, if the attributes ask for it and it is on the
// machine, but no one has installed it. Git would commit the large files themselves.
func (f *Files) standInFilters(ctx context.Context) (git.Filters, error) {
	if !f.rules.usesLFS || f.Steps == nil {
		return nil, nil
	}
	active, err := f.activeFilters(ctx)
	if _, isKnown := active[lfsFilter]; isKnown || err != nil {
		return nil, err
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return nil, nil
	}
	return git.Filters{lfsFilter: {Process: "git-lfs filter-process --skip"}}, nil
}
