package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/words"
)

// Cone is the folders of a sparse checkout, as clean paths from the top. As in git's
// cone mode, it also has the files that lie directly in the folders above them.
// With no folders it has every file.
type Cone []string

// Has reports whether a file is checked out.
func (c Cone) Has(file string) bool {
	parent := file[:strings.LastIndexByte(file, '/')+1]
	return len(c) == 0 || slices.ContainsFunc(c, func(folder string) bool {
		return strings.HasPrefix(parent, folder+"/") || strings.HasPrefix(folder, parent)
	})
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// Patterns returns the cone as git's file info/sparse-checkout, or "" if it has every file.
// `git sparse-checkout set` would write that too, but also changes the user's configuration.
func (c Cone) Patterns() string {
	if len(c) == 0 {
		return ""
	}
	isWhole := map[string]bool{}
	for _, folder := range c {
		if slices.ContainsFunc(c, func(above string) bool { return strings.HasPrefix(folder, above+"/") }) {
			continue
		}
		isWhole[folder] = true
		for above := path.Dir(folder); above != "."; above = path.Dir(above) {
			isWhole[above] = false
		}
	}
	patterns := "/*\n!/*/\n"
	for _, folder := range slices.Sorted(maps.Keys(isWhole)) {
		pattern := "/" + escapePattern.Replace(folder) + "/"
		patterns += pattern + "\n"
		if !isWhole[folder] {
			patterns += "!" + pattern + "*/\n"
		}
	}
	return patterns
}

func (c Cone) writeTo(gitDir string) error {
	file := filepath.Join(gitDir, "info", "sparse-checkout")
	if len(c) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(c.Patterns()), 0o666)
}

// Include checks out a context's own file, if it lies outside the cone, until the next Reset.
func (f *Files) Include(ctx context.Context, file string) error {
	if f.sparse.Has(file) {
		return nil
	}
	f.ownFile = file
	if _, err := os.Lstat(filepath.Join(f.dir, file)); err == nil {
		return nil
	}
	inCommit, err := f.inHead(ctx, func(other string) bool { return other == file })
	if err != nil || len(inCommit) == 0 {
		return err
	}
	f.anchor = ""
	f.included = inCommit
	g := f.git.WithEnv("GIT_INDEX_FILE=" + f.HeadIndex()).WithPaths(inCommit)
	if err := g.Run(ctx, "checkout-index", "--ignore-skip-worktree-bits", "-z", "--stdin"); err != nil {
		return err
	}
	return f.baseline.Reread(inCommit)
}

// RenewSteps makes the steps' git folder anew. Their git gets the same files as the worktree
// has, since a `git reset --hard` or `git stash` removes any that it takes to be outside.
func (f *Files) RenewSteps(ctx context.Context, start stepgit.Start) error {
	start.Sparse = f.sparse.Patterns()
	if f.ownFile != "" {
		start.SparseFile = "/" + strings.NewReplacer(" ", `\ `, "\n", "?").Replace(escapePattern.Replace(f.ownFile)) + "\n"
	}
	if err := f.Steps.Renew(start); err != nil || start.Index != f.HeadIndex() {
		return err
	}
	return f.Steps.Git().Unhide(ctx, f.included)
}

// leavesCone reports whether the worktree has files outside it, which the next context must not see.
func (f *Files) leavesCone(e *edit) bool {
	return f.ownFile != "" || slices.ContainsFunc(e.add, func(file string) bool { return !f.sparse.Has(file) })
}

// checkUnseen refuses new files that take the place of the commit's outside the
// cone. The step could not read those, so the commit would drop what they hold.
func (f *Files) checkUnseen(ctx context.Context, e *edit) error {
	if len(f.sparse) == 0 || len(e.created) == 0 || f.Steps != nil && f.Steps.ChangedSparse() {
		return nil
	}
	// A new file also takes the place of a folder of its name, and its folders that of files.
	isNewFile, isNewFolder := map[string]bool{}, map[string]bool{}
	for _, file := range e.created {
		isNewFile[file] = true
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			isNewFolder[folder] = true
		}
	}
	replaced, err := f.inHead(ctx, func(file string) bool {
		for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			if isNewFile[file[:end]] {
				return true
			}
		}
		return isNewFolder[file]
	})
	if unseen := without(replaced, e.remove); len(unseen) > 0 {
		return fmt.Errorf(`a step wrote over %s, which the commit has but "sparse" left out of the workspace; add its folder to "sparse"`, words.Few(unseen))
	}
	return err
}

// ignored returns those of the paths that git ignores, also by the rules of a
// .gitignore that lies outside the cone.
func (f *Files) ignored(ctx context.Context, paths []string) ([]string, error) {
	ignored, err := f.git.Ignored(ctx, paths)
	if err != nil {
		return nil, err
	}
	// Git refuses to judge a path inside a submodule, which then counts as a new file.
	outside, _ := f.git.IgnoredUntracked(ctx, slices.DeleteFunc(without(paths, ignored), f.sparse.Has))
	return append(ignored, outside...), nil
}

// checkSparsedOut refuses an edit that a step staged or committed, and that a sparse
// checkout then took out of the workspace. No later check has seen it.
func (f *Files) checkSparsedOut(ctx context.Context, e *edit) error {
	if len(e.hidden) == 0 {
		return nil
	}
	staged, err := f.Steps.Git().StagedPaths(ctx, f.head)
	visible := without(staged, e.hidden)
	gone := without(without(staged, visible), e.add)
	switch {
	case len(gone) == 0:
		return err
	case f.Steps.ChangedSparse():
		return fmt.Errorf("a step changed %s, and then left that out with `git sparse-checkout`; have it end with `git sparse-checkout disable`", words.Few(gone))
	}
	return fmt.Errorf(`a step staged or committed %s, which git then took out of the workspace; add its folder to "sparse"`, words.Few(gone))
}

// inHead returns those of the commit's files that match.
func (f *Files) inHead(ctx context.Context, match func(file string) bool) ([]string, error) {
	var found []string
	err := f.git.WithEnv("GIT_INDEX_FILE="+f.HeadIndex()).Records(ctx, func(file []byte) {
		if match(string(file)) {
			found = append(found, string(file))
		}
	}, "ls-files", "-z")
	return found, err
}
