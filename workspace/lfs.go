package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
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

// lfsObjectPath returns where an object lies in a storage.
func lfsObjectPath(id string) string { return filepath.Join("objects", id[:2], id[2:4], id) }

var lfsPointer = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`) })

// lfsObjects is the pattern of those in a storage.
const lfsObjects = "objects/*/*/*"

// lendLFSObjects links the user's into the steps' storage: all at the first loan, and then those of new commits.
//
// Git LFS checks out objects from the repository that a folder borrows from, but checks and uploads only those
// in its own storage. Were that the user's, a step's `git lfs prune` would delete what only their stash has.
func (s *worktreeSite) lendLFSObjects(ctx context.Context, loan Loan) (err error) {
	r := s.space.repo
	if s.space.sandbox != nil || !r.hasLFSObjects() {
		return nil
	}
	tip := cmp.Or(loan.Tip, s.space.head.ID)
	var objects []string
	switch {
	case s.lentLFSUpTo == "":
		objects, _ = fs.Glob(os.DirFS(r.lfsStorage()), lfsObjects) // The pattern is sound.
	case loan.ForHooks:
		// A step may have pruned some.
		objects, err = r.lfsObjectsBetween(ctx, loan.Base.ID, tip)
	case tip != loan.Base.ID:
		objects, err = r.lfsObjectsBetween(ctx, s.lentLFSUpTo, tip)
	}
	s.lentLFSUpTo = tip
	for _, object := range objects {
		own, lent := filepath.Join(r.lfsStorage(), object), filepath.Join(s.files.Steps.Dir(), stepgit.LFSFolder, object)
		if exists(own) && !exists(lent) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(lent), 0o777), git.LinkOrCopy(own, lent))
		}
	}
	return err
}

// lfsObjectsBetween returns the paths in a storage of those that the commits after one, up to another, add.
func (r *Repo) lfsObjectsBetween(ctx context.Context, from, to string) ([]string, error) {
	if from == "" || from == to {
		return nil, nil
	}
	// No pointer is as large as this.
	small, err := r.git.Output(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any",
		"--filter=combine:object:type=blob+blob:limit=1024", "--filter-provided-objects", to, "^"+from, "--")
	if err != nil {
		return nil, err
	}
	var objects []string
	err = r.git.ReadBlobs(ctx, strings.Fields(small), func(_ int, content []byte) error {
		if match := lfsPointer().FindSubmatch(content); match != nil {
			objects = append(objects, lfsObjectPath(string(match[1])))
		}
		return nil
	})
	return objects, err
}

// adoptLFSObjects copies those of the steps' git folder into the user's storage.
func (r *Repo) adoptLFSObjects(gitDir string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	paths, _ := fs.Glob(root.FS(), stepgit.LFSFolder+"/"+lfsObjects) // The pattern is sound.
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
	object := filepath.Join(r.lfsStorage(), lfsObjectPath(hex.EncodeToString(hash.Sum(nil))))
	if err := os.MkdirAll(filepath.Dir(object), 0o777); err != nil {
		return err
	}
	return os.Rename(draft.Name(), object)
}
