// Package worktree reads and resets the files of one of lump's worktrees, at the
// cost of one pass over them for each context.
//
// It goes through the user's git folder and indexes that no step sees, and believes
// nothing that a step left in git. What a context did is what differs from a
// filescan.Baseline. Start at Files.Reset, then Files.Stage and Files.Advance.
package worktree

import (
	"crypto"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/stepgit"
)

// Options describe a worktree.
type Options struct {
	// Git runs in Dir, with GitDir as its git folder.
	Git         git.Runner
	Dir, GitDir string
	Hash        crypto.Hash
	Sparse      Cone
	// Inside, if not nil, is git in the sandbox of the steps.
	Inside *git.Runner
}

// Files is the files of a worktree. Use it from one goroutine.
//
// Three indexes lie in the git folder. The usual one is where edits are staged.
// Another is that of head, and a third that of the anchor, which is the commit of
// the last full reset. Going back to the anchor then needs no index to be written.
// While files may be converted by filters that the user lacks, a fourth is from before that.
type Files struct {
	// git is usersGit with what is borrowed from the steps' git.
	git, usersGit git.Runner
	borrowed      conversion
	// users are the filters of usersGit, or nil if they have not been read.
	users git.Filters
	// plainGit lacks git's settings for these indexes, which submodules would inherit.
	plainGit    git.Runner
	inside      *git.Runner
	dir, gitDir string
	hash        crypto.Hash
	// sparse is the cone that is checked out: the named one, and what Widen has added.
	sparse, named Cone
	// leftOut is that of the anchor.
	leftOut leftOut
	// Steps is the git folder that the steps have, or nil.
	Steps *stepgit.Folder

	// baseline is nil until the first Reset.
	baseline *filescan.Baseline
	head     string
	// submodules are the paths of head's.
	submodules []string
	rules      filterRules
	// checkedOut are the submodules that the files have, or nil if that is not known.
	checkedOut []filescan.Entry
	afterReset submoduleState
	// staged is the edit of the last Stage, until Advance or Reset.
	staged *edit

	// anchor is "" if only a full reset can be relied on.
	anchor string
	// sinceAnchor has the files that may differ from it, and whether it has them.
	sinceAnchor map[string]bool
	anchorAged  bool

	setup setupWork
	// inventory has the ignored files and the setup's folders, as the last setup left them.
	inventory *filescan.Inventory
	// strays are the paths in .gitmodules at which head has no submodule, and
	// there was a repository before the steps.
	strays []string
}

const (
	stagingIndex     = "index"
	headIndex        = "lump-head-index"
	anchorIndex      = "lump-anchor-index"
	unconvertedIndex = "lump-unconverted-index"
)

// New returns a worktree's files. It touches nothing.
func New(options Options) *Files {
	sparse := fmt.Sprint(len(options.Sparse) > 0)
	g := options.Git.Thorough().WithConfig(
		"core.sparseCheckout="+sparse, "core.sparseCheckoutCone="+sparse, "sparse.expectFilesOutsideOfPatterns=false",
	)
	return &Files{
		git:      g,
		usersGit: g,
		plainGit: options.Git,
		inside:   options.Inside,
		dir:      options.Dir,
		gitDir:   options.GitDir,
		hash:     options.Hash,
		// Other worktrees share the slice, so Widen must not add to it in place.
		sparse: slices.Clip(options.Sparse),
		named:  slices.Clip(options.Sparse),
	}
}

// HeadIndex returns the path of an index of the commit that the files are at.
func (f *Files) HeadIndex() string { return filepath.Join(f.gitDir, headIndex) }

// StagedIndex returns the path of the index of the last Stage.
func (f *Files) StagedIndex() string { return filepath.Join(f.gitDir, stagingIndex) }

// useIndex gives an index more names. Git replaces an index and never writes into
// one, so a hard link serves as a copy.
func (f *Files) useIndex(from string, names ...string) error {
	source := filepath.Join(f.gitDir, from)
	for _, name := range names {
		target := filepath.Join(f.gitDir, name)
		if err := os.Remove(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if os.Link(source, target) == nil {
			continue
		}
		// Some file systems have no hard links.
		if err := git.CopyIndex(source, target); err != nil {
			return err
		}
	}
	return nil
}

// Advance makes the last Stage the files' new starting point, now that a commit
// holds it. It reports whether they are ready for the next context without a Reset.
// exact says that the commit's tree is the one that was staged.
func (f *Files) Advance(commit string, exact bool) bool {
	f.head = commit
	e := f.staged
	f.staged = nil
	if e == nil {
		f.anchor = ""
		return false
	}
	hadSetup := f.HasSetup()
	f.noteSetupTouched(e)
	err := errors.Join(f.accept(e.changes, true), f.useIndex(stagingIndex, headIndex))
	if err != nil || !exact || e.isIrregular || hadSetup != f.HasSetup() {
		f.anchor = ""
		return false
	}
	return true
}

// accept makes changes part of the baseline, and remembers them for going back to the anchor.
func (f *Files) accept(changes []filescan.Change, committed bool) error {
	for _, change := range changes {
		if _, known := f.sinceAnchor[change.Path]; !known && isFile(change) {
			f.sinceAnchor[change.Path] = change.Was == filescan.Tracked
		}
		if needsFullReset(change) {
			f.anchor = ""
		}
	}
	return f.baseline.Accept(changes, committed)
}

// isFile reports whether a change is to a file that git does not ignore.
func isFile(c filescan.Change) bool {
	return c.Was == filescan.Tracked || c.Was == filescan.Untracked || c.Is == filescan.Untracked
}

// needsFullReset reports whether a change affects more than its own path.
func needsFullReset(c filescan.Change) bool {
	isRules := filescan.IsIgnoreFile(c.Path) || isAttributesFile(c.Path) || c.Path == git.ModulesFile
	return isRules && isFile(c) || c.Is == filescan.Repository || c.Was == filescan.Submodule
}

func isAttributesFile(path string) bool { return filepath.Base(path) == ".gitattributes" }

// isOrdinaryFile reports whether a path is a file that is no link, and lies behind none.
func (f *Files) isOrdinaryFile(file string) bool {
	info, err := os.Lstat(filepath.Join(f.dir, file))
	return err == nil && info.Mode().IsRegular() && filescan.IsPlainFile(f.dir, file)
}
