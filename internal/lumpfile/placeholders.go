package lumpfile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// A need says who must have a placeholder's variable.
type need int

const (
	everyContext need = iota
	someContext       // below an "if", which may skip those that lack it
	everyBranch
	theLump // where there is no context yet
)

// A scope is where in a lump a template stands.
type scope struct {
	need need
	// defined are the variables of the steps around it.
	defined []string
	// into, if set, collects the uses in place of the loader.
	into *[]use
}

// A use is a placeholder that must have a value.
type use struct {
	name string
	pos  document.Pos
	need need
}

type placeholders struct {
	uses []use
	// ofContexts are the variables of contexts, if the source tells before it runs.
	ofContexts []string
	foreseen   bool
	// ofSteps are the variables of any step, which a command may use.
	ofSteps []string
	// ofRepos are those of repositories. With hasLaterColumns, a file or a script may give more.
	ofRepos         []string
	hasLaterColumns bool
}

func builtInNames() []string {
	return slices.Concat([]string{"CONTEXT"}, template.BuiltInNames(), []string{"GROUP", "OWNER"})
}

// isBuiltIn reports whether the placeholder has a built-in value where it stands.
func (u use) isBuiltIn() bool {
	if u.need == theLump {
		return slices.Contains(template.BuiltInNames(), u.name)
	}
	// A branch may have several contexts, and then it has no {CONTEXT}.
	if u.need == everyBranch && u.name == "CONTEXT" {
		return false
	}
	return slices.Contains(builtInNames(), u.name)
}

// scoped reads a value with another need.
func scoped[V any](v value[V], need need) value[V] {
	return value[V]{v.shape, func(r *reader, n *document.Node) V {
		sub := *r
		sub.scope.need = need
		return v.read(&sub, n)
	}}
}

func forBranch[V any](v value[V]) value[V] { return scoped(v, everyBranch) }

// defining returns a reader for steps that have more variables.
func (r *reader) defining(names ...string) *reader {
	sub := *r
	sub.scope.defined = slices.Concat(r.scope.defined, names)
	if !r.running {
		r.loader.placeholders.ofSteps = append(r.loader.placeholders.ofSteps, names...)
	}
	return &sub
}

// uses records the placeholders of a template that stands at n.
func (r *reader) uses(n *document.Node, t *template.Template) {
	r.errs.Add(n.Pos, t.Check())
	if r.running {
		return
	}
	into := r.scope.into
	if into == nil {
		into = &r.loader.placeholders.uses
	}
	for i, name := range t.Names() {
		if !strings.HasPrefix(name, "state.") && !slices.Contains(r.scope.defined, name) {
			at := n.Pos
			if i < document.MaxShown {
				at = at.Find("{" + name)
			}
			*into = append(*into, use{name, at, r.scope.need})
		}
	}
}

// checkPlaceholders reports the placeholders that are known to be unknown, and
// has the engine check the rest once it has the contexts.
func (l *loader) checkPlaceholders() {
	p, lump := &l.placeholders, l.lump
	for _, name := range l.named {
		for _, u := range l.commands.defined[name.Text].uses {
			if u.name != "PROMPT" && !slices.Contains(p.ofSteps, u.name) {
				p.uses = append(p.uses, use{u.name, u.pos, someContext})
			}
		}
	}
	variables := slices.Sorted(maps.Keys(lump.Variables))
	general := slices.Concat(variables, builtInNames())
	open := slices.DeleteFunc(p.uses, func(u use) bool {
		return slices.Contains(variables, u.name) || u.isBuiltIn() || u.name == RepoVariable && p.ofRepos != nil
	})
	general = append(general, p.ofRepos...)
	for _, u := range open {
		if p.hasLaterColumns || slices.Contains(p.ofRepos, u.name) {
			continue
		}
		if u.need == theLump {
			l.errs = append(l.errs, u.unknown(slices.Concat(variables, template.BuiltInNames())))
		} else if p.foreseen && !slices.Contains(p.ofContexts, u.name) && u.name != "CONTEXT" {
			l.errs = append(l.errs, u.unknown(slices.Concat(p.ofContexts, general)))
		}
	}
	if len(open) == 0 || lump.Contexts == nil {
		return
	}
	if !p.foreseen || p.hasLaterColumns {
		lump.Contexts = providing(lump.Contexts, open, general)
	}
	lump.Check = func(run *steps.Run, forBranch bool) error {
		for _, u := range open {
			if u.need == someContext || u.need == theLump || (u.need == everyBranch) != forBranch {
				continue
			}
			if _, ok := run.Lookup(u.name); ok {
				continue
			}
			if forBranch {
				return u.pos.Errorf(`{%s} is not the same for all contexts of a branch; use another variable, or set "groupBy" to "{%[1]s}"`, u.name)
			}
			return u.pos.Errorf(`context %q has no variable %s; give it one, or a default in "lumpVariables"`, run.Context.Name, u.name)
		}
		return nil
	}
}

// providing fails if a placeholder is a variable of none of a source's contexts.
func providing(source contexts.Source, uses []use, general []string) contexts.Source {
	return func(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
		list, err := source(ctx, in)
		if err != nil || len(list) == 0 {
			return nil, err
		}
		var errs document.Errors
		for _, u := range uses {
			has := func(c contexts.Context) bool {
				_, ok := c.Variables[u.name]
				return ok
			}
			_, ofRepo := in.Variables[u.name]
			if u.name != "CONTEXT" && !ofRepo && len(errs) <= document.MaxShown && !slices.ContainsFunc(list, has) {
				columns := slices.DeleteFunc(slices.Sorted(maps.Keys(in.Variables)), func(name string) bool { return slices.Contains(general, name) })
				errs = append(errs, u.unknown(slices.Concat(slices.Sorted(maps.Keys(list[0].Variables)), columns, general)))
			}
		}
		return list, errs.Err()
	}
}

func (u use) unknown(known []string) *document.Error {
	known = known[:min(len(known), 100)]
	hint := words.Suggest(u.name, known)
	if hint == "" {
		hint = fmt.Sprintf(`; the variables are %s; write \{%s} for literal braces`, strings.Join(known, ", "), u.name)
	}
	return u.pos.Errorf("unknown placeholder {%s}%s", u.name, hint)
}
