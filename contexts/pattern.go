package contexts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lump/lump/internal/template"
)

// A PathTemplate gives a variable the path that its template matches.
// {X} captures within a path segment and {X...} across segments; {X|kebab}
// stands for a capture in another case. A trailing "/" means a folder.
type PathTemplate struct {
	Variable string
	Template string
}

// Captures lists the names in the template, or says what is wrong with it.
func (t PathTemplate) Captures() ([]string, error) {
	p, err := t.compile()
	var names []string
	for _, part := range p.parts {
		if part.name != "" && !slices.Contains(names, part.name) {
			names = append(names, part.name)
		}
	}
	return names, err
}

// A pattern is a PathTemplate, parsed.
type pattern struct {
	source PathTemplate
	parts  []part
	folder bool
}

// A part is a literal, or a capture if it has a name.
type part struct {
	literal     string
	name, style string
	deep        bool // it may hold "/"
	slot        int  // where a row keeps its value
}

func (t PathTemplate) compile() (pattern, error) {
	text, folder := strings.CutSuffix(fromRoot(t.Template), "/")
	p := pattern{source: t, folder: folder}
	if text == "" {
		return p, fmt.Errorf("the template of %s is empty", t.Variable)
	}
	next := 0
	// The groups are the name, the "..." and the case. An escaped brace has none.
	capturePattern := regexp.MustCompile(`\\\{|\{([\pL_][\pL\pN_]*)(\.\.\.)?(?:\|(\w+))?\}`)
	for _, m := range capturePattern.FindAllStringSubmatchIndex(text, -1) {
		p.addLiteral(text[next:m[0]])
		next = m[1]
		if m[2] < 0 {
			p.addLiteral("{")
			continue
		}
		capture := part{name: text[m[2]:m[3]], deep: m[4] >= 0}
		if m[6] >= 0 {
			capture.style = text[m[6]:m[7]]
			if err := template.Parse("{X|" + capture.style + "}").Check(); err != nil {
				return p, fmt.Errorf("%s: %w", t.Template, err)
			}
		}
		p.parts = append(p.parts, capture)
	}
	p.addLiteral(text[next:])
	return p, nil
}

func (p *pattern) addLiteral(text string) {
	if text != "" {
		p.parts = append(p.parts, part{literal: text})
	}
}

// expand fills the template in.
func (p *pattern) expand(value func(part) string) string {
	var path strings.Builder
	path.Grow(len(p.source.Template) + 32)
	for _, part := range p.parts {
		switch {
		case part.name == "":
			path.WriteString(part.literal)
		case part.style == "":
			path.WriteString(value(part))
		default:
			styled, _ := template.ChangeCase(part.style, value(part))
			path.WriteString(styled)
		}
	}
	return path.String()
}

// match fills the empty slots of row with the shortest captures that fit.
// A capture in another case matches anything here, because a change of case
// cannot be undone; the caller checks it by expanding the template.
func match(parts []part, path string, row []string) bool {
	if len(parts) == 0 {
		return path == ""
	}
	p, rest := parts[0], parts[1:]
	binds := p.name != "" && p.style == ""
	known := p.literal
	if binds {
		known = row[p.slot]
	}
	if known != "" {
		after, ok := strings.CutPrefix(path, known)
		return ok && match(rest, after, row)
	}
	for end := 1; end <= len(path) && (p.deep || path[end-1] != '/'); end++ {
		if !mayStart(rest, path[end:]) {
			continue
		}
		if binds {
			row[p.slot] = path[:end]
		}
		if match(rest, path[end:], row) {
			return true
		}
	}
	if binds {
		row[p.slot] = ""
	}
	return false
}

// mayStart rules out cheaply, by one byte, most of the paths that parts cannot match.
func mayStart(parts []part, path string) bool {
	if len(parts) == 0 || parts[0].literal == "" {
		return true
	}
	return path != "" && path[0] == parts[0].literal[0]
}
