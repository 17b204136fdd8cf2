// Package proc runs the child processes of a lump: agents, steps and hooks, the
// script that lists the contexts, and whatever a function starts.
//
// Every child gets a session of its own and no terminal, is ended together with
// all it started, and does not outlive lump even when lump is killed. Start at [Launcher].
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// Cmd describes one child.
type Cmd struct {
	// Argv is the program and its arguments. If it is empty, Script runs in the
	// launcher's shell.
	Argv   []string
	Script string
	Dir    string
	// Env wins over the launcher's environment, and a later entry over an earlier.
	Env []string
	// Stdin is written to the child and then closed.
	Stdin string
	// Stdout and Stderr are written from one goroutine each. Nil discards.
	Stdout, Stderr io.Writer
	// IdleTimeout ends a child that prints nothing for this long. Zero is no limit.
	IdleTimeout time.Duration
	// Group keeps what the child leaves in the background alive until the group
	// ends. With no group, Run ends it before returning.
	Group *Group
	// Background exempts a child that nothing waits for, such as a server, from
	// the launcher's time-out.
	Background bool
	// Started, if not nil, gets the id of the process, which is also that of its group.
	Started func(pid int)
}

// A Child is a command that a Launcher has made ready to start.
type Child struct {
	cmd     Cmd // with its whole Argv and Env
	timeout time.Duration
	place   Place
}

// ExitError reports a child that failed by itself. As in a shell, Code is 127
// for a missing program, 126 for one that cannot start, and 128+N for signal N.
type ExitError struct {
	Code int
	// Signal is the one that ended it, or 0.
	Signal syscall.Signal
	reason string
}

func (e *ExitError) Error() string {
	if e.reason != "" {
		return e.reason
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

// Killed reports whether the code is that of a program which KILL or TERM has ended,
// or of a shell that passes on such a program's.
func (e *ExitError) Killed() bool {
	return e.Code == 128+int(syscall.SIGKILL) || e.Code == 128+int(syscall.SIGTERM)
}

// errIdle is the cause of a child's end when it printed nothing for too long.
var errIdle = errors.New("timed out with no output")

// Run starts the child and waits for it, but not for what it left in the
// background. When ctx ends first, the child's whole group gets TERM, then KILL,
// and the error is the cause of ctx.
func (child *Child) Run(ctx context.Context) error {
	c := child.cmd
	if !c.Background {
		limited, cancel := WithTimeout(ctx, child.timeout)
		defer cancel()
		ctx = limited
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.Group == nil {
		c.Group = new(Group)
		defer c.Group.End()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	active := func() {}
	if c.IdleTimeout > 0 {
		idle := startTimer(c.IdleTimeout, func() { cancel(fmt.Errorf("%w for %s", errIdle, c.IdleTimeout)) })
		defer idle.stop()
		active = idle.restart
	}

	tag := c.Group.newTag()
	pipes, err := connect(c, active)
	if err != nil {
		return err
	}
	process, err := watchdog.start(func() (Process, error) { return child.place.Start(c.spec(tag, pipes.streams)) })
	pipes.closeChildEnds()
	if err != nil {
		_ = pipes.finish(c.Group)
		return startError(c.Argv[0], err)
	}

	pid := process.ID
	if c.Started != nil {
		c.Started(pid)
	}
	ended := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(ended)
		end(func() []int { return append(liveGroups(pid), tagged(tag)...) })
	})
	status, err := process.Wait()
	aborted := !stop()
	if aborted {
		<-ended
	}
	c.Group.adopt(pid, c.Dir)
	writeErr := pipes.finish(c.Group)
	if aborted {
		return context.Cause(ctx)
	}
	if writeErr != nil {
		return fmt.Errorf("keep the output of %s: %w", c.Argv[0], writeErr)
	}
	if err != nil {
		return err
	}
	return exitError(status)
}

func (c Cmd) spec(tag string, streams [3]*os.File) Spec {
	env := append(c.Env, tagVariable+"="+tag)
	if c.Dir != "" {
		env = append(env, "PWD="+c.Dir)
	}
	return Spec{Argv: c.Argv, Env: lastOfEachName(env), Dir: c.Dir, Streams: streams}
}

func startError(name string, err error) error {
	_, isExplained := errors.AsType[*ExitError](err)
	switch {
	case isExplained:
		return err
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%s: its arguments or variables are too large for the system; read long text from stdin, $LUMP_PROMPT_FILE or $LUMP_STATE_FILE", name)
	case errors.Is(err, os.ErrNotExist):
		return &ExitError{Code: 127, reason: name + ": no such program (or no such interpreter on its #! line)"}
	case errors.Is(err, os.ErrPermission):
		return &ExitError{Code: 126, reason: name + ": permission denied; make it executable with chmod +x"}
	case errors.Is(err, syscall.ENOEXEC):
		return &ExitError{Code: 126, reason: name + ": not a program; start a script with a #! line"}
	}
	return fmt.Errorf("start %s: %w", name, err)
}

func exitError(status syscall.WaitStatus) error {
	switch code := ExitCode(status); {
	case status.Signaled():
		return &ExitError{Code: code, Signal: status.Signal(), reason: "ended by signal: " + status.Signal().String()}
	case code != 0:
		return &ExitError{Code: code}
	}
	return nil
}
