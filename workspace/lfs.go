package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/internal/git"
)

// lfsStorage returns the folder in which Git LFS keeps the repository's objects.
func (r *Repo) lfsStorage() string { return r.lfsStorageIn(r.commonDir) }

// lfsStorageIn is lfsStorage for a git folder that has the user's settings.
func (r *Repo) lfsStorageIn(gitDir string) string {
	storage := cmp.Or(r.config["lfs.storage"], "lfs")
	if filepath.IsAbs(storage) {
		return storage
	}
	return filepath.Join(gitDir, storage)
}

func (r *Repo) hasLFSObjects() bool {
	stored, _ := os.ReadDir(filepath.Join(r.lfsStorage(), "objects"))
	return len(stored) > 0
}

func lfsObjectPath(storage, id string) string {
	return filepath.Join(storage, "objects", id[:2], id[2:4], id)
}

var lfsPointer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`) })

// lendLFSObjects gives the steps' git folder those that a branch has added, so that a hook can push it.
//
// Git LFS reads objects from the repository that a folder borrows from, but uploads only those in its
// own storage. Were that the user's, a hook's `git lfs prune` would delete what only their stash has.
func (r *Repo) lendLFSObjects(ctx context.Context, gitDir, base, tip string) error {
	if base == "" || base == tip || !r.hasLFSObjects() {
		return nil
	}
	// No pointer is as large as this.
	small, err := r.git.Output(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any",
		"--filter=combine:object:type=blob+blob:limit=1024", "--filter-provided-objects", tip, "^"+base, "--")
	if err != nil {
		return err
	}
	return r.git.ReadBlobs(ctx, strings.Fields(small), func(_ int, content []byte) error {
		match := lfsPointer().FindSubmatch(content)
		if match == nil {
			return nil
		}
		id := string(match[1])
		own, lent := lfsObjectPath(r.lfsStorage(), id), lfsObjectPath(r.lfsStorageIn(gitDir), id)
		if !exists(own) || exists(lent) {
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(lent), 0o777); err != nil {
			return err
		}
		return git.LinkOrCopy(own, lent)
	})
}

// adoptLFSObjects copies those of the steps' git folder into the user's storage.
func (r *Repo) adoptLFSObjects(gitDir string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	paths, _ := fs.Glob(root.FS(), "lfs/objects/*/*/*") // The pattern is sound.
	for _, path := range paths {
		info, err := root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || exists(filepath.Join(r.lfsStorage(), path[len("lfs/"):])) {
			continue
		}
		object, err := root.Open(path)
		if err == nil {
			err = errors.Join(r.storeLFSObject(object), object.Close())
		}
		if err != nil {
			return fmt.Errorf("keep a file that was given to Git LFS: %w", err)
		}
	}
	return nil
}

// storeLFSObject names an object by its content, so that none can pass for another.
func (r *Repo) storeLFSObject(content io.Reader) error {
	temp := filepath.Join(r.lfsStorage(), "tmp")
	if err := os.MkdirAll(temp, 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(temp, "")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(draft, hash), content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	object := lfsObjectPath(r.lfsStorage(), hex.EncodeToString(hash.Sum(nil)))
	if err := os.MkdirAll(filepath.Dir(object), 0o777); err != nil {
		return err
	}
	return os.Rename(draft.Name(), object)
}
