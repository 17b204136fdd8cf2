package script

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/proc"
)

// A request is a child as lib/child-process.js describes it. The engine matches
// the fields by name.
type request struct {
	Argv, Env  []string
	Dir, Input string
	Millis     float64
	// Inherit sends the output to the log.
	Inherit bool
	// Awaited makes the function's end wait for the child.
	Awaited bool
}

var errChildTimeout = errors.New("ETIMEDOUT")

// command prepares a child, and returns the function that runs it to its end.
func (h *host) command(r request, stdout, stderr *bytes.Buffer) func(context.Context) Args {
	cmd := proc.Cmd{Argv: r.Argv, Dir: h.engine.abs(r.Dir), Env: r.Env, Stdin: r.Input, Stdout: capped{stdout}, Stderr: capped{stderr}}
	if r.Inherit {
		cmd.Stdout, cmd.Stderr = h.console(), h.console()
	}
	if call := h.now.call; call != nil {
		if h.previewing() && h.now.pure {
			h.stopPreview()
		}
		call.ReadsOutput()
		env, err := call.Environment()
		h.check(err)
		cmd.Env, cmd.Group = slices.Concat(env, r.Env), &h.now.session.background
	}
	return func(ctx context.Context) Args {
		if r.Millis > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(r.Millis*float64(time.Millisecond)), errChildTimeout)
			defer cancel()
		}
		err := proc.Run(ctx, cmd)
		exit, exited := errors.AsType[*proc.ExitError](err)
		switch {
		case err == nil:
			return Args{"status": 0}
		case exited && exit.Code == 127 && isMissing(r.Argv[0]):
			return Args{"status": nil, "code": "ENOENT"}
		case exited:
			return Args{"status": exit.Code}
		case errors.Is(err, context.Canceled):
			return Args{"status": nil, "signal": "SIGTERM"}
		}
		return Args{"status": nil, "signal": "SIGTERM", "code": err.Error()}
	}
}

func isMissing(program string) bool {
	_, err := exec.LookPath(program)
	return err != nil
}

func (h *host) outcome(end Args, stdout, stderr *bytes.Buffer) goja.Value {
	end["stdout"], end["stderr"] = h.rt.ToValue(h.rt.NewArrayBuffer(stdout.Bytes())), h.rt.ToValue(h.rt.NewArrayBuffer(stderr.Bytes()))
	return h.toJS(end)
}

func (h *host) spawnSync(r request) goja.Value {
	var stdout, stderr bytes.Buffer
	return h.outcome(h.command(r, &stdout, &stderr)(h.now.ctx), &stdout, &stderr)
}

// spawn starts a child, calls done at its end, and returns the function that
// kills it. In a run the child may outlive the function, but not the context.
func (h *host) spawn(r request, done goja.Callable) func() {
	var stdout, stderr bytes.Buffer
	run := h.command(r, &stdout, &stderr)
	parent, start := h.now.ctx, func(f func()) { go f() }
	if s := h.now.session; s != nil {
		parent, start = s.ctx, s.children.Go
	} else {
		r.Awaited = true
	}
	ctx, cancel := context.WithCancelCause(parent)
	l := &h.loop
	l.started = append(l.started, cancel)
	if l.children++; r.Awaited {
		l.awaited++
	}
	start(func() {
		defer cancel(nil)
		end := run(ctx)
		orphaned := parent.Err() != nil || errors.Is(context.Cause(ctx), errFunctionFailed)
		l.post(func() {
			if l.children--; r.Awaited {
				l.awaited--
			}
			if !orphaned {
				must(done(goja.Undefined(), h.outcome(end, &stdout, &stderr)))
			}
		})
	})
	return func() { cancel(nil) }
}
