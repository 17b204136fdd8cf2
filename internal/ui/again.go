package ui

import (
	"cmp"
	"slices"
	"strings"
)

// Again has the parts of a command line that a suggested command repeats, each quoted for a shell.
type Again struct {
	// Runner is the program for the next run, if that is not lump.
	Runner string
	// Folder has the -C flags, and Lump is the lump's name with the flags that override its file.
	Folder, Lump string
	// Bounds keep contexts out of every run, as --exclude does. Selectors choose those of this one.
	Bounds, Selectors string
	// Redo is --redo, which costs as much each time. Count is --limit or --sample.
	Redo, Count string
	// Pace has the flags that say how fast and how far a run goes.
	Pace string
}

// command returns a command on the lump, with more words.
func (a Again) command(verb string, more ...string) string {
	program := "lump"
	if verb == "run" {
		program = cmp.Or(a.Runner, program)
	}
	all := slices.Concat([]string{program, a.Folder, verb, a.Lump}, more)
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return word == "" }), " ")
}

// pushNote returns what ends a line that suggests a run, for a lump that pushes to a remote or, with "", to none.
func pushNote(remote string, onlyApproved bool) string {
	switch {
	case remote == "":
		return ""
	case onlyApproved:
		return "  # pushes approved work to " + remote
	}
	return "  # pushes to " + remote
}
