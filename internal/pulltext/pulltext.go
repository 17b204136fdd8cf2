// Package pulltext writes a pull request's title and body from facts about its
// branch. It is pure. Start at Write.
package pulltext

import (
	"fmt"
	"strings"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/workspace"
)

// A forge cuts a long title, and half a marker may read as another context's. The
// parts of a body add up to less than the 60,000 bytes that every forge takes.
const (
	longestTitle   = 200
	longestProse   = 10_000
	longestPrompt  = 5_000
	longestChecks  = 2_500
	longestMarkers = 35_000
)

// Settings are the lump's templates. The engine's PullRequestSettings explains them.
type Settings struct {
	Title, Body       string
	Labels, Reviewers []string
}

// Facts are what is known of a branch.
type Facts struct {
	Lump string
	// Markers are those of its commits, with the contexts' full names.
	Markers []workspace.Marker
	// Attempts has, for each marker, the attempts that this clone recorded.
	Attempts [][]record.Attempt
	// Verified is set if the lump's verify passed on its final tree.
	Verified bool
	// Lookup gives the values of placeholders, and Mask hides secrets.
	Lookup template.Lookup
	Mask   func(string) string
}

// Text is what a pull request says.
type Text struct {
	Title, Body       string
	Labels, Reviewers []string
	// Incomplete is set if the body had no room for every marker.
	Incomplete bool
}

// Write fills in the templates, and adds an account of the work and the markers.
func Write(settings Settings, facts Facts) (Text, error) {
	x := &expander{facts: facts}
	text := Text{Title: markdown.OneLine(x.expand(settings.Title, markdown.OneLine))}
	for _, source := range settings.Labels {
		if label := x.expand(source, markdown.OneLine); label != "" {
			text.Labels = append(text.Labels, label)
		}
	}
	for _, source := range settings.Reviewers {
		for reviewer := range strings.FieldsSeq(x.expand(source, markdown.OneLine)) {
			text.Reviewers = append(text.Reviewers, strings.TrimPrefix(reviewer, "@"))
		}
	}

	markers := markerLines(facts.Markers)
	if text.Title == "" {
		text.Title = defaultTitle(markers)
	}
	prose := cut(x.expand(settings.Body, markdown.Escape), longestProse) + "\n\n" + facts.safe(account(facts))
	shown := fitting(markers, longestMarkers)
	text.Body = strings.TrimSpace(prose) + "\n\n### Markers\n\nlump reads these lines to learn what is done.\n\n"
	text.Body += markdown.Fenced(strings.Join(shown, "\n"))
	if len(shown) < len(markers) {
		text.Body += fmt.Sprintf("\nand %d more.\n", len(markers)-len(shown))
		text.Incomplete = true
	}
	return text, x.err
}

// safe returns users' text without secrets, and without anything that reads as a marker.
func (f Facts) safe(text string) string { return workspace.Defuse(f.Mask(text)) }

// expander fills in templates, and keeps the first error.
type expander struct {
	facts Facts
	err   error
}

func (x *expander) expand(text string, escape func(string) string) string {
	expanded, err := template.Parse(text).ExpandEscaped(x.facts.Lookup, escape)
	if x.err == nil {
		x.err = err
	}
	return x.facts.safe(expanded)
}

func markerLines(markers []workspace.Marker) []string {
	lines := make([]string, len(markers))
	for i, marker := range markers {
		if len(marker.String()) > longestTitle/2 {
			marker = marker.Short()
		}
		lines[i] = marker.String()
	}
	return lines
}

// defaultTitle lists the markers, so that a squash, which takes the title, keeps them.
func defaultTitle(markers []string) string {
	const roomForCount = 20
	shown := fitting(markers, longestTitle-roomForCount)
	title := strings.Join(shown, ", ")
	if len(shown) < len(markers) {
		title += fmt.Sprintf(" and %d more", len(markers)-len(shown))
	}
	return title
}

// fitting returns as many whole lines as fit in size bytes, and at least one.
func fitting(lines []string, size int) []string {
	for i, line := range lines {
		size -= len(line) + len(", ")
		if size < 0 && i > 0 {
			return lines[:i]
		}
	}
	return lines
}

// cut returns at most size bytes of text, and no half of a character.
func cut(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}
