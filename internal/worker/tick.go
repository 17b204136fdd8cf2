package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/workspace"
)

func (w *Worker) tick(ctx context.Context) {
	tick := &Tick{Started: time.Now(), Results: []Result{}}
	w.state.Tick = tick
	w.state.Next = time.Time{}
	w.publish()
	var list project.JobList
	err := w.inProject(ctx, func(p *project.Project) (err error) {
		list, err = p.Jobs(ctx, w.Settings.Mode)
		return err
	})
	// With an error, the jobs that were found still run.
	if err != nil && ctx.Err() == nil {
		tick.Error = err.Error()
		w.log.printf("cannot list the lumps: %v", err)
	} else if err == nil && len(list.Jobs) == 0 {
		w.log.printf("there are no lumps")
	}
	if err == nil {
		w.slots.listAll(list.Jobs, tick.Started)
	}
	jobs := slices.DeleteFunc(list.Jobs, w.passOver)
	for len(jobs) > 0 && !w.stopping(ctx) {
		end := 1
		for end < len(jobs) && jobs[end].Branch == jobs[0].Branch {
			end++
		}
		w.runBranch(ctx, jobs[:end], list.MaxParallel)
		jobs = jobs[end:]
	}
	tick.Ended = time.Now()
	w.state.Tick = nil
	w.state.Last = tick
}

// inProject opens the project anew, since its settings may have changed since the last time.
func (w *Worker) inProject(ctx context.Context, use func(*project.Project) error) error {
	p, err := project.OpenAnywhere(ctx, w.Root, project.Options{
		Console: w.log,
		Observe: func(event engine.Event) { _, _ = fmt.Fprintln(w.log, "warning:", event.Message) },
	})
	if err != nil {
		return err
	}
	defer p.Close()
	return use(p)
}

// passOver records a job that is not to run in this tick, and reports whether it is one.
func (w *Worker) passOver(job project.Job) bool {
	result := Result{Job: job, Outcome: Skipped, Reason: job.Skip}
	switch due, err := w.isDue(job); {
	case job.Skip != "":
	case err != nil:
		result.Outcome = Failed
		result.Reason = err.Error()
	case due:
		return false
	default:
		result.Reason = "its daemon's cronSetup has not come due"
	}
	w.slots.serve(job, w.state.Tick.Started)
	w.record(result)
	return true
}

// isDue reports whether a job has no schedule of its own, or one that has come due since
// a tick last got to it.
func (w *Worker) isDue(job project.Job) (bool, error) {
	since := cmp.Or(w.slots.since(job), w.state.Started)
	for _, daemon := range job.Daemons {
		if daemon.Cron == "" {
			return true, nil
		}
		schedule, err := parseSchedule(daemon.Cron)
		if err != nil {
			return false, fmt.Errorf(`"cronSetup" in %s is no schedule: %w`, daemon.File, err)
		}
		if !schedule.Next(since).After(w.state.Tick.Started) {
			return true, nil
		}
	}
	return len(job.Daemons) == 0, nil
}

// runBranch runs the jobs of one branch, at most so many at once.
func (w *Worker) runBranch(ctx context.Context, jobs []project.Job, most int) {
	if jobs[0].Prepared {
		err := w.inProject(ctx, func(p *project.Project) error { return p.Prepare(ctx, jobs[0].Branch) })
		if err != nil {
			for _, job := range jobs {
				w.record(Result{Job: job, Outcome: outcomeOf(ctx, err), Reason: err.Error()})
			}
			return
		}
	}
	postponed := w.runJobs(ctx, jobs, min(most, len(jobs)))
	w.runJobs(ctx, postponed, 1)
}

func outcomeOf(ctx context.Context, failure error) Outcome {
	if ctx.Err() != nil {
		return Interrupted
	}
	if _, held := errors.AsType[*workspace.HeldError](failure); held {
		return Held
	}
	return Failed
}

// runJobs runs at most so many jobs at once, and returns those that must run alone.
// Only its own goroutine touches the state.
func (w *Worker) runJobs(ctx context.Context, jobs []project.Job, most int) (postponed []project.Job) {
	ended := make(chan Result)
	var running []project.Job
	for {
		if len(jobs) > 0 && len(running) < most && !w.stopping(ctx) {
			job := jobs[0]
			job.BesideOthers = most > 1
			jobs = jobs[1:]
			running = append(running, job)
			w.slots.serve(job, w.state.Tick.Started)
			w.showRunning(running)
			w.log.printf("running %s", job)
			go func() { ended <- w.run(ctx, job) }()
			continue
		}
		if len(running) == 0 {
			return postponed
		}
		result := <-ended
		running = slices.DeleteFunc(running, func(job project.Job) bool { return job.Lump == result.Lump })
		if result.Outcome == Postponed {
			postponed = append(postponed, result.Job)
			w.log.printf("%s", result)
		} else {
			w.record(result)
		}
		w.showRunning(running)
	}
}

func (w *Worker) showRunning(jobs []project.Job) {
	w.state.Current = nil
	w.state.AlsoCurrent = nil
	if len(jobs) > 0 {
		w.state.Current = new(jobs[0])
		w.state.AlsoCurrent = slices.Clone(jobs[1:])
	}
	w.publish()
}

func (w *Worker) record(result Result) {
	w.log.printf("%s", result)
	w.state.Tick.Results = append(w.state.Tick.Results, result)
}
