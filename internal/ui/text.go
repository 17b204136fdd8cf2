// Package ui turns the engine's events and plans into what people and programs
// read: a progress display on a terminal, plain lines elsewhere, or JSON.
//
// Results go to one writer and progress to another. Start at New for a run, and
// at WritePlan and WriteStatus for the rest.
package ui

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// IsTerminal reports whether a stream is a terminal that a person is at.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Printable returns text without what could drive a terminal: escape sequences,
// and every control character but newline and tab.
func Printable(text string) string {
	if strings.IndexByte(text, ansi.ESC) >= 0 {
		text = stripEscapes(text)
	}
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) && c != '\n' && c != '\t' {
			return -1
		}
		return c
	}, text)
}

// stripEscapes goes line by line. Output that was cut may hold a sequence that
// never ends, and that must not hide all the lines after it.
func stripEscapes(text string) string {
	// The parser would take a stray byte such as 0x9b for the start of a sequence.
	lines := strings.Split(strings.ToValidUTF8(text, "\uFFFD"), "\n")
	for i, line := range lines {
		lines[i] = ansi.Strip(line)
	}
	return strings.Join(lines, "\n")
}

// Safe returns a writer that passes on only what is Printable if out is a
// terminal, and everything otherwise. Close it to write the last line.
func Safe(out io.Writer) io.WriteCloser {
	if !IsTerminal(out) {
		return &lineWriter{pass: out}
	}
	return &lineWriter{line: func(line string) error {
		_, err := io.WriteString(out, Printable(line))
		return err
	}}
}

// lineWriter hands on whole lines, since an escape sequence may span two writes.
type lineWriter struct {
	// pass, if set, gets each write as it comes, in place of line.
	pass io.Writer
	line func(string) error
	// rest is the start of a line that has not ended yet.
	rest string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longestLine = 16 << 10
	if w.pass != nil {
		return w.pass.Write(p)
	}
	text := w.rest + string(p)
	w.rest = ""
	for line := range strings.Lines(text) {
		if !strings.HasSuffix(line, "\n") && len(line) < longestLine {
			w.rest = line
		} else if err := w.line(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *lineWriter) Close() error {
	if w.rest == "" {
		return nil
	}
	return w.line(w.rest)
}

// Counts returns counts in order of rank: "2 toDo, 1 finished".
func Counts(counts map[engine.Status]int) string {
	var parts []string
	for _, status := range engine.Statuses() {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	if len(parts) == 0 {
		return "no contexts"
	}
	return strings.Join(parts, ", ")
}

// Duration returns a span of seconds as exactly as matters: "0.4s", "12s", "3m05s", "2h10m".
func Duration(seconds float64) string {
	d := time.Duration(math.Round(seconds)) * time.Second
	switch {
	case seconds < 9.95:
		return fmt.Sprintf("%.1fs", seconds)
	case d < time.Minute:
		return d.String()
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	}
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}

// Spend returns what agents reported, or "" if they reported nothing.
func Spend(u steps.Usage) string {
	var parts []string
	if u.USD > 0 {
		parts = append(parts, dollars(u.USD))
	}
	if u.Tokens() > 0 {
		parts = append(parts, tokens(float64(u.Tokens())))
	}
	return strings.Join(parts, ", ")
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func tokens(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM tokens", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.0fk tokens", n/1e3)
	}
	return fmt.Sprintf("%.0f tokens", n)
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}
