package workspace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// lfsStorage returns the folder in which Git LFS keeps the repository's objects.
func (r *Repo) lfsStorage() string {
	storage := cmp.Or(r.config["lfs.storage"], "lfs")
	if filepath.IsAbs(storage) {
		return storage
	}
	return filepath.Join(r.commonDir, storage)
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
