package audit

import (
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// discards reports whether a command gives a tracked file another content, and keeps none of its edits.
func (c command) discards(file string) bool {
	switch c.name {
	case "reset":
		// With the second option, `git stash` has run it.
		return c.has("", "--hard") && !c.has("", "--no-recurse-submodules")
	case "checkout", "restore", "switch":
		onlyUnstages := c.has("S", "--staged") && !c.has("W", "--worktree")
		namesFile := slices.ContainsFunc(c.operands, func(operand string) bool { return mayLieIn(file, operand) })
		return namesFile && !onlyUnstages || c.has("f", "--force") && len(c.operands) <= 1
	}
	return false
}

// stashes returns 1 for a command that puts edits in the stash, and -1 for one that brings them back.
func (c command) stashes() int {
	action := ""
	if len(c.operands) > 0 {
		action = c.operands[0]
	}
	switch {
	case c.name != "stash" || slices.Contains([]string{"clear", "create", "drop", "list", "show", "store"}, action):
		return 0
	case slices.Contains([]string{"apply", "branch", "pop"}, action):
		return -1
	}
	return 1
}

// removes reports whether a command can remove such a file, wherever it lies.
// `git stash` does so by running `git clean` or `git add`.
func (c command) removes(file Untracked) bool {
	switch c.name {
	case "clean":
		return !c.has("n", "--dry-run") && (!file.IsIgnored || c.has("xX", ""))
	case "add":
		return !file.IsIgnored || c.has("f", "--force")
	case "mv", "sparse-checkout":
		return true
	case "rm":
		return file.InSubmodule
	case "submodule--helper":
		return file.InSubmodule && slices.Contains(c.operands, "deinit")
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
