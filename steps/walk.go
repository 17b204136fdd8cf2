package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/internal/errorline"
	"github.com/lump/lump/internal/outage"
)

// maxSteps bounds one context, so that steps without end fail and do not hang.
const maxSteps = 10_000

var errTooManySteps = fmt.Errorf("more than %d steps in one context; a function that returns steps must stop at some point", maxSteps)

// Walk runs a tree of steps and returns the result of its last leaf. A step's
// failure is an *Error.
func (r *Run) Walk(ctx context.Context, tree ...Step) (Result, error) {
	return r.root().Walk(ctx, tree...)
}

// Walk runs steps as children of the current one, which pass on its settings.
// In a plan no command runs, and the result is Skipped.
func (c *Call) Walk(ctx context.Context, tree ...Step) (Result, error) {
	last := Result{Skipped: true}
	for i := range tree {
		result, err := c.child(&tree[i]).walk(ctx)
		if err != nil {
			return result, err
		}
		if !result.Skipped {
			last = result
		}
	}
	return last, nil
}

func (c *Call) walk(ctx context.Context) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, c.fail(context.Cause(ctx), Result{})
	}
	c.Run.walked++
	if c.Run.walked > maxSteps {
		return Result{}, c.fail(errTooManySteps, Result{})
	}
	if c.step.If != nil {
		yes, guessed, err := evaluate(ctx, c, c.step.If)
		if err != nil || !yes && !guessed {
			return Result{Skipped: true}, err
		}
		c.guessed = c.guessed || guessed
	}
	result, err := c.body(ctx)
	if err != nil {
		return result, err
	}
	return c.after(ctx, result)
}

func (c *Call) body(ctx context.Context) (Result, error) {
	s := c.step
	switch {
	case s.Steps != nil:
		return c.Walk(ctx, s.Steps...)
	case s.StepsFn != nil:
		made, guessed, err := evaluate(ctx, c, s.StepsFn)
		if err != nil {
			return Result{}, err
		}
		if guessed {
			c.guessed = true
			c.Run.emit(c.event(StepPlanned, Event{MayAddSteps: true}))
		}
		result, err := c.Walk(ctx, made...)
		if guessed && ctx.Err() == nil {
			// In a plan the function made these steps without the output that it
			// needs. They may fail where a run's would not, so that is no error.
			return result, nil
		}
		return result, err
	case s.Do != nil:
		result, err := s.Do(ctx, c)
		return c.excuse(ctx, result, err)
	case s.Prompt != nil || s.Run != nil || s.hasCommand():
		return c.leaf(ctx)
	}
	return Result{Skipped: true}, nil
}

func (c *Call) leaf(ctx context.Context) (Result, error) {
	var shown Event
	if c.step.Prompt != nil {
		prompt, guessed, err := evaluate(ctx, c, c.step.Prompt)
		if err != nil {
			return Result{}, err
		}
		c.Prompt = prompt
		if note := c.Run.Note; note != "" && prompt != "" {
			c.Prompt = strings.TrimRight(prompt, "\n") + "\n\n" + note + "\n"
		}
		c.prompted = true
		shown.DependsOnOutput = guessed
	}
	command := c.commandFn
	if c.step.Run != nil {
		command = c.step.Run
		c.Command = ""
	}
	if command == nil {
		var err error
		command, err = c.Run.command(ctx, c.Command)
		if err != nil {
			return Result{}, c.fail(err, Result{})
		}
	}
	shown.Command = c.Command
	shown.Prompt = c.Prompt
	if script, ok := command.(fmt.Stringer); ok && c.Command == "" {
		shown.Script = script.String()
	}
	if c.Run.Preview {
		if f, ok := command.(foreseeable); ok && !c.prompted && c.Command == "" {
			// A function that fails here may work in a run, so the plan only shows less.
			line, guessed, _ := evaluate(ctx, c, f.CommandLine)
			shown.Script = line
			shown.DependsOnOutput = guessed
		}
		shown.MayAddSteps = c.step.PostCommand != nil
		c.shown = true
		c.Run.emit(c.event(StepPlanned, shown))
		c.Run.stale = true
		return Result{Skipped: true}, nil
	}
	result, err := c.turn(ctx, command, shown)
	return c.excuse(ctx, result, err)
}

// foreseeable is a command that can tell a plan what it would start.
type foreseeable interface {
	CommandLine(context.Context, *Call) (string, error)
}

// turn runs the command, again after each pause for an unavailable model.
func (c *Call) turn(ctx context.Context, command Command, shown Event) (Result, error) {
	r := c.Run
	for {
		if c.prompted {
			if err := r.Pause.wait(ctx); err != nil {
				return Result{}, err
			}
		}
		c.Session = r.sessions[c.Command]
		bounded, cancel := c.bounded(ctx)
		r.emit(c.event(StepStarted, shown))
		result, err := command.Run(bounded, c)
		if bounded.Err() != nil && !errors.Is(err, context.Cause(bounded)) {
			// A command that is stopped may still exit with 0, or fail in its own
			// words. It did not finish, so the error is why it was stopped.
			err = context.Cause(bounded)
		}
		cancel()
		result.Err = err
		if result.Session != "" {
			r.sessions = overlay(r.sessions, map[string]string{c.Command: result.Session})
		}
		r.emit(c.event(StepFinished, Event{Command: c.Command, Result: result}))

		unavailable, ok := errors.AsType[*UnavailableError](err)
		if _, down := errors.AsType[*outage.Error](err); !ok || down {
			if c.prompted && err == nil {
				r.Pause.reset()
			}
			return result, err
		}
		if r.Pause != nil && unavailable.RetryAfter > longestAsked {
			return result, outage.Until(time.Now().Add(unavailable.RetryAfter), err)
		}
		delay, ok := r.Pause.extend(unavailable.RetryAfter)
		if !ok {
			return result, err
		}
		r.emit(c.event(Paused, Event{Message: fmt.Sprintf("%v; trying again %s", unavailable, describeDelay(delay))}))
	}
}

