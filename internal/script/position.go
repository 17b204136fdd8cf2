package script

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dop251/goja"
	"github.com/go-sourcemap/sourcemap"

	"github.com/lump/lump/internal/document"
)

// A program is compiled code, which any number of runtimes may run, and the way
// back from it to what the user wrote.
type program struct {
	entry     entry
	code      string
	compiled  *goja.Program
	preludes  []*prelude
	sourceMap []byte // nil for an expression
	// files are the paths of the user's own modules in it.
	files []string

	parseMap  sync.Once
	consumer  *sourcemap.Consumer
	sources   sync.Map // path to *document.Source
	functions sync.Map // a function's text to its document.Pos
}

// start is the position of the program as a whole.
func (p *program) start(e *Engine) document.Pos {
	if p.entry.inline != nil {
		return p.entry.inline.Pos
	}
	return document.Pos{Source: p.source(e, p.entry.path)}
}

func (p *program) source(e *Engine, path string) *document.Source {
	known, ok := p.sources.Load(path)
	if !ok {
		src, err := document.Read(path, e.display(path), 4<<20)
		if err != nil {
			// The text only serves to show a line.
			src = &document.Source{Name: e.display(path)}
		}
		known, _ = p.sources.LoadOrStore(path, src)
	}
	src, _ := known.(*document.Source)
	return src
}

// original turns a place in one of the bundler's inputs into a position. It
// reports false for code that is not the user's.
func (p *program) original(e *Engine, file string, line, column int) (document.Pos, bool) {
	switch space, _, _ := strings.Cut(file, ":"); space {
	case builtInSpace, missingSpace:
		return document.Pos{}, false
	case inlineSpace:
		if !p.entry.inline.Block {
			return p.entry.inline.Pos, true
		}
		return document.Pos{Source: p.entry.inline.Pos.Source, Line: p.entry.inline.Pos.Line + line}, true
	}
	return document.Pos{Source: p.source(e, e.abs(file)), Line: line, Column: column + 1}, true
}

// locate maps a place in the program's code, counted from 1.
func (p *program) locate(e *Engine, line, column int) (document.Pos, bool) {
	if p.sourceMap == nil {
		return p.entry.inline.Pos, true
	}
	p.parseMap.Do(func() { p.consumer, _ = sourcemap.Parse("", p.sourceMap) })
	if p.consumer == nil {
		return document.Pos{}, false
	}
	file, _, line, column, ok := p.consumer.Source(line, column-1)
	if !ok || strings.Contains(file, "node_modules/") {
		return document.Pos{}, false
	}
	if plain, err := url.PathUnescape(strings.TrimPrefix(file, "file://")); err == nil {
		file = plain
	}
	return p.original(e, file, line, column)
}

// locateFunction finds where a function is written, by its text: the engine
// tells nothing else of a function that is not running.
func (p *program) locateFunction(e *Engine, text string) (document.Pos, bool) {
	known, ok := p.functions.Load(text)
	pos, _ := known.(document.Pos)
	if !ok {
		if i := strings.Index(p.code, text); i >= 0 {
			at := (&document.Source{Text: p.code}).At(i)
			pos, _ = p.locate(e, at.Line, at.Column)
		}
		p.functions.Store(text, pos)
	}
	return pos, pos.Source != nil
}

// locateStack returns the innermost place of a stack trace that the user wrote.
func (e *Engine) locateStack(stack string) (document.Pos, bool) {
	for _, m := range regexp.MustCompile(`(lump-program-\d+):(\d+):(\d+)`).FindAllStringSubmatch(stack, 50) {
		e.mu.Lock()
		p := e.programs[m[1]]
		e.mu.Unlock()
		line, _ := strconv.Atoi(m[2])
		column, _ := strconv.Atoi(m[3])
		if p == nil {
			continue
		}
		if pos, ok := p.locate(e, line, column); ok {
			return pos, true
		}
	}
	return document.Pos{}, false
}

// locateKey guesses where a module writes a key: at its first appearance from
// the place of the enclosing key on.
func locateKey(from document.Pos, key string) document.Pos {
	if from.Source == nil || key == "" || len(from.Source.Text) > 1<<16 {
		return from
	}
	number := 0
	for line := range strings.Lines(from.Source.Text) {
		number++
		if number < from.Line {
			continue
		}
		before, after, found := strings.Cut(line, key)
		if found && surroundsKey(before, after) {
			return document.Pos{Source: from.Source, Line: number, Column: len([]rune(before)) + 1}
		}
	}
	return from
}

// surroundsKey reports whether a word between these two parts of a line is the key
// of a property or the name of a method.
func surroundsKey(before, after string) bool {
	after = strings.TrimLeft(after, `"' `)
	startsWord := before == "" || strings.ContainsAny(before[len(before)-1:], " \t{,\"'")
	return startsWord && (strings.HasPrefix(after, ":") || strings.HasPrefix(after, "("))
}
