package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// CopyIndex copies an index file to a path where there is none.
//
// Git rereads the files that are as new as the index itself. A copy with a later
// time would make it miss edits to them, so the copy gets the original's time.
func CopyIndex(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Thorough returns a runner that looks at every file, whatever the settings say, and
// writes an index as one plain file. It runs no hook.
func (g Runner) Thorough() Runner {
	return g.WithConfig(
		"core.fsmonitor=false", "core.untrackedCache=false", "core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default",
		"core.splitIndex=false", "index.sparse=false",
		"core.hooksPath="+os.DevNull,
	)
}

// Stage gives the index some paths as they are on disk. It removes those that are not
// present, without looking: git refuses to look at a file behind a link.
func (g Runner) Stage(ctx context.Context, paths []string, isPresent func(path string) bool) error {
	var gone, present []string
	for _, path := range paths {
		if isPresent(path) {
			present = append(present, path)
		} else {
			gone = append(gone, path)
		}
	}
	if len(gone) > 0 {
		if err := g.WithPaths(gone).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return err
		}
	}
	if len(present) == 0 {
		return nil
	}
	return g.WithPaths(present).Run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
}

// IgnoresFileModes reports whether git takes a file's mode from the index, and not from the disk.
func (g Runner) IgnoresFileModes(ctx context.Context) bool {
	value, _ := g.Output(ctx, "config", "--type=bool", "--default=true", "core.fileMode")
	return value == "false"
}

// HiddenPaths returns the files of the index that git was told not to look at.
func (g Runner) HiddenPaths(ctx context.Context) ([]string, error) {
	var paths []string
	err := g.Records(ctx, func(entry []byte) {
		// The tag is S for skip-worktree, and in lower case for assume-unchanged.
		if tag := entry[0]; tag == 'S' || tag >= 'a' {
			paths = append(paths, string(entry[2:]))
		}
	}, "ls-files", "-v", "-z")
	return paths, err
}

// Submodules returns the paths of those in the index.
func (g Runner) Submodules(ctx context.Context) ([]string, error) {
	const submoduleMode = "160000 "
	var paths []string
	err := g.Records(ctx, func(entry []byte) {
		head, path, _ := strings.Cut(string(entry), "\t")
		if strings.HasPrefix(head, submoduleMode) {
			paths = append(paths, path)
		}
	}, "ls-files", "--stage", "-z")
	return paths, err
}

// Unhide makes git look at these files of the index again.
func (g Runner) Unhide(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	// Given both flags at once, git follows only the first.
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if err := g.WithPaths(paths).Run(ctx, "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// Ignored returns those of the paths that the ignore rules match, tracked or not.
func (g Runner) Ignored(ctx context.Context, paths []string) ([]string, error) {
	return g.checkIgnore(ctx, paths, "--no-index")
}

// IgnoredUntracked is Ignored for the paths that the index lacks. It reads the index,
// and so also knows the rules of a .gitignore that a sparse checkout leaves out.
func (g Runner) IgnoredUntracked(ctx context.Context, paths []string) ([]string, error) {
	return g.checkIgnore(ctx, paths)
}

func (g Runner) checkIgnore(ctx context.Context, paths []string, flags ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	// check-ignore takes a leading colon for pathspec magic, and cannot be told not to.
	const here = "./"
	asked := make([]string, len(paths))
	for i, path := range paths {
		asked[i] = here + path
	}
	ignored, err := g.WithPaths(asked).List(ctx, append([]string{"check-ignore", "-z", "--stdin"}, flags...)...)
	if ExitedWith(err, 1) {
		return nil, nil
	}
	for i := range ignored {
		ignored[i] = ignored[i][len(here):]
	}
	return ignored, err
}

// ChangedPaths returns the paths that differ between two commits or trees. A rename is two paths. options are those of diff-tree.
func (g Runner) ChangedPaths(ctx context.Context, from, to string, options ...string) ([]string, error) {
	args := []string{"diff-tree", AllSubmodules, "-r", "--name-only", "--no-renames", "-z"}
	return g.List(ctx, slices.Concat(args, options, []string{"--end-of-options", from, to})...)
}

// StagedPaths returns the paths in which the index differs from a commit. options are those of diff-index.
func (g Runner) StagedPaths(ctx context.Context, commit string, options ...string) ([]string, error) {
	args := []string{"diff-index", "--cached", AllSubmodules, "--name-only", "--no-renames", "-z"}
	return g.List(ctx, slices.Concat(args, options, []string{commit, "--"})...)
}

// Refs returns the commit or object that each ref under the prefixes points at, by the ref's full name.
func (g Runner) Refs(ctx context.Context, prefixes ...string) (map[string]string, error) {
	out, err := g.Output(ctx, append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, prefixes...)...)
	refs := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		if id, name, ok := strings.Cut(line, " "); ok {
			refs[name] = id
		}
	}
	return refs, err
}

// RestoreFiles gives paths their content in a commit again, in the index and on
// disk. Those that the index has and the commit lacks are removed.
func (g Runner) RestoreFiles(ctx context.Context, commit string, paths []string) error {
	// Where a file has become a folder, its path stands for all that is in there. Git
	// would refuse those too, as unknown, once it has restored the file.
	isListed := make(map[string]bool, len(paths))
	for _, file := range paths {
		isListed[file] = true
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(file string) bool {
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			if isListed[folder] {
				return true
			}
		}
		return false
	})
	return g.WithConfig("core.hooksPath="+os.DevNull).onPaths(ctx, paths, "restore", "--source="+commit, "--staged", "--worktree")
}

// Unstage gives paths their content in a commit again, in the index alone.
func (g Runner) Unstage(ctx context.Context, commit string, paths []string) error {
	return g.onPaths(ctx, paths, "reset", "--quiet", commit)
}

// onPaths runs a command on paths that git must not read as patterns.
func (g Runner) onPaths(ctx context.Context, paths []string, args ...string) error {
	return g.WithEnv("GIT_LITERAL_PATHSPECS=1").WithPaths(paths).Run(ctx, append(args, "--pathspec-from-file=-", "--pathspec-file-nul")...)
}

// Attribute returns the value that an attribute has for each of some files, if it has one. options are those of check-attr.
func (g Runner) Attribute(ctx context.Context, name string, files []string, options ...string) (map[string]string, error) {
	fields, err := g.WithPaths(files).List(ctx, slices.Concat([]string{"check-attr", "-z", "--stdin"}, options, []string{name})...)
	values := map[string]string{}
	// The fields are a path, the attribute and its value.
	for ; len(fields) >= 3; fields = fields[3:] {
		if value := fields[2]; !slices.Contains([]string{"set", "unset", "unspecified"}, value) {
			values[fields[0]] = value
		}
	}
	return values, err
}
