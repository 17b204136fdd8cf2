package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
)

// anywhere measures a script that needs no repository.
func anywhere(script string) func() measure {
	return func() measure { return sh(root, script) }
}

// shared makes one repository, when it is first needed, for scripts that only read.
func shared(s shape) func(script string) func() measure {
	clone := sync.OnceValue(func() string {
		clone := s.generate() + "/clone"
		s.checkReading(clone)
		return clone
	})
	return func(script string) func() measure {
		return func() measure { return sh(clone(), script) }
	}
}

// checkReading checks that lump finds in a clone what the shape describes. If it
// took no commit for a marker, or no branch for its own, its times would mean little.
func (s shape) checkReading(clone string) {
	toDo := s.contexts - s.finished - s.open
	checkLines(clone, status, "^finished ", s.finished)
	checkLines(clone, status, "^branchPushed ", s.open)
	checkLines(clone, plan, "^Document @src/", toDo)
	if s.conflicted > 0 {
		checkLines(clone, status, fmt.Sprintf(" %d ready, %d conflicted", s.open-s.conflicted, s.conflicted), 1)
	}
}

// once measures a script that edits every context, in a new repository.
func (s shape) once(script string) func() measure {
	return func() measure {
		dir := s.generate()
		defer os.RemoveAll(dir)
		m := sh(dir+"/clone", script)
		checkLines(dir+"/remote.git", "git log --branches --patch", "^+edited$", s.contexts)
		return m
	}
}

// run measures a whole run, with the making of its worktrees, and checks that it did the work.
func (s shape) run() measure {
	dir := s.generate()
	defer os.RemoveAll(dir)
	m := sh(dir+"/clone", `XDG_CACHE_HOME="$0/cache" lump run x`, dir)
	checkPushed(dir, "x", s.contexts, strings.Count(s.settings, "echo edited"))
	return m
}

// checkPushed checks that the remote has a lump's markers, and in them a line from each step.
func checkPushed(dir, lump string, contexts, steps int) {
	markers := fmt.Sprintf("git log --branches --grep='^LUMP: %s - '", lump)
	checkLines(dir+"/remote.git", markers+" --format=%s", "^LUMP: ", contexts)
	checkLines(dir+"/remote.git", markers+" --patch", "^+edited$", contexts*steps)
}

// checkLines checks how many of the lines that a command prints match a pattern of grep's.
func checkLines(dir, command, pattern string, want int) {
	// grep fails when it counts none, which may be the right number.
	script := `got=$(` + command + ` | { grep -c -- "$0" || true; })
		test "$got" = "$1" || { echo "$got lines match $0, want $1" >&2; exit 1; }`
	sh(dir, script, pattern, fmt.Sprint(want))
}

// stepCost measures what some settings add to a step: a run of 100 contexts with five
// steps each, less the same run without them. What they cost once in a run is included.
func stepCost(settings string) func() measure {
	const contexts, steps = 100, 5
	lump := "steps:\n" + strings.Repeat("  - run: echo edited >>{FILE}\n", steps)
	return func() measure {
		with := shape{contexts: contexts, settings: settings + lump}.run()
		without := shape{contexts: contexts, settings: lump}.run()
		with.time = (with.time - without.time) / (contexts * steps)
		return with
	}
}
