package steps

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
)

// All yields every step that a tree can be seen to hold without running it: each
// step, then its Steps and Parts. Steps that a function returns are not among them.
//
// Each is a copy that has the settings it inherits filled in, and whose If also
// asks the conditions around it, so that it can be walked by itself. A step with
// no Source has that of the nearest step around it.
func All(tree ...Step) iter.Seq[Step] {
	return func(yield func(Step) bool) { yieldBelow(Step{}, tree, yield) }
}

func yieldBelow(parent Step, tree []Step, yield func(Step) bool) bool {
	for _, step := range tree {
		step = step.inheriting(parent)
		step.Source = cmp.Or(step.Source, parent.Source)
		step.If = both(parent.If, step.If)
		if !yield(step) || !yieldBelow(step, slices.Concat(step.Steps, step.Parts), yield) {
			return false
		}
	}
	return true
}

// inheriting returns s with the settings that it takes from its parent. The walker
// and All both use it, so what is inspected is what runs.
func (s Step) inheriting(parent Step) Step {
	if !s.hasCommand() {
		s.Command = parent.Command
		s.CommandFn = parent.CommandFn
	}
	s.Variables = overlay(parent.Variables, s.Variables)
	s.Env = overlay(parent.Env, s.Env)
	s.Timeout = cmp.Or(s.Timeout, parent.Timeout)
	s.LoopThreshold = cmp.Or(s.LoopThreshold, parent.LoopThreshold)
	s.ContinueOnError = cmp.Or(s.ContinueOnError, parent.ContinueOnError)
	return s
}

func (s Step) hasCommand() bool { return s.Command != "" || s.CommandFn != nil }

func overlay[V any](under, over map[string]V) map[string]V {
	if len(over) == 0 {
		return under
	}
	merged := make(map[string]V, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}

type condition = func(context.Context, *Call) (bool, error)

// both joins two conditions, either of which may be nil.
func both(outer, inner condition) condition {
	if outer == nil {
		return inner
	}
	if inner == nil {
		return outer
	}
	return func(ctx context.Context, c *Call) (bool, error) {
		if holds, err := outer(ctx, c); err != nil || !holds {
			return false, err
		}
		return inner(ctx, c)
	}
}

// Commands returns the names of the commands that a tree can be seen to use, in
// order of first use. fallback is the command of a prompt that names none.
func Commands(tree []Step, fallback string) []string {
	var names []string
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for step := range All(tree...) {
		command := fallback
		if step.hasCommand() {
			command = step.Command
		}
		if step.hasCommand() || step.Prompt != nil || step.StepsFn != nil {
			add(command)
		}
		for _, name := range step.Uses {
			if name == Inherited {
				name = command
			}
			add(name)
		}
	}
	return names
}

// Inherited stands, in Step.Uses, for the command that the step inherits. As the
// fallback of Commands, it makes the result fit for Step.Uses.
const Inherited = "*"
