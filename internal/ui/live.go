package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// live is the part of a terminal that is redrawn: a line for each running
// context, and a bar. What is written to it scrolls by above.
type live struct {
	*mpb.Progress
	bar     *mpb.Bar
	started time.Time

	mu                  sync.Mutex
	total, done, failed int
	usage               steps.Usage
	running             []*activity
}

type activity struct {
	context, step string
	attempt       int
	started       time.Time
}

// mostLines keeps the display within a small window.
const mostLines = 12

func newLive(out io.Writer, total int) *live {
	l := &live{Progress: mpb.New(mpb.WithOutput(out)), total: total, started: time.Now()}
	// Add fails only after Wait.
	l.bar, _ = l.Add(0, mpb.BarFillerFunc(l.drawBar), mpb.BarFillerTrim(), mpb.BarTopExtender(mpb.BarFillerFunc(l.drawRunning)))
	return l
}

func (l *live) close() {
	l.bar.Abort(true)
	l.Wait()
}

func (l *live) observe(e engine.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.running, func(a *activity) bool { return a.context == e.Context })
	switch {
	case e.Kind == engine.ContextStarted:
		l.running = append(l.running, &activity{context: e.Context, attempt: e.Attempt, started: e.Time})
	case e.Kind == engine.StepFinished:
		l.usage = l.usage.Add(e.Usage)
	case e.Kind == engine.ContextFinished:
		if l.done++; e.Status == engine.Failed {
			l.failed++
		}
		if l.total = max(l.total, l.done); i >= 0 {
			l.running = slices.Delete(l.running, i, i+1)
		}
	case i < 0:
	case e.Kind == engine.StepStarted || e.Kind == engine.HookStarted:
		l.running[i].step = strings.TrimSpace(e.Step + " " + e.Command)
	case e.Kind == engine.Paused:
		l.running[i].step = "paused"
	}
}

func (l *live) drawRunning(w io.Writer, stats decor.Statistics) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines []string
	for _, a := range l.running[:min(len(l.running), mostLines)] {
		lines = append(lines, fmt.Sprintf("  %s  %s  attempt %d  %s", a.context, a.step, a.attempt, Duration(time.Since(a.started).Seconds())))
	}
	if more := len(l.running) - mostLines; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	// mpb stacks these lines upwards.
	for _, line := range slices.Backward(lines) {
		if _, err := fmt.Fprintln(w, fit(line, stats.AvailableWidth)); err != nil {
			return err
		}
	}
	return nil
}

func (l *live) drawBar(w io.Writer, stats decor.Statistics) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	facts := []string{fmt.Sprintf("%d/%d", l.done, l.total)}
	if l.failed > 0 {
		facts = append(facts, fmt.Sprintf("%d failed", l.failed))
	}
	if spend := Spend(l.usage); spend != "" {
		facts = append(facts, spend)
	}
	if l.done > 0 && l.done < l.total {
		facts = append(facts, Duration(time.Since(l.started).Seconds()/float64(l.done)*float64(l.total-l.done))+" left")
	}
	line := strings.Join(facts, "  ")
	// In a narrow window the numbers matter more than the bar.
	if cells := min(30, stats.AvailableWidth-len(line)-4); cells >= 5 {
		full := cells * l.done / l.total
		line = "[" + strings.Repeat("=", full) + strings.Repeat("-", cells-full) + "] " + line
	}
	_, err := io.WriteString(w, fit(line, stats.AvailableWidth))
	return err
}

// fit keeps a line from wrapping, which would throw the redrawing off.
func fit(line string, width int) string {
	return runewidth.Truncate(strings.NewReplacer("\n", " ", "\t", " ").Replace(Printable(line)), max(1, width-1), "…")
}
