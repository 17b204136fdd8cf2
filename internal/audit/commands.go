package audit

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// Commands tells what the git commands of steps may have done to the files of a workspace.
// A trace does not say in which folder each ran, so its answers hold for any folder.
type Commands struct {
	// removers are those of all that can remove a file that the commit lacks.
	all, removers []command
	isUnknown     bool
}

// UserTraces reports whether TraceEnv would take the place of a setting of the user's.
func UserTraces() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("GIT_TRACE2")))
}

// ReadCommands reads the file of TraceEnv, of steps that ran in the workspace dir.
func ReadCommands(file, dir string) Commands {
	t := readTrace(file)
	resolved, _ := filepath.EvalSymlinks(dir)
	for _, c := range t.commands {
		for i, operand := range c.operands {
			for _, top := range []string{dir, resolved} {
				if inside, err := filepath.Rel(top, operand); err == nil && filepath.IsAbs(operand) && filepath.IsLocal(inside) {
					c.operands[i] = inside
				}
			}
		}
	}
	removers := slices.DeleteFunc(slices.Clone(t.commands), func(c command) bool {
		return !c.removes(false) || c.name == "add" && !t.mayWipeFiles()
	})
	return Commands{all: t.commands, removers: removers}
}

// AnyCommands returns those of steps that had no TraceEnv, and so may have removed anything.
func AnyCommands() Commands { return Commands{isUnknown: true} }

// MayRemoveAny reports whether MayRemove can hold for any file.
func (c Commands) MayRemoveAny() bool { return c.isUnknown || len(c.removers) > 0 }

// MayRemove reports whether they may have removed a file or a folder that the commit lacks.
func (c Commands) MayRemove(file string, isIgnored bool) bool {
	return c.isUnknown || slices.ContainsFunc(c.removers, func(c command) bool { return c.removes(isIgnored) && c.reaches(file) })
}

// Discard reports whether they have dropped the edits that a tracked file had.
func (c Commands) Discard(file string) bool {
	// `git stash` resets the files too.
	isUnstashing := func(c command) bool {
		return c.name == "stash" && (slices.Contains(c.operands, "pop") || slices.Contains(c.operands, "apply"))
	}
	return !slices.ContainsFunc(c.all, isUnstashing) && slices.ContainsFunc(c.all, func(c command) bool {
		switch c.name {
		case "reset":
			return c.has("", "--hard")
		case "checkout", "restore":
			onlyUnstages := c.has("S", "--staged") && !c.has("W", "--worktree")
			return !onlyUnstages && slices.ContainsFunc(c.operands, func(operand string) bool { return mayLieIn(file, operand) })
		}
		return false
	})
}

// AddedByName reports whether a path was named to `git add` from the top, as `git submodule add` does.
func (c Commands) AddedByName(file string) bool {
	isFile := func(operand string) bool { return path.Clean(operand) == file }
	return slices.ContainsFunc(c.all, func(c command) bool { return c.name == "add" && slices.ContainsFunc(c.operands, isFile) })
}

// removes reports whether a command can remove a file that the commit lacks.
// `git stash` does so by running `git clean` or `git add`.
func (c command) removes(isIgnored bool) bool {
	switch c.name {
	case "clean":
		return !c.has("n", "--dry-run") && (!isIgnored || c.has("xX", ""))
	case "add":
		// What is in the index goes at the next `git reset --hard`.
		return !isIgnored || c.has("f", "--force")
	case "mv", "sparse-checkout":
		return true
	case "rm":
		// It takes a submodule's files along.
		return !isIgnored
	case "submodule--helper":
		return !isIgnored && slices.Contains(c.operands, "deinit")
	}
	return false
}

// reaches reports whether a file may lie among the paths that a command was given.
func (c command) reaches(file string) bool {
	switch c.name {
	case "clean":
		if !c.has("X", "") && isSpared(file, c.excludes) {
			return false
		}
	case "mv", "rm":
		// They refuse a file that git does not track, but not a folder that has one.
		named := c.operands
		if c.name == "mv" && len(named) > 0 {
			named = named[:len(named)-1]
		}
		return slices.ContainsFunc(named, func(operand string) bool { return mayLieIn(path.Dir(file), operand) })
	case "sparse-checkout", "submodule--helper":
		return true
	}
	return len(c.operands) == 0 || slices.ContainsFunc(c.operands, func(pathspec string) bool {
		return path.IsAbs(pathspec) || strings.ContainsAny(pathspec, `*?[\:`) || mayLieIn(file, pathspec)
	})
}

// mayLieIn reports whether a path, read in some folder, names a file or a folder above it.
func mayLieIn(file, named string) bool {
	below := path.Clean("/" + named)
	return below == "/" || strings.Contains("/"+file+"/", below+"/")
}

// isSpared reports whether the patterns of `git clean --exclude` name a file or a folder above it.
func isSpared(file string, patterns []string) bool {
	var rules []gitignore.Pattern
	for _, pattern := range patterns {
		rules = append(rules, gitignore.ParsePattern(pattern, nil))
	}
	return gitignore.NewMatcher(rules).Match(strings.Split(file, "/"), false)
}
