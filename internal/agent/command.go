package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/lump/lump/steps"
)

// command is a preset as a steps.Command.
type command struct {
	preset Preset
	config Config
}

// LostSession is in the note of the log after which a program starts again within one step.
const LostSession = "has lost its session; starting another with the prompts so far"

// Run takes one turn.
func (c command) Run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	if strings.TrimSpace(call.Prompt) == "" {
		return steps.Result{Skipped: true}, nil
	}
	chats := chatsOf(call, c.preset.Name)
	session, err := chats.session(call)
	if err != nil {
		return steps.Result{ExitCode: -1}, err
	}
	result, err := c.runOnce(ctx, call, chats, session, call.Prompt)
	if session != "" && errors.Is(err, errSessionLost) {
		// A program that is stopped while it saves can lose the session. The work is still in the workspace.
		call.Notef("%s %s", c.preset.Name, LostSession)
		return c.runOnce(ctx, call, chats, "", chats.recap(session, call.Prompt))
	}
	return result, err
}

// runOnce runs the program once. If session is "", it starts a new one.
func (c command) runOnce(ctx context.Context, call *steps.Call, chats *chats, session, prompt string) (steps.Result, error) {
	l, err := c.launch(call, chats, session)
	if err != nil {
		return steps.Result{ExitCode: -1}, fmt.Errorf("%s: %w", c.preset.Name, err)
	}
	started, err := l.gate.enter(ctx)
	if err != nil {
		return steps.Result{ExitCode: -1}, err
	}
	defer started()

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &turn{
		preset:    c.preset,
		session:   l.session,
		threshold: call.LoopThreshold,
		stop:      func() { stop(errStopped) },
	}
	events := &lineWriter{emit: func(line []byte) {
		started()
		t.event(line)
	}}
	process := steps.Process{Argv: l.argv, Env: l.env, Stdin: &prompt}
	if c.preset.read != nil {
		process.Stdout = events
	}
	result, err := call.Exec(running, process)
	events.flush()
	if c.preset.read == nil {
		t.answer = result.Output
		t.finished = true
	}
	if c.preset.end != nil {
		c.preset.end(t, l, result)
	}
	if len(t.unknown) > 0 && call.Run.Log != nil {
		_, _ = fmt.Fprintf(call.Run.Log, "\nlump: skipped output of %s that it does not know: %s\n", c.preset.Name, strings.Join(t.unknown, ", "))
	}

	t.spent = t.usage.Add(chats.usageSinceLastTurn(t.session, t.total))
	err = t.outcome(result, err)
	result.Output = t.answer
	result.ToolCalls = t.calls
	result.Refused = t.refused
	result.Looped = t.looped
	result.Usage = t.spent
	// A program that fails before doing anything may not have saved its session. The
	// next turn could not resume it, so such a session is forgotten.
	if err == nil || len(t.calls) > 0 || result.Usage.Tokens() > 0 {
		result.Session = t.session
		chats.sessionOfStep[dotted(call.Index())] = t.session
		if t.session != "" {
			chats.prompts[t.session] = append(chats.prompts[session], prompt)
		}
	}
	return result, err
}

var (
	// errStopped is why lump ends an agent that is in a loop or cannot reach its model.
	errStopped     = errors.New("the turn was cut short")
	errSessionLost = errors.New("cannot find the session to resume")
)

// chats is what one context remembers of an agent's sessions.
type chats struct {
	sessionOfStep map[string]string      // by the step's dotted index
	totals        map[string]steps.Usage // by session, the running totals last reported
	prompts       map[string][]string    // by session, what it was sent
	dir           string
}

type chatsKey struct{ preset string }

func chatsOf(call *steps.Call, preset string) *chats {
	c, ok := call.Run.Value(chatsKey{preset}).(*chats)
	if !ok {
		c = &chats{
			sessionOfStep: map[string]string{},
			totals:        map[string]steps.Usage{},
			prompts:       map[string][]string{},
		}
		call.Run.SetValue(chatsKey{preset}, c)
	}
	return c
}

// session returns the session that a step continues, or "" for a new one.
func (c *chats) session(call *steps.Call) (string, error) {
	if isTrue(call.Variables["newChat"]) {
		return "", nil
	}
	index := text(call.Variables["chatIdIndex"])
	if index == "" {
		return call.Session, nil
	}
	session, ok := c.sessionOfStep[index]
	if !ok {
		return "", fmt.Errorf("chatIdIndex is %q, but no earlier step with that index (counted from 0) has a session", index)
	}
	return session, nil
}

// recap returns a prompt for a new session that takes the place of a lost one.
func (c *chats) recap(session, prompt string) string {
	return "You were given these instructions earlier, and your work on them is in this folder:\n\n" +
		strings.Join(c.prompts[session], "\n\n") + "\n\nThe new instruction is:\n\n" + prompt
}

// usageSinceLastTurn turns a session's running total into what its latest turn added.
func (c *chats) usageSinceLastTurn(session string, total steps.Usage) steps.Usage {
	if total == (steps.Usage{}) {
		return total
	}
	before := c.totals[session]
	c.totals[session] = total
	if total.InputTokens < before.InputTokens || total.OutputTokens < before.OutputTokens || total.USD < before.USD {
		return total // the program began to count afresh
	}
	return steps.Usage{
		InputTokens:  total.InputTokens - before.InputTokens,
		OutputTokens: total.OutputTokens - before.OutputTokens,
		USD:          total.USD - before.USD,
	}
}

// folder returns a place outside the workspace that lasts as long as the context.
func (c *chats) folder(run *steps.Run) (_ string, err error) {
	// That of the prompt's file is one that a sandbox shows, and that a wrapper can find.
	if run.TempDir != "" {
		return run.TempDir, nil
	}
	if c.dir == "" {
		c.dir, err = os.MkdirTemp("", "lump-agent-")
	}
	return c.dir, err
}

// Close is called by the steps.Run that holds the chats.
func (c *chats) Close() error { return os.RemoveAll(c.dir) }

func dotted(index []int) string {
	parts := make([]string, len(index))
	for i, position := range index {
		parts[i] = strconv.Itoa(position)
	}
	return strings.Join(parts, ".")
}
