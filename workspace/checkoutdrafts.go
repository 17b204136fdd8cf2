package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// A draft is a file of lump's folders that the user has not committed. Git has no
// copy of it, and an agent that starts over with `git reset --hard` would destroy it.
type draft struct {
	path    string
	content []byte
	mode    fs.FileMode
}

// checkItemCommitted refuses a context whose file is that of a backlog's item with drafts.
// They would move with the item's folder, out of the checkout and into the commit.
func checkItemCommitted(file string, dirty []string) error {
	if !isLumpFile(file) || !isWrittenByRuns(file) {
		return nil
	}
	folder := filepath.Dir(file) + "/"
	inItem := slices.DeleteFunc(slices.Clone(dirty), func(path string) bool { return !strings.HasPrefix(path, folder) })
	if len(inItem) > 0 {
		return fmt.Errorf("%w in a backlog item that is due (%s); commit or stash them, or use `workspace: worktree`", ErrDirty, words.Few(inItem))
	}
	return nil
}

// readDrafts returns those among the dirty paths that are plain files and can be read.
func (w *Workspace) readDrafts(dirty []string) []draft {
	var drafts []draft
	for _, path := range dirty {
		file := filepath.Join(w.dir, path)
		info, err := os.Lstat(file)
		if !isLumpFile(path) || !w.checkout.keeps(path) || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if content, err := os.ReadFile(file); err == nil {
			drafts = append(drafts, draft{path, content, info.Mode().Perm()})
		}
	}
	return drafts
}

// restoreDrafts writes back those that are wiped out. Any other change may be the user's.
// One that a new stash holds is left there, since that would not apply on top of it.
func (s *checkoutSite) restoreDrafts(ctx context.Context, stashes []string) error {
	var stashed []string
	for _, stash := range stashes {
		// The third parent has the untracked files.
		stashed = append(stashed, stash, stash+"^3")
	}
	root, err := os.OpenRoot(s.space.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var restored []string
	for _, d := range s.drafts {
		if s.space.isWiped(ctx, d) && !s.space.anyHolds(ctx, stashed, d.path, d.content) {
			err = errors.Join(err, root.MkdirAll(filepath.Dir(d.path), 0o777), root.WriteFile(d.path, d.content, d.mode), root.Chmod(d.path, d.mode))
			restored = append(restored, d.path)
		}
	}
	if err != nil {
		return fmt.Errorf("a step wiped out your uncommitted %s, and lump cannot write that back: %w", words.Few(restored), err)
	}
	if len(restored) > 0 && s.warn != nil {
		s.warn(fmt.Sprintf("a step wiped out your uncommitted %s, which lump has written back", words.Few(restored)))
	}
	return nil
}

// isWiped reports whether a draft is gone, or is again as Head, the user's branch or their index has it.
func (w *Workspace) isWiped(ctx context.Context, d draft) bool {
	now, err := os.ReadFile(filepath.Join(w.dir, d.path))
	if err != nil || bytes.Equal(now, d.content) {
		return errors.Is(err, fs.ErrNotExist)
	}
	record := w.checkout.record
	return w.anyHolds(ctx, []string{w.head.ID, record.Origin, record.Index}, d.path, now)
}

// anyHolds reports whether one of some trees has a file with this content. They need not exist.
func (w *Workspace) anyHolds(ctx context.Context, trees []string, path string, content []byte) bool {
	blob, err := w.git.WithInput(string(content)).Output(ctx, "hash-object", "--stdin", "--path="+path)
	return err == nil && slices.ContainsFunc(trees, func(tree string) bool {
		stored, _ := w.git.Output(ctx, "rev-parse", "--quiet", "--verify", tree+":"+path)
		return stored == blob
	})
}
