package project

import (
	"slices"
	"strings"

	"github.com/lump/lump/internal/lumpfile"
)

// allowlist says from which branches a dedicated clone may read and run lumps. It
// comes from the primary branch alone, so that no other branch can admit itself.
type allowlist struct {
	primary string
	// patterns are the project's discoveryBranches, or else just the primary branch.
	patterns lumpfile.BranchPatterns
	// ownPrefixes start the names of the branches that lump pushes.
	ownPrefixes []string
}

// isOwn reports whether a branch is one that lump pushed. Such a branch holds an
// agent's unreviewed edits, so a wide glob must not admit it. A branch that the
// project names in full is the user's, whatever it starts with.
func (a allowlist) isOwn(branch string) bool {
	if branch == a.primary || slices.Contains(a.patterns, branch) {
		return false
	}
	return slices.ContainsFunc(a.ownPrefixes, func(prefix string) bool { return strings.HasPrefix(branch, prefix) })
}

// check returns nil if lumps may be read from a branch, and otherwise says why
// the lump ref may not.
func (a allowlist) check(ref, branch string) error {
	switch {
	case a.allows(branch):
		return nil
	case a.patterns.Match(branch):
		return invalidf("the discovery branch of %s, %s, is one that lump pushed, and no one may have reviewed it; to allow it, name it in full in the project's discoveryBranches", ref, branch)
	}
	return invalidf("the discovery branch of %s, %s, is not in the project's discoveryBranches (%s); add it in .lump/project.yaml", ref, branch, a.patterns)
}

func (a allowlist) allows(branch string) bool {
	return branch == a.primary || a.patterns.Match(branch) && !a.isOwn(branch)
}

// onlyPrimary reports whether there is no need to look at other branches.
func (a allowlist) onlyPrimary() bool { return slices.Equal(a.patterns, []string{a.primary}) }

// mayAllowAny reports whether any of a lump's own discovery branches could be
// allowed. A glob could, since the branches that it will match are not known.
func (a allowlist) mayAllowAny(patterns lumpfile.BranchPatterns) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return lumpfile.IsGlob(pattern) || a.allows(pattern) })
}
