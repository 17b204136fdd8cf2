package worktree

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/words"
)

// A file that git-crypt has encrypted starts with cryptHeader and a sum of its plain text.
const (
	cryptHeader    = "\x00GITCRYPT\x00"
	cryptStartSize = len(cryptHeader) + 12
)

// activeFilters returns those that lump's git has now. One that the steps have removed is the zero Filter.
func (f *Files) activeFilters(ctx context.Context) (git.Filters, error) {
	users, err := f.usersFilters(ctx)
	active := git.Filters{}
	maps.Copy(active, users)
	maps.Copy(active, f.borrowed.filters)
	return active, err
}

// checkFiltered refuses a tree in which someone has changed a file that needs
// git-crypt while that is locked, or a filter that the steps have removed.
func (f *Files) checkFiltered(ctx context.Context, writer, tree string) error {
	needed := slices.AppendSeq(slices.Clone(f.rules.crypt), maps.Keys(f.borrowed.filters))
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

// CheckHooks is checkFiltered for the commit that hooks have made of a tree. It also refuses
// one in which they have decrypted a file, as `git add` does once a step has removed its rule.
func (f *Files) CheckHooks(ctx context.Context, tree, commit string) error {
	if err := f.checkFiltered(ctx, "a commit hook", commit); err != nil || len(f.rules.crypt) == 0 {
		return err
	}
	changes, err := merging.New(f.git).Differences(ctx, tree, commit)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(change merging.Change) bool { return !change.IsPlainFile() || !change.WasPlainFile() })
	blobs := blobsOf(changes)
	for _, change := range changes {
		blobs = append(blobs, change.From)
	}
	starts, err := f.cryptStarts(ctx, blobs)
	decrypted := slices.DeleteFunc(changes, func(change merging.Change) bool { return starts[change.From] == "" || starts[change.To] != "" })
	if err != nil || len(decrypted) == 0 {
		return err
	}
	return fmt.Errorf("a commit hook staged %s as plain text, though it was encrypted; have the steps keep its rule in .gitattributes", words.Few(merging.Paths(decrypted)))
}

// checkEncryptedOnce refuses files that are encrypted in the workspace, and that git-crypt would encrypt again.
func (f *Files) checkEncryptedOnce(ctx context.Context, files []string) error {
	if len(f.rules.crypt) == 0 {
		return nil
	}
	encrypted := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return f.startOf(file, len(cryptHeader)) != cryptHeader })
	if len(encrypted) == 0 {
		return nil
	}
	active, err := f.activeFilters(ctx)
	if err != nil {
		return err
	}
	filterOf, err := withAllAttributes(f.git).Attribute(ctx, "filter", encrypted)
	twice := slices.DeleteFunc(encrypted, func(file string) bool {
		return !slices.Contains(f.rules.crypt, filterOf[file]) || active[filterOf[file]] == git.Filter{}
	})
	if err != nil || len(twice) == 0 {
		return err
	}
	return fmt.Errorf("a step left %s encrypted while git-crypt is unlocked, so it would be encrypted twice; have it get the file with `git checkout` or `git cat-file --filters`", words.Few(twice))
}

// startOf returns the first bytes of a file, or "" if it is no ordinary one.
func (f *Files) startOf(file string, size int) string {
	if !f.isOrdinaryFile(file) {
		return ""
	}
	content, err := os.Open(filepath.Join(f.dir, file))
	if err != nil {
		return ""
	}
	defer content.Close()
	start, _ := io.ReadAll(io.LimitReader(content, int64(size)))
	return string(start)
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
	filterOf, err := withAllAttributes(f.git).Attribute(ctx, "filter", merging.Paths(changes))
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
	g := withAllAttributes(f.git).WithEnv("GIT_INDEX_FILE=" + f.HeadIndex())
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
