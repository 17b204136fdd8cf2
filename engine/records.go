package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
)

// Attempt is one try at a context, or one run of a branch's hooks, as this clone
// recorded it.
type Attempt struct {
	Number int
	Branch string
	// Ended is zero, and Outcome "", for an attempt that is running or was killed.
	Started, Ended time.Time
	Outcome, Cause string
	Usage          steps.Usage
	// Log is the path of its prompts and output.
	Log string
	// Commit is its marker commit. If it made none, Patch is the path of its edits, if any.
	Commit, Patch string
	// Answer is the agent's in its last turn.
	Answer string
}

// CheckedAttempt is an attempt with the scripts that ran after the agent's last turn.
type CheckedAttempt struct {
	Attempt Attempt
	Checks  []CheckResult
}

// CheckResult is how a script ended. Its placeholders are as the lump has them.
type CheckResult struct {
	Script string
	OK     bool
}

// Attempts returns the recorded attempts of a context or a branch, oldest first.
func (e *Engine) Attempts(name string) ([]Attempt, error) {
	records, err := e.records.Attempts(name)
	attempts := make([]Attempt, len(records))
	for i, a := range records {
		attempts[i] = describeAttempt(a)
	}
	return attempts, err
}

// LastAttempt returns the one that made a context's marker, or the last edits of one
// that has Failed. It is zero if this clone has no record of that.
func (e *Engine) LastAttempt(c Context) (CheckedAttempt, error) {
	records, err := e.records.Attempts(c.Name)
	slices.Reverse(records)
	var last record.Attempt
	if c.Status == Failed {
		last, _ = lastKept(records)
	} else if i := slices.IndexFunc(records, func(a record.Attempt) bool { return a.Commit != "" }); i >= 0 {
		last = records[i]
	}
	return CheckedAttempt{Attempt: describeAttempt(last), Checks: lastChecks(last)}, err
}

func describeAttempt(a record.Attempt) Attempt {
	attempt := Attempt{
		Number:  a.Number,
		Branch:  a.Branch,
		Started: a.Started,
		Ended:   a.Ended,
		Outcome: a.Outcome,
		Cause:   a.Cause,
		Usage:   a.Usage(),
		Log:     a.Log,
		Commit:  a.Commit,
		Patch:   a.Patch,
	}
	for _, step := range a.Steps {
		if step.Prompt != "" {
			attempt.Answer = step.Answer
		}
	}
	return attempt
}

func lastChecks(a record.Attempt) []CheckResult {
	var checks []CheckResult
	for _, step := range a.Steps {
		if step.Prompt != "" {
			checks = nil
		} else if step.Script != "" {
			checks = append(checks, CheckResult{Script: step.Script, OK: step.OK})
		}
	}
	return checks
}

// Edits is what WritePatches writes of one attempt or context: the change of a
// commit, or else a patch file.
type Edits struct {
	Commit, Patch string
	To            io.Writer
}

// WritePatches writes edits with secrets masked, from one git process. Of a
// commit that git has collected since a squash or a rebase, it writes nothing.
func (e *Engine) WritePatches(ctx context.Context, all ...Edits) error {
	var errs []error
	byCommit := map[string]io.Writer{}
	masked := make([]io.WriteCloser, len(all))
	for i, edits := range all {
		masked[i] = e.mask.Writer(edits.To)
		switch earlier := byCommit[edits.Commit]; {
		case earlier != nil:
			byCommit[edits.Commit] = io.MultiWriter(earlier, masked[i])
		case edits.Commit != "":
			byCommit[edits.Commit] = masked[i]
		case edits.Patch != "":
			errs = append(errs, copyFile(masked[i], edits.Patch))
		}
	}
	errs = append(errs, e.repo.Show(ctx, byCommit))
	for _, w := range masked {
		errs = append(errs, w.Close())
	}
	return errors.Join(errs...)
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
