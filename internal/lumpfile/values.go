package lumpfile

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// anyText is a scalar as it was typed, which may be empty.
func anyText() value[string] {
	return value[string]{textShape(), func(r *reader, n *document.Node) string {
		if n.Kind != document.Scalar {
			r.wrong(n, "text")
		}
		return n.Text
	}}
}

func text() value[string] {
	return convert(anyText(), func(r *reader, n *document.Node, s string) string {
		if strings.TrimSpace(s) == "" {
			r.errs.Addf(n.Pos, "%q is empty; give it a value or remove it", r.key)
		}
		return s
	})
}

// templated is text that may hold placeholders.
func templated(v value[string]) value[string] {
	return convert(v, func(r *reader, n *document.Node, s string) string {
		r.uses(n, template.Parse(s))
		return s
	})
}

// prose is a template for people or models. YAML takes " #42" in it for a comment
// and drops the rest, which its author hardly meant, so that is a mistake.
func prose(v value[string]) value[string] {
	return convert(templated(v), func(r *reader, n *document.Node, s string) string {
		if n.Cut {
			r.errs.Addf(n.Pos, "YAML drops what follows the # as a comment; put the whole value in quotes, or a space after the #")
		}
		return s
	})
}

func oneOf[S ~string](choices ...S) value[S] {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return value[S]{&shape{Enum: names}, func(r *reader, n *document.Node) S {
		if !slices.Contains(names, n.Text) {
			r.wrong(n, "one of "+strings.Join(names, ", ")+words.Suggest(n.Text, names))
		}
		return S(n.Text)
	}}
}

func boolean() value[bool] {
	return value[bool]{typed("boolean"), func(r *reader, n *document.Node) bool {
		yes := strings.EqualFold(n.Text, "true")
		if !yes && !strings.EqualFold(n.Text, "false") {
			r.wrong(n, "true or false")
		}
		return yes
	}}
}

func count() value[int] { return countFrom(1) }

func countFrom(least int) value[int] {
	return value[int]{&shape{Type: []string{"integer"}, Minimum: &least}, func(r *reader, n *document.Node) int {
		i, err := strconv.Atoi(strings.ReplaceAll(n.Text, "_", ""))
		if err != nil || i < least {
			r.wrong(n, fmt.Sprintf("a whole number, %d or more", least))
		}
		return i
	}}
}

func amount() value[float64] {
	return value[float64]{&shape{Type: []string{"number"}, ExclusiveMinimum: new(0)}, func(r *reader, n *document.Node) float64 {
		f, err := strconv.ParseFloat(n.Text, 64)
		if err != nil || !(f > 0) || math.IsInf(f, 0) {
			r.wrong(n, "a number above 0, such as 5 or 2.50")
		}
		return f
	}}
}

func duration() value[time.Duration] {
	s := &shape{Type: []string{"string"}, Pattern: `^([0-9.]+ *(ns|us|ms|s|m|h) *)+$`}
	return value[time.Duration]{s, func(r *reader, n *document.Node) time.Duration {
		d, err := time.ParseDuration(strings.ReplaceAll(n.Text, " ", ""))
		if err != nil || d <= 0 {
			r.wrong(n, "a time with its unit, such as 90s, 30m or 1h30m")
		}
		return d
	}}
}

// orWord lets a word stand for one more value.
func orWord[V any](v value[V], word string, meaning V) value[V] {
	return value[V]{anyOf(v.shape, &shape{Enum: []string{word}}), func(r *reader, n *document.Node) V {
		if n.Text == word {
			return meaning
		}
		before := len(*r.errs)
		got := v.read(r, n)
		if len(*r.errs) > before {
			(*r.errs)[before].Message += fmt.Sprintf(", or %q", word)
		}
		return got
	}}
}

// listOf is a list, or one item alone.
func listOf[V any](item value[V]) value[[]V] {
	return value[[]V]{anyOf(item.shape, arrayOf(item.shape)), func(r *reader, n *document.Node) []V {
		var list []V
		for _, entry := range n.AsList() {
			list = append(list, item.read(r, entry))
		}
		return list
	}}
}

