package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lump/lump/internal/errorline"
	"github.com/lump/lump/steps"
)

// Failure is why a context's last attempt failed.
type Failure struct {
	Step  string `json:"step"`
	Cause string `json:"cause"`
	// Kind is the cause with names, paths and numbers left out. Failures of one
	// kind at one step have the same ID.
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

// explanation is an error, taken apart for the ledger and for events.
type explanation struct {
	// step is the one that failed, and cause is one line.
	step, cause string
	// output is the end of what the step printed.
	output string
}

func (e *Engine) explain(err error) explanation {
	const longestCause = 400
	x := explanation{cause: err.Error()}
	if failed, ok := errors.AsType[*steps.Error](err); ok {
		x = explanation{step: failed.Step, cause: failed.Err.Error(), output: failed.Output}
	}
	// Masking comes before cutting, because half a secret would not be recognised.
	x.output = e.Mask(x.output)
	firstLine, moreLines, _ := strings.Cut(e.Mask(x.cause), "\n")
	x.cause = firstLine
	if line := errorline.Find(moreLines + "\n" + x.output); line != "" {
		x.cause = strings.TrimSuffix(firstLine, ":") + ": " + line
	}
	x.cause = strings.ToValidUTF8(x.cause[:min(len(x.cause), longestCause)], "")
	return x
}

// noteIdleAgent takes the failure of an attempt that left no edits. If a step failed after
// the agent's turn, it adds that the agent changed nothing: the fault is then likelier to
// be in the prompt than in the code.
func (a *attempt) noteIdleAgent(cause error) {
	failed, ok := errors.AsType[*steps.Error](cause)
	editsWereUndone := a.files != nil && a.files.HasRestored()
	if ok && strings.HasPrefix(failed.Step, "step ") && a.log.agentAnswered && !editsWereUndone {
		failed.Err = fmt.Errorf("the agent changed nothing; %w", failed.Err)
	}
}
