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

// A request is a child as lib/child-process.js describes it. goja matches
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
func (h *host) command(r request, background bool, stdout, stderr *bytes.Buffer) func(context.Context) Args {
	now := h.vm.now
	cmd := proc.Cmd{
		Argv:       r.Argv,
		Dir:        h.vm.engine.abs(r.Dir),
		Env:        withoutInherited(r.Env),
		Stdin:      r.Input,
		Stdout:     capped{stdout},
		Stderr:     capped{stderr},
		Background: background,
	}
	if r.Inherit {
		cmd.Stdout = h.vm.console()
		cmd.Stderr = h.vm.console()
	}
	if now.call != nil {
		if h.vm.previewing() && now.pure {
			h.vm.stopPreview()
		}
		h.vm.outside(now.call.ReadsOutput)
		cmd.Group = &now.session.background
	}
	var child *proc.Child
	var err error
	h.vm.outside(func() { child, err = proc.LauncherOf(now.ctx).Prepare(cmd) })
	h.vm.check(err)
	return func(ctx context.Context) Args {
		if r.Millis > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(r.Millis*float64(time.Millisecond)), errChildTimeout)
			defer cancel()
		}
		err := child.Run(ctx)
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

// withoutInherited drops the entries that lump's own environment has too. Node's
// convention is to pass all of process.env, which would undo the lump's "env".
func withoutInherited(env []string) []string {
	inherited := proc.Environ()
	return slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(inherited, entry) })
}

func isMissing(program string) bool {
	_, err := exec.LookPath(program)
	return err != nil
}

func (h *host) outcome(end Args, stdout, stderr *bytes.Buffer) goja.Value {
	end["stdout"] = h.vm.rt.ToValue(h.vm.rt.NewArrayBuffer(stdout.Bytes()))
	end["stderr"] = h.vm.rt.ToValue(h.vm.rt.NewArrayBuffer(stderr.Bytes()))
	return h.vm.toJS(end)
}

func (h *host) spawnSync(r request) goja.Value {
	var stdout, stderr bytes.Buffer
	run := h.command(r, false, &stdout, &stderr)
	var end Args
	h.vm.outside(func() { end = run(h.vm.now.ctx) })
	return h.outcome(end, &stdout, &stderr)
}

// spawn starts a child, calls done at its end, and returns the function that
// kills it. In a run the child may outlive the function, but not the context.
func (h *host) spawn(r request, done goja.Callable) func() {
	var stdout, stderr bytes.Buffer
	parent := h.vm.now.ctx
	start := func(f func()) { go f() }
	if s := h.vm.now.session; s != nil {
		parent, start = s.ctx, s.children.Go
	} else {
		r.Awaited = true
	}
	run := h.command(r, !r.Awaited, &stdout, &stderr)
	ctx, cancel := context.WithCancelCause(parent)
	l := &h.vm.loop
	l.started = append(l.started, cancel)
	l.children++
	if r.Awaited {
		l.awaited++
	}
	start(func() {
		defer cancel(nil)
		end := run(ctx)
		orphaned := parent.Err() != nil || errors.Is(context.Cause(ctx), errFunctionFailed)
		l.post(func() {
			l.children--
			if r.Awaited {
				l.awaited--
			}
			if !orphaned {
				must(done(goja.Undefined(), h.outcome(end, &stdout, &stderr)))
			}
		})
	})
	return func() { cancel(nil) }
}
