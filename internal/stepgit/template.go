// Package stepgit gives steps a git folder of their own.
//
// Agents use git freely: they stash, switch branches and change settings. In a
// linked worktree all of that would reach the user's repository and every other
// job. So a workspace's ".git" points at a small repository that borrows the user's
// objects, has a copy of their refs and settings, and is made anew for each context.
//
// Start at ReadTemplate, then Folder.Renew.
package stepgit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/words"
)

// Source is the user's repository.
type Source struct {
	// Git runs in their checkout, whose top folder is Root.
	Git                     git.Runner
	Root, GitDir, CommonDir string
	// HooksDir is where git looks for its hooks, or "" if that is inside the checkout.
	HooksDir string
	// ForSandbox leaves all credentials out, and makes the folder need no other file of settings.
	ForSandbox bool
}

// Template is the files of a new git folder. It never changes.
type Template struct {
	files map[string]file
	// tips are the objects that its refs point at.
	tips            []string
	forSandbox      bool
	credentialFiles []string
	// env overrides what the user's environment tells git.
	env map[string]string
}

type file struct {
	content string
	mode    fs.FileMode
}

// alternatesFile names the folder that objects are borrowed from.
const alternatesFile = "objects/info/alternates"

// private is the mode of the files, some of which can hold credentials.
const private = 0o600

// ReadTemplate reads what steps are to see of the user's repository.
func ReadTemplate(ctx context.Context, source Source) (*Template, error) {
	t := &Template{forSandbox: source.ForSandbox, files: map[string]file{
		alternatesFile: {filepath.Join(source.CommonDir, "objects") + "\n", private},
	}}
	err := errors.Join(
		t.addRefs(ctx, source.Git),
		t.addSettings(ctx, source),
		t.addHooks(source),
		t.addFiles(os.DirFS(source.CommonDir), excludesFile),
		t.addFiles(os.DirFS(source.CommonDir), attributesFile),
		t.addFiles(os.DirFS(source.CommonDir), "shallow"),
		// git-crypt keeps its keys in the git folder of the checkout that was unlocked.
		t.addFiles(os.DirFS(source.GitDir), keysFolder),
	)
	if err != nil {
		return nil, fmt.Errorf("read the repository for the steps' own git folder: %w", err)
	}
	return t, nil
}

// addRefs leaves out the stash, and lump's own refs.
func (t *Template) addRefs(ctx context.Context, g git.Runner) error {
	out, err := g.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)",
		"refs/heads", "refs/notes", "refs/remotes", "refs/replace", "refs/tags")
	var packed strings.Builder
	packed.WriteString("# pack-refs with: sorted \n")
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		id, name, target := fields[0], fields[1], fields[2]
		if target != "" {
			t.files[name] = file{"ref: " + target + "\n", private}
			continue
		}
		packed.WriteString(id + " " + name + "\n")
		t.tips = append(t.tips, id)
	}
	t.files["packed-refs"] = file{packed.String(), private}
	return err
}

// addHooks copies the hooks that are plain files in the git folder, so that an
// installer such as `git lfs install` recognises its own. Any other hook may find
// its parts by its own path, so it gets a script that calls it where it is.
func (t *Template) addHooks(source Source) error {
	if source.HooksDir == "" {
		return nil
	}
	entries, err := os.ReadDir(source.HooksDir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	inGitFolder := source.HooksDir == filepath.Join(source.CommonDir, "hooks")
	for _, entry := range entries {
		name := path.Join("hooks", entry.Name())
		hook := filepath.Join(source.HooksDir, entry.Name())
		switch {
		case strings.HasSuffix(name, ".sample"):
		case inGitFolder && entry.Type()&fs.ModeSymlink == 0:
			err = errors.Join(err, t.addFiles(os.DirFS(source.CommonDir), name))
		case githooks.IsHook(hook):
			t.files[name] = file{"#!/bin/sh\nexec " + words.Quote(hook) + ` "$@"` + "\n", 0o700}
		}
	}
	return err
}

// addFiles copies a file or a subfolder of a folder, if it exists, but for the
// names in skip and for lock files.
func (t *Template) addFiles(folder fs.FS, name string, skip ...string) error {
	err := fs.WalkDir(folder, name, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(skip, name):
			return fs.SkipDir
		case slices.Contains(skip, name) || strings.HasSuffix(name, ".lock"):
			return nil
		}
		info, err := fs.Stat(folder, name)
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		content, err := fs.ReadFile(folder, name)
		t.files[name] = file{string(content), private | info.Mode()&0o100}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
