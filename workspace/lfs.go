package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lump/lump/internal/githooks"
)

// lfsStorage returns the folder in which Git LFS keeps the repository's objects.
func (r *Repo) lfsStorage() string {
	storage := cmp.Or(r.config["lfs.storage"], "lfs")
	if filepath.IsAbs(storage) {
		return storage
	}
	return filepath.Join(r.commonDir, storage)
}

// hasLFSObjects reports whether a push may have to send some, and Git LFS is there to do that.
func (r *Repo) hasLFSObjects() bool {
	if stored, _ := os.ReadDir(filepath.Join(r.lfsStorage(), "objects")); len(stored) == 0 {
		return false
	}
	_, err := exec.LookPath("git-lfs")
	return err == nil || r.config["filter.lfs.clean"] != ""
}

// hasLFSHook reports whether the repository's pre-push hook calls Git LFS.
// It does not if only a setup or a step has installed that.
func (r *Repo) hasLFSHook(ctx context.Context) bool {
	dir, _ := githooks.Dir(ctx, r.git)
	hook := filepath.Join(dir, "pre-push")
	script, _ := os.ReadFile(hook)
	return githooks.IsHook(hook) && bytes.Contains(script, []byte("lfs pre-push"))
}

// uploadLFSObjects sends the remote those that a commit needs and that it lacks.
func (r *Repo) uploadLFSObjects(ctx context.Context, remote, commit string) error {
	_, err := r.network(ctx, "lfs", "push", "--", remote, commit)
	return err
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
	id := hex.EncodeToString(hash.Sum(nil))
	folder := filepath.Join(r.lfsStorage(), "objects", id[:2], id[2:4])
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(folder, id))
}
