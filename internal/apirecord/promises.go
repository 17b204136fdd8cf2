package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// promises returns, sorted, all that an importer of the packages can rely on.
func promises(module string, packages []*types.Package) []string {
	l := &lister{module: module, seen: map[types.Object]bool{}}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			if token.IsExported(name) {
				l.object(p.Scope().Lookup(name))
			}
		}
	}
	slices.Sort(l.lines)
	return slices.Compact(l.lines)
}

type lister struct {
	module string
	seen   map[types.Object]bool
	lines  []string
}

func (l *lister) object(o types.Object) {
	if l.seen[o] || o.Pkg() == nil || !strings.HasPrefix(o.Pkg().Path()+"/", l.module+"/") {
		return
	}
	l.seen[o] = true
	add := func(format string, args ...any) {
		line := o.Pkg().Name() + "." + o.Name() + " " + fmt.Sprintf(format, args...)
		l.lines = append(l.lines, line)
	}
	switch o := o.(type) {
	case *types.Const:
		add("const %s = %s", l.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		add("var %s", l.text(o.Type()))
	case *types.Func:
		add("%s", l.text(o.Type()))
	case *types.TypeName:
		if named, ok := o.Type().(*types.Named); ok {
			l.named(named, add)
		} else {
			add("= %s", l.text(types.Unalias(o.Type())))
		}
	}
}

func (l *lister) named(t *types.Named, add func(string, ...any)) {
	for p := range t.TypeParams().TypeParams() {
		add("parameter %d of %d %s", p.Index()+1, t.TypeParams().Len(), l.text(p.Constraint()))
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		add("struct")
		if types.Comparable(u) {
			add("comparable")
		}
		for field := range u.Fields() {
			if field.Exported() {
				add("field %s %s", field.Name(), l.text(field.Type()))
			} else if field.Embedded() {
				add("embeds %s", l.text(field.Type()))
			}
		}
	case *types.Interface:
		// A new method breaks whoever implements it, so one line names them all.
		var names []string
		for m := range u.Methods() {
			names = append(names, m.Name())
		}
		add("interface {%s}", strings.Join(names, ", "))
	default:
		add("type %s", l.text(u))
	}
	onValue := types.NewMethodSet(t)
	for _, set := range []*types.MethodSet{onValue, types.NewMethodSet(types.NewPointer(t))} {
		for m := range set.Methods() {
			name := m.Obj().Name()
			if onValue.Lookup(m.Obj().Pkg(), name) == nil {
				name = "*" + name
			}
			if m.Obj().Exported() {
				add("method %s %s", name, l.text(m.Type()))
			}
		}
	}
}

// text returns a type without the names of parameters, which are no promise.
func (l *lister) text(t types.Type) string {
	l.reach(t)
	text := types.TypeString(t, (*types.Package).Name)
	// The names are found by parsing the type as Go. A function goes in a declaration
	// of its own, since only there may it have type parameters.
	prefix := "package p; var _ "
	rest := text
	if _, isFunc := t.(*types.Signature); isFunc {
		prefix = "package p; func _"
		rest = strings.TrimPrefix(text, "func")
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", prefix+rest, parser.SkipObjectResolution)
	if err != nil {
		return text // Such as "untyped int".
	}
	// What is to go is overwritten with NUL first, so that the parser's positions stay right.
	kept := []byte(prefix + rest)
	ast.Inspect(file, func(n ast.Node) bool {
		if f, ok := n.(*ast.FuncType); ok {
			for _, list := range []*ast.FieldList{f.Params, f.Results} {
				for i := range list.NumFields() {
					clear(kept[list.List[i].Pos()-1 : list.List[i].Type.Pos()-1])
				}
			}
			// A lone result has brackets only if it has a name.
			if f.Results.NumFields() == 1 && f.Results.Opening.IsValid() {
				kept[f.Results.Opening-1] = 0
				kept[f.Results.Closing-1] = 0
			}
		}
		return true
	})
	return strings.TrimSuffix(text, rest) + strings.ReplaceAll(string(kept[len(prefix):]), "\x00", "")
}

// reach lists the module's types that t is made of: an importer can use an
// unexported or internal type that it is handed.
func (l *lister) reach(t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		l.object(t.Obj())
		for argument := range t.TypeArgs().Types() {
			l.reach(argument)
		}
	case *types.Signature:
		for _, list := range []*types.Tuple{t.Params(), t.Results()} {
			for v := range list.Variables() {
				l.reach(v.Type())
			}
		}
	case *types.Struct:
		for field := range t.Fields() {
			l.reach(field.Type())
		}
	case *types.Map:
		l.reach(t.Key())
		l.reach(t.Elem())
	case interface{ Elem() types.Type }:
		l.reach(t.Elem())
	}
}
