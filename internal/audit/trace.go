package audit

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/lump/lump/internal/plainfile"
)

// trace is the git commands that steps have run. Some, such as `git stash` and
// `git branch -D`, leave no other sign of who ran them.
type trace struct {
	commands []command
	// lines has the words of each that is not harmless, with a refspec as two.
	lines [][]string
	// names are those of all, with aliases resolved.
	names []string
}

// TraceEnv returns the environment in which git lists its commands in a file.
func TraceEnv(path string) map[string]string {
	return map[string]string{"GIT_TRACE2": path, "GIT_TRACE2_BRIEF": "true"}
}

// traceLine matches the kinds of line that count, and the others that have a command's
// words. Git quotes those as for a shell, and they may hold what looks like more lines.
var traceLine = regexp.MustCompile(`(?m)^(cmd_name|start|child_start|alias|exec)\S* ((?:'[^']*'|\\.|[^'\\\n])+)`)

// readTrace reads the file of TraceEnv. One that is missing has no commands.
func readTrace(path string) trace {
	content, _ := plainfile.Read(path)
	var t trace
	for _, match := range traceLine.FindAllStringSubmatch(strings.ToValidUTF8(string(content), "?"), -1) {
		switch kind, rest := match[1], match[2]; kind {
		case "cmd_name":
			name, _, _ := strings.Cut(rest, " ")
			t.names = append(t.names, name)
		case "start":
			line, _ := shell.Fields(rest, nil)
			t.add(line)
		}
	}
	return t
}

func (t *trace) add(line []string) {
	c := commandOf(line)
	t.commands = append(t.commands, c)
	if slices.Contains(harmless, c.name) {
		return
	}
	// No ref has a space in its name.
	words := slices.DeleteFunc(line, func(word string) bool { return strings.Contains(word, " ") })
	t.lines = append(t.lines, strings.Split(strings.Join(words, ":"), ":"))
}

// harmless are the usual commands that cannot move a branch or change the stash.
var harmless = []string{
	"add", "apply", "blame", "cat-file", "check-ignore", "config", "describe", "diff", "for-each-ref", "grep", "log",
	"ls-files", "ls-tree", "merge-base", "mv", "restore", "rev-list", "rev-parse", "rm", "show", "show-ref", "status", "version",
}

// mentions reports whether any command but a harmless one has a branch among its words, or may have read its name.
func (t trace) mentions(ref string) bool {
	namesBranch := func(word string) bool {
		start, end, isPattern := strings.Cut(word, "*")
		matches := isPattern && strings.HasPrefix(start, "refs/heads/") && strings.HasPrefix(ref, start) && strings.HasSuffix(ref, end)
		return word == ref || "refs/heads/"+word == ref || matches
	}
	return slices.ContainsFunc(t.lines, func(line []string) bool {
		readsNames := slices.Contains(line, "update-ref") && slices.Contains(line, "--stdin")
		return readsNames || slices.ContainsFunc(line, namesBranch)
	})
}

func (t trace) mayMoveBranches() bool {
	return slices.ContainsFunc(t.names, func(name string) bool { return !slices.Contains(harmless, name) })
}

func (t trace) mayWipeFiles() bool {
	wiping := []string{"checkout", "checkout-index", "clean", "read-tree", "rebase", "reset", "restore", "revert", "rm", "stash", "switch"}
	return slices.ContainsFunc(t.names, func(name string) bool { return slices.Contains(wiping, name) })
}

func (t trace) mayChangeStash() bool {
	return slices.ContainsFunc(t.lines, func(line []string) bool {
		if slices.Contains([]string{"expire", "delete", "drop"}, wordAfter(line, "reflog")) {
			return true
		}
		onlyReads := slices.Contains([]string{"list", "show"}, wordAfter(line, "stash")) || wordAfter(line, "reflog") == "show"
		return !onlyReads && (slices.Contains(line, "stash") || slices.Contains(line, stashRef))
	})
}

// wordAfter returns the one that follows a word's first place in a line, or "".
func wordAfter(line []string, word string) string {
	if at := slices.Index(line, word); at >= 0 && at+1 < len(line) {
		return line[at+1]
	}
	return ""
}
