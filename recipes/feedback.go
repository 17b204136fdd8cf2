package recipes

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/steps"
)

// How much of each stream goes back to an agent. Compilers put the cause first
// and test runners last, and every token between is paid for.
const (
	feedbackHead = 4 << 10
	feedbackTail = 12 << 10
)

var terminalCodes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;?]*[A-Za-z]|\x00") })

// excerpt returns what a verifier printed, fit for a prompt.
func excerpt(result steps.Result) string {
	return strings.TrimSpace(shorten(result.Output) + "\n" + shorten(result.Stderr))
}

func shorten(text string) string {
	if len(text) > feedbackHead+feedbackTail {
		text = text[:feedbackHead] + "\n[… the middle is left out …]\n" + text[len(text)-feedbackTail:]
	}
	return strings.TrimSpace(terminalCodes().ReplaceAllString(strings.ToValidUTF8(text, ""), ""))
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
