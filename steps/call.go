package steps

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/internal/proc"
)

// Call is the view that a function or a command has of a run, at one step or hook.
type Call struct {
	Run *Run
	// Variables are the step's and those it inherits. Do not change them.
	Variables map[string]any
	// Command is the name of the step's command; it is empty for one with no name.
	Command string
	// Prompt is set once it is resolved.
	Prompt string
	// Session is what the command last returned as Result.Session in this context.
	Session       string
	LoopThreshold int

	// The record of the public API lists this field as embedded, so it stays so.
	settings

	step *Step
	// parent and position give the index. They are linked, not copied, because
	// a loop made of returned steps nests one level deeper in each round.
	parent   *Call
	position int
	children int
	label    string
	prompted bool
	// guessed is set, in a plan, below a choice that depends on a step's output.
	guessed bool
	// shown is set once a plan has reported the step.
	shown bool
}

// settings are the rest of what a step inherits.
type settings struct {
	commandFn       Command
	env             map[string]string
	timeout         time.Duration
	continueOnError bool
}

func (r *Run) root() *Call {
	return &Call{Run: r, Command: r.Command, settings: settings{env: r.Env, timeout: r.Timeout}}
}

// child returns the call for the next step below c.
func (c *Call) child(s *Step) *Call {
	resolved := s.inheriting(Step{
		Command:         c.Command,
		CommandFn:       c.commandFn,
		Variables:       c.Variables,
		Env:             c.env,
		Timeout:         c.timeout,
		LoopThreshold:   c.LoopThreshold,
		ContinueOnError: &c.continueOnError,
	})
	position := c.children
	c.children++
	return &Call{
		Run:           c.Run,
		Variables:     resolved.Variables,
		Command:       resolved.Command,
		LoopThreshold: resolved.LoopThreshold,
		settings: settings{
			commandFn:       resolved.CommandFn,
			env:             resolved.Env,
			timeout:         resolved.Timeout,
			continueOnError: *resolved.ContinueOnError,
		},
		step:     s,
		parent:   c,
		position: position,
		guessed:  c.guessed,
	}
}

// Index returns the step's path in the tree, counted from 0. A hook has none.
func (c *Call) Index() []int {
	var index []int
	for ; c.parent != nil; c = c.parent {
		index = append(index, c.position)
	}
	slices.Reverse(index)
	return index
}

// Label names the step or hook for people, counting from 1: "step 2.1 (test)".
func (c *Call) Label() string {
	if c.step == nil {
		return c.label
	}
	const shown = 8
	index := c.Index()
	parts := make([]string, 0, shown+1)
	for _, position := range index[:min(len(index), shown)] {
		parts = append(parts, strconv.Itoa(position+1))
	}
	label := "step " + strings.Join(parts, ".")
	if len(index) > shown {
		label += "…"
	}
	if c.step.Name != "" {
		label += " (" + c.step.Name + ")"
	}
	return label
}

// Restore undoes changes to files that the lump's guards forbid, and returns
// their paths. A loop calls it before each verification.
func (c *Call) Restore(ctx context.Context) ([]string, error) {
	if c.Run.Guard == nil || c.Run.Preview {
		return nil, nil
	}
	return c.Run.Guard.Restore(ctx)
}

// Notef tells the user about the step's progress.
func (c *Call) Notef(format string, args ...any) {
	c.Run.emit(Event{Kind: Noted, Step: c.Label(), Message: fmt.Sprintf(format, args...)})
}

// ReadsOutput tells a plan that the running function looks at something that
// earlier steps may change, such as a file. Reads of the state are noticed
// without it.
func (c *Call) ReadsOutput() { c.Run.fileReads++ }

// bounded returns the context in which the step's commands and functions run. It
// ends with the step's time-out, and carries the launcher of their children. From here
// on, the step's secrets are masked.
func (c *Call) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	c.hideSecrets()
	return proc.WithTimeout(proc.WithLauncher(ctx, c.launcher()), c.timeout)
}
