package audit

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Commands tells what the git commands of steps may have done to the files that a commit lacks.
// A trace does not say in which folder each ran, so its answers hold for any folder.
type Commands struct {
	commands  []command
	isUnknown bool
}

// UserTraces reports whether TraceEnv would take the place of a setting of the user's.
func UserTraces() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("GIT_TRACE2")))
}

// ReadCommands reads the file of TraceEnv.
func ReadCommands(path string) Commands { return Commands{commands: readTrace(path).commands} }

// AnyCommands returns those of steps that had no TraceEnv, and so may have done anything.
func AnyCommands() Commands { return Commands{isUnknown: true} }

// MayRemoveAny reports whether MayRemove holds for any file.
func (c Commands) MayRemoveAny() bool {
	return c.isUnknown || slices.ContainsFunc(c.commands, func(c command) bool { return c.removes(false) })
}

// MayRemove reports whether they may have removed a file or a folder, given from the top of the workspace.
func (c Commands) MayRemove(file string, isIgnored bool) bool {
	return c.isUnknown || slices.ContainsFunc(c.commands, func(c command) bool { return c.removes(isIgnored) && c.reaches(file) })
}

// MayAddByName reports whether a path was named to `git add`, as `git submodule add` does.
func (c Commands) MayAddByName(file string) bool {
	endsLikeFile := func(operand string) bool { return path.Base(operand) == path.Base(file) }
	return c.isUnknown || slices.ContainsFunc(c.commands, func(c command) bool {
		return c.name == "add" && slices.ContainsFunc(c.arguments().operands, endsLikeFile)
	})
}

// removes reports whether a command can remove a file that the commit lacks.
// `git stash` does so by running `git clean` or `git add`.
func (c command) removes(isIgnored bool) bool {
	args := c.arguments()
	switch c.name {
	case "clean":
		return !args.has("n", "--dry-run") && (!isIgnored || args.has("xX", ""))
	case "add":
		// What is in the index goes at the next `git reset --hard`.
		return args.has("f", "--force")
	case "mv", "sparse-checkout":
		return true
	case "rm":
		// It takes a submodule's files along.
		return !isIgnored
	case "submodule--helper":
		return !isIgnored && slices.Contains(args.operands, "deinit")
	}
	return false
}

// reaches reports whether a file may lie among the paths that a command was given.
func (c command) reaches(file string) bool {
	args := c.arguments()
	switch c.name {
	case "clean":
		if !args.has("X", "") && isSpared(file, args.excludes) {
			return false
		}
	case "mv":
		args.operands = args.operands[:max(0, len(args.operands)-1)]
		fallthrough
	case "rm":
		// They refuse a file that git does not track, but not a folder that has one.
		file = path.Dir(file)
	case "sparse-checkout", "submodule--helper":
		return true
	}
	return len(args.operands) == 0 || slices.ContainsFunc(args.operands, func(pathspec string) bool { return mayHold(pathspec, file) })
}

// mayHold reports whether a pathspec, read in some folder, names a file or a folder above it.
func mayHold(pathspec, file string) bool {
	below := path.Clean("/" + pathspec)
	isPlain := below != "/" && !path.IsAbs(pathspec) && !strings.ContainsAny(pathspec, `*?[\:`)
	return !isPlain || strings.Contains("/"+file+"/", below+"/")
}

// isSpared reports whether the patterns of `git clean --exclude` name a file or a folder above it.
func isSpared(file string, patterns []string) bool {
	isNegated := func(pattern string) bool { return strings.HasPrefix(pattern, "!") }
	return !slices.ContainsFunc(patterns, isNegated) && slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			pattern = "**/" + pattern
		}
		matches, _ := doublestar.Match(path.Join("/", pattern, "**"), "/"+file)
		return matches
	})
}
