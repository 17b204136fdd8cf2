package lumpfile

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/defaults"
)

// BranchPatterns are names of branches, and globs of such names.
type BranchPatterns []string

// Match reports whether any pattern matches a branch.
func (b BranchPatterns) Match(branch string) bool {
	return slices.ContainsFunc(b, func(pattern string) bool {
		return pattern == branch || doublestar.MatchUnvalidated(pattern, branch)
	})
}

// FirstName returns the first pattern that is no glob, or "".
func (b BranchPatterns) FirstName() string {
	for _, pattern := range b {
		if !IsGlob(pattern) {
			return pattern
		}
	}
	return ""
}

func (b BranchPatterns) String() string { return strings.Join(b, ", ") }

// IsGlob reports whether a pattern may match more than one branch.
func IsGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// BranchPrefixes returns what the branches of the project's lumps start with, as
// far as that can be read without running their code.
func (p *Project) BranchPrefixes() ([]string, error) {
	files, err := p.List()
	if err != nil {
		return nil, err
	}
	prefixes := []string{defaults.BranchPrefix}
	// A prefix that the local settings replace is still in use by other clones.
	for _, layer := range p.layers {
		prefixes = append(prefixes, textOf(layer.root, "branchPrefix"))
	}
	for _, file := range files {
		prefixes = append(prefixes, p.peek(file, "branchPrefix", "branchPrefix"))
	}
	return slices.DeleteFunc(prefixes, func(prefix string) bool { return prefix == "" }), nil
}
