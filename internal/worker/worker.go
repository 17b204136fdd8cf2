// Package worker runs a project's lumps on a schedule.
//
// Each lump runs in a process of its own, so that a crash costs only that lump,
// and each tick reads the project afresh. Other processes read the
// worker's state from a file, and write another to ask it to stop. They send no
// signal, since a stored process id may by now be another program's.
// Start at Worker.Run, and at Control for the rest.
package worker

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/wait"
	"github.com/lump/lump/workspace"
)

// Settings are what a worker is started with.
type Settings struct {
	Cron string `json:"cron"`
	// Mode and KeepGoing are passed on to each run.
	Mode      string `json:"mode,omitempty"`
	KeepGoing bool   `json:"keepGoing,omitempty"`
}

// Check refuses settings with which no tick could succeed in the project at root.
func (s Settings) Check(ctx context.Context, root string) error {
	if _, err := s.Schedule(); err != nil {
		return project.Invalid(err)
	}
	p, err := project.OpenAnywhere(ctx, root, project.Options{})
	if err != nil {
		return err
	}
	defer p.Close()
	_, err = p.IsDedicated(ctx, s.Mode)
	return err
}

// Worker is the scheduled loop.
type Worker struct {
	Root     string
	Repo     *workspace.Repo
	Settings Settings
	// Now adds a tick at the start.
	Now bool
	// Command returns the argv that runs a job. That program calls Serve.
	Command func(project.Job) []string
	// Echo gets a copy of the log.
	Echo io.Writer

	control Control
	state   State
	slots   slots
	log     *logWriter
}

// pollInterval is how often the clock and the request to stop are looked at. A
// timer stands still while a laptop sleeps, so one set for the next tick would be late.
const pollInterval = 200 * time.Millisecond

// Run ticks until ctx ends or Control.Stop asks. Ending ctx interrupts the lump
// that runs, and waits for its teardowns.
func (w *Worker) Run(ctx context.Context) error {
	schedule, err := w.Settings.Schedule()
	if err != nil {
		return err
	}
	w.control = Control{Root: w.Root, Repo: w.Repo}
	w.state = State{
		Running:  true,
		PID:      os.Getpid(),
		Root:     w.Root,
		Started:  time.Now(),
		Settings: w.Settings,
		Next:     schedule.Next(time.Now()),
	}
	if w.Now {
		w.state.Next = time.Now()
	}
	lock, err := w.control.claim(ctx, w.state)
	if err != nil {
		return err
	}
	defer lock.Release()
	w.log = openLog(w.control.logPath(), w.Echo)
	defer w.log.close()
	if lock.Crashed {
		w.log.printf("the last worker was killed; its work goes on from its last commit")
	}
	w.log.printf("started in %s with the schedule %q", w.state.Root, w.Settings.Cron)

	ctx, interrupt := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func(id string) {
		defer close(watched)
		for pause(ctx) {
			if w.control.request(id) == Force {
				interrupt()
			}
		}
	}(w.state.id())
	for ; !w.stopping(ctx); pause(ctx) {
		// Round(0) compares by the wall clock, which goes on while a laptop sleeps.
		if time.Now().Round(0).Before(w.state.Next) {
			continue
		}
		w.tick(ctx)
		// More ticks may have come due during a long one. Counting from its end drops them.
		w.state.Next = schedule.Next(time.Now())
		w.publish()
	}
	interrupt()
	<-watched
	w.state.Running = false
	w.state.Next = time.Time{}
	w.publish()
	w.log.printf("stopped")
	return nil
}

func (w *Worker) stopping(ctx context.Context) bool {
	return ctx.Err() != nil || w.control.request(w.state.id()) != ""
}

// publish saves the state for other processes. A failure does not stop the worker,
// since a full disk may have room again by the next tick.
func (w *Worker) publish() {
	if err := w.control.save(w.state); err != nil {
		w.log.printf("%v", err)
	}
}

// pause waits for one pollInterval, and reports whether ctx lasted.
func pause(ctx context.Context) bool { return wait.Sleep(ctx, pollInterval) == nil }
