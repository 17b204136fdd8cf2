package steps

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Command is what a leaf runs: an agent, a script or a Go function.
type Command interface {
	// Run takes one turn on call.Prompt. An error means that the turn failed;
	// the Result still tells what it printed and spent.
	Run(ctx context.Context, call *Call) (Result, error)
}

// CommandFunc makes a Command of a function.
type CommandFunc func(context.Context, *Call) (Result, error)

// Run calls f.
func (f CommandFunc) Run(ctx context.Context, call *Call) (Result, error) { return f(ctx, call) }

// Definition is all that stands behind a command's name.
type Definition struct {
	Command Command
	// Setup and Teardown run around each context that uses the command.
	Setup, Teardown Hook
	// Check reports, before any work starts, why the command cannot run.
	Check func(context.Context) error
	// ReportsUSD and ReportsTokens tell which budgets the command can be held to.
	ReportsUSD, ReportsTokens bool
}

// Resolver finds a command by name. It must be safe for concurrent use.
type Resolver func(name string) (Definition, error)

// Named returns a Resolver that knows the given commands.
func Named(commands map[string]Definition) Resolver {
	return func(name string) (Definition, error) {
		def, ok := commands[name]
		if !ok {
			return def, fmt.Errorf("there is no command named %q", name)
		}
		return def, nil
	}
}

// Result is the outcome of a step. A subtree's is that of its last leaf.
type Result struct {
	// Output is stdout, or an agent's final answer. Of very long output it holds
	// the head and the tail, as Stderr does.
	Output, Stderr string
	// ExitCode is the child's, or -1 if it did not end by itself.
	ExitCode int
	// Err is why a step failed that was allowed to. The walker sets it.
	Err error
	// Skipped is set when no command ran.
	Skipped bool

	// Session identifies an agent's conversation. The next turn of the same
	// command in this context finds it in Call.Session.
	Session string
	// Usage is what this turn alone spent.
	Usage     Usage
	ToolCalls []ToolCall
	// Refused lists the permissions that the agent was denied.
	Refused []string
	// Looped is set when the turn was cut short at Call.LoopThreshold.
	Looped bool
}

// OK reports whether the step succeeded.
func (r Result) OK() bool { return r.Err == nil }

// Usage is spend as an agent reports it.
type Usage struct {
	// InputTokens includes those read from and written to a cache.
	InputTokens  int64   `json:"inputTokens,omitempty"`
	OutputTokens int64   `json:"outputTokens,omitempty"`
	USD          float64 `json:"usd,omitempty"`
}

// Tokens returns the input and output tokens together.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens, u.USD + v.USD}
}

// ToolCall is one use of a tool by an agent. Long texts are shortened.
type ToolCall struct {
	Name, Input, Output string
}

// Guard knows which files a context may change.
type Guard interface {
	// Restore undoes the changes that are not allowed, and returns their paths.
	Restore(ctx context.Context) ([]string, error)
}

// Errors that mean more than a failed step. ContinueOnError does not excuse them.
var (
	// ErrSignIn stops the whole run and charges no attempt.
	ErrSignIn = errors.New("the agent is not signed in")
	// ErrCannotRun fails the context and stops the whole run, because every
	// other context would fail in the same way.
	ErrCannotRun = errors.New("cannot run")
	// ErrPreview is what a function returns, in a plan, in place of a side effect.
	ErrPreview = errors.New("a plan writes nothing and starts no process")
)

// UnavailableError is a rate limit or an unreachable model, as an agent itself
// reported it. The walker pauses and takes the turn again.
type UnavailableError struct {
	Reason string
	// RetryAfter is how long the service asked to wait, if it said.
	RetryAfter time.Duration
}

func (e *UnavailableError) Error() string { return "the model is unavailable: " + e.Reason }

// Error is a failed step or hook.
type Error struct {
	// Step is a label such as "step 2.1 (test)" or "setup".
	Step   string
	Source string
	// Output is the end of what the failed command printed, with the line that names the error.
	Output string
	Err    error
}

func (e *Error) Error() string {
	if e.Source != "" {
		return fmt.Sprintf("%s at %s: %v", e.Step, e.Source, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Step, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
