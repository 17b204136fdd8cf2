package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/steps"
)

// Outcome says how an attempt ended, also if its record does not.
func Outcome(attempt engine.Attempt) string { return cmp.Or(attempt.Outcome, "running, or killed") }

// readLog hands an attempt's log to read. A log that was deleted counts as empty.
func readLog(attempt engine.Attempt, read func(io.Reader) error) error {
	log, err := os.Open(attempt.Log)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer log.Close()
	return read(log)
}

// RetellLog writes an attempt's log, with the events of each agent's turn as a conversation.
func RetellLog(out io.Writer, attempt engine.Attempt, mask func(string) string) error {
	return readLog(attempt, func(log io.Reader) error { return retell(out, log, mask) })
}

// WriteAttempts shows the log and the patch of each attempt. With raw, an agent's
// events are as it printed them.
func WriteAttempts(ctx context.Context, out io.Writer, e project.Records, attempts []engine.Attempt, raw bool) error {
	safe := Safe(out)
	for _, attempt := range attempts {
		if err := writeAttempt(ctx, safe, e, attempt, raw); err != nil {
			return err
		}
	}
	return safe.Close()
}

func writeAttempt(ctx context.Context, out io.Writer, e project.Records, attempt engine.Attempt, raw bool) error {
	facts := []string{localTime(attempt.Started), Outcome(attempt)}
	if !attempt.Ended.IsZero() {
		facts = append(facts, Duration(attempt.Ended.Sub(attempt.Started).Seconds()))
	}
	if spend := Spend(attempt.Usage); spend != "" {
		facts = append(facts, spend)
	}
	_, _ = fmt.Fprintf(out, "##### attempt %d: %s\n", attempt.Number, strings.Join(facts, ", "))
	err := readLog(attempt, func(log io.Reader) error {
		if !raw {
			return retell(out, log, e.Mask)
		}
		_, err := io.Copy(out, log)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(out, "\n=== patch")
	_, _ = io.WriteString(out, lackOfEdits(attempt))
	if err := e.WritePatches(ctx, engine.Edits{Commit: attempt.Commit, Patch: attempt.Patch, To: out}); err != nil {
		return err
	}
	_, err = fmt.Fprintln(out)
	return err
}

// lackOfEdits returns a line to stand for an attempt's empty patch, or "".
func lackOfEdits(attempt engine.Attempt) string {
	switch status := engine.Status(attempt.Outcome); {
	case status == engine.Unchanged && attempt.Answer != "":
		return "The agent changed nothing.\n"
	case status == engine.Unchanged:
		return "The steps changed nothing.\n"
	case status == engine.Failed && attempt.Patch == "":
		return "The attempt left no edits.\n"
	}
	return ""
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

type attemptsJSON struct {
	Context  string        `json:"context"`
	Attempts []attemptJSON `json:"attempts"`
}

type attemptJSON struct {
	Number  int         `json:"number"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended,omitzero"`
	Outcome string      `json:"outcome"`
	Cause   string      `json:"cause,omitempty"`
	Usage   steps.Usage `json:"usage"`
	Log     string      `json:"log"`
	Patch   string      `json:"patch"`
}

// WriteAttemptsJSON writes the attempts at the context name as one object.
func WriteAttemptsJSON(ctx context.Context, out io.Writer, e project.Records, name string, attempts []engine.Attempt) error {
	entries := make([]attemptJSON, len(attempts))
	for i, attempt := range attempts {
		var patch strings.Builder
		if err := e.WritePatches(ctx, engine.Edits{Commit: attempt.Commit, Patch: attempt.Patch, To: &patch}); err != nil {
			return err
		}
		entries[i] = attemptJSON{
			Number:  attempt.Number,
			Started: attempt.Started,
			Ended:   attempt.Ended,
			Outcome: attempt.Outcome,
			Cause:   attempt.Cause,
			Usage:   attempt.Usage,
			Log:     attempt.Log,
			Patch:   patch.String(),
		}
	}
	return WriteJSON(out, attemptsJSON{Context: name, Attempts: entries})
}
