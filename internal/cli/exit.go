package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/internal/worker"
	"github.com/lump/lump/workspace"
)

const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitHeld        = 3
	exitInterrupted = 130
)

func usagef(c *cli.Context, format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if !strings.HasSuffix(text, "?") {
		text += "; see `" + c.Command.HelpName + " --help`"
	}
	return project.Invalid(errors.New(text))
}

// errCalledOff ends a command whose question the user has answered with no.
var errCalledOff = errors.New("called off")

// shownError is an error that the user has been told about.
type shownError struct{ err error }

func (e shownError) Error() string { return e.err.Error() }

func (e shownError) Unwrap() error { return e.err }

// Shown marks an error that the user has been told about, so that it only sets the exit code.
func Shown(err error) error { return shownError{err: err} }

// exit prints an error, and returns its exit code.
func (a *App) exit(ctx context.Context, err error) int {
	if err == nil || errors.Is(err, errCalledOff) || isClosedStdout(err) {
		return exitOK
	}
	if _, shown := errors.AsType[shownError](err); !shown {
		a.printError(err)
	}
	_, held := errors.AsType[*workspace.HeldError](err)
	_, isInvalid := errors.AsType[*engine.InvalidError](err)
	switch {
	case ctx.Err() != nil || errors.Is(err, ErrInterrupted):
		return exitInterrupted
	case held || errors.Is(err, engine.ErrBudget) || errors.Is(err, worker.ErrBusy):
		return exitHeld
	case isInvalid:
		return exitUsage
	}
	return exitFailed
}

// isClosedStdout reports whether err only means that a reader such as head has
// seen enough and left.
func isClosedStdout(err error) bool {
	write, ok := errors.AsType[*os.PathError](err)
	return ok && write.Path == os.Stdout.Name() && errors.Is(err, syscall.EPIPE)
}

// unlessClosedStdout returns nil for such an error, so that it cannot hide a real failure.
func unlessClosedStdout(err error) error {
	if isClosedStdout(err) {
		return nil
	}
	return err
}

func (a *App) printError(err error) {
	text := "lump: " + a.here().WithFolder(err.Error())
	problems, many := errors.AsType[document.Errors](err)
	problem, one := errors.AsType[*document.Error](err)
	switch {
	case many && problems.Error() == err.Error():
		text = fmt.Sprintf("%v\nlump: %s; no agent was started", err, words.Count(len(problems), "problem"))
	case one && problem.Error() == err.Error():
		text = fmt.Sprintf("%v\nlump: 1 problem; no agent was started", err)
	}
	_, _ = fmt.Fprintln(a.Stderr, ui.Printable(text))
	if one && !many {
		problems = document.Errors{problem}
	}
	a.actions.Fail(err, problems)
}

// ErrInterrupted is the cause of a run that a person stopped.
var ErrInterrupted = errors.New("interrupted")

// watchSignals returns a context that ends at the first Ctrl+C. The second kills
// the children and exits at once.
func (a *App) watchSignals() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	done := make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, a hang-up is to be ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// By default, writing to a closed pipe kills the program, even in mid-run. With
	// SIGPIPE subscribed to, the write just fails. Ignoring the signal would do that
	// too, but the children would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		defer close(done)
		for received := range signals {
			if ctx.Err() == nil {
				_, _ = fmt.Fprintln(a.Stderr, "\nlump:", cmp.Or(a.Stopping, "stopping after the teardowns; Ctrl+C again stops at once"))
				cancel(ErrInterrupted)
			} else if received != syscall.SIGHUP {
				proc.KillAll()
				os.Exit(exitInterrupted)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		<-done
		cancel(nil)
	}
}
