package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/project"
)

// Outcome is how a job ended.
type Outcome string

// The outcomes of a job. Held means by a lock or a budget.
const (
	OK          Outcome = "ok"
	Skipped     Outcome = "skipped"
	Held        Outcome = "held"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
	Crashed     Outcome = "crashed"
	// Postponed is never the last word: the job runs again once it can run alone.
	Postponed Outcome = "postponed"
)

// Result is a job with its outcome.
type Result struct {
	project.Job         // Embedded, so that its keys stand beside these in JSON.
	Outcome     Outcome `json:"outcome"`
	Reason      string  `json:"reason,omitempty"`
}

func (r Result) String() string {
	return strings.TrimSuffix(r.Job.String()+": "+string(r.Outcome)+": "+r.Reason, ": ")
}

// run runs a job's process to its end. It does not use proc.Run, which kills a
// process soon after asking it to stop, because a lump's teardowns may need longer.
func (w *Worker) run(ctx context.Context, job project.Job) Result {
	argv := w.Command(job)
	var reply strings.Builder
	cmd := exec.CommandContext(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	cmd.Dir = w.state.Root
	cmd.Env = append(proc.Environ(), proc.Tag())
	cmd.Stdout = &reply
	cmd.Stderr = w.log
	if job.BesideOthers {
		lines := &labelledLines{to: w.log, label: "[" + job.Lump + "] "}
		defer lines.flush()
		cmd.Stderr = lines
	}
	cmd.WaitDelay = time.Second
	// The worker passes a Ctrl+C on to the job. If the terminal sent it one too, the
	// job would count two and skip its teardowns, so it gets a session of its own.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Closing its stdin tells the job to stop; see Serve.
	stdin, err := cmd.StdinPipe()
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()
		err = cmd.Run()
	}
	var result Result
	parseErr := json.Unmarshal([]byte(reply.String()), &result)
	if parseErr != nil {
		result.Outcome = Crashed
		result.Reason = cmp.Or(err, errors.New("it gave no result")).Error()
	}
	result.Job = job
	return result
}

// Serve is the job's side of run. The end of its input, which means that the
// worker stops or is dead, becomes a TERM for this process.
func Serve(in io.Reader, out io.Writer, run func() (Outcome, string)) error {
	// The read cannot be cancelled, and ends with the process.
	go func() {
		_, _ = io.Copy(io.Discard, in)
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
	}()
	outcome, reason := run()
	reason, _, _ = strings.Cut(reason, "\n")
	return json.NewEncoder(out).Encode(Result{Outcome: outcome, Reason: reason})
}
