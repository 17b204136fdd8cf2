package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// Options say how a run is shown.
type Options struct {
	// Results gets the summary, or the JSON, and Progress all else.
	Results, Progress io.Writer
	JSON              bool
	// Verbose also shows each step and hook.
	Verbose bool
	// Again is for the commands that are suggested.
	Again Again
	// Sample is set for a pilot, whose summary looks ahead with Jobs at once.
	Sample bool
	Jobs   int
	// Verb is the command's name, if that is not run. With DryRun it changes nothing.
	Verb   string
	DryRun bool
}

// Display shows events. It takes them one at a time.
type Display struct {
	opts Options
	// lines is where progress goes: above the live display while there is one.
	lines  io.Writer
	live   *live
	colour bool
	// output holds, for each context, what it printed of its last line.
	output      map[string]*lineWriter
	total, done int
}

// New returns a display. Close it when the run has ended.
func New(opts Options) *Display {
	return &Display{
		opts:   opts,
		lines:  opts.Progress,
		colour: IsTerminal(opts.Progress) && os.Getenv("NO_COLOR") == "",
		output: map[string]*lineWriter{},
	}
}

// Close takes the live display off the screen.
func (d *Display) Close() {
	if d.live != nil {
		d.live.close()
		d.live = nil
		d.lines = d.opts.Progress
	}
}

// Observe shows an event. A reader that has gone away does not stop a run, so
// errors in writing are dropped.
func (d *Display) Observe(e engine.Event) {
	if d.opts.JSON {
		_ = WriteJSON(d.opts.Results, e)
		return
	}
	e = withRepoInNames(e)
	if d.live != nil {
		d.live.observe(e)
	}
	subject := cmp.Or(e.Context, e.Branch)
	switch e.Kind {
	case engine.RunStarted:
		d.runStarted(e)
	case engine.RepairsStarted:
		d.printf("%s: %s to repair", e.Lump, words.Count(e.Total, "branch"))
		d.startLive(e.Total, engine.BranchKeptUp)
	case engine.RepairsFinished:
		d.Close()
	case engine.ContextStarted:
		// A shell is no attempt, and announces itself.
		if d.live == nil && d.opts.Verb != "shell" {
			d.printf("%s: started%s", subject, attemptNote(e.Attempt))
		}
	case engine.HookStarted, engine.StepStarted:
		if d.opts.Verbose {
			d.printf("%s: %s", subject, strings.TrimSpace(e.Step+" "+e.Command))
		}
	case engine.StepFinished:
		d.endOutput(subject)
	case engine.Printed:
		d.echo(subject, e.Output)
	case engine.Note, engine.Paused:
		d.printf("%s", join(subject, d.opts.Again.WithFolder(e.Message)))
	case engine.Warning:
		d.tagged(ansi.Yellow, "warning", join(subject, e.Message))
		d.details(e)
	case engine.ContextFinished:
		d.endOutput(subject)
		d.contextFinished(e)
	case engine.BranchFinished:
		d.endOutput(subject)
		d.branchFinished(e)
	case engine.BranchKeptUp:
		d.endOutput(subject)
		d.branchKeptUp(e)
	case engine.PullRequestOpened:
		d.tagged(ansi.Green, "opened", e.URL)
	case engine.RunFinished:
		d.Close()
		summary := d.opts.Again.WithFolder(summarize(e.Summary, d.opts))
		_, _ = io.WriteString(d.opts.Results, Printable(summary))
	}
}

func (d *Display) runStarted(e engine.Event) {
	d.total = e.Total
	if e.Total == 0 {
		return
	}
	d.printf("%s: %s to run", e.Lump, words.Count(e.Total, "context"))
	d.startLive(e.Total, engine.ContextFinished)
}

// startLive shows, on a terminal, a bar that is full after total events of a kind.
func (d *Display) startLive(total int, counts engine.EventKind) {
	if IsTerminal(d.opts.Progress) {
		d.live = newLive(d.opts.Progress, total, counts)
		d.lines = d.live.progress
	}
}

func join(subject, message string) string {
	if subject == "" {
		return message
	}
	return subject + ": " + message
}

func attemptNote(attempt int) string {
	if attempt <= 1 {
		return ""
	}
	return fmt.Sprintf(" (attempt %d)", attempt)
}

func (d *Display) contextFinished(e engine.Event) {
	if e.Status == engine.ToDo {
		d.tagged(ansi.Yellow, "stopped", join(e.Context, e.Message))
		d.details(e)
		return
	}
	place := ""
	// Repairs come before a run has set out on its contexts.
	if d.total > 0 {
		d.done++
		place = "[" + progress(d.done, d.total) + "] "
	}
	if e.Status == engine.Failed {
		d.tagged(ansi.Red, place+"failed", join(e.Context, e.Message))
		d.details(e)
		return
	}
	cost := Duration(e.Seconds)
	if spend := Spend(e.Usage); spend != "" {
		cost += ", " + spend
	}
	d.tagged(ansi.Green, place+d.wordFor(e.Status), fmt.Sprintf("%s (%s)", e.Context, cost))
}

// wordFor does not say of a trial that it is committed.
func (d *Display) wordFor(status engine.Status) string {
	if d.opts.Verb == "try" && status == engine.Committed {
		return "edited"
	}
	return string(status)
}

// progress returns "3/5", or "5/5 +1" once more contexts have finished than were planned:
// one may run twice, and one that ends unchanged makes room for another.
func progress(done, total int) string {
	if done > total {
		return fmt.Sprintf("%d/%[1]d +%d", total, done-total)
	}
	return fmt.Sprintf("%d/%d", done, total)
}

func (d *Display) branchFinished(e engine.Event) {
	if e.Message != "" {
		d.tagged(ansi.Red, "failed", "branch "+join(e.Branch, e.Message))
		d.details(e)
	} else if e.Status == engine.BranchPushed {
		d.tagged(ansi.Green, "pushed", e.Branch)
	}
}

func (d *Display) details(e engine.Event) {
	if e.Output != "" {
		d.printf("%s", indent(e.Output, "  | "))
	}
	if e.Log != "" {
		d.printf("  log: %s", e.Log)
	}
	if e.Patch != "" {
		d.printf("  edits: %s", e.Patch)
	}
}

func (d *Display) echo(subject, output string) {
	w := d.output[subject]
	if w == nil {
		w = &lineWriter{line: func(line string) error {
			d.printf("%s | %s", subject, strings.TrimSuffix(line, "\n"))
			return nil
		}}
		d.output[subject] = w
	}
	_, _ = io.WriteString(w, output)
}

func (d *Display) endOutput(subject string) {
	if w := d.output[subject]; w != nil {
		_ = w.Close()
		delete(d.output, subject)
	}
}

func (d *Display) printf(format string, args ...any) {
	_, _ = io.WriteString(d.lines, Printable(fmt.Sprintf(format, args...))+"\n")
}

func (d *Display) tagged(colour ansi.BasicColor, tag, text string) {
	text = d.opts.Again.WithFolder(text)
	tag += ":"
	if d.colour {
		tag = ansi.Style{}.ForegroundColor(colour).Styled(tag)
	}
	_, _ = io.WriteString(d.lines, tag+" "+strings.ReplaceAll(Printable(text), "\n", "\n  ")+"\n")
}

// WriteJSON writes a value as one line of JSON.
func WriteJSON(out io.Writer, value any) error {
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}
