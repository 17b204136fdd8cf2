// Package guard holds a run to its limits: which files a context may change
// (Files), and which commands a budget can count (CheckMetered).
package guard

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// Files is the scope and the protected files of one context in one workspace.
type Files struct {
	scope, protect []string
	workspace      *workspace.Workspace
	hasRestored    bool
	// Exempt are paths that may change, whatever the globs say.
	Exempt []string
}

// NewFiles fills in the placeholders of the globs. A value stands for itself,
// whatever glob characters it has.
func NewFiles(w *workspace.Workspace, scope, protect []string, lookup template.Lookup) (*Files, error) {
	expand := func(key string, globs []string) ([]string, error) {
		var expanded []string
		for _, text := range globs {
			glob, err := template.Parse(text).ExpandEscaped(lookup, words.QuoteGlob)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			if !doublestar.ValidatePattern(glob) {
				return nil, fmt.Errorf("%s: %q is not a valid glob; close its brackets, or escape them with a backslash", key, text)
			}
			expanded = append(expanded, cleanGlob(glob))
		}
		return expanded, nil
	}
	f := &Files{workspace: w}
	var err error
	f.scope, err = expand("scope", scope)
	if err != nil {
		return nil, err
	}
	f.protect, err = expand("protect", protect)
	return f, err
}

// cleanGlob returns a glob as a path from the top. An empty one, such as a placeholder for
// a blank column, stays empty and matches nothing. As "." it would match every file.
func cleanGlob(glob string) string {
	if glob == "" {
		return ""
	}
	return path.Clean(strings.TrimPrefix(glob, "/"))
}

// matches reports whether a glob matches the file or a folder above it. A glob
// that ends in a wildcard names files, so that "src/*" does not reach "src/a/b".
func matches(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		if glob == "." || doublestar.MatchUnvalidated(glob, file) {
			return true
		}
		return glob != "" && !strings.HasSuffix(glob, "*") && doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

func (f *Files) outside(file string) bool { return len(f.scope) > 0 && !matches(f.scope, file) }

func (f *Files) forbids(file string) bool {
	return (f.outside(file) || matches(f.protect, file)) && !slices.Contains(f.Exempt, file)
}

// Restore undoes the forbidden changes, and returns their paths.
func (f *Files) Restore(ctx context.Context) ([]string, error) {
	var all []string
	// Restoring a .gitignore brings to light the files that it was made to hide.
	for range 8 {
		restored, err := f.workspace.Restore(ctx, f.forbids)
		all = append(all, restored...)
		f.hasRestored = f.hasRestored || len(restored) > 0
		if err != nil || !slices.ContainsFunc(restored, filescan.IsIgnoreFile) {
			return all, err
		}
	}
	return all, nil
}

// HasRestored reports whether Restore has undone any change.
func (f *Files) HasRestored() bool { return f.hasRestored }

// Violation is a change that Files forbids.
type Violation struct {
	protected, outside []string
}

func (v *Violation) Error() string {
	var parts []string
	if len(v.protected) > 0 {
		parts = append(parts, `changed files that "protect" forbids: `+words.Few(v.protected))
	}
	if len(v.outside) > 0 {
		parts = append(parts, `changed files outside "scope": `+words.Few(v.outside))
	}
	return strings.Join(parts, "; ")
}

// Check returns a *Violation if a forbidden file has changed. touched has every path
// that may have, so the workspace is read only if one of them is forbidden.
func (f *Files) Check(ctx context.Context, touched []string) error {
	if f.CheckPaths(touched) == nil {
		return nil
	}
	changed, err := f.workspace.Changed(ctx)
	if err != nil {
		return err
	}
	return f.CheckPaths(changed)
}

// CheckPaths returns a *Violation if one of the changed paths is forbidden.
func (f *Files) CheckPaths(changed []string) error {
	var v Violation
	for _, file := range changed {
		switch {
		case !f.forbids(file):
		case matches(f.protect, file):
			v.protected = append(v.protected, file)
		default:
			v.outside = append(v.outside, file)
		}
	}
	if len(v.protected)+len(v.outside) > 0 {
		return &v
	}
	return nil
}

// Union returns the limits of work on several contexts at once: what any of them may
// change, and none of them protects. The paths in also are in scope too.
func Union(each []*Files, also []string) *Files {
	union := &Files{workspace: each[0].workspace}
	for _, f := range each {
		union.scope = append(union.scope, f.scope...)
		union.protect = append(union.protect, f.protect...)
	}
	union.allow(also)
	return union
}

// allow puts paths in scope.
func (f *Files) allow(paths []string) {
	if len(f.scope) == 0 {
		return
	}
	for _, file := range paths {
		f.scope = append(f.scope, words.QuoteGlob(file))
	}
}

// Protected returns those of the paths that "protect" forbids.
func (f *Files) Protected(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return !matches(f.protect, file) })
}

// Matches reports whether a glob, as "scope" reads it, takes in a file.
func Matches(glob, file string) bool {
	return matches([]string{cleanGlob(glob)}, file)
}
