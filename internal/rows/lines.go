package rows

import (
	"encoding/json"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/internal/document"
)

// Output is the format of what a program prints: JSON, JSON Lines, or lines.
func Output(src *document.Source, name NameKey) (int, iter.Seq2[*document.Node, error]) {
	if plain := withoutColour(src.Text); isJSON(plain) {
		return document.JSONRows(&document.Source{Name: src.Name, Text: plain})
	}
	return lines(src, name)
}

func isJSON(text string) bool {
	// A list of plain lines may start with a file named [slug].tsx, so a bracket
	// alone does not make the output JSON: what follows must fit too.
	startsAsJSON := regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(["{\]]|-?\d+\s*(,|\]\s*$))|"[^\n]*"\s*(\n|$))`)
	if !startsAsJSON.MatchString(text) {
		return false
	}
	// A path in git's quotes looks like a JSON string, so then every line must fit.
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	first = strings.TrimSpace(first)
	if unquote(first) == first {
		return true
	}
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" && !json.Valid([]byte(line)) {
			return false
		}
	}
	return true
}

// printedAs is the Ref of a line's node if the line had colour codes or git's
// quotes. It is the line with them.
type printedAs string

func lines(src *document.Source, _ NameKey) (count int, rows iter.Seq2[*document.Node, error]) {
	for line := range strings.Lines(src.Text) {
		if strings.TrimSpace(line) != "" {
			count++
			if count > MaxRows {
				break
			}
		}
	}
	return count, func(yield func(*document.Node, error) bool) {
		n := document.Node{Kind: document.Scalar, Pos: document.Pos{Source: src}}
		for line := range strings.Lines(src.Text) {
			line = strings.TrimSpace(line)
			n.Pos.Line++
			n.Text = unquote(strings.TrimSpace(withoutColour(line)))
			n.Ref = nil
			if n.Text != line {
				n.Ref = printedAs(line)
			}
			if n.Text != "" && !yield(&n, nil) {
				return
			}
		}
	}
}

// withoutColour drops the terminal codes of a tool that is set to always use them.
func withoutColour(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return ansi.Strip(text)
}

// unquote reads a path as git prints one that has an unusual character, such as
// "caf\303\251.py". Any other line stays as it is: git uses quotes only around a
// path that needs a backslash. Its escapes are a subset of Go's.
func unquote(line string) string {
	if !strings.HasPrefix(line, `"`) || !strings.Contains(line, `\`) {
		return line
	}
	path, err := strconv.Unquote(line)
	if err != nil {
		return line
	}
	return path
}
