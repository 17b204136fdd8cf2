package script

import (
	"net/url"
	"strings"
	"sync"

	"github.com/dop251/goja"
	nodebuffer "github.com/dop251/goja_nodejs/buffer"
	nodeurl "github.com/dop251/goja_nodejs/url"
)

var (
	globalsProgram = libProgram("globals.js")
	limitsProgram  = libProgram("limits.js")
)

// libProgram compiles a file of lib on first use, once for all runtimes.
func libProgram(file string) func() *goja.Program {
	return sync.OnceValue(func() *goja.Program {
		code, _ := lib.ReadFile("lib/" + file) // It is embedded.
		return goja.MustCompile(file, string(code), true)
	})
}

// A nodeGlobal is a module of goja_nodejs, and the file of lib that adds what it lacks.
type nodeGlobal struct {
	require func(runtime *goja.Runtime, module *goja.Object)
	extend  func() *goja.Program
}

var nodeGlobals = map[string]nodeGlobal{
	"Buffer": {nodebuffer.Require, libProgram("global-buffer.js")},
	"URL":    {nodeurl.Require, libProgram("global-url.js")},
}

// loadGlobal returns the exports of one of nodeGlobals.
func (h *host) loadGlobal(name string) goja.Value {
	v := h.vm
	key := "module " + name
	if h.made[key] == nil {
		exports := v.rt.NewObject()
		module := v.rt.NewObject()
		v.define(module, "exports", exports)
		nodeGlobals[name].require(v.rt, module)
		extend := must(v.rt.RunProgram(nodeGlobals[name].extend()))
		h.made[key] = v.apply(extend, exports, v.host)
	}
	return h.made[key]
}

// resolveURL returns the href and the pathname of a URL, which may be relative to base.
func (h *host) resolveURL(text, base string) goja.Value {
	// One bare space makes net/url escape the whole path afresh, which turns %2F into "/".
	reference, err := url.Parse(strings.ReplaceAll(text, " ", "%20"))
	from, baseErr := url.Parse(base)
	if err != nil || baseErr != nil || !reference.IsAbs() && !from.IsAbs() {
		panic(h.vm.rt.NewTypeError("Invalid URL: %s", text))
	}
	resolved := from.ResolveReference(reference)
	return h.vm.toJS(Args{"href": resolved.String(), "pathname": resolved.EscapedPath()})
}
