package audit

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Commands tells what the git commands of steps may have done to the files that a commit lacks.
type Commands struct {
	trace     trace
	isUnknown bool
}

// UserTraces reports whether TraceEnv would take the place of a setting of the user's.
func UserTraces() bool { return os.Getenv("GIT_TRACE2") != "" }

// ReadCommands reads the file of TraceEnv.
func ReadCommands(path string) Commands { return Commands{trace: readTrace(path)} }

// AnyCommands returns those of steps that had no TraceEnv, and so may have done anything.
func AnyCommands() Commands { return Commands{isUnknown: true} }

// MayRemoveUntracked is true after a command that removes what git neither tracks nor ignores.
// With other ignore rules, as in another commit, that can be anything.
func (c Commands) MayRemoveUntracked() bool {
	return c.MayRemoveIgnored() || c.trace.hasAny("clean", "stash")
}

// MayRemoveIgnored is true after a command that removes ignored files too.
func (c Commands) MayRemoveIgnored() bool {
	return c.isUnknown || c.trace.hasAny("sparse-checkout") || slices.ContainsFunc(c.trace.lines, func(line []string) bool {
		switch commandOf(line) {
		case "clean":
			return hasShortOption(line, "xX")
		case "stash":
			return hasShortOption(line, "a") || slices.Contains(line, "--all")
		}
		return false
	})
}

func hasShortOption(line []string, letters string) bool {
	return slices.ContainsFunc(line, func(word string) bool {
		return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.ContainsAny(word, letters)
	})
}

// MayAddByName reports whether a path was named to `git add`, as `git submodule add` does.
// It goes by the path's end, since the command may have run in any folder.
func (c Commands) MayAddByName(file string) bool {
	words := wordsOf(file)
	endsLikeFile := func(word string) bool { return path.Base(word) == path.Base(words[len(words)-1]) }
	return c.isUnknown || len(words) > 0 && slices.ContainsFunc(c.trace.added, endsLikeFile)
}
