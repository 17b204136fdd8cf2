package script

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/template"
)

// Args is the one object that a function takes.
type Args = map[string]any

// A lazy argument is made only if the function reads it.
type lazy func() any

func (l lazy) MarshalJSON() ([]byte, error) { return json.Marshal(l()) }

// A cached argument is made once, and is the same object in every call.
type cached struct{ build lazy }

func (c *cached) MarshalJSON() ([]byte, error) { return c.build.MarshalJSON() }

// An element argument is an item of a cached list.
type element struct {
	list  *cached
	index int
	value any
}

func (e element) MarshalJSON() ([]byte, error) { return json.Marshal(e.value) }

// toJS copies Go data into plain JavaScript values, which behave in every way
// as the user expects; the engine's wrappers of Go maps do not.
func (v *vm) toJS(value any) goja.Value {
	switch value := value.(type) {
	case nil, goja.Value, string, bool, int, int32, int64, uint32, uint64, float64:
		return v.rt.ToValue(value)
	case map[string]any:
		object := v.rt.NewObject()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			v.define(object, key, value[key])
		}
		return object
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = v.toJS(item)
		}
		return v.rt.NewArray(items...)
	case *cached:
		if v.cached[value] == nil {
			v.cached[value] = v.toJS(value.build())
		}
		return v.cached[value]
	case element:
		return v.toJS(value.list).ToObject(v.rt).Get(strconv.Itoa(value.index))
	case *Func:
		_, found := value.resolve(v)
		return found
	}
	return v.fromJSON(string(must(json.Marshal(value))))
}

func (v *vm) define(object *goja.Object, key string, value any) {
	const yes = goja.FLAG_TRUE
	later, isLazy := value.(lazy)
	if !isLazy {
		must(0, object.DefineDataProperty(key, v.toJS(value), yes, yes, yes))
		return
	}
	get := func(goja.FunctionCall) goja.Value {
		v.define(object, key, later())
		return object.Get(key)
	}
	set := func(call goja.FunctionCall) goja.Value {
		v.define(object, key, call.Argument(0))
		return goja.Undefined()
	}
	must(0, object.DefineAccessorProperty(key, v.rt.ToValue(get), v.rt.ToValue(set), yes, yes))
}

func (v *vm) fromJSON(text string) goja.Value {
	return v.apply(v.rt.Get("JSON").ToObject(v.rt).Get("parse"), v.rt.ToValue(text))
}

// toJSON gives null for what JSON cannot carry, such as a function or a cycle.
func (v *vm) toJSON(value goja.Value) string {
	stringify, _ := goja.AssertFunction(v.rt.Get("JSON").ToObject(v.rt).Get("stringify"))
	text, err := stringify(goja.Undefined(), value)
	if _, thrown := err.(*goja.Exception); thrown || goja.IsUndefined(must(text, err)) { //nolint:errorlint // An interrupt must pass.
		return "null"
	}
	return text.String()
}

// A converter makes nodes of what a function or a module gave.
type converter struct {
	vm    *vm
	from  *Func
	nodes int
	// exports is set for a module's exports. Their functions are known by
	// path, so that any runtime can find its own copy.
	exports bool
}

func (v *vm) toNode(value goja.Value, from *Func) *document.Node {
	c := converter{vm: v, from: from, exports: from.isModule()}
	return c.convert(value, nil, nil, from.pos)
}

func (c *converter) convert(value goja.Value, owner *goja.Object, path []string, pos document.Pos) *document.Node {
	c.nodes++
	if c.nodes > document.MaxNodes || len(path) > document.MaxDepth {
		panic(abort{pos.Errorf("the value holds itself, or is past the limits of %d levels and %d nodes", document.MaxDepth, document.MaxNodes)})
	}
	n := &document.Node{Pos: pos}
	object, isObject := value.(*goja.Object)
	switch {
	case value == nil || goja.IsUndefined(value) || goja.IsNull(value):
	case !isObject:
		n.Kind = document.Scalar
		n.Text = template.Text(value.Export())
		n.Plain = !goja.IsString(value)
	case object.ClassName() == "Array":
		c.list(n, object, path)
	case object.ClassName() == "Object" && isPlain(object):
		n.Kind = document.Map
		for _, key := range object.Keys() {
			c.pair(n, object, key, path)
		}
	default:
		c.reference(n, object, owner, path)
	}
	return n
}

// isPlain tells an object of data from a Map, a Promise and their like.
func isPlain(object *goja.Object) bool {
	tag := object.GetSymbol(goja.SymToStringTag)
	_, callable := goja.AssertFunction(object)
	return !callable && (tag == nil || tag.String() == "Module")
}

func (c *converter) list(n *document.Node, array *goja.Object, path []string) {
	length := array.Get("length").ToInteger()
	if length > rows.MaxRows {
		panic(abort{n.Pos.Errorf("the list has more than the limit of %d items", rows.MaxRows)})
	}
	n.Kind = document.List
	for i := range int(length) {
		if len(path) == 0 {
			c.nodes = 0 // The limit is for each row of a list of contexts.
		}
		key := strconv.Itoa(i)
		n.Items = append(n.Items, c.convert(array.Get(key), array, append(path, key), n.Pos))
	}
}

func (c *converter) pair(n *document.Node, object *goja.Object, key string, path []string) {
	value := object.Get(key)
	if value == nil || goja.IsUndefined(value) {
		return
	}
	pos := n.Pos
	if c.exports && c.from.program.entry.inline == nil {
		pos = locateKey(pos, key)
	}
	n.Pairs = append(n.Pairs, document.Pair{
		Key:   &document.Node{Kind: document.Scalar, Text: key, Pos: pos},
		Value: c.convert(value, object, append(path, key), pos),
	})
}

func (c *converter) reference(n *document.Node, object, owner *goja.Object, path []string) {
	f := &Func{engine: c.from.engine, program: c.from.program}
	if c.exports {
		f.path = slices.Clone(path)
	} else {
		f.home = c.vm
		f.value = object
		f.owner = owner
	}
	n.Kind = document.Object
	n.Ref = f
	if _, callable := goja.AssertFunction(object); callable {
		n.Kind = document.Func
		if pos, ok := f.program.locateFunction(f.engine, object.String()); ok {
			n.Pos = pos
		}
	}
	f.pos = n.Pos
}