// after does what follows a step's body: Save, Set and PostCommand.
func (c *Call) after(ctx context.Context, result Result) (Result, error) {
	s, state := c.step, &c.Run.State
	if c.Run.Preview {
		if s.PostCommand != nil && !c.shown {
			c.Run.emit(c.event(StepPlanned, Event{MayAddSteps: true}))
		}
		state.Delete(s.Save)
		for _, a := range s.Set {
			state.Delete(a.Key)
		}
		c.Run.stale = c.Run.stale || s.Save != "" || len(s.Set) > 0 || s.PostCommand != nil
		return result, nil
	}
	if s.Save != "" {
		text, cut := strings.CutSuffix(result.Output, "\n")
		if cut {
			text = strings.TrimSuffix(text, "\r")
		}
		state.Set(s.Save, text)
	}
	for _, a := range s.Set {
		value, _, err := evaluate(ctx, c, func(ctx context.Context, c *Call) (any, error) { return a.Value(ctx, c, result) })
		if err != nil {
			return result, err
		}
		state.Set(a.Key, value)
	}
	if s.PostCommand == nil {
		return result, nil
	}
	more, _, err := evaluate(ctx, c, func(ctx context.Context, c *Call) ([]Step, error) { return s.PostCommand(ctx, c, result) })
	if err != nil || len(more) == 0 {
		return result, err
	}
	// Returned steps are numbered below this one but take the settings around
	// it: a check that may fail must not excuse the fix that it asks for.
	next := *c.parent
	next.parent = c.parent
	next.position = c.position
	next.children = c.children
	return next.Walk(ctx, more...)
}

// excuse turns a failure into a result where the step allows that.
func (c *Call) excuse(ctx context.Context, result Result, err error) (Result, error) {
	if err == nil {
		return result, nil
	}
	result.Err = err
	if c.continueOnError && ctx.Err() == nil && !isFatal(err) {
		return result, nil
	}
	return result, c.fail(err, result)
}

// isFatal reports whether an error ends the walk in spite of ContinueOnError.
func isFatal(err error) bool {
	_, unavailable := errors.AsType[*UnavailableError](err)
	_, down := errors.AsType[*outage.Error](err)
	return unavailable || down || errors.Is(err, ErrSignIn) || errors.Is(err, ErrCannotRun) || errors.Is(err, errTooManySteps)
}

// evaluate calls one of the user's functions under the step's time-out. In a
// plan, guessed reports that it relied on something that only a run can know,
// and then an error is no error.
func evaluate[T any](ctx context.Context, c *Call, fn func(context.Context, *Call) (T, error)) (value T, guessed bool, err error) {
	r := c.Run
	readsBefore := r.State.reads + r.fileReads
	bounded, cancel := c.bounded(ctx)
	defer cancel()
	value, err = fn(bounded, c)
	if lacksCause(bounded, err) {
		err = context.Cause(bounded)
	}
	readStaleData := r.stale && r.State.reads+r.fileReads != readsBefore
	needsRun := readStaleData || errors.Is(err, ErrPreview)
	if r.Preview && needsRun && ctx.Err() == nil {
		return value, true, nil
	}
	if err != nil {
		return value, false, c.fail(err, Result{})
	}
	return value, false, nil
}

// lacksCause reports whether ctx has ended, and err, which a function returned
// under it, does not say why.
func lacksCause(ctx context.Context, err error) bool {
	if ctx.Err() == nil || errors.Is(err, context.Cause(ctx)) {
		return false
	}
	return err == nil || errors.Is(err, ctx.Err())
}

// fail names the step in err, unless a step further down is named already.
func (c *Call) fail(err error, result Result) error {
	if _, named := errors.AsType[*Error](err); named {
		return err
	}
	failure := &Error{Step: c.Label(), Output: excerpt(result), Err: err}
	if c.step != nil {
		failure.Source = c.step.Source
	}
	return failure
}

// excerpt returns the last lines of what a command printed. If the line that names the
// error is further up, as it is above a stack trace, that comes first.
func excerpt(result Result) string {
	end := lastLines(result)
	line := errorline.Find(result.Output + "\n" + result.Stderr)
	if strings.Contains(ansi.Strip(end), line) {
		return end
	}
	return line + "\n…\n" + end
}

// lastLines returns the end of what a command printed, stderr last.
func lastLines(result Result) string {
	const maxLines, maxBytes = 10, 2000
	var kept []string
	for _, text := range []string{result.Output, result.Stderr} {
		if len(text) > maxBytes {
			// The cut may fall inside a secret, and the mask finds only whole ones.
			// So the first word after the cut is dropped too.
			text = text[len(text)-maxBytes:]
			text = text[max(0, strings.IndexAny(text, " \t\n\"")):]
		}
		text = strings.TrimSpace(text)
		if text != "" {
			kept = append(kept, strings.Split(text, "\n")...)
		}
	}
	return strings.ToValidUTF8(strings.Join(kept[max(0, len(kept)-maxLines):], "\n"), "")
}

func (c *Call) event(kind EventKind, e Event) Event {
	e.Kind = kind
	e.Step = c.Label()
	e.Index = c.Index()
	e.Name = c.step.Name
	e.DependsOnOutput = e.DependsOnOutput || c.guessed
	return e
}
