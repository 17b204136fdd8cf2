package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/dop251/goja"
	"github.com/goccy/go-yaml"
	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/steps"
)

// host is the object through which the files of lib reach Go. Its functions are
// wrapped on first use, so that a runtime is cheap to start.
type host struct {
	vm   *vm
	made map[string]goja.Value
}

func (h *host) Set(string, goja.Value) bool { return false }
func (h *host) Delete(string) bool          { return false }
func (h *host) Has(string) bool             { return true }
func (h *host) Keys() []string              { return nil }

func (h *host) Get(name string) goja.Value {
	if h.made == nil {
		h.made = map[string]goja.Value{}
	}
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
		return h.vm.engine.warn
	case "system":
		return h.system
	case "setTimer":
		return h.vm.loop.setTimer
	case "clearTimer":
		return h.vm.loop.clearTimer
	case "loadGlobal":
		return h.loadGlobal
	case "resolveURL":
		return h.resolveURL
	case "indexOf":
		return bytes.Index
	case "lastIndexOf":
		return bytes.LastIndex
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
	return h.fileFunction(name)
}

// check throws an error into JavaScript, with Node's code for one of the system.
func (v *vm) check(err error) {
	if err == nil {
		return
	}
	thrown := must(v.rt.New(v.rt.Get("Error"), v.rt.ToValue(err.Error())))
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		code := unix.ErrnoName(errno)
		v.define(thrown, "code", code)
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			v.define(thrown, "path", failed.Path)
			v.define(thrown, "message", fmt.Sprintf("%s: %v, %s '%s'", code, errno, failed.Op, failed.Path))
		}
	}
	panic(thrown)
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
		"tmpdir":   os.TempDir(),
		"hostname": hostname,
		"cpus":     runtime.NumCPU(),
	})
}

func (h *host) loadYAML(text, name string) goja.Value {
	src, err := document.Decode(name, []byte(text))
	h.vm.check(err)
	root, err := document.ParseYAML(src)
	if root == nil {
		h.vm.check(err)
	}
	// ParseYAML also objects to some legal YAML that is a likely slip in a lump file,
	// and then returns the tree too. js-yaml accepts such text, so this does.
	return h.nodeToJS(root)
}

// nodeToJS keeps the order of keys, which Node.Value loses.
func (h *host) nodeToJS(n *document.Node) goja.Value {
	switch n.Kind {
	case document.Map:
		object := h.vm.rt.NewObject()
		for _, p := range n.Pairs {
			h.vm.define(object, p.Key.Text, h.nodeToJS(p.Value))
		}
		return object
	case document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = h.nodeToJS(item)
		}
		return h.vm.rt.NewArray(items...)
	default:
		return h.vm.toJS(n.Value())
	}
}

func (h *host) dumpYAML(jsonText string) string {
	var value any
	h.vm.check(yaml.UnmarshalWithOptions([]byte(jsonText), &value, yaml.UseOrderedMap()))
	out, err := yaml.MarshalWithOptions(value, yaml.IndentSequence(true), yaml.UseLiteralStyleIfMultiline(true))
	h.vm.check(err)
	return string(out)
}
