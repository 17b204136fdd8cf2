package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pos is a place in a source. Line and Column count from 1; 0 is unknown.
type Pos struct {
	Source       *Source
	Line, Column int
}

func (p Pos) String() string {
	switch {
	case p.Source == nil:
		return ""
	case p.Line == 0:
		return p.Source.Name
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.Source.Name, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.Source.Name, p.Line, p.Column)
}

// Errorf describes a mistake at this place.
func (p Pos) Errorf(format string, args ...any) *Error {
	return &Error{Pos: p, Message: fmt.Sprintf(format, args...)}
}

// An Error is one mistake in a document.
type Error struct {
	Pos     Pos
	Message string
	// Legal marks valid YAML that its writer is unlikely to have meant.
	Legal bool
}

// Error gives the position and the message, then the source line.
func (e *Error) Error() string {
	if e.Pos.Source == nil {
		return e.Message
	}
	return e.Pos.String() + ": " + e.Message + e.Pos.excerpt()
}

func (p Pos) excerpt() string {
	const width = 120
	line, column := p.Source.line(p.Line), p.Column
	if strings.TrimSpace(line) == "" {
		return ""
	}
	for ; column > width && line != ""; column-- {
		_, size := utf8.DecodeRuneInString(line)
		line = line[size:]
	}
	line = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, clip(line, width+40))
	excerpt := fmt.Sprintf("\n%5d | %s", p.Line, line)
	if column > 0 {
		excerpt += fmt.Sprintf("\n      | %*s", min(column, width), "^")
	}
	return excerpt
}

func clip(s string, runes int) string {
	for i := range s {
		runes--
		if runes < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// Errors collects mistakes, so that the user sees them all at once.
type Errors []*Error

// Addf records a mistake.
func (list *Errors) Addf(at Pos, format string, args ...any) {
	*list = append(*list, at.Errorf(format, args...))
}

// Add records an error. One that has no position of its own is placed at at.
func (list *Errors) Add(at Pos, err error) {
	switch err := err.(type) { //nolint:errorlint // A wrapper adds words that must not be lost.
	case nil:
	case Errors:
		*list = append(*list, err...)
	case *Error:
		*list = append(*list, err)
	default:
		list.Addf(at, "%v", err)
	}
}

// Err returns the mistakes in the order of their places, or nil for none.
func (list Errors) Err() error {
	if len(list) == 0 {
		return nil
	}
	name := func(e *Error) string { return Pos{Source: e.Pos.Source}.String() }
	slices.SortStableFunc(list, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(name(a), name(b)), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	// A mistake under a YAML anchor is found again at each alias, and is shown once.
	return slices.CompactFunc(list, func(a, b *Error) bool { return *a == *b })
}

// MaxShown is how many mistakes one message spells out.
const MaxShown = 50

func (list Errors) Error() string {
	var lines []string
	for _, e := range list[:min(len(list), MaxShown)] {
		lines = append(lines, e.Error())
	}
	if len(list) > MaxShown {
		lines = append(lines, "and more")
	}
	return strings.Join(lines, "\n")
}
