package lumpfile

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/words"
)

// A reader reads the nodes of one file, or of one function's result. A copy with
// other settings reads a part of the tree.
type reader struct {
	loader *loader
	ctx    context.Context // It lasts for one reading.
	errs   *document.Errors
	// dir is where relative paths start.
	dir string
	// key is the one whose value is being read, for messages.
	key string
	// javascript allows Lumpcode's spellings of a step. lenient leaves an unknown
	// placeholder in a template as text, as Lumpcode does.
	javascript, lenient bool
	// lumpcode is set for a file that Lumpcode reads too.
	lumpcode bool
	// running is set while reading steps that a function returned during a run.
	// Other goroutines use the loader then, so it must not be changed.
	running bool
	scope   scope
	// stepCount is how many steps have been read, with aliases expanded.
	stepCount *int
	// inputs, if not nil, gathers the texts that decide what the part being read does.
	inputs *inputs
}

func (l *loader) reader(dir string) *reader {
	return &reader{loader: l, ctx: l.ctx, errs: &l.errs, dir: dir, stepCount: new(0)}
}

// path resolves a path that a file names.
func (r *reader) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.dir, name)
}

// A value is one type of value: what the schema says of it, and how it is read.
type value[V any] struct {
	shape *shape
	read  func(r *reader, n *document.Node) V
}

// A key is one row of a table.
type key struct {
	name, doc string
	shape     *shape // nil for a key that the schema leaves out
	read      func(r *reader, n *document.Node)
}

// bind returns a key whose value is stored in into.
func bind[V any](name string, into *V, v value[V], doc string) key {
	return handle(name, v, doc, func(got V) { *into = got })
}

// handle returns a key whose value is passed to use.
func handle[V any](name string, v value[V], doc string, use func(V)) key {
	return key{name: name, doc: doc, shape: v.shape, read: func(r *reader, n *document.Node) { use(v.read(r, n)) }}
}

// convert returns a value that is read as v and then changed.
func convert[V, W any](v value[V], change func(r *reader, n *document.Node, got V) W) value[W] {
	return value[W]{v.shape, func(r *reader, n *document.Node) (result W) {
		before := len(*r.errs)
		got := v.read(r, n)
		if len(*r.errs) == before {
			result = change(r, n, got)
		}
		return result
	}}
}

// fields reads a mapping by a table, in the table's order. A key with no value
// counts as absent.
func (r *reader) fields(n *document.Node, where string, table []key) {
	if n.Kind != document.Map {
		r.wrong(n, "a mapping")
		return
	}
	for _, p := range n.Pairs {
		if slices.ContainsFunc(table, func(k key) bool { return k.name == p.Key.Text }) {
			continue
		}
		var names []string
		for _, k := range table {
			if k.shape != nil {
				names = append(names, k.name)
			}
		}
		r.errs.Addf(p.Key.Pos, "unknown key %s in %s%s", p.Key.Describe(), where, words.Suggest(p.Key.Text, names))
	}
	for _, k := range table {
		if v := n.Get(k.name); v != nil && v.Kind != document.Null {
			sub := *r
			sub.key = k.name
			k.read(&sub, v)
		}
	}
}

// warnf tells the user of something in a file that has no effect.
func (r *reader) warnf(at document.Pos, format string, args ...any) {
	r.loader.warn(at.String() + ": " + fmt.Sprintf(format, args...))
}

// wrong reports a value of the wrong type.
func (r *reader) wrong(n *document.Node, want string) {
	r.errs.Addf(n.Pos, "%q is %s; it must be %s", r.key, n.Describe(), want)
}

// present returns those of the names that a mapping gives a value, as its keys.
func present(n *document.Node, names ...string) []*document.Node {
	var keys []*document.Node
	for _, p := range n.Pairs {
		if p.Value.Kind != document.Null && slices.Contains(names, p.Key.Text) {
			keys = append(keys, p.Key)
		}
	}
	return keys
}

// atMostOne reports keys that exclude each other, and returns how many there are.
func (r *reader) atMostOne(n *document.Node, names ...string) int {
	keys := present(n, names...)
	if len(keys) > 1 {
		r.errs.Addf(keys[1].Pos, "%q cannot stand beside %q; keep one of them here", keys[1].Text, keys[0].Text)
	}
	return len(keys)
}

// needs reports the keys that a mapping lacks. before is the number of mistakes
// before the mapping was read. If there are more now, it reports nothing, since a
// misspelt key would otherwise count twice: as unknown and as missing.
func (r *reader) needs(n *document.Node, before int, names ...string) {
	for _, name := range names {
		if len(*r.errs) == before && len(present(n, name)) == 0 {
			r.errs.Addf(n.Pos, "%q needs %q", r.key, name)
		}
	}
}
