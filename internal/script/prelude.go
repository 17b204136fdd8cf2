package script

import (
	"slices"
	"strings"
)

// A prelude is a script of lib that adds globals to a runtime, or replaces built-ins.
// Each context has a runtime of its own, and all preludes together take several times
// as long as starting one. So a runtime runs one only before code that may need it.
type prelude struct {
	file string
	// words are such that code which has none of them cannot reach what the file defines.
	words []string
}

var preludes = []*prelude{
	{"limits.js", []string{"Array", "repeat", "padStart", "padEnd", "fill"}},
	{"locale-methods.js", []string{"Locale", "locale"}},
	{"timers.js", []string{"Timeout", "Interval", "Immediate", "queueMicrotask"}},
	{"globals.js", []string{
		"Abort", "DOMException", "Buffer", "structuredClone", "console", "crypto", "fetch", "Headers", "Response",
		"process", "performance", "TextEncoder", "TextDecoder", "atob", "btoa", "URL",
	}},
}

// wordsOfComputedNames let code reach a global without spelling its name.
var wordsOfComputedNames = []string{"global", "eval", "Function", "constructor"}

// preludesOf returns those that must run before some code.
func preludesOf(code string) []*prelude {
	mentions := func(words []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(code, word) })
	}
	if mentions(wordsOfComputedNames) {
		return preludes
	}
	return slices.DeleteFunc(slices.Clone(preludes), func(p *prelude) bool { return !mentions(p.words) })
}

// runPreludes runs those that the runtime has not run yet.
func (v *vm) runPreludes(needed []*prelude) {
	for _, p := range needed {
		if !slices.Contains(v.preludes, p) {
			v.apply(must(v.rt.RunProgram(compileLib(p.file).compiled)), v.host)
			v.preludes = append(v.preludes, p)
		}
	}
}