type entry[V any] struct {
	key   *document.Node
	value V
}

// entries is a mapping with keys of the user's choice, in their order.
func entries[V any](item value[V]) value[[]entry[V]] {
	return value[[]entry[V]]{mappingOf(item.shape), func(r *reader, n *document.Node) []entry[V] {
		if n.Kind != document.Map {
			r.wrong(n, "a mapping")
		}
		list := make([]entry[V], len(n.Pairs))
		for i, p := range n.Pairs {
			sub := *r
			sub.key = p.Key.Text
			list[i] = entry[V]{p.Key, item.read(&sub, p.Value)}
		}
		return list
	}}
}

// merge returns a key whose entries are added to a map.
func merge[V any](name string, into *map[string]V, v value[[]entry[V]], doc string) key {
	return handle(name, v, doc, func(list []entry[V]) {
		all := map[string]V{}
		maps.Copy(all, *into)
		for _, e := range list {
			all[e.key.Text] = e.value
		}
		*into = all
	})
}

// data is the user's own, of any shape.
func data() value[any] {
	return value[any]{&shape{}, func(_ *reader, n *document.Node) any { return n.Value() }}
}

func environment() value[[]entry[string]] {
	return convert(entries(templated(anyText())), func(r *reader, _ *document.Node, list []entry[string]) []entry[string] {
		for _, e := range list {
			if e.key.Text == "" || strings.ContainsAny(e.key.Text, "= \x00") {
				r.errs.Addf(e.key.Pos, `%s cannot name an environment variable; write "NAME: value"`, e.key.Describe())
			}
		}
		return list
	})
}

func globs() value[[]string] {
	return listOf(convert(templated(text()), func(r *reader, n *document.Node, glob string) string {
		if strings.HasPrefix(glob, "!") {
			r.errs.Addf(n.Pos, `a glob cannot start with "!"; list what to leave out under "exclude", or "protect"`)
		} else if !isValidGlob(glob) {
			r.errs.Addf(n.Pos, "%s is not a valid glob; close its brackets, or escape them with a backslash", n.Describe())
		}
		return glob
	}))
}

// isValidGlob checks a glob whose placeholders have no values yet.
func isValidGlob(glob string) bool {
	filled, _ := template.Parse(glob).Expand(func(string) (string, bool) { return "x", true })
	return doublestar.ValidatePattern(filled)
}

// shellScript is the text of a script, whose placeholders are checked.
func shellScript() value[string] {
	return convert(text(), func(r *reader, n *document.Node, s string) string {
		parsed, err := template.ParseScript(s)
		r.errs.Add(n.Pos, err)
		if err == nil {
			r.uses(n, parsed.Template())
		}
		return s
	})
}

// commandLine is a shell script, or a program and its arguments.
func commandLine() value[steps.Command] {
	return value[steps.Command]{anyOf(textShape(), arrayOf(textShape())), func(r *reader, n *document.Node) steps.Command {
		if n.Kind == document.Scalar {
			return steps.Shell(shellScript().read(r, n))
		}
		if len(n.Items) == 0 {
			r.wrong(n, "a script, or a list of a program and its arguments")
			return nil
		}
		return steps.Program(listOf(templated(anyText())).read(r, n)...)
	}}
}

// hookCommand is a command line as a hook.
func hookCommand() value[steps.Hook] {
	line := commandLine()
	return value[steps.Hook]{line.shape, func(r *reader, n *document.Node) steps.Hook {
		if r.lenient && n.Kind == document.Scalar {
			return steps.AsHook(verbatim(n.Text))
		}
		return steps.AsHook(line.read(r, n))
	}}
}

// object is a mapping that a table reads into a new V.
func object[V any](table func(*V) []key, required ...string) value[V] {
	return value[V]{objectOf(func() []key { return table(new(V)) }, required...), func(r *reader, n *document.Node) V {
		var v V
		before := len(*r.errs)
		r.fields(n, strconv.Quote(r.key), table(&v))
		r.needs(n, before, required...)
		return v
	}}
}
