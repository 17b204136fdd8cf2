package codeowners

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// parseSections reads the dialects whose patterns are globs.
func parseSections(lines []string, dialect Dialect) [][]rule {
	// A header is "[Name]" or "^[Name][2]", and then the section's default owners.
	header := regexp.MustCompile(`^\^?\[([^\]]+)\](?:\[\d+\])?(\s.*)?$`)
	word := regexp.MustCompile(`(?:\\.|[^\s\\])+`)
	wordsBeforeComment := func(text string) []string {
		words := word.FindAllString(text, -1)
		if i := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); i >= 0 {
			return words[:i]
		}
		return words
	}
	ownersOf := wordsBeforeComment
	if dialect == GitLab {
		// GitLab has no comment at the end of a line. It takes every name and
		// e-mail address that follows the pattern, and passes over other words.
		owner := regexp.MustCompile(`[\w.+-]*@@?[\w./-]*[\w-]`)
		ownersOf = func(text string) []string { return owner.FindAllString(text, -1) }
	}

	sections := make([][]rule, 1)
	names := []string{""}
	current := 0
	var defaults []string
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if match := header.FindStringSubmatch(line); match != nil && dialect != GitHub {
			name := strings.ToLower(match[1])
			if !slices.Contains(names, name) {
				names = append(names, name)
				sections = append(sections, nil)
			}
			current = slices.Index(names, name)
			defaults = ownersOf(match[2])
			continue
		}
		words := wordsBeforeComment(line)
		if len(words) == 0 {
			continue
		}
		pattern, excludes := strings.CutPrefix(words[0], "!")
		if excludes && dialect == GitHub {
			continue
		}
		_, afterPattern, _ := strings.Cut(line, words[0])
		r := rule{matches: matchGitHub(pattern), owners: ownersOf(afterPattern), excludes: excludes}
		if dialect == GitLab {
			r.matches = matchGitLab(pattern)
		}
		// For GitLab, any text after the pattern takes the place of the section's owners.
		overridesDefaults := len(r.owners) > 0 || dialect == GitLab && strings.TrimSpace(afterPattern) != ""
		if !overridesDefaults {
			r.owners = defaults
		}
		sections[current] = append(sections[current], r)
	}
	return sections
}

// Braces are wildcards in a glob, and plain text for the forges. So are brackets for GitHub.
var (
	escapeBraces   = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)
	escapeBrackets = strings.NewReplacer(`\[`, `\[`, `\]`, `\]`, "[", `\[`, "]", `\]`)
)

// matchGitHub reads a pattern much as .gitignore does: a slash before its end ties
// it to the top of the repository, and a folder's name stands for all that is in it.
func matchGitHub(pattern string) func(string) bool {
	pattern, onlyFolder := strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = escapeBrackets.Replace(escapeBraces.Replace(strings.Trim(pattern, "/")))
	switch {
	case onlyFolder:
		return matchGlobs(pattern, pattern+"/**/*")
	case strings.HasSuffix(pattern, "/*"):
		// Unlike in .gitignore, docs/* does not reach into the folders of docs.
		return matchGlobs(pattern, pattern)
	}
	return matchGlobs(pattern, pattern, pattern+"/**/*")
}

// matchGitLab ties a pattern to the top only if it starts with a slash, and takes
// it for a folder only if it ends with one.
func matchGitLab(pattern string) func(string) bool {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**/*"
	}
	pattern, fromTop := strings.CutPrefix(pattern, "/")
	if !fromTop {
		pattern = "**/" + pattern
	}
	pattern = escapeBraces.Replace(pattern)
	return matchGlobs(pattern, pattern)
}

// matchGlobs matches a path against globs that all start with stem.
func matchGlobs(stem string, globs ...string) func(string) bool {
	// Every path is tried against every rule, and this rules most out cheaply.
	literal := longestLiteral(stem)
	return func(path string) bool {
		return strings.Contains(path, literal) &&
			slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
	}
}

// longestLiteral returns text that every match of a glob holds.
func longestLiteral(glob string) string {
	glob, _, _ = strings.Cut(glob, "[")
	longest := ""
	for piece := range strings.FieldsFuncSeq(glob, func(r rune) bool { return strings.ContainsRune(`*?\`, r) }) {
		piece = strings.Trim(piece, "/")
		if len(piece) > len(longest) {
			longest = piece
		}
	}
	return longest
}
