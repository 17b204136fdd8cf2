package script

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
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
	*vm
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
		h.made[name] = h.rt.ToValue(h.function(name))
	}
	return h.made[name]
}

func (h *host) function(name string) any {
	switch name {
	case "root":
		return h.engine.Root
	case "print":
		return func(text string) { _, _ = io.WriteString(h.console(), text) } // A full disk must not fail a function.
	case "system":
		return h.system
	case "setTimer":
		return h.loop.setTimer
	case "clearTimer":
		return h.loop.clearTimer
	case "encode":
		return func(text string) goja.ArrayBuffer { return h.rt.NewArrayBuffer([]byte(text)) }
	case "decode":
		return func(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }
	case "parseURL":
		return h.parseURL
	case "loadYAML":
		return h.loadYAML
	case "dumpYAML":
		return h.dumpYAML
	case "spawn":
		return h.spawn
	case "spawnSync":
		return h.spawnSync
	}
	if fn := h.engine.Host[name]; fn != nil {
		return func(args goja.Value) goja.Value {
			result, err := fn(h.now.ctx, h.now.call, h.toNode(args, &Func{engine: h.engine, program: h.now.fn.program, pos: h.now.fn.pos, home: h.vm}))
			h.check(err)
			return h.toJS(result)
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

// stopPreview ends the function where no catch can hold it.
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
	return h.toJS(Args{
		"env": env, "platform": runtime.GOOS, "arch": strings.Replace(runtime.GOARCH, "amd64", "x64", 1), "pid": os.Getpid(),
		"tmpdir": os.TempDir(), "hostname": hostname, "cpus": runtime.NumCPU(),
	})
}

func (h *host) parseURL(text, base string) goja.Value {
	u, err := url.Parse(text)
	if err == nil && base != "" {
		var from *url.URL
		if from, err = url.Parse(base); err == nil {
			u = from.ResolveReference(u)
		}
	}
	if err != nil || u.Scheme == "" {
		panic(h.rt.NewTypeError("Invalid URL: %s", text))
	}
	if u.Path == "" && u.Host != "" {
		u.Path = "/"
	}
	prefixed := func(sign, s string) string { return strings.TrimSuffix(sign+s, sign) }
	return h.toJS(Args{
		"href": u.String(), "protocol": u.Scheme + ":", "host": u.Host, "hostname": u.Hostname(), "port": u.Port(),
		"origin": u.Scheme + "://" + u.Host, "pathname": u.EscapedPath(), "search": prefixed("?", u.RawQuery), "hash": prefixed("#", u.EscapedFragment()),
	})
}

func (h *host) loadYAML(text, name string) goja.Value {
	src, err := document.Decode(name, []byte(text))
	h.check(err)
	root, err := document.ParseYAML(src)
	if root == nil {
		h.check(err)
	}
	// A tree that comes with an error is legal YAML, which js-yaml accepts.
	return h.nodeToJS(root)
}

// nodeToJS keeps the order of keys, which Node.Value loses.
func (h *host) nodeToJS(n *document.Node) goja.Value {
	switch n.Kind {
	case document.Map:
		object := h.rt.NewObject()
		for _, p := range n.Pairs {
			h.define(object, p.Key.Text, h.nodeToJS(p.Value))
		}
		return object
	case document.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = h.nodeToJS(item)
		}
		return h.rt.NewArray(items...)
	default:
		return h.toJS(n.Value())
	}
}

func (h *host) dumpYAML(jsonText string) string {
	var value any
	h.check(yaml.UnmarshalWithOptions([]byte(jsonText), &value, yaml.UseOrderedMap()))
	out, err := yaml.MarshalWithOptions(value, yaml.IndentSequence(true), yaml.UseLiteralStyleIfMultiline(true))
	h.check(err)
	return string(out)
}
