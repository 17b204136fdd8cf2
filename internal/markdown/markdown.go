// Package markdown keeps text from users and agents as text, in pull requests,
// issues and job summaries.
package markdown

import (
	"regexp"
	"strings"
	"sync"
)

var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\\\`*\\[\\]<>|~&$]|\\b_|_\\b|^[-+/]")
})

// otherReference matches "!1", a pull request on GitLab and Gitea, "GH-1", an issue on
// GitHub, and the end of an issue's address, which "fixes" before it would close.
var otherReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(!|\bgh-|/issues/)(\d)`)
})

// Escape returns text on one line, where it cannot be markup, a mention, a
// reference to an issue or one of GitLab's quick actions.
func Escape(text string) string {
	text = markup().ReplaceAllString(OneLine(text), `\$0`)
	// A forge takes "@name" for a mention and "#1" for a reference even after a
	// backslash. A zero-width space after the sign stops that.
	text = otherReference().ReplaceAllString(text, "${1}\u200b${2}")
	return strings.NewReplacer("@", "@\u200b", "#", "#\u200b").Replace(text)
}

// Fenced returns a code block that nothing in text can end.
func Fenced(text string) string {
	fence := fenceFor(text, 3)
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}

// Code returns one line of text as inline code that nothing in it can end.
func Code(line string) string {
	fence := fenceFor(line, 1)
	return fence + " " + line + " " + fence
}

// fenceFor returns more backticks than text has in a row, and no fewer than least.
func fenceFor(text string, least int) string {
	longest, run := 0, 0
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", max(longest+1, least))
}

// OneLine returns text with each run of white space as one space.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
