package audit

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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
	// Git's own output has the path without links.
	resolved, _ := filepath.EvalSymlinks(dir)
	for _, c := range t.commands {
		for i, operand := range c.operands {
			c.operands[i] = relativeTo(resolved, relativeTo(dir, operand))
		}
	}
	removers := slices.DeleteFunc(slices.Clone(t.commands), func(c command) bool {
		// These lose a file only with a command such as `git reset --hard`.
		onlyStages := (c.name == "add" || c.name == "mv") && !t.mayWipeFiles()
		return onlyStages || !c.removes(Untracked{InSubmodule: true})
	})
	return Commands{all: t.commands, removers: removers}
}

// relativeTo shortens an absolute path that lies in a folder, and leaves any other word as it is.
func relativeTo(dir, word string) string {
	if inside, err := filepath.Rel(dir, word); err == nil && filepath.IsAbs(word) && filepath.IsLocal(inside) {
		return inside
	}
	return word
}

// AnyCommands returns those of steps that had no TraceEnv, and so may have removed anything.
func AnyCommands() Commands { return Commands{isUnknown: true} }

// MayRemoveAny reports whether MayRemove can hold for any file.
func (c Commands) MayRemoveAny() bool { return c.isUnknown || len(c.removers) > 0 }

// Untracked is a file or a folder that the commit lacks.
type Untracked struct {
	Path                   string
	IsIgnored, InSubmodule bool
}

// MayRemove reports whether they may have removed it.
func (c Commands) MayRemove(file Untracked) bool {
	return c.isUnknown || slices.ContainsFunc(c.removers, func(c command) bool { return c.removes(file) && c.reaches(file.Path) })
}

// Discard reports whether they have dropped the edits that a tracked file had.
func (c Commands) Discard(file string) bool {
	stashes := 0
	for _, command := range c.all {
		if command.discards(file) {
			return true
		}
		stashes += command.stashes()
	}
	return stashes > 0
}

// AddedByName reports whether a path was named to `git add` from the top, as `git submodule add` does.
func (c Commands) AddedByName(file string) bool {
	isFile := func(operand string) bool { return path.Clean(operand) == file }
	return slices.ContainsFunc(c.all, func(c command) bool { return c.name == "add" && slices.ContainsFunc(c.operands, isFile) })
}
