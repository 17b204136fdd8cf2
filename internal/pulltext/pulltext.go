// Package pulltext writes a pull request's title and body from facts about its
// branch. It is pure. Start at Write, then Update.
package pulltext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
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
	// Parts are its markers, in order.
	Parts []Part
	// Head is its last commit. Verified is set if the lump's verify passed on that.
	Head     string
	Verified bool
	// Lookup gives the values of placeholders, and Mask hides secrets.
	Lookup template.Lookup
	Mask   func(string) string
}

// Part is one context's share of a branch.
type Part struct {
	// Marker has the context's full name, and Commit is the one that it is in.
	Marker workspace.Marker
	Commit string
	// File is the context's, or its name if it has none.
	File string
	// Attempts are those that this clone recorded.
	Attempts []record.Attempt
}

// PlaceholderNames lists those that only a pull request has. A user's variable of the same name wins.
func PlaceholderNames() []string { return []string{"COUNT", "FILES"} }

func (f Facts) lookup(name string) (string, bool) {
	if value, ok := f.Lookup(name); ok {
		return value, true
	}
	switch name {
	case "COUNT":
		return strconv.Itoa(len(f.Parts)), true
	case "FILES":
		files := make([]string, len(f.Parts))
		for i, part := range f.Parts {
			files[i] = part.File
		}
		return words.Few(slices.Compact(files)), true
	}
	return "", false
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
	text, parts, err := write(settings, facts)
	text.Body, text.Incomplete = parts.render(facts)
	return text, err
}

// write returns the text without its body, and the parts of that.
func write(settings Settings, facts Facts) (Text, body, error) {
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

	if text.Title == "" {
		text.Title = defaultTitle(markerLines(facts.Parts))
	}
	prose := cut(x.expand(settings.Body, markdown.Escape), longestProse)
	return text, body{
		prose: prose,
		work:  facts.safe(work(facts.Parts)),
		seal:  seal{head: facts.Head, title: fingerprint(text.Title, longestTitle), prose: fingerprint(prose, longestProse)},
	}, x.err
}

const markersStart = "### Markers\n\nlump reads these lines to learn what is done.\n\n"

// render returns a body, and whether it had no room for every marker.
func (b body) render(facts Facts) (text string, incomplete bool) {
	markers := markerLines(facts.Parts)
	shown := fitting(markers, longestMarkers)
	text = strings.TrimSpace(b.prose) + "\n\n" + intro(facts) + b.work + "\n" + markersStart + markdown.Fenced(strings.Join(shown, "\n"))
	incomplete = len(shown) < len(markers)
	if incomplete {
		text += fmt.Sprintf("\nand %d more.\n", len(markers)-len(shown))
	}
	return strings.TrimSpace(text+"\n"+b.seal.String()+"\n"+strings.TrimSpace(b.after)) + "\n", incomplete
}

// safe returns users' text without secrets, and without anything that reads as a marker.
func (f Facts) safe(text string) string { return workspace.Defuse(f.Mask(text)) }

// expander fills in templates, and keeps the first error.
type expander struct {
	facts Facts
	err   error
}

func (x *expander) expand(text string, escape func(string) string) string {
	expanded, err := template.Parse(text).ExpandEscaped(x.facts.lookup, escape)
	if x.err == nil {
		x.err = err
	}
	return x.facts.safe(expanded)
}

func markerLines(parts []Part) []string {
	lines := make([]string, len(parts))
	for i, part := range parts {
		marker := part.Marker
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
