package recipes

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/steps"
)

// How much of each stream goes back to an agent. Compilers put the cause first
// and test runners last, and every token between is paid for.
const (
	feedbackHead = 4 << 10
	feedbackTail = 12 << 10
)

// excerpt returns what a verifier printed, fit for a prompt.
func excerpt(result steps.Result) string {
	return strings.TrimSpace(shorten(result.Output) + "\n" + shorten(result.Stderr))
}

// shorten removes terminal codes, NUL bytes and the middle of a long text.
func shorten(text string) string {
	text = ansi.Strip(strings.ToValidUTF8(text, ""))
	text = strings.ReplaceAll(text, "\x00", "")
	if len(text) > feedbackHead+feedbackTail {
		text = text[:feedbackHead] + "\n[… the middle is left out …]\n" + text[len(text)-feedbackTail:]
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}

func restoredNotice(paths []string) string {
	return "You may not change these files, so your changes to them were undone: " + list(paths) + ". Do the task without changing them."
}

func list(paths []string) string {
	const shown = 20
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}

// opening returns the start of a text, for a message of one line.
func opening(text string) string {
	const shown = 200
	text = strings.Join(strings.Fields(text[:min(len(text), 2*shown)]), " ")
	if len(text) > shown {
		text = text[:shown] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
