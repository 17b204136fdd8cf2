package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
	"golang.org/x/text/collate"

	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/steps"
)

// host is the object through which the files of lib reach Go. Its functions are
// wrapped on first use, so that a runtime is cheap to start.
type host struct {
	vm        *vm
	made      map[string]goja.Value
	collators map[collation]*collate.Collator
}

var processStart = time.Now()

func newHost(v *vm) *host {
	return &host{vm: v, made: map[string]goja.Value{}, collators: map[collation]*collate.Collator{}}
}

func (h *host) Set(string, goja.Value) bool { return false }
func (h *host) Delete(string) bool          { return false }
func (h *host) Has(string) bool             { return true }
func (h *host) Keys() []string              { return nil }

func (h *host) Get(name string) goja.Value {
	if h.made[name] == nil {
		h.made[name] = h.vm.rt.ToValue(h.function(name))
	}
	return h.made[name]
}

func (h *host) function(name string) any {
	switch name {
	case "root":
		return h.vm.engine.Root
	case "print":
		return func(text string) { _, _ = io.WriteString(h.vm.console(), text) } // A full disk must not fail a function.
	case "warn":
		return h.warn
	case "envChanged":
		return h.envChanged
	case "system":
		return h.system
	case "setTimer":
		return h.vm.loop.setTimer
	case "clearTimer":
		return h.vm.loop.clearTimer
	case "loadGlobal":
		return h.loadGlobal
	case "user":
		return h.user
	case "uptime":
		return func() float64 { return time.Since(processStart).Seconds() * 1000 }
	case "fetch":
		return h.fetch
	case "kill":
		return h.kill
	case "loadYAML":
		return h.loadYAML
	case "dumpYAML":
		return h.dumpYAML
	case "reserve":
		return h.vm.reserve
	case "spawn":
		return h.spawn
	case "spawnSync":
		return h.spawnSync
	}
	if fn := h.vm.engine.Host[name]; fn != nil {
		return func(args goja.Value) goja.Value {
			now := h.vm.now
			caller := &Func{engine: h.vm.engine, program: now.fn.program, pos: now.fn.pos, home: h.vm}
			node := h.vm.toNode(args, caller)
			var result any
			var err error
			h.vm.outside(func() { result, err = fn(now.ctx, now.call, node) })
			h.vm.check(err)
			return h.vm.toJS(result)
		}
	}
	return cmp.Or(h.fileFunction(name), h.textFunction(name), h.localeFunction(name), h.cryptoFunction(name))
}

// check throws an error into JavaScript.
func (v *vm) check(err error) {
	if err != nil {
		panic(v.errorValue(err))
	}
}

// errorValue makes an Error, with Node's code if it is one of the system.
func (v *vm) errorValue(err error) *goja.Object {
	thrown := must(v.rt.New(v.rt.Get("Error"), v.rt.ToValue(err.Error())))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		code := unix.ErrnoName(errno)
		v.define(thrown, "code", code)
		v.define(thrown, "errno", -int(errno))
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			v.define(thrown, "path", failed.Path)
			v.define(thrown, "syscall", failed.Op)
			v.define(thrown, "message", fmt.Sprintf("%s: %v, %s '%s'", code, errno, failed.Op, failed.Path))
		}
	}
	return thrown
}

// stopPreview ends a function that is about to do what a plan must not. It interrupts
// the runtime as well as throwing, so that the function cannot catch that and go on.
func (v *vm) stopPreview() {
	v.now.stopped = true
	v.rt.Interrupt(steps.ErrPreview)
	v.check(steps.ErrPreview)
}

func (v *vm) previewing() bool { return v.now.call != nil && v.now.call.Run.Preview }

func (v *vm) console() io.Writer {
	switch {
	case v.now.call != nil && v.now.call.Run.Log != nil:
		return v.now.call.Run.Log
	case v.engine.Console != nil:
		return v.engine.Console
	}
	return io.Discard
}

// system is what process and os tell.
func (h *host) system() goja.Value {
	env := Args{}
	for _, entry := range proc.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	hostname, _ := os.Hostname()
	return h.vm.toJS(Args{
		"env":      env,
		"platform": runtime.GOOS,
		"arch":     strings.Replace(runtime.GOARCH, "amd64", "x64", 1),
		"pid":      os.Getpid(),
		"hostname": hostname,
		"cpus":     runtime.NumCPU(),
	})
}

func (h *host) envChanged(name string) {
	if notify := h.vm.engine.EnvChanged; notify != nil {
		notify(name)
	}
}

func (h *host) user() goja.Value {
	me, err := user.Current()
	h.vm.check(err)
	return h.vm.toJS(Args{"uid": os.Getuid(), "gid": os.Getgid(), "username": me.Username, "homedir": me.HomeDir})
}

// warn tells of a key or an option that has no effect, with the user's line that passed it if there is one.
func (h *host) warn(message string) {
	if pos, ok := h.vm.engine.locateStack(frames(h.vm.rt.CaptureCallStack(0, nil))); ok {
		message = pos.String() + ": " + message
	}
	h.vm.engine.warn(message)
}
