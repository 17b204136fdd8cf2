package contexts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/template"
)

// Paths makes a context of each set of captures for which every template names
// something that exists. Its name is the captures joined by "-", and captures
// are variables too. A variable of the lump is no capture: it stands for its value.
func Paths(templates ...PathTemplate) Source {
	return func(_ context.Context, in Input) ([]Context, error) {
		patterns, captures, err := compilePatterns(in, templates)
		if err != nil {
			return nil, fmt.Errorf("paths: %w", err)
		}
		files := in.Tree.Paths()
		rows := [][]string{make([]string, len(captures))}
		for _, p := range patterns {
			rows, err = join(rows, p, files)
			if err != nil {
				return nil, err
			}
			if len(rows) == 0 {
				in.warnf("paths: %s: %q matches nothing in the base commit%s", p.source.Variable, p.source.Template, p.hint())
				return nil, nil
			}
		}
		list, lacking := make([]Context, 0, len(rows)), patterns[0]
		for _, row := range rows {
			if c, lacks := newPathContext(patterns, captures, row, files); lacks == nil {
				list = append(list, c)
			} else {
				lacking = lacks
			}
		}
		if len(list) == 0 {
			in.warnf("paths: %s: %q exists for none of the captures%s", lacking.source.Variable, lacking.source.Template, lacking.hint())
		}
		slices.SortFunc(list, func(a, b Context) int { return strings.Compare(a.Name, b.Name) })
		return list, nil
	}
}

func (p *pattern) hint() string {
	if strings.Contains(p.source.Template, "*") {
		return "; a template has no wildcards: write {NAME} or {NAME...}"
	}
	return ""
}

// compilePatterns gives each capture a slot, in order of appearance.
func compilePatterns(in Input, templates []PathTemplate) (patterns []*pattern, captures []string, err error) {
	if len(templates) == 0 {
		return nil, nil, errors.New("there is no template")
	}
	for _, t := range templates {
		p, err := t.compile()
		if err != nil {
			return nil, nil, err
		}
		for i, capture := range p.parts {
			value, fixed := in.Variables[capture.name]
			if capture.name != "" && fixed && template.Text(value) != "" {
				one := pattern{parts: []part{capture}}
				p.parts[i] = part{literal: one.expand(func(part) string { return template.Text(value) })}
			} else if capture.name != "" && capture.style == "" && !slices.Contains(captures, capture.name) {
				captures = append(captures, capture.name)
			}
		}
		patterns = append(patterns, &p)
	}
	for _, p := range patterns {
		for i, capture := range p.parts {
			p.parts[i].slot = slices.Index(captures, capture.name)
			if capture.name != "" && p.parts[i].slot < 0 {
				return nil, nil, fmt.Errorf("{%[1]s|%s} needs a plain {%[1]s} in some template", capture.name, capture.style)
			}
		}
	}
	return patterns, captures, nil
}

// join extends each row with the captures that the pattern adds. All rows have
// the same slots filled.
func join(rows [][]string, p *pattern, files []string) ([][]string, error) {
	var shared, added []int
	for _, part := range p.parts {
		switch {
		case part.name == "" || part.style != "":
		case rows[0][part.slot] != "":
			shared = append(shared, part.slot)
		default:
			added = append(added, part.slot)
		}
	}
	if len(added) == 0 {
		return rows, nil
	}
	matches := p.matches(files, len(rows[0]))
	anySlotFilled := slices.ContainsFunc(rows[0], func(s string) bool { return s != "" })
	if !anySlotFilled {
		return matches, nil
	}
	byShared := map[string][][]string{}
	for _, found := range matches {
		key := rowKey(found, shared)
		byShared[key] = append(byShared[key], found)
	}
	count := 0
	for _, row := range rows {
		count += len(byShared[rowKey(row, shared)])
		if count > maxContexts {
			return nil, fmt.Errorf("paths: %s: %w", p.source.Variable, errTooMany)
		}
	}
	joined := make([][]string, 0, count)
	for _, row := range rows {
		for _, found := range byShared[rowKey(row, shared)] {
			both := slices.Clone(row)
			for _, slot := range added {
				both[slot] = found[slot]
			}
			joined = append(joined, both)
		}
	}
	return joined, nil
}

func rowKey(row []string, slots []int) string {
	key := ""
	for _, slot := range slots {
		key += row[slot] + "\x00"
	}
	return key
}

// matches returns the distinct captures of the paths that fit the pattern.
func (p *pattern) matches(paths []string, width int) [][]string {
	if p.folder {
		paths = folders(paths)
	}
	var rows [][]string
	row, suffix := make([]string, width), p.parts[len(p.parts)-1].literal
	for _, path := range paths {
		if strings.HasSuffix(path, suffix) && match(p.parts, path, row) {
			rows = append(rows, row)
			row = make([]string, width)
		}
	}
	if slices.ContainsFunc(p.parts, func(p part) bool { return p.style != "" }) {
		slices.SortFunc(rows, slices.Compare)
		rows = slices.CompactFunc(rows, slices.Equal)
	}
	return rows
}

// exists reports whether path is there as what the pattern names: a folder or a file.
func (p *pattern) exists(files []string, path string) bool {
	if p.folder {
		return hasFolder(files, path)
	}
	return hasFile(files, path)
}

// newPathContext returns the context of a row, or the pattern whose path does not exist.
func newPathContext(patterns []*pattern, captures, row, files []string) (Context, *pattern) {
	c := Context{Name: strings.Join(row, "-"), Variables: make(map[string]any, len(captures)+len(patterns))}
	for slot, name := range captures {
		c.Variables[name] = row[slot]
	}
	for _, p := range patterns {
		path := p.expand(func(p part) string { return row[p.slot] })
		if !p.exists(files, path) {
			return c, p
		}
		c.Variables[p.source.Variable] = path
		if c.File == "" || !p.folder && !hasFile(files, c.File) {
			c.File = path
		}
	}
	if c.Name == "" {
		c.Name = c.File
	}
	return c, nil
}
