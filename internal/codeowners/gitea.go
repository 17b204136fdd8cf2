package codeowners

import (
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeout ends a pattern that backtracks without end. It then does not match.
const matchTimeout = time.Second

// parseGitea reads a file in which every rule that matches a path adds its owners.
func parseGitea(lines []string) [][]rule {
	var sections [][]rule
	for _, line := range lines {
		words := giteaWords(line)
		if len(words) < 2 {
			continue
		}
		pattern, inverted := strings.CutPrefix(words[0], "!")
		matches := matchGitea(pattern)
		if matches == nil {
			continue
		}
		r := rule{matches: func(path string) bool { return matches(path) != inverted }, owners: words[1:]}
		sections = append(sections, []rule{r})
	}
	return sections
}

// giteaWords splits a line at spaces, up to any "#". A backslash makes the next
// character plain and is dropped, so a pattern needs two for one of its own.
func giteaWords(line string) []string {
	var words []string
	var word strings.Builder
	endWord := func() {
		if word.Len() > 0 {
			words = append(words, word.String())
		}
		word.Reset()
	}
	escaped := false
	for _, r := range line {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\':
			escaped = true
		case r == '#':
			endWord()
			return words
		case r == ' ' || r == '\t':
			endWord()
		default:
			word.WriteRune(r)
		}
	}
	endWord()
	return words
}

// matchGitea reads a regular expression for the whole path, or returns nil if it is
// none. It uses the same library as Gitea, since Go's own has no lookahead.
func matchGitea(pattern string) func(string) bool {
	// Recent versions of Gitea take these for globs.
	if strings.HasPrefix(pattern, "*") || strings.Contains(pattern, "/*") {
		return matchGitHub(pattern)
	}
	expression, err := regexp2.Compile("^" + strings.TrimPrefix(pattern, "/") + "$")
	if err != nil {
		return nil
	}
	expression.MatchTimeout = matchTimeout
	return func(path string) bool {
		matched, _ := expression.MatchString(path)
		return matched
	}
}
