package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/words"
)

// A file that git-crypt has encrypted starts with cryptHeader and a sum of its plain text.
const (
	cryptHeader    = "\x00GITCRYPT\x00"
	cryptStartSize = len(cryptHeader) + 12
)

var cryptAttribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`filter=(git-crypt\S*)`) })

// cryptRules is what the attributes of a commit say of git-crypt.
type cryptRules struct {
	// blobs are those of the files that were read, and filters the names that they have.
	blobs, filters []string
}

// readCryptRules starts no process if the commit has the same attributes as the last.
func (f *Files) readCryptRules(ctx context.Context, entries []filescan.Entry) error {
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
	if slices.Equal(blobs, f.crypt.blobs) {
		return nil
	}
	rules := cryptRules{blobs: blobs}
	err := f.git.ReadBlobs(ctx, blobs, func(_ int, content []byte) error {
		for _, match := range cryptAttribute().FindAllSubmatch(content, -1) {
			rules.filters = append(rules.filters, string(match[1]))
		}
		return nil
	})
	if err == nil {
		f.crypt = rules
	}
	return err
}

// activeFilters returns those that lump's git has now. One that the steps have removed is the zero Filter.
func (f *Files) activeFilters(ctx context.Context) (git.Filters, error) {
	users, err := f.usersFilters(ctx)
	active := git.Filters{}
	maps.Copy(active, users)
	maps.Copy(active, f.borrowed.filters)
	return active, err
}

// CheckFiltered refuses a tree in which someone has changed a file that needs
// git-crypt while that is locked, or a filter that the steps have removed.
func (f *Files) CheckFiltered(ctx context.Context, writer, tree string) error {
	needed := slices.AppendSeq(slices.Clone(f.crypt.filters), maps.Keys(f.borrowed.filters))
	if len(needed) == 0 {
		return nil
	}
	active, err := f.activeFilters(ctx)
	if err != nil {
		return err
	}
	missing := slices.DeleteFunc(needed, func(name string) bool { return active[name] != git.Filter{} })
	changes, err := f.changesBehind(ctx, missing, f.head, tree)
	if err != nil || len(changes) == 0 {
		return err
	}
	if changes, err = f.unconverted(ctx, missing, changes); err != nil || len(changes) == 0 {
		return err
	}
	return fmt.Errorf("%s changed %s, which must be committed through a git filter that is not set up; run `git-crypt unlock` or the like in your checkout or in postSetupWorkspaceCommand, and have no step undo it",
		writer, words.Few(merging.Paths(changes)))
}

// changesBehind returns the new and changed files between two trees that have one of some filters.
func (f *Files) changesBehind(ctx context.Context, filters []string, from, to string) ([]merging.Change, error) {
	if len(filters) == 0 {
		return nil, nil
	}
	changes, err := merging.New(f.git).Differences(ctx, from, to)
	changes = slices.DeleteFunc(changes, func(change merging.Change) bool { return !change.IsPlainFile() })
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	filterOf, err := f.gitWithAllAttributes().Attribute(ctx, "filter", merging.Paths(changes))
	return slices.DeleteFunc(changes, func(change merging.Change) bool { return !slices.Contains(filters, filterOf[change.Path]) }), err
}

// unconverted returns those of some changes whose content cannot have been through its filter. It
// passes what head has behind such a filter, as after a move, and what git-crypt has encrypted.
func (f *Files) unconverted(ctx context.Context, filters []string, changes []merging.Change) ([]merging.Change, error) {
	stored, err := f.blobsBehind(ctx, filters)
	changes = slices.DeleteFunc(changes, func(change merging.Change) bool { return stored[change.To] })
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	starts, err := f.cryptStarts(ctx, slices.AppendSeq(blobsOf(changes), maps.Keys(stored)))
	// Plain text that was added to an encrypted file leaves it the start that it had.
	isOld := map[string]bool{}
	for blob := range stored {
		isOld[starts[blob]] = true
	}
	return slices.DeleteFunc(changes, func(change merging.Change) bool {
		start, isEncrypted := starts[change.To]
		return isEncrypted && !isOld[start]
	}), err
}

// blobsBehind returns the IDs of head's files that have one of some filters by head's own attributes.
func (f *Files) blobsBehind(ctx context.Context, filters []string) (map[string]bool, error) {
	g := f.gitWithAllAttributes().WithEnv("GIT_INDEX_FILE=" + f.HeadIndex())
	blobOf := map[string]string{}
	err := g.Records(ctx, func(record []byte) {
		if entry := parseEntry(string(record)); !entry.Submodule {
			blobOf[entry.Path] = hex.EncodeToString(entry.Blob)
		}
	}, "ls-files", "--stage", "-z")
	if err != nil || len(blobOf) == 0 {
		return nil, err
	}
	filterOf, err := g.Attribute(ctx, "filter", slices.Collect(maps.Keys(blobOf)), "--cached")
	blobs := map[string]bool{}
	for file, filter := range filterOf {
		if slices.Contains(filters, filter) {
			blobs[blobOf[file]] = true
		}
	}
	return blobs, err
}

// cryptStarts returns the header and the sum of each of some blobs that has them.
func (f *Files) cryptStarts(ctx context.Context, blobs []string) (map[string]string, error) {
	starts := map[string]string{}
	err := f.git.ReadBlobs(ctx, blobs, func(i int, content []byte) error {
		if len(content) >= cryptStartSize && bytes.HasPrefix(content, []byte(cryptHeader)) {
			starts[blobs[i]] = string(content[:cryptStartSize])
		}
		return nil
	})
	return starts, err
}

func blobsOf(changes []merging.Change) []string {
	blobs := make([]string, len(changes))
	for i, change := range changes {
		blobs[i] = change.To
	}
	return blobs
}

// Write gives some files, which are as in the tree now, their content in another tree.
//
// The patch of a context that failed in a locked clone has plain text where git-crypt expects its own.
// That is written as it is, because git-crypt would drop all of a short file.
func (f *Files) Write(ctx context.Context, now, wanted string, paths []string) error {
	if _, err := f.followFilters(ctx); err != nil {
		return err
	}
	active, err := f.activeFilters(ctx)
	if err != nil {
		return err
	}
	off := git.Filters{}
	for _, name := range f.crypt.filters {
		if strings.Contains(active[name].Smudge, "git-crypt") {
			off[name] = git.Filter{}
		}
	}
	secrets, err := f.changesBehind(ctx, slices.Collect(maps.Keys(off)), now, wanted)
	if err != nil {
		return err
	}
	starts, err := f.cryptStarts(ctx, blobsOf(secrets))
	if err != nil {
		return err
	}
	isEncrypted := func(change merging.Change) bool { return starts[change.To] != "" }
	others := without(paths, merging.Paths(slices.DeleteFunc(secrets, isEncrypted)))
	if err := merging.New(f.git).Write(ctx, f.dir, now, wanted, others); err != nil || len(others) == len(paths) {
		return err
	}
	return merging.New(f.git.WithConfig(off.Settings()...)).Write(ctx, f.dir, now, wanted, without(paths, others))
}
