package ui

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// PlanView says which parts of a plan to show beside its summary.
type PlanView struct {
	Contexts, Prompts, Branches bool
	Again                       Again
	// Sample is set for the plan of a pilot.
	Sample bool
}

// buffered runs write on a buffer in front of out that is safe for a terminal.
func buffered(out io.Writer, write func(*bufio.Writer)) error {
	safe := Safe(out)
	w := bufio.NewWriterSize(safe, 64<<10)
	write(w)
	if err := w.Flush(); err != nil {
		return err
	}
	return safe.Close()
}

// WritePlan shows a plan. Unless out is a terminal, prompts are written byte for byte.
func WritePlan(out io.Writer, p *engine.Plan, view PlanView) error {
	return buffered(out, func(w *bufio.Writer) {
		if view.Contexts {
			writeContexts(w, p)
		}
		if view.Branches {
			writeBranches(w, p)
		}
		if view.Prompts {
			for _, c := range p.Contexts {
				writeSteps(w, c)
			}
		}
		writeOutlook(w, p, view)
	})
}

func writeContexts(w *bufio.Writer, p *engine.Plan) {
	for _, c := range p.Contexts {
		fmt.Fprintf(w, "%s  %s%s\n", c.Name, c.Status, remark(c))
		for _, name := range slices.Sorted(maps.Keys(c.Variables)) {
			fmt.Fprintf(w, "  %s=%s\n", name, strings.ReplaceAll(c.Variables[name], "\n", `\n`))
		}
	}
	if len(p.Contexts) > 0 {
		fmt.Fprintln(w)
	}
}

func writeBranches(w *bufio.Writer, p *engine.Plan) {
	for _, b := range p.Branches {
		fmt.Fprintf(w, "branch %s", b.Name)
		if b.Waits {
			fmt.Fprint(w, " (waits for maxOpenBranches)")
		}
		fmt.Fprintln(w)
		for _, name := range b.Has {
			fmt.Fprintf(w, "  %s (committed)\n", name)
		}
		for _, name := range b.Contexts {
			fmt.Fprintf(w, "  %s\n", name)
		}
	}
	fmt.Fprintln(w, "\nFor each branch:")
	inContext := false
	for _, what := range p.Order {
		if strings.HasPrefix(what, " ") && !inContext {
			inContext = true
			fmt.Fprintln(w, "  for each context:")
		}
		fmt.Fprintln(w, "  "+what)
	}
	fmt.Fprintln(w)
}

func writeSteps(w *bufio.Writer, c engine.Context) {
	for _, step := range c.Steps {
		place := make([]string, len(step.Index))
		for i, index := range step.Index {
			place[i] = strconv.Itoa(index + 1)
		}
		fmt.Fprintf(w, "--- %s, step %s", c.Name, strings.Join(place, "."))
		if step.Name != "" {
			fmt.Fprintf(w, " (%s)", step.Name)
		}
		text := step.Prompt
		switch {
		case step.Command != "":
			fmt.Fprintf(w, ", to %s", step.Command)
		case step.Prompt == "" && step.Run != "":
			text = "$ " + step.Run
		}
		if step.DependsOnOutput {
			fmt.Fprint(w, " [depends on a step's output]")
		}
		if step.MayAddSteps {
			fmt.Fprint(w, " [may add steps]")
		}
		fmt.Fprintf(w, "\n%s\n", text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			fmt.Fprintln(w)
		}
	}
}

func writeOutlook(w *bufio.Writer, p *engine.Plan, view PlanView) {
	runs, waiting := 0, 0
	for _, c := range p.Contexts {
		if c.Runs {
			runs++
		}
	}
	for _, b := range p.Branches {
		if b.Waits {
			waiting++
		}
	}
	fmt.Fprintf(w, "%s, from %s: %s.\n", p.Lump, p.Base, Counts(p.Counts))
	switch {
	case p.Disabled:
		fmt.Fprintln(w, "The lump is disabled; to run it, change the setting that disables it.")
		return
	case len(p.Branches) == 0:
		fmt.Fprintln(w, "A run has nothing to do.")
		return
	}
	fmt.Fprintf(w, "A run would do %s on %s (workspace: %s).\n", words.Count(runs, "context"), words.Count(len(p.Branches), "branch"), p.Workspace)
	if waiting > 0 {
		fmt.Fprintf(w, "With maxOpenBranches at %d and %d open, %d of the branches must wait.\n", p.MaxOpenBranches, p.OpenBranches, waiting)
	}
	fmt.Fprintf(w, "Next: %s\n", nextAfterPlan(p, view, runs))
}

func nextAfterPlan(p *engine.Plan, view PlanView, runs int) string {
	const worthAPilot = 20
	again := view.Again
	selection := []string{again.Bounds, again.Selectors, again.Redo, again.Count}
	run := again.command("run", selection...)
	if !view.Sample {
		run += pushNote(remoteOf(p.Remote, p.Workspace), p.Push == engine.PushApproved)
	}
	switch {
	case !view.Prompts && runs > 0:
		return again.command("plan", append([]string{"--prompts"}, selection...)...) + ", or " + run
	case runs > worthAPilot && again.Count == "":
		return again.command("run", append(selection, "--sample 10")...)
	}
	return run
}
