// Package steps owns the step tree, contextRunState, and the one walker that
// both a run and a plan use.
//
// A Step is plain data with Go functions as hooks. A Run holds all that belongs
// to one context, and Run.Walk takes it through a list of steps. Each function
// gets a Call, its view of the run at that step.
package steps

import (
	"context"
	"time"
)

// Step is a node of the tree. It has at most one of Prompt, Run, Steps, StepsFn
// and Do. With none, it runs the command that it names itself, if any, with an
// empty prompt.
type Step struct {
	Name string
	// Source says where the step is written, such as "lump.yaml:7:5", for errors.
	Source string

	// Prompt resolves the text that goes to the step's command.
	Prompt PromptFunc
	// Run is a command that takes no prompt.
	Run Command
	// Steps is a subtree.
	Steps []Step
	// StepsFn makes a subtree at run time.
	StepsFn TreeFunc
	// Do steers a subtree by itself, with Call.Walk. Loops are made of it.
	Do func(context.Context, *Call) (Result, error)
	// Parts are the steps that Do is known to walk, for All to find. The walker
	// does not run them itself.
	Parts []Step
	// Uses lists commands that StepsFn, Do or PostCommand will need, so that
	// they are checked and set up before the walk.
	Uses []string

	// Check marks a step that only judges the work: it sends no prompt, and walked
	// by itself it fails unless the work passes. Its children do not inherit the mark.
	Check bool

	// If skips the step when it returns false.
	If func(context.Context, *Call) (bool, error)

	// The settings from here to ContinueOnError reach a subtree's children.

	// Command names the command that gets the prompt; CommandFn is one with no name.
	Command   string
	CommandFn Command
	// Variables are the step's own, which functions know as stepVariables.
	Variables map[string]any
	// Env is added to each child's environment. Values may hold placeholders.
	Env map[string]string
	// Timeout bounds each command and each function.
	Timeout time.Duration
	// LoopThreshold asks an agent's command to cut a turn short after this many
	// equal tool calls in a row with equal results.
	LoopThreshold int
	// ContinueOnError, if true, lets the walk go on after a command fails.
	ContinueOnError *bool

	// Save names the key of the state that gets the result, less its last newline.
	Save string
	// Set changes the state after Save, in order.
	Set []Assignment
	// PostCommand runs last, and may return more steps.
	PostCommand func(context.Context, *Call, Result) ([]Step, error)
}

// PromptFunc resolves a prompt. Its result is sent as it is.
type PromptFunc func(context.Context, *Call) (string, error)

// TreeFunc makes steps at run time.
type TreeFunc func(context.Context, *Call) ([]Step, error)

// Hook runs around a walk: a setup, a teardown or a branch's verification.
type Hook func(context.Context, *Call) error

// Assignment sets one key of the state from a step's result.
type Assignment struct {
	Key   string
	Value func(context.Context, *Call, Result) (any, error)
}
