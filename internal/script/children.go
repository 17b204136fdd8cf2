package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/proc"
)

// A request is a child as lib/child-process.js describes it. goja matches
// the fields by name.
type request struct {
	Argv, Env []string
	Dir       string
	Input     []byte
	Millis    float64
	// Stdout and Stderr are each "pipe", "ignore", or "inherit" for the log.
	Stdout, Stderr string
	// Awaited makes the function's end wait for the child.
	Awaited bool
}

// A child is a request that is ready to start.
type child struct {
	*proc.Child
	timeout time.Duration
	// started is closed once pid is set, or the child has failed to start and pid stays 0.
	started chan struct{}
	pid     int
}

var errChildTimeout = errors.New("ETIMEDOUT")

// prepare readies a child whose pipes lead to stdout and stderr.
func (h *host) prepare(r request, background bool, stdout, stderr io.Writer) *child {
	now := h.vm.now
	c := &child{timeout: time.Duration(r.Millis * float64(time.Millisecond)), started: make(chan struct{})}
	cmd := proc.Cmd{
		Argv:       r.Argv,
		Dir:        h.vm.engine.abs(r.Dir),
		Env:        withoutInherited(r.Env),
		Stdin:      string(r.Input),
		Stdout:     h.stream(r.Stdout, stdout),
		Stderr:     h.stream(r.Stderr, stderr),
		Background: background,
		Started: func(pid int) {
			c.pid = pid
			close(c.started)
		},
	}
	if now.call != nil {
		if h.vm.previewing() && now.pure {
			h.vm.stopPreview()
		}
		h.vm.outside(now.call.ReadsOutput)
		cmd.Group = &now.session.background
	}
	var err error
	h.vm.outside(func() { c.Child, err = proc.LauncherOf(now.ctx).Prepare(cmd) })
	h.vm.check(err)
	return c
}

func (h *host) stream(kind string, pipe io.Writer) io.Writer {
	switch kind {
	case "inherit":
		return h.vm.console()
	case "ignore":
		return io.Discard
	}
	return &capped{to: pipe}
}

// run runs the child, and tells how it ended in Node's terms.
func (c *child) run(ctx context.Context) Args {
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, errChildTimeout)
		defer cancel()
	}
	err := c.Run(ctx)
	if c.pid == 0 {
		close(c.started)
	}
	end := Args{"pid": c.pid, "status": nil, "signal": nil}
	switch exit, exited := errors.AsType[*proc.ExitError](err); {
	case err == nil:
		end["status"] = 0
	case exited && c.pid == 0 && exit.Code == 127:
		end["code"] = "ENOENT"
		end["errno"] = -int(unix.ENOENT)
	case exited && c.pid == 0:
		end["code"] = "EACCES"
		end["errno"] = -int(unix.EACCES)
	case exited && exit.Signal != 0:
		end["signal"] = unix.SignalName(exit.Signal)
	case exited:
		end["status"] = exit.Code
	case errors.Is(err, context.Canceled):
		end["signal"] = "SIGTERM"
	default:
		end["signal"] = "SIGTERM"
		end["code"] = err.Error()
	}
	if errors.Is(err, errChildTimeout) {
		end["errno"] = -int(unix.ETIMEDOUT)
	}
	return end
}

// withoutInherited drops the entries that lump's own environment has too. Node's
// convention is to pass all of process.env, which would undo the lump's "env".
func withoutInherited(env []string) []string {
	inherited := proc.Environ()
	return slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(inherited, entry) })
}

func (h *host) spawnSync(r request) goja.Value {
	v := h.vm
	var stdout, stderr bytes.Buffer
	c := h.prepare(r, false, &stdout, &stderr)
	var end Args
	v.outside(func() { end = c.run(v.now.ctx) })
	end["stdout"] = v.rt.ToValue(v.rt.NewArrayBuffer(stdout.Bytes()))
	end["stderr"] = v.rt.ToValue(v.rt.NewArrayBuffer(stderr.Bytes()))
	return v.toJS(end)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(bytes.Clone(p))
	return len(p), nil
}

// spawn starts a child, calls receive with each piece of its output and done at its end,
// and returns {pid, stop}. In a run the child may outlive the function, but not the context.
func (h *host) spawn(r request, receive, done goja.Callable) goja.Value {
	v := h.vm
	awaited := r.Awaited || v.now.session == nil
	var deliver func(task func())
	pipe := func(name string) writerFunc {
		return func(piece []byte) {
			deliver(func() { must(receive(goja.Undefined(), v.toJS(name), v.rt.ToValue(v.rt.NewArrayBuffer(piece)))) })
		}
	}
	c := h.prepare(r, !awaited, pipe("stdout"), pipe("stderr"))
	stop := v.inBackground(awaited, func(ctx context.Context, toLoop func(task func())) {
		deliver = toLoop
		end := c.run(ctx)
		deliver(func() { must(done(goja.Undefined(), v.toJS(end))) })
	})
	v.outside(func() { <-c.started })
	return v.toJS(Args{"pid": c.pid, "stop": v.rt.ToValue(stop)})
}

// kill sends a signal, which is a name or a number.
func (h *host) kill(pid int, signal string) {
	number := unix.SignalNum(signal)
	if digits, err := strconv.Atoi(signal); err == nil {
		number = syscall.Signal(digits)
	} else if number == 0 {
		h.vm.check(fmt.Errorf("there is no signal %q", signal))
	}
	if h.vm.previewing() && number != 0 {
		h.vm.stopPreview()
	}
	h.vm.check(unix.Kill(pid, number))
}
