// Package worker runs a project's lumps on a schedule, one at a time.
//
// Each lump runs in a process of its own, so that a crash costs only that lump,
// and nothing is remembered from one tick to the next. Other processes read the
// worker's state from a file, and leave another to ask it to stop: no process id
// is ever trusted with a signal. Start at Worker.Run, and at Control for the rest.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/wait"
	"github.com/lump/lump/workspace"
)

// DefaultCron is every five minutes.
const DefaultCron = "*/5 * * * *"

// Settings are what a worker is started with.
type Settings struct {
	Cron string `json:"cron"`
	// Mode and KeepGoing are passed on to each run.
	Mode      string `json:"mode,omitempty"`
	KeepGoing bool   `json:"keepGoing,omitempty"`
}

// Schedule reads Cron.
func (s Settings) Schedule() (schedule cron.Schedule, err error) {
	// The parser panics on a time zone with nothing after it.
	if spec := strings.TrimSpace(s.Cron); strings.Contains(spec, "TZ=") && !strings.Contains(spec, " ") {
		err = errors.New("a schedule must follow the time zone")
	} else if schedule, err = cron.ParseStandard(spec); err == nil && schedule.Next(time.Now()).IsZero() {
		err = errors.New("that day never comes")
	}
	if err != nil {
		return nil, fmt.Errorf(`--cron %q is no schedule: %w; write one such as "0 3 * * *", "@hourly" or "@every 10m"`, s.Cron, err)
	}
	return schedule, nil
}

// Check refuses settings with which no tick could succeed in a repository.
func (s Settings) Check(ctx context.Context, repo *workspace.Repo) error {
	if _, err := s.Schedule(); err != nil {
		return project.Invalid(err)
	}
	p, err := project.New(repo, project.Options{})
	if err != nil {
		return err
	}
	_, err = p.IsDedicated(ctx, s.Mode)
	return err
}

// Worker is the scheduled loop.
type Worker struct {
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
	log     *logWriter
}

// pollInterval is how often the clock and the request to stop are looked at. A
// timer set for the next tick would lose the time that a laptop sleeps.
const pollInterval = 200 * time.Millisecond

// Run ticks until ctx ends or Control.Stop asks. Ending ctx interrupts the lump
// that runs, and waits for its teardowns.
func (w *Worker) Run(ctx context.Context) error {
	schedule, err := w.Settings.Schedule()
	if err != nil {
		return err
	}
	lock, err := w.Repo.Lock(ctx, lockName, "lump worker")
	if err != nil {
		return err
	}
	defer lock.Release()
	w.control = Control{w.Repo}
	w.state = State{Running: true, PID: os.Getpid(), Root: w.Repo.Root(), Started: time.Now(), Settings: w.Settings}
	if w.state.Next = schedule.Next(time.Now()); w.Now {
		w.state.Next = time.Now()
	}
	if err := w.control.save(w.state); err != nil {
		return err
	}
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
		if time.Now().Round(0).Before(w.state.Next) {
			continue
		}
		w.tick(ctx)
		// Counting from the end drops the ticks that came due meanwhile.
		w.state.Next = schedule.Next(time.Now())
		w.publish()
	}
	interrupt()
	<-watched
	w.state.Running, w.state.Next = false, time.Time{}
	w.publish()
	w.log.printf("stopped")
	return nil
}

func (w *Worker) stopping(ctx context.Context) bool {
	return ctx.Err() != nil || w.control.request(w.state.id()) != ""
}

func (w *Worker) tick(ctx context.Context) {
	tick := &Tick{Started: time.Now(), Results: []Result{}}
	w.state.Tick, w.state.Next = tick, time.Time{}
	w.publish()
	jobs, err := w.listJobs(ctx)
	if err != nil && ctx.Err() == nil {
		tick.Error = err.Error()
		w.log.printf("cannot list the lumps: %v", err)
	} else if err == nil && len(jobs) == 0 {
		w.log.printf("there are no lumps")
	}
	for _, job := range jobs {
		if w.stopping(ctx) {
			break
		}
		w.state.Current = &job
		w.publish()
		w.log.printf("running %s", job)
		result := w.run(ctx, job)
		w.log.printf("%s", result)
		w.state.Current, tick.Results = nil, append(tick.Results, result)
	}
	tick.Ended = time.Now()
	w.state.Tick, w.state.Last = nil, tick
}

// listJobs opens the project anew, since its settings may have changed since the
// last tick. With an error, the jobs that it found still run.
func (w *Worker) listJobs(ctx context.Context) ([]project.Job, error) {
	p, err := project.Open(ctx, w.Repo.Root(), project.Options{
		Console: w.log,
		Observe: func(event engine.Event) { _, _ = fmt.Fprintln(w.log, "warning:", event.Message) },
	})
	if err != nil {
		return nil, err
	}
	defer p.Close()
	return p.Jobs(ctx, w.Settings.Mode)
}

// publish saves the state. A full disk may have room again by the next tick.
func (w *Worker) publish() {
	if err := w.control.save(w.state); err != nil {
		w.log.printf("%v", err)
	}
}

// pause waits for one pollInterval, and reports whether ctx lasted.
func pause(ctx context.Context) bool { return wait.Sleep(ctx, pollInterval) == nil }
