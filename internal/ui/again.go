package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// Again has the parts of a command line that a suggested command repeats, each quoted for a shell.
type Again struct {
	// Runner is the program for the next run, if that is not lump.
	Runner string
	// Folder has the -C flags, and Lump is the lump's name with the flags that override its file.
	Folder, Lump string
	// Bounds keep contexts out of every run, as --exclude does. Selectors choose those of this one.
	Bounds, Selectors string
	// ByName are those of Selectors that still match a context after it has run, as --context
	// does and --failed does not.
	ByName string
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

// WithFolder adds the -C flags to the commands that a message suggests, unless they have them.
func (a Again) WithFolder(message string) string {
	if a.Folder == "" {
		return message
	}
	var pairs []string
	for _, start := range []string{"`lump ", "`lump-fleet ", "Next: lump "} {
		complete := start + a.Folder + " "
		pairs = append(pairs, complete, complete, start, complete)
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

// ForContext returns the commands that show a context's work, and that let a person mend it.
func (a Again) ForContext(c engine.Context) []string {
	var verbs []string
	switch c.Status {
	case engine.Failed:
		verbs = []string{"logs", "diff", "shell"}
	case engine.Committed, engine.BranchPushed:
		verbs = []string{"logs", "diff"}
	default:
	}
	var commands []string
	for _, verb := range verbs {
		// For shell, what follows "--" is a command, so a name cannot stand there.
		if verb != "shell" || !strings.HasPrefix(c.Name, "-") {
			commands = append(commands, a.command(verb, nameArgument(c.Name)))
		}
	}
	return commands
}

// ForBranches returns the command that moves on the open branches in a state, or "" if they wait for others.
func (a Again) ForBranches(state engine.BranchState) string {
	switch state {
	case engine.BranchReady:
		return a.command("merge", a.Bounds)
	case engine.BranchWaiting, engine.BranchNeedsPerson:
		return ""
	default:
		return a.command("sync", a.Bounds, "--status", string(state))
	}
}

// nameArgument returns a context's name as a shell takes it, and never as a flag.
func nameArgument(name string) string {
	if strings.HasPrefix(name, "-") {
		return "-- " + words.Quote(name)
	}
	return words.Quote(name)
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
