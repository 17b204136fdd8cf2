// Package codeowners reads CODEOWNERS files. The forges agree on the name, and on
// little else, so a file is read in the dialect of the forge that it is for.
//
// Start at [Find], then [Parse].
package codeowners

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Dialect is a forge's way to read the file.
type Dialect int

// The dialects.
const (
	// AnyForge is for a file whose forge is not known. It has GitHub's paths, and
	// GitLab's sections and exclusions.
	AnyForge Dialect = iota
	GitHub
	GitLab
	// Gitea is also Forgejo's.
	Gitea
)

// dialectOfForge is keyed by the values of the setting forge.kind.
var dialectOfForge = map[string]Dialect{"github": GitHub, "gitlab": GitLab, "gitea": Gitea, "forgejo": Gitea}

// locations are where each forge looks, in its order.
var locations = map[Dialect][]string{
	GitHub: {".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"},
	GitLab: {"CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"},
	Gitea:  {"CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"},
}

// Find returns the CODEOWNERS file of a repository, or "", and its dialect. forge
// is the kind of the repository's forge, or "" if that is not known.
//
// A repository may be a mirror, or have moved. So if its own forge would find no
// file, that of any other will do.
func Find(exists func(path string) bool, forge string) (string, Dialect) {
	dialect := dialectOfForge[forge]
	for _, path := range slices.Concat(locations[dialect], locations[GitHub], locations[GitLab], locations[Gitea]) {
		if !exists(path) {
			continue
		}
		folder, _, _ := strings.Cut(path, "/")
		if ofFolder, ok := dialectOfForge[strings.TrimPrefix(folder, ".")]; ok {
			return path, ofFolder
		}
		return path, dialect
	}
	return "", dialect
}

// Rules are those of one file. A nil *Rules gives no path an owner.
type Rules struct {
	// A path has the owners of the last rule that matches it in each section.
	// GitHub has one section, and for Gitea each rule is a section.
	sections [][]rule
}

type rule struct {
	matches func(path string) bool
	owners  []string
	// excludes is set if a path that matches has no owner in the section, whatever follows.
	excludes bool
}

// Parse reads a file. Like the forges, it skips a line that makes no sense.
func Parse(content []byte, dialect Dialect) *Rules {
	// This decoder replaces the bytes that it cannot read, and so never fails.
	text, _, _ := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(content))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if dialect == Gitea {
		return &Rules{sections: parseGitea(lines)}
	}
	return &Rules{sections: parseSections(lines, dialect)}
}

// Of returns the owners of a path, joined by a space.
func (r *Rules) Of(path string) string {
	if r == nil || path == "" {
		return ""
	}
	var all []string
	for _, section := range r.sections {
		for _, owner := range ownersIn(section, path) {
			if !slices.Contains(all, owner) {
				all = append(all, owner)
			}
		}
	}
	return strings.Join(all, " ")
}

func ownersIn(section []rule, path string) []string {
	var owners []string
	for _, rule := range section {
		if !rule.matches(path) {
			continue
		}
		if rule.excludes {
			return nil
		}
		owners = rule.owners
	}
	return owners
}
