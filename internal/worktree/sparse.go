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

	"github.com/lump/lump/internal/filescan"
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

// hasFolder reports whether all of a folder is checked out.
func (c Cone) hasFolder(folder string) bool {
	return slices.ContainsFunc(c, func(whole string) bool { return strings.HasPrefix(folder+"/", whole+"/") })
}

// tester returns Has for many files, of which those in one folder come together.
func (c Cone) tester() func(file string) bool {
	lastParent, has := "", true
	return func(file string) bool {
		if parent := file[:strings.LastIndexByte(file, '/')+1]; parent != lastParent {
			lastParent, has = parent, c.Has(file)
		}
		return has
	}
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

// Cone returns the folders that are checked out now.
func (f *Files) Cone() Cone { return f.sparse }

// Widen adds to the cone, from the Reset that must follow until Narrow, and reports whether
// it has grown. paths may be files or folders.
//
// Git's cone mode knows no single files, but takes the path of one for a folder's. So each
// comes with the files beside and above it.
func (f *Files) Widen(files, paths []string) bool {
	size := len(f.sparse)
	add := func(path string) {
		// No pattern can hold a line break.
		if !strings.Contains(path, "\n") {
			f.sparse = append(f.sparse, path)
			f.anchor = ""
		}
	}
	for _, file := range files {
		if !f.sparse.Has(file) {
			add(file)
		}
	}
	for _, path := range paths {
		isThere := f.sparse.hasFolder(path) || f.sparse.Has(path) && filescan.IsPlainFile(f.dir, path)
		if path != "" && !isThere {
			add(path)
		}
	}
	return len(f.sparse) > size
}

// Narrow undoes Widen, as of the Reset that must follow. It reports whether there was any.
func (f *Files) Narrow() bool {
	if len(f.sparse) == len(f.named) {
		return false
	}
	f.sparse = f.named
	f.anchor = ""
	return true
}

// checkSetupInCone refuses a setup that has checked out other folders, or has written over
// files that it could not see. A Reset would know of neither.
func (f *Files) checkSetupInCone(ctx context.Context, changes []filescan.Change) error {
	if len(f.sparse) > 0 && f.Steps != nil && f.Steps.ChangedSparse() {
		return errors.New("postSetupWorkspace ran `git sparse-checkout`; name the folders in \"sparse\" instead")
	}
	return f.checkUnseen(ctx, "postSetupWorkspace", editOf(changes))
}

// checkUnseen refuses new files that take the place of the commit's outside the
// cone. Their writer could not read those, so the commit would drop what they hold.
func (f *Files) checkUnseen(ctx context.Context, writer string, e *edit) error {
	if len(f.sparse) == 0 || f.Steps != nil && f.Steps.ChangedSparse() {
		return nil
	}
	unseen, err := f.replacedBy(ctx, e.created)
	for _, file := range f.unseenIgnored {
		if filescan.IsPlainFile(f.dir, file) {
			unseen = append(unseen, file)
		}
	}
	if unseen = without(unseen, e.remove); len(unseen) > 0 {
		return fmt.Errorf(`%s wrote over %s, which the commit has but "sparse" left out of the workspace; add its folder to "sparse"`, writer, words.Few(unseen))
	}
	return err
}

// noteUnseenIgnored lists the commit's files outside the cone that an ignore rule matches, and
// removes any that is there. A pass over the files would not see a step write one.
func (f *Files) noteUnseenIgnored(ctx context.Context) error {
	if len(f.sparse) == 0 {
		return nil
	}
	ignored, err := f.git.List(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	f.unseenIgnored = slices.DeleteFunc(ignored, f.sparse.tester())
	return errors.Join(err, f.removeUnseenIgnored())
}

func (f *Files) removeUnseenIgnored() (err error) {
	for _, file := range f.unseenIgnored {
		err = errors.Join(err, f.removeFile(file))
	}
	return err
}

// replacedBy returns the commit's files whose place some new files have taken.
func (f *Files) replacedBy(ctx context.Context, created []string) ([]string, error) {
	if len(created) == 0 {
		return nil, nil
	}
	// A new file also takes the place of a folder of its name, and its folders that of files.
	isNewFile, isNewFolder := map[string]bool{}, map[string]bool{}
	for _, file := range created {
		isNewFile[file] = true
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			isNewFolder[folder] = true
		}
	}
	return f.inHead(ctx, func(file string) bool {
		for end := len(file); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			if isNewFile[file[:end]] {
				return true
			}
		}
		return isNewFolder[file]
	})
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

// checkUnseenDeleted refuses the deletion of a file outside the cone, which only the steps' git
// shows. It is not followed, because a damaged index shows all such files as deleted.
func (f *Files) checkUnseenDeleted(ctx context.Context, e *edit) error {
	if len(f.sparse) == 0 || f.Steps == nil || !f.Steps.Staged() {
		return nil
	}
	deleted, err := f.Steps.Git().List(ctx, "diff-index", "--name-only", "--no-renames", "--diff-filter=D", "--ignore-submodules=dirty", "-z", f.head, "--")
	deleted = without(slices.DeleteFunc(deleted, f.sparse.tester()), slices.Concat(e.add, e.remove))
	if len(deleted) > 0 {
		return fmt.Errorf(`a step deleted %s, which "sparse" left out of the workspace; add its folder to "sparse"`, words.Few(deleted))
	}
	return err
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
