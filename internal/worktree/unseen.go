package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/words"
)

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
	visible := f.stepsCone(ctx)
	if len(visible) == 0 {
		return nil
	}
	unseen, err := f.replacedBy(ctx, e.created)
	unseen = append(unseen, without(f.changedUnseenIgnored(ctx), unseen)...)
	if unseen = slices.DeleteFunc(without(unseen, e.remove), visible.tester()); len(unseen) > 0 {
		return fmt.Errorf(`%s wrote over %s, which the commit has but "sparse" left out of the workspace; add its folder to "sparse"`, writer, words.Few(unseen))
	}
	return err
}

// stepsCone returns the cone with what the steps have added to theirs. It has every
// file if they have left git's cone mode, since lump cannot tell then what they saw.
func (f *Files) stepsCone(ctx context.Context) Cone {
	if len(f.sparse) == 0 || f.Steps == nil || !f.Steps.ChangedSparse() {
		return f.sparse
	}
	g := f.Steps.Git()
	isCone, _ := g.Output(ctx, "config", "--bool", "core.sparseCheckoutCone")
	folders, err := g.Output(ctx, "sparse-checkout", "list")
	if isCone != "true" || err != nil {
		return nil
	}
	cone := slices.Clone(f.sparse)
	for folder := range strings.SplitSeq(folders, "\n") {
		if unquoted, err := strconv.Unquote(folder); err == nil && strings.HasPrefix(folder, `"`) {
			folder = unquoted
		}
		cone = append(cone, folder)
	}
	return cone
}

// noteUnseenIgnored lists what the commit has outside the cone and an ignore rule matches.
// A pass over the files would not see a step write there. It removes what earlier ones have left.
func (f *Files) noteUnseenIgnored(ctx context.Context) error {
	if len(f.sparse) == 0 {
		return nil
	}
	records, err := f.git.List(ctx, "ls-files", "-z", "--stage", "--cached", "--ignored", "--exclude-standard")
	f.unseenIgnored = map[string]string{}
	isCheckedOut := f.sparse.tester()
	for _, record := range records {
		if entry := parseEntry(record); !entry.Submodule && !isCheckedOut(entry.Path) {
			f.unseenIgnored[entry.Path] = record
		}
	}
	return errors.Join(err, f.removeUnseenIgnored(ctx))
}

// changedUnseenIgnored returns those that are there, and differ from the commit's.
func (f *Files) changedUnseenIgnored(ctx context.Context) []string {
	var present, records []string
	for file, record := range f.unseenIgnored {
		if filescan.IsPlainFile(f.dir, file) {
			present = append(present, file)
			records = append(records, record)
		}
	}
	if len(present) == 0 {
		return nil
	}
	changed, err := f.differFrom(ctx, records)
	if err != nil {
		// What git cannot read counts as changed.
		return slices.Sorted(slices.Values(present))
	}
	return changed
}

// differFrom has git compare some files with their index records, as it would in a full checkout.
func (f *Files) differFrom(ctx context.Context, records []string) ([]string, error) {
	index := filepath.Join(f.gitDir, unseenIndex)
	_ = os.Remove(index + ".lock")
	_ = os.Remove(index)
	g := f.git.WithEnv("GIT_INDEX_FILE=" + index)
	if err := g.WithPaths(records).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	return g.List(ctx, "ls-files", "--modified", "-z")
}

func (f *Files) removeUnseenIgnored(ctx context.Context) (err error) {
	for _, file := range f.changedUnseenIgnored(ctx) {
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
	// No rule hides a submodule of the commit's, but a pass would never enter an ignored folder above it.
	paths = slices.DeleteFunc(slices.Clone(paths), f.meetsUnseenSubmodule)
	ignored, err := f.git.Ignored(ctx, paths)
	if err != nil {
		return nil, err
	}
	// Git refuses to judge a path inside a submodule, which then counts as a new file.
	outside, _ := f.git.IgnoredUntracked(ctx, slices.DeleteFunc(without(paths, ignored), f.sparse.Has))
	return append(ignored, outside...), nil
}

// meetsUnseenSubmodule reports whether a path is at, above or inside one that lies outside the cone.
func (f *Files) meetsUnseenSubmodule(file string) bool {
	return slices.ContainsFunc(f.unseenSubmodules, func(submodule string) bool {
		return strings.HasPrefix(submodule+"/", file+"/") || strings.HasPrefix(file, submodule+"/")
	})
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
