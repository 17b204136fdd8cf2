package contexts

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lump/lump/internal/template"
)

// Filter passes the contexts of s through keep, which may change them and
// reuse the slice. If it drops them all, a warning says so, by name.
func (s Source) Filter(name string, keep func(ctx context.Context, in Input, list []Context) ([]Context, error)) Source {
	return func(ctx context.Context, in Input) ([]Context, error) {
		list, err := s(ctx, in)
		if err != nil || len(list) == 0 {
			return nil, err
		}
		before := len(list)
		list, err = keep(ctx, in, list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if len(list) == 0 {
			in.warnf("%s: this filter leaves no context of the %d found", name, before)
		}
		return list, nil
	}
}

// Exclude drops each context whose first file, or a folder above it, matches a
// glob. A context with no file is judged by its name.
func (s Source) Exclude(patterns ...string) Source {
	return s.Filter("exclude", func(_ context.Context, in Input, list []Context) ([]Context, error) {
		globs, err := compileGlobs(in, patterns)
		if err != nil {
			return nil, err
		}
		excluded := func(path string) bool {
			return slices.ContainsFunc(globs, func(g glob) bool { return g.matches(path) })
		}
		// Many contexts share a folder, so each folder is matched only once.
		folderExcluded := map[string]bool{}
		var inExcludedFolder func(string) bool
		inExcludedFolder = func(path string) bool {
			folder := path[:max(strings.LastIndexByte(path, '/'), 0)]
			isExcluded, known := folderExcluded[folder]
			if !known && folder != "" {
				isExcluded = excluded(folder) || inExcludedFolder(folder)
				folderExcluded[folder] = isExcluded
			}
			return isExcluded
		}
		return slices.DeleteFunc(list, func(c Context) bool {
			path := cmp.Or(c.File, c.Name)
			return inExcludedFolder(path) || excluded(path)
		}), nil
	})
}

// Contains keeps the contexts whose first file matches re in the base commit.
func (s Source) Contains(re *regexp.Regexp) Source {
	return s.Filter("contains", func(ctx context.Context, in Input, list []Context) ([]Context, error) {
		var files []string
		for _, c := range list {
			if hasFile(in.Tree.Paths(), c.File) {
				files = append(files, c.File)
			}
		}
		if len(files) == 0 {
			in.warnf("contains: no context has a file in the base commit to look in")
			return nil, nil
		}
		slices.Sort(files)
		matched := map[string]bool{}
		err := in.Tree.ReadFiles(ctx, slices.Compact(files), func(path string, content []byte) error {
			if re.Match(content) {
				matched[path] = true
			}
			return ctx.Err()
		})
		return slices.DeleteFunc(list, func(c Context) bool { return !matched[c.File] }), err
	})
}

// Missing keeps the contexts for which no template names something that exists,
// and gives them those paths as variables. A template may use any variable.
func (s Source) Missing(templates ...PathTemplate) Source {
	return s.Filter("missing", func(_ context.Context, in Input, list []Context) ([]Context, error) {
		files := in.Tree.Paths()
		ofLump := in.lookup(in.treeBuiltIns())
		for _, t := range templates {
			p, err := t.compile()
			if err != nil {
				return nil, err
			}
			kept := list[:0]
			for _, c := range list {
				wanted := path.Clean(p.expand(func(capture part) string {
					if value, ok := c.Variables[capture.name]; ok {
						return template.Text(value)
					}
					value, ok := ofLump(capture.name)
					if !ok {
						err = fmt.Errorf("%s uses {%s}, which context %q does not have", t.Variable, capture.name, c.Name)
					}
					return value
				}))
				if err != nil {
					return nil, err
				}
				exists := hasFolder(files, wanted) || !p.folder && hasFile(files, wanted)
				if !exists {
					if c.Variables == nil {
						c.Variables = map[string]any{}
					}
					c.Variables[t.Variable] = wanted
					kept = append(kept, c)
				}
			}
			list = kept
		}
		return list, nil
	})
}
