package ui

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// TaskProgress shows the turns of "lump task", with secrets masked.
type TaskProgress struct {
	out  io.Writer
	mask *record.Mask

	// mu guards writes to stream and safe, which come from a child's stdout and stderr at once.
	mu     sync.Mutex
	stream io.WriteCloser // of all that children print; nil unless verbose
	safe   io.WriteCloser

	turns int
	usage steps.Usage
}

// NewTaskProgress returns a display that writes to out.
func NewTaskProgress(out io.Writer, mask *record.Mask, verbose bool) *TaskProgress {
	p := &TaskProgress{out: out, mask: mask}
	if verbose {
		p.safe = Safe(out)
		p.stream = mask.Writer(p.safe)
	}
	return p
}

// Write takes what children print, as it comes.
func (p *TaskProgress) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream != nil {
		// A reader that has gone away does not stop the task.
		_, _ = p.stream.Write(data)
	}
	return len(data), nil
}

// Observe shows an event.
func (p *TaskProgress) Observe(e steps.Event) {
	turn := e.Command != ""
	switch {
	case e.Kind == steps.StepStarted && turn:
		p.turns++
		p.line("", fmt.Sprintf("turn %d: %s", p.turns, e.Command))
	case e.Kind == steps.StepStarted:
		p.line("", e.Name)
	case e.Kind == steps.StepFinished:
		p.usage = p.usage.Add(e.Result.Usage)
		if p.stream != nil {
			return
		}
		p.excerpt(e.Result.Output)
		// Agents chatter on stderr; it matters only when they fail.
		if !turn || !e.Result.OK() {
			p.excerpt(e.Result.Stderr)
		}
	case e.Message != "":
		p.line("", e.Message)
	}
}

// excerpt shows the end of an output.
func (p *TaskProgress) excerpt(output string) {
	const maxLines, maxBytes = 40, 4000
	output = strings.TrimSpace(p.mask.String(output))
	lines := strings.Split(strings.ToValidUTF8(output[max(0, len(output)-maxBytes):], ""), "\n")
	for _, line := range lines[max(0, len(lines)-maxLines):] {
		// A verifier's follow-up is left out here, since the loop shows it in a note.
		if line != "" && !strings.HasPrefix(line, "FOLLOWUP:") {
			p.line("  ", line)
		}
	}
}

func (p *TaskProgress) line(indent, text string) {
	_, _ = fmt.Fprintln(p.out, indent+Printable(p.mask.String(text)))
}

// Close ends the display, and returns the turns and the spend: "3 turns, 6k tokens".
func (p *TaskProgress) Close() string {
	if p.stream != nil {
		_ = p.stream.Close()
		_ = p.safe.Close()
	}
	return strings.TrimSuffix(words.Count(p.turns, "turn")+", "+Spend(p.usage), ", ")
}
