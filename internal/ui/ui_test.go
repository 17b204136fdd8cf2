package ui

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	var out strings.Builder
	d := New(Options{Results: &out, Progress: &out})
	for _, piece := range []string{"\x1b[3", "1mred\x1b[0m\r \x1b]0;title\x07\x1b]52;c;AAAA\x1b\\\u009b\x9b\x08\x1bcend\n"} {
		d.Observe(engine.Event{Kind: engine.Printed, Context: "a", Output: piece})
	}
	d.Observe(engine.Event{Kind: engine.ContextFinished, Context: "a", Status: engine.Failed, Message: "\x1b[2Jbad", Output: "\x07worse"})
	if want := "a | red \ufffdend\nfailed: a: bad\n  | worse\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestAnEscapeSequenceEndsWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b]0;a title that was cut\nerror: b\n": "a\nerror: b\n",
		"a\x1b[3\nerror: b":                        "a\nerror: b",
		"\x1b[1m日本語\x1b[m\tü":                      "日本語\tü",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestLiveLinesFitAnyWindow(t *testing.T) {
	l := &live{counts: engine.ContextFinished, total: 300, started: time.Now().Add(-time.Minute), running: map[string]*activity{}}
	l.count(engine.Event{Kind: engine.ContextStarted, Context: "src/a.go", Attempt: 2, Time: time.Now()})
	l.count(engine.Event{Kind: engine.StepStarted, Context: "src/a.go", Step: "step 1 (日本語\n)", Command: "claude"})
	l.count(engine.Event{Kind: engine.StepFinished, Usage: steps.Usage{USD: 1.5}})
	l.count(engine.Event{Kind: engine.ContextFinished, Context: "b", Status: engine.Failed})
	for width := 2; width <= 100; width++ {
		var out strings.Builder
		_ = l.drawContext(&out, decor.Statistics{AvailableWidth: width}, "src/a.go")
		out.WriteString("\n")
		_ = l.drawBar(&out, decor.Statistics{AvailableWidth: width})
		lines := strings.Split(out.String(), "\n")
		if len(lines) != 2 || runewidth.StringWidth(lines[0]) >= width || runewidth.StringWidth(lines[1]) >= width {
			t.Errorf("at %d columns: %q", width, lines)
		}
		if width == 100 && (!strings.Contains(lines[0], "claude (attempt 2)") || !strings.HasSuffix(lines[1], "] 1/300  1 failed  $1.50  4h59m left")) {
			t.Errorf("in a wide window: %q", lines)
		}
	}
}

func TestTheBarOfRepairsCountsBranches(t *testing.T) {
	l := &live{counts: engine.BranchKeptUp, total: 2, running: map[string]*activity{}}
	for _, name := range []string{"a", "b", "c"} {
		l.count(engine.Event{Kind: engine.ContextFinished, Context: name})
	}
	l.count(engine.Event{Kind: engine.BranchKeptUp, Upkeep: &engine.UpkeepResult{}})
	l.count(engine.Event{Kind: engine.BranchKeptUp, Upkeep: &engine.UpkeepResult{Error: "refused"}})
	var out strings.Builder
	_ = l.drawBar(&out, decor.Statistics{AvailableWidth: 80})
	if !strings.HasSuffix(out.String(), "] 2/2  1 failed") {
		t.Errorf("the bar is %q", out.String())
	}
}

func TestForecastRangesHoldTheTruth(t *testing.T) {
	const trials, sample, rest = 2000, 10, 500
	random := rand.New(rand.NewPCG(1, 1))
	totals, rates := 0, 0
	for range trials {
		values := make([]float64, sample)
		passed := 0
		sum := 0.0
		for i := range sample + rest {
			// Times and costs have a long tail.
			value := math.Exp(random.NormFloat64() / 2)
			if i >= sample {
				sum += value
				continue
			}
			values[i] = value
			if random.Float64() < 0.8 {
				passed++
			}
		}
		if low, _, high := total(values, rest); low <= sum && sum <= high {
			totals++
		}
		if low, high := wilson(passed, sample); low <= 0.8 && 0.8 <= high {
			rates++
		}
	}
	for what, held := range map[string]int{"totals": totals, "pass rates": rates} {
		if held < trials*90/100 || held > trials*98/100 {
			t.Errorf("the ranges of %s held in %d of %d pilots", what, held, trials)
		}
	}
}
