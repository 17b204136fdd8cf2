package script

import (
	"bytes"
	"sync"
	"unicode/utf8"

	"github.com/dop251/goja"
	nodebuffer "github.com/dop251/goja_nodejs/buffer"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// libPrograms has the compiled scripts of lib by their names, for all runtimes.
var libPrograms sync.Map

// compileLib returns one of the scripts of lib, each of which is a function of the host.
func compileLib(file string) *program {
	known, ok := libPrograms.Load(file)
	if !ok {
		code := string(must(lib.ReadFile("lib/" + file)))
		known, _ = libPrograms.LoadOrStore(file, &program{compiled: goja.MustCompile(file, code, true), preludes: preludesOf(code)})
	}
	return known.(*program)
}

// loadGlobal returns the exports of lib/global-NAME.js, which it runs once.
func (h *host) loadGlobal(name string) goja.Value {
	return h.vm.module(compileLib("global-" + name + ".js"))
}

// textFunction returns the host function behind Buffer or URL, or nil.
func (h *host) textFunction(name string) any {
	switch name {
	case "bufferLibrary":
		return h.bufferLibrary
	case "indexOf":
		return bytes.Index
	case "lastIndexOf":
		return bytes.LastIndex
	case "compare":
		return bytes.Compare
	case "lengthOfWholeCharacters":
		return lengthOfWholeCharacters
	case "parseURL":
		return func(text string) goja.Value { return h.partsOfURL(whatwg.Parse(text)) }
	case "resolveURL":
		return h.resolveURL
	case "editURL":
		return h.editURL
	}
	return nil
}

func (h *host) bufferLibrary() goja.Value {
	exports := h.vm.rt.NewObject()
	module := h.vm.rt.NewObject()
	h.vm.define(module, "exports", exports)
	nodebuffer.Require(h.vm.rt, module)
	return exports
}

// lengthOfWholeCharacters returns the length of UTF-8 less a last character that is cut short.
func lengthOfWholeCharacters(text []byte) int {
	for start := max(0, len(text)-utf8.UTFMax+1); start < len(text); start++ {
		if !utf8.FullRune(text[start:]) {
			return start
		}
	}
	return len(text)
}

// partsOfURL gives null for a URL that could not be parsed.
func (h *host) partsOfURL(u *whatwg.Url, err error) goja.Value {
	if err != nil {
		return goja.Null()
	}
	return h.vm.toJS(Args{
		"href":     u.Href(false),
		"protocol": u.Protocol(),
		"username": u.Username(),
		"password": u.Password(),
		"host":     u.Host(),
		"hostname": u.Hostname(),
		"port":     u.Port(),
		"pathname": u.Pathname(),
		"search":   u.Search(),
		"hash":     u.Hash(),
	})
}

func (h *host) resolveURL(text, base string) goja.Value {
	from, err := whatwg.Parse(base)
	if err != nil {
		return goja.Null()
	}
	return h.partsOfURL(from.Parse(text))
}

var urlSetters = map[string]func(*whatwg.Url, string){
	"protocol": (*whatwg.Url).SetProtocol,
	"username": (*whatwg.Url).SetUsername,
	"password": (*whatwg.Url).SetPassword,
	"host":     (*whatwg.Url).SetHost,
	"hostname": (*whatwg.Url).SetHostname,
	"port":     (*whatwg.Url).SetPort,
	"pathname": (*whatwg.Url).SetPathname,
	"search":   (*whatwg.Url).SetSearch,
	"hash":     (*whatwg.Url).SetHash,
}

func (h *host) editURL(href, part, value string) goja.Value {
	u, err := whatwg.Parse(href)
	h.vm.check(err)
	urlSetters[part](u, value)
	return h.partsOfURL(u, nil)
}
