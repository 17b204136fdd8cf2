package engine

import (
	"context"
	"io"
	"os"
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

	record record.Attempt
}

// Attempts returns the recorded attempts of a context or a branch, oldest first.
func (e *Engine) Attempts(name string) ([]Attempt, error) {
	records, err := e.records.Attempts(name)
	attempts := make([]Attempt, len(records))
	for i, a := range records {
		attempts[i] = Attempt{a.Number, a.Branch, a.Started, a.Ended, a.Outcome, a.Cause, a.Usage(), a.Log, a}
	}
	return attempts, err
}

// WritePatch writes an attempt's edits, if it made any, with secrets masked.
func (e *Engine) WritePatch(ctx context.Context, out io.Writer, a Attempt) error {
	masked := e.mask.Writer(out)
	if a.record.Commit != "" {
		if err := e.repo.Diff(ctx, masked, a.record.Parent, a.record.Commit); err != nil {
			return err
		}
	} else if a.record.Patch != "" {
		file, err := os.Open(a.record.Patch)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := io.Copy(masked, file); err != nil {
			return err
		}
	}
	return masked.Close()
}
