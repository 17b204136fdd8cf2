package ui

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// live is the part of a terminal that is redrawn: a line for each running
// context, and below them a bar. What is written to progress scrolls by above.
type live struct {
	progress *mpb.Progress
	bar      *mpb.Bar
	started  time.Time
	rows     map[string]*mpb.Bar
	height   int
	// counts is the kind of event that moves the bar on.
	counts engine.EventKind

	// mu guards the fields below, which mpb reads from its own goroutines to draw them.
	mu                  sync.Mutex
	total, done, failed int
	usage               steps.Usage
	running             map[string]*activity
}

type activity struct {
	step    string
	attempt int
	started time.Time
}

func newLive(out io.Writer, total int, counts engine.EventKind) *live {
	l := &live{
		progress: mpb.New(mpb.WithOutput(out)),
		started:  time.Now(),
		rows:     map[string]*mpb.Bar{},
		counts:   counts,
		total:    total,
		running:  map[string]*activity{},
	}
	if file, ok := out.(*os.File); ok {
		_, l.height, _ = term.GetSize(int(file.Fd()))
	}
	l.bar = l.addRow(l.drawBar, mpb.BarPriority(math.MaxInt32))
	return l
}

func (l *live) addRow(draw mpb.BarFillerFunc, options ...mpb.BarOption) *mpb.Bar {
	// Add fails only after a write to the terminal has failed, and then there is nothing to draw on.
	row, _ := l.progress.Add(0, draw, append(options, mpb.BarFillerTrim())...)
	return row
}

func removeRow(row *mpb.Bar) {
	if row != nil {
		row.Abort(true)
	}
}

func (l *live) close() {
	for _, row := range l.rows {
		removeRow(row)
	}
	removeRow(l.bar)
	l.progress.Wait()
}

func (l *live) observe(e engine.Event) {
	l.count(e)
	if e.Kind == engine.ContextFinished {
		removeRow(l.rows[e.Context])
		delete(l.rows, e.Context)
	}
	// Rows that scroll off the top of the window cannot be redrawn. A row that is
	// removed stays for a moment beside the new one, so only half the window is used.
	for name := range l.running {
		if l.rows[name] == nil && len(l.rows) < l.height/2-1 {
			l.rows[name] = l.addRow(func(w io.Writer, stats decor.Statistics) error { return l.drawContext(w, stats, name) })
		}
	}
}

func (l *live) count(e engine.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Kind == l.counts {
		l.done++
		if e.Status == engine.Failed || e.Upkeep != nil && e.Upkeep.Error != "" {
			l.failed++
		}
	}
	switch a := l.running[e.Context]; {
	case e.Kind == engine.ContextStarted:
		l.running[e.Context] = &activity{attempt: e.Attempt, started: e.Time}
	case e.Kind == engine.StepFinished:
		l.usage = l.usage.Add(e.Usage)
	case e.Kind == engine.ContextFinished:
		delete(l.running, e.Context)
	case a == nil:
	case e.Kind == engine.StepStarted || e.Kind == engine.HookStarted:
		a.step = strings.TrimSpace(e.Step + " " + e.Command)
	case e.Kind == engine.Paused:
		a.step = "paused"
	}
}

func (l *live) drawContext(w io.Writer, stats decor.Statistics, name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.running[name]
	if a == nil {
		return nil
	}
	doing := a.step
	// A loop's step has the number of its own attempt in its name.
	if !strings.Contains(doing, "(attempt ") {
		doing += fmt.Sprintf(" (attempt %d)", a.attempt)
	}
	line := fmt.Sprintf("  %s  %s  %s", name, doing, Duration(time.Since(a.started).Seconds()))
	_, err := io.WriteString(w, fit(line, stats.AvailableWidth))
	return err
}

func (l *live) drawBar(w io.Writer, stats decor.Statistics) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	facts := []string{progress(l.done, l.total)}
	if l.failed > 0 {
		facts = append(facts, fmt.Sprintf("%d failed", l.failed))
	}
	if spend := Spend(l.usage); spend != "" {
		facts = append(facts, spend)
	}
	if l.done > 0 && l.done < l.total {
		secondsEach := time.Since(l.started).Seconds() / float64(l.done)
		facts = append(facts, Duration(secondsEach*float64(l.total-l.done))+" left")
	}
	line := strings.Join(facts, "  ")
	// In a narrow window the numbers matter more than the bar.
	if cells := min(30, stats.AvailableWidth-len(line)-4); cells >= 5 {
		full := cells * min(l.done, l.total) / l.total
		line = "[" + strings.Repeat("=", full) + strings.Repeat("-", cells-full) + "] " + line
	}
	_, err := io.WriteString(w, fit(line, stats.AvailableWidth))
	return err
}

// fit keeps a line from wrapping, which would throw the redrawing off.
func fit(line string, width int) string {
	return runewidth.Truncate(strings.NewReplacer("\n", " ", "\t", " ").Replace(Printable(line)), max(1, width-1), "…")
}
