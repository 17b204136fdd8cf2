package contexts

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/template"
)

// Files makes a context of each file that matches a glob. It is named by its
// path, and has the variables FILE and DIR. Globs may use the lump's variables,
// {LUMP}, {LUMP_DIR} and {PROJECT_ROOT}.
func Files(globs ...string) Source {
	return func(_ context.Context, in Input) ([]Context, error) {
		matched, err := matching(in, "files", globs, in.Tree.Paths())
		list := make([]Context, len(matched))
		for i, file := range matched {
			list[i] = Context{Name: file, File: file, Variables: map[string]any{"FILE": file, "DIR": path.Dir(file)}}
		}
		return list, err
	}
}

// Dirs makes a context of each folder that matches a glob. It is named by its
// path, and has the variable DIR.
func Dirs(globs ...string) Source {
	return func(_ context.Context, in Input) ([]Context, error) {
		matched, err := matching(in, "dirs", globs, folders(in.Tree.Paths()))
		list := make([]Context, len(matched))
		for i, dir := range matched {
			list[i] = Context{Name: dir, File: dir, Variables: map[string]any{"DIR": dir}}
		}
		return list, err
	}
}

func matching(in Input, key string, patterns, paths []string) ([]string, error) {
	globs, err := compileGlobs(in, patterns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	var matched []string
	used := make([]bool, len(globs))
	for _, p := range paths {
		found := false
		for i, g := range globs {
			if found && used[i] {
				continue // Another match would tell nothing new.
			}
			if g.matches(p) {
				found = true
				used[i] = true
			}
		}
		if found {
			matched = append(matched, p)
		}
	}
	for i, pattern := range patterns {
		if used[i] {
			continue
		}
		hint := ""
		if deep := newGlob("**/" + globs[i].pattern); slices.ContainsFunc(paths, deep.matches) {
			hint = fmt.Sprintf("; %q would look in every folder", deep.pattern)
		}
		in.warnf("%s: %q matches nothing in the base commit%s", key, pattern, hint)
	}
	if len(matched) > maxContexts {
		return nil, errTooMany
	}
	return matched, nil
}

type glob struct {
	pattern string
	// The text before and after the wildcards rules most paths out cheaply.
	prefix, suffix string
}

const globSigns = `*?[]{}\`

func newGlob(pattern string) glob {
	g := glob{pattern: pattern, prefix: pattern}
	if i := strings.IndexAny(pattern, globSigns); i >= 0 {
		// "a/**" also matches "a", so the slash beside a wildcard is not required.
		g.prefix = strings.TrimSuffix(pattern[:i], "/")
		g.suffix = strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, globSigns)+1:], "/")
	}
	return g
}

func (g glob) matches(path string) bool {
	return strings.HasPrefix(path, g.prefix) && strings.HasSuffix(path, g.suffix) && doublestar.MatchUnvalidated(g.pattern, path)
}

func compileGlobs(in Input, patterns []string) ([]glob, error) {
	globs := make([]glob, len(patterns))
	for i, pattern := range patterns {
		expanded, err := template.Parse(pattern).ExpandEscaped(in.lookup(in.treeBuiltIns()), escapeGlob)
		if err != nil {
			return nil, err
		}
		if !doublestar.ValidatePattern(expanded) {
			return nil, fmt.Errorf("%q is not a valid glob; close its brackets, or escape them with a backslash", pattern)
		}
		globs[i] = newGlob(strings.TrimSuffix(fromRoot(expanded), "/"))
	}
	return globs, nil
}

func escapeGlob(s string) string {
	var out strings.Builder
	for _, c := range []byte(s) {
		if strings.IndexByte(globSigns, c) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}
