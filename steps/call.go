package steps

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const defaultTimeout = 30 * time.Minute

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

	settings
	step *Step
	// parent and position give the index. They are linked, not copied, because
	// a loop made of returned steps nests one level deeper in each round.
	parent   *Call
	position int
	children int
	label    string
	prompted bool
	// shown is set once a plan has reported the step.
	shown bool
}

// settings are the rest of what a step inherits.
type settings struct {
	commandFn       Command
	env             map[string]string
	timeout         time.Duration
	continueOnError bool
	// guessed is set, in a plan, below a choice that depends on a step's output.
	guessed bool
}

func (r *Run) root() *Call {
	return &Call{Run: r, Command: r.Command, settings: settings{env: r.Env, timeout: cmp.Or(r.Timeout, defaultTimeout)}}
}

// child returns the call for the next step below c.
func (c *Call) child(s *Step) *Call {
	child := &Call{
		Run: c.Run, Variables: overlay(c.Variables, s.Variables), Command: c.Command,
		LoopThreshold: cmp.Or(s.LoopThreshold, c.LoopThreshold),
		settings:      c.settings, step: s, parent: c, position: c.children,
	}
	c.children++
	child.env = overlay(c.env, s.Env)
	child.timeout = cmp.Or(s.Timeout, c.timeout)
	if s.Command != "" || s.CommandFn != nil {
		child.Command, child.commandFn = s.Command, s.CommandFn
	}
	if s.ContinueOnError != nil {
		child.continueOnError = *s.ContinueOnError
	}
	return child
}

func overlay[V any](under, over map[string]V) map[string]V {
	if len(over) == 0 {
		return under
	}
	both := make(map[string]V, len(under)+len(over))
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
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
func (c *Call) ReadsOutput() { c.Run.guesses++ }

// bounded returns a context that ends with the step's time-out.
func (c *Call) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, c.timeout, timeoutError(c.timeout))
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf(`timed out after %s; raise "timeout" if it needs longer`, time.Duration(e))
}

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }
