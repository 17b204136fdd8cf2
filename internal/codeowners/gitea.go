package codeowners

import (
	"regexp"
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
	pattern = strings.TrimPrefix(pattern, "/")
	// Recent versions of Gitea take these for globs.
	if strings.HasPrefix(pattern, "*") || strings.Contains(pattern, "/*") {
		pattern = expressionOfGlob(pattern)
	}
	expression, err := regexp2.Compile("^" + pattern + "$")
	if err != nil {
		return nil
	}
	expression.MatchTimeout = matchTimeout
	return func(path string) bool {
		matched, _ := expression.MatchString(path)
		return matched
	}
}

// expressionOfGlob reads a glob as Gitea does, whose wildcards match slashes too.
func expressionOfGlob(glob string) string {
	var expression strings.Builder
	openBraces := 0
	for _, part := range globParts.FindAllString(glob, -1) {
		switch {
		case part[0] == '*':
			part = ".*"
		case part == "?":
			part = "."
		case strings.HasPrefix(part, "[!"):
			part = "[^" + part[2:]
		case part[0] == '[':
			// Any other class means the same in an expression.
		case part == "{":
			openBraces++
			part = "("
		case part == "," && openBraces > 0:
			part = "|"
		case part == "}" && openBraces > 0:
			openBraces--
			part = ")"
		default:
			part = regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}
		expression.WriteString(part)
	}
	return expression.String()
}

// globParts finds stars, a class, an escaped character or any other one.
var globParts = regexp.MustCompile(`\*+|\[[^]]*]|\\?.`)
