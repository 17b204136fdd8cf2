package lumpfile

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/template"
)

// A lumpcodeTemplate is a path template by Lumpcode's rules, which are not those
// of "paths": each template stands alone, and paths with equal captures merge.
type lumpcodeTemplate struct {
	variable, text string
	re             *regexp.Regexp
	groups         []captureGroup
}

type captureGroup struct{ name, modifier string }

func modify(modifier, s string) (string, bool) {
	if modifier == "upperFirst" {
		return template.UpperFirst(s), true
	}
	return template.ChangeCase(strings.TrimSuffix(modifier, "Case"), s)
}

func (r *reader) lumpcodePaths(list []entry[pathTemplate]) found {
	token := regexp.MustCompile(`(?:\$(\w+))?\{(\w+)\}`)
	var templates []lumpcodeTemplate
	for _, e := range list {
		t := lumpcodeTemplate{variable: e.key.Text, text: strings.TrimPrefix(e.value.path.Template, "./")}
		literals := token.Split(t.text, -1)
		pattern := regexp.QuoteMeta(literals[0])
		for i, m := range token.FindAllStringSubmatch(t.text, -1) {
			if _, ok := modify(m[1], ""); m[1] != "" && !ok {
				r.errs.Addf(e.value.pos, "unknown modifier $%s; use upperFirst, camelCase, kebabCase, snakeCase, lowerCase or pascalCase", m[1])
			}
			t.groups = append(t.groups, captureGroup{m[2], m[1]})
			pattern += "(.+?)" + regexp.QuoteMeta(literals[i+1])
		}
		t.re = regexp.MustCompile("(?s)^" + pattern + "$")
		templates = append(templates, t)
	}
	return found{source: func(_ context.Context, in contexts.Input) ([]contexts.Context, error) {
		return matchLumpcodePaths(in, templates)
	}}
}

// name returns the name of the context that a path belongs to, if it matches.
func (t *lumpcodeTemplate) name(path string) (string, bool) {
	m := t.re.FindStringSubmatch(path)
	if m == nil {
		return "", false
	}
	var name []string
	plain := map[string]string{}
	for i, g := range t.groups {
		if _, seen := plain[g.name]; !seen && g.modifier == "" {
			plain[g.name] = m[i+1]
			name = append(name, m[i+1])
		}
	}
	for i, g := range t.groups {
		want, ok := plain[g.name]
		if g.modifier != "" {
			want, _ = modify(g.modifier, want)
		}
		if !ok || m[i+1] != want {
			return "", false
		}
	}
	return strings.Join(name, "-"), true
}

func matchLumpcodePaths(in contexts.Input, templates []lumpcodeTemplate) ([]contexts.Context, error) {
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	paths := script.CodeBasePaths(in.Tree)
	var list []contexts.Context
	index := map[string]int{}
	for _, t := range templates {
		matched := false
		for _, p := range paths {
			if p.IsDir != strings.HasSuffix(t.text, "/") {
				continue
			}
			path := p.Path
			if p.IsDir {
				path += "/"
			}
			name, ok := t.name(path)
			if !ok {
				continue
			}
			if !valid.MatchString(name) {
				return nil, fmt.Errorf(`contextListJson: %q gives %s the name %q, and Lumpcode allows only letters, digits, "_" and "-"; narrow the template`, t.text, path, name)
			}
			if _, known := index[name]; !known {
				index[name] = len(list)
				list = append(list, contexts.Context{Name: name, File: p.Path, Variables: map[string]any{}})
			}
			list[index[name]].Variables[t.variable] = path
			matched = true
		}
		if !matched && in.Warn != nil {
			in.Warn(fmt.Sprintf("contextListJson: %s: %q matches nothing in the base commit", t.variable, t.text))
		}
	}
	slices.SortFunc(list, func(a, b contexts.Context) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}
