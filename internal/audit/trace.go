package audit

import (
	"slices"
	"strings"

	"github.com/lump/lump/internal/plainfile"
)

// trace is the git commands that steps have run. Some, such as `git stash` and
// `git branch -D`, leave no other sign of who ran them.
type trace struct {
	// lines has the words of each that is not harmless, and names the names of all, with aliases resolved.
	lines [][]string
	names []string
	// added has the words after "add" in each `git add`.
	added []string
}

// TraceEnv returns the environment in which git lists its commands in a file.
func TraceEnv(path string) map[string]string {
	return map[string]string{"GIT_TRACE2": path, "GIT_TRACE2_BRIEF": "true"}
}

// readTrace reads the file of TraceEnv. One that is missing has no commands.
func readTrace(path string) trace {
	content, _ := plainfile.Read(path)
	var t trace
	for line := range strings.Lines(string(content)) {
		words := wordsOf(line)
		switch {
		case len(words) < 2:
		case words[0] == "start" && commandOf(words[1:]) == "add":
			t.added = append(t.added, words[slices.Index(words, "add")+1:]...)
		case words[0] == "start" && !slices.Contains(harmless, commandOf(words[1:])):
			t.lines = append(t.lines, words[1:])
		case words[0] == "cmd_name":
			t.names = append(t.names, words[1])
		}
	}
	return t
}

// wordsOf also splits at a space that git has quoted.
func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ':\n", r) })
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

// commandOf returns the first word after git's own options.
func commandOf(line []string) string {
	for i := 1; i < len(line); i++ {
		if line[i] == "-C" || line[i] == "-c" {
			i++
		} else if !strings.HasPrefix(line[i], "-") {
			return line[i]
		}
	}
	return ""
}

func (t trace) mayMoveBranches() bool {
	return slices.ContainsFunc(t.names, func(name string) bool { return !slices.Contains(harmless, name) })
}

func (t trace) mayWipeFiles() bool {
	return t.hasAny("checkout", "checkout-index", "clean", "read-tree", "rebase", "reset", "restore", "revert", "rm", "stash", "switch")
}

func (t trace) hasAny(commands ...string) bool {
	return slices.ContainsFunc(t.names, func(name string) bool { return slices.Contains(commands, name) })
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
