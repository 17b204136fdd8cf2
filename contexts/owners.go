package contexts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Owners is a CODEOWNERS file, in GitHub's or GitLab's syntax. A nil *Owners
// owns nothing.
type Owners struct {
	// GitLab gives a path the owners of each section; GitHub has one section.
	sections [][]ownerRule
}

type ownerRule struct {
	literal  string // text that every match holds, to rule most paths out cheaply
	globs    []string
	owners   []string
	excluded bool
}

// ParseOwners reads a CODEOWNERS file. Like the forges, it skips a line that
// makes no sense.
func ParseOwners(content []byte) *Owners {
	header := regexp.MustCompile(`^\^?\[([^\]]+)\](?:\[\d+\])?(\s.*)?$`)
	field := regexp.MustCompile(`(?:\\.|[^\s\\])+`)
	fields := func(s string) []string {
		list := field.FindAllString(s, -1)
		if i := slices.IndexFunc(list, func(f string) bool { return f[0] == '#' }); i >= 0 {
			return list[:i]
		}
		return list
	}
	o := &Owners{sections: make([][]ownerRule, 1)}
	names, section := []string{""}, 0
	var defaults []string
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if m := header.FindStringSubmatch(line); m != nil {
			name := strings.ToLower(m[1])
			section = slices.Index(names, name)
			if section < 0 {
				section = len(names)
				names = append(names, name)
				o.sections = append(o.sections, nil)
			}
			defaults = fields(m[2])
		} else if list := fields(line); len(list) > 0 {
			rule := newOwnerRule(list[0])
			rule.owners = list[1:]
			if len(rule.owners) == 0 {
				rule.owners = defaults
			}
			o.sections[section] = append(o.sections[section], rule)
		}
	}
	return o
}

func newOwnerRule(pattern string) ownerRule {
	pattern, excluded := strings.CutPrefix(pattern, "!")
	pattern, folder := strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	// Braces and brackets are plain text in CODEOWNERS, and wildcards in a glob.
	escape := strings.NewReplacer("{", `\{`, "}", `\}`, "[", `\[`, "]", `\]`, `\[`, `\[`, `\]`, `\]`)
	pattern = escape.Replace(strings.Trim(pattern, "/"))
	rule := ownerRule{excluded: excluded}
	if !folder {
		rule.globs = append(rule.globs, pattern)
	}
	// Unlike in .gitignore, docs/* does not reach into the folders of docs.
	if folder || !strings.HasSuffix(pattern, "/*") {
		rule.globs = append(rule.globs, pattern+"/**/*")
	}
	for piece := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return strings.ContainsRune(`*?\`, r) }) {
		piece = strings.Trim(piece, "/")
		if len(piece) > len(rule.literal) {
			rule.literal = piece
		}
	}
	return rule
}

func (r ownerRule) matches(path string) bool {
	return strings.Contains(path, r.literal) &&
		slices.ContainsFunc(r.globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
}

// Of returns the owners of a path, joined by a space.
func (o *Owners) Of(path string) string {
	if o == nil || path == "" {
		return ""
	}
	var all []string
	for _, rules := range o.sections {
		var owners []string
		for _, rule := range rules {
			if !rule.matches(path) {
				continue
			}
			if rule.excluded {
				owners = nil
				break
			}
			owners = rule.owners
		}
		for _, owner := range owners {
			if !slices.Contains(all, owner) {
				all = append(all, owner)
			}
		}
	}
	return strings.Join(all, " ")
}
