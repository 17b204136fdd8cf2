package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/steps"
)

// What a turn keeps, however long it runs. The log has the rest.
const (
	maxCalls   = 1000
	maxListed  = 20 // of refusals and of unknown events
	maxExcerpt = 1000
)

// turn gathers what the events of one process tell.
type turn struct {
	preset    Preset
	threshold int
	stop      func() // ends the process
	// transcript, if not nil, is told of each tool call.
	transcript *Transcript

	session  string
	answer   string
	usage    steps.Usage // of this turn alone
	total    steps.Usage // of the whole session, from programs that report it that way
	spent    steps.Usage // what the turn added by either count, once it has ended
	calls    []steps.ToolCall
	refused  []string
	unknown  []string
	sawEvent bool // whether any event came
	finished bool // whether the event that ends a turn came
	looped   bool
	// calledTool is also set for a call that never finished.
	calledTool bool
	// stray is the latest line of output that was no event.
	stray string

	failure    *failure
	retryAfter time.Duration
	offline    int // reports in a row that the network is down

	pending map[string]startedCall // by ID, the tool calls that have no result yet
	last    [sha256.Size]byte      // the digest of the latest call and its result
	repeats int                    // how often in a row that digest came
	// replyID is the model's latest reply, and replyUsage the sum over all replies. It
	// counts as the turn's usage if the turn ends without reporting a total.
	replyID    string
	replyUsage steps.Usage
}

type startedCall struct {
	call   steps.ToolCall
	digest [sha256.Size]byte
}

func (t *turn) event(line []byte) {
	var head struct{ Type string }
	if json.Unmarshal(line, &head) != nil || head.Type == "" {
		t.unknown = appendDistinct(t.unknown, "a line that is no event")
		t.stray = excerpt(string(line))
		return
	}
	t.sawEvent = true
	if !t.preset.read(t, head.Type, line) {
		t.unknown = appendDistinct(t.unknown, head.Type)
	}
}

// decode reads an event. A field of an unexpected type stays zero and the rest
// is read, because formats change faster than lump.
func decode[T any](line []byte) (event T) {
	_ = json.Unmarshal(line, &event)
	return event
}

// plain renders a JSON value as text.
func plain(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) == nil {
		return s
	}
	return string(value)
}

func (t *turn) toolStarted(id, name, input string) {
	if t.transcript != nil {
		t.transcript.toolStarted(id, name, input)
	}
	t.calledTool = true
	if t.pending == nil || len(t.pending) >= maxCalls {
		t.pending = map[string]startedCall{}
	}
	t.pending[excerpt(id)] = startedCall{
		call:   steps.ToolCall{Name: excerpt(name), Input: excerpt(input)},
		digest: sha256.Sum256([]byte(name + input)),
	}
}

// toolFinished records a call, and cuts the turn when the agent goes in circles.
func (t *turn) toolFinished(id, output string) {
	if t.transcript != nil {
		t.transcript.toolFinished(id, output)
	}
	started, ok := t.pending[excerpt(id)]
	if !ok || t.looped {
		return
	}
	delete(t.pending, excerpt(id))
	started.call.Output = excerpt(output)
	if len(t.calls) < maxCalls {
		t.calls = append(t.calls, started.call)
	}
	if digest := sha256.Sum256(append(started.digest[:], output...)); digest != t.last {
		t.last = digest
		t.repeats = 0
	}
	t.repeats++
	if t.threshold > 0 && t.repeats >= max(t.threshold, 2) {
		t.looped = true
		t.stop()
	}
}

// toolRefused notes that a call that has started was denied.
func (t *turn) toolRefused(id string) {
	call := t.pending[excerpt(id)].call
	t.refuse(call.Name, call.Input)
}

func (t *turn) refuse(name, input string) {
	t.refused = appendDistinct(t.refused, strings.TrimSpace(name+" "+input))
}

// outcome says how the turn went, given how its process ended.
func (t *turn) outcome(process steps.Result, err error) error {
	stopped := errors.Is(err, errStopped)
	didNothing := len(t.calls) == 0 && t.answer == ""
	printedNoEvent := t.preset.read != nil && !t.sawEvent
	lastWords := cmp.Or(strings.TrimSpace(process.Stderr), t.stray)
	switch {
	case t.looped && (stopped || err == nil):
		return nil
	case err != nil && process.ExitCode < 0 && !stopped:
		return err // a time-out or an interrupt
	case err != nil && didNothing && lostSession(process.Stderr):
		return fmt.Errorf("%s %w", t.preset.Name, errSessionLost)
	case t.failure != nil:
		return t.explain(*t.failure)
	case process.ExitCode == 127 && !t.sawEvent && process.Stderr == "":
		return t.preset.missing()
	case err != nil && printedNoEvent && refusedToStart(process.Stderr):
		return t.explain(failure{message: process.Stderr})
	case err != nil:
		return t.unexplained(fmt.Errorf("%s: %w", t.preset.Name, err), lastWords)
	case !t.finished:
		return t.unexplained(fmt.Errorf("%s ended without finishing its turn; its output is in the log", t.preset.Name), lastWords)
	}
	return nil
}

// appendDistinct adds an excerpt of item, unless the list has it or is full.
func appendDistinct(list []string, item string) []string {
	item = excerpt(item)
	if len(list) < maxListed && !slices.Contains(list, item) {
		return append(list, item)
	}
	return list
}

func excerpt(s string) string {
	if len(s) <= maxExcerpt {
		return s
	}
	return strings.ToValidUTF8(s[:maxExcerpt], "") + "…"
}
