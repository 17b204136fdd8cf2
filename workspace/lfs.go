package workspace

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/stepgit"
)

// lfsStorage returns the folder in which Git LFS keeps the repository's objects.
func (r *Repo) lfsStorage() string {
	storage := cmp.Or(r.config["lfs.storage"], "lfs")
	if filepath.IsAbs(storage) {
		return storage
	}
	return filepath.Join(r.commonDir, storage)
}

func (r *Repo) hasLFSObjects() bool {
	stored, _ := os.ReadDir(filepath.Join(r.lfsStorage(), "objects"))
	return len(stored) > 0
}

// lfsFolders returns the folders of a storage that Git LFS keeps files in. Objects are spread over them by the start of their ID.
func lfsFolders() []string {
	folders := []string{"tmp", "incomplete"}
	for i := range 256 {
		folders = append(folders, fmt.Sprintf("objects/%02x", i))
	}
	return folders
}

// lendLFSStorage makes the storage in the steps' git folder a set of links to the folders of the user's.
//
// Git LFS checks out objects from the repository that a folder borrows from, but checks and uploads only
// those in its own storage. Were that the user's, a step's `git lfs prune` would delete what only their
// stash needs. It looks for what to delete behind no link.
func (r *Repo) lendLFSStorage(gitDir string) error {
	if !r.hasLFSObjects() {
		return nil
	}
	lent, folders := filepath.Join(gitDir, stepgit.LFSFolder), lfsFolders()
	last := folders[len(folders)-1]
	if target, _ := os.Readlink(filepath.Join(lent, last)); target == filepath.Join(r.lfsStorage(), last) && exists(target) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(lent), os.MkdirAll(filepath.Join(lent, "objects"), 0o777)); err != nil {
		return err
	}
	for _, folder := range folders {
		own := filepath.Join(r.lfsStorage(), folder)
		// A storage that cannot be written still serves steps that only read.
		_ = makeLikeParent(own)
		if err := os.Symlink(own, filepath.Join(lent, folder)); err != nil {
			return fmt.Errorf("give the steps the files of Git LFS: %w", err)
		}
	}
	return nil
}

// makeLikeParent gives a new folder the permissions of the one around it, which a team may share.
func makeLikeParent(folder string) error {
	around, err := os.Stat(filepath.Dir(folder))
	if err != nil {
		return err
	}
	if err := os.Mkdir(folder, around.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(folder, around.Mode())
}

// adoptLFSObjects copies those of the steps' git folder into the user's storage. It follows no link to that.
func (r *Repo) adoptLFSObjects(gitDir string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	paths, _ := fs.Glob(root.FS(), stepgit.LFSFolder+"/objects/*/*/*") // The pattern is sound.
	for _, path := range paths {
		if exists(filepath.Join(r.lfsStorage(), strings.TrimPrefix(path, stepgit.LFSFolder))) {
			continue
		}
		if info, err := root.Lstat(path); err != nil || !info.Mode().IsRegular() {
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
	draft, err := os.Create(filepath.Join(temp, rand.Text()))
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
	object := filepath.Join(r.lfsStorage(), "objects", id[:2], id[2:4], id)
	if err := os.MkdirAll(filepath.Dir(object), 0o777); err != nil {
		return err
	}
	return os.Rename(draft.Name(), object)
}
