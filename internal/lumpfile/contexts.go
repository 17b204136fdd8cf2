package lumpfile

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/recipes"
)

func sourceKeys() []string {
	return []string{"paths", "files", "dirs", "list", "run", "findings", "getContextListFn", "contextMatchFn", "backlog"}
}

// A found is a source, with the variables of its contexts if they can be foreseen.
type found struct {
	source    contexts.Source
	variables []string
}

// table lists the sources, and then the filters from the cheapest to the dearest.
func (f *found) table() []key {
	globSource := func(source func(...string) contexts.Source, variables ...string) value[found] {
		return convert(scoped(globs(), theLump), func(_ *reader, _ *document.Node, list []string) found { return found{source(list...), variables} })
	}
	return []key{
		bind("paths", f, pathsSource(), "Variables and their path templates: a context for each set of captures."),
		bind("files", f, globSource(contexts.Files, "FILE", "DIR"), "Globs: a context for each file."),
		bind("dirs", f, globSource(contexts.Dirs, "DIR"), "Globs: a context for each folder."),
		bind("list", f, listSource(), "Rows, or a .yaml, .json, .jsonl, .csv, .tsv or .txt file of them."),
		bind("run", f, runSource(), "A script that prints rows: lines, JSON or JSON Lines."),
		bind("findings", f, findingsSource(), "A script that runs a linter: a context for each file with findings."),
		handle("getContextListFn", function(), "A function that returns the contexts.", func(fn *script.Func) { f.source = fn.ContextList }),
		handle("contextMatchFn", function(), "A function that gives each path its context.", func(fn *script.Func) { f.source = fn.ContextMatch }),
		bind("backlog", f, backlogSource(), "A folder with a context for each todo/NAME/desc.yml."),
		handle("nameFrom", text(), "The column or key that names each row of a list file or a script, in place of name.", func(key string) {
			f.source = f.source.NameFrom(key)
		}),

		handle("exclude", scoped(globs(), theLump), "Globs of files and folders to leave out.", func(list []string) { f.source = f.source.Exclude(list...) }),
		{"missing", "Variables and templates of paths that must not exist.", pathTemplates().shape, f.missing},
		handle("contains", regularExpression(), "A regular expression that the first file must match.", func(re *regexp.Regexp) { f.source = f.source.Contains(re) }),
		{"where", "A JavaScript expression that must hold.", expression().shape, func(r *reader, n *document.Node) {
			f.source = f.source.Filter("where", expression().read(r, n).Where(r.loader.lump.State))
		}},
		handle("contextOptionsFn", function(), "A function that gives each context of paths its priority and dependencies.", func(fn *script.Func) {
			f.source = f.source.Filter("contextOptionsFn", fn.ContextOptions)
		}),
	}
}

func contextSource() value[contexts.Source] {
	s := anyOf(arrayOf(rowShape()), objectOf(new(found).table))
	return value[contexts.Source]{s, func(r *reader, n *document.Node) contexts.Source {
		var f found
		before := len(*r.errs)
		switch n.Kind {
		case document.List:
			f = listSource().read(r, n)
		case document.Map:
			r.fields(n, `"contexts"`, f.table())
			if r.atMostOne(n, sourceKeys()...) == 0 && len(*r.errs) == before {
				r.errs.Addf(n.Pos, `"contexts" has no source; give it one of %s`, strings.Join(sourceKeys(), ", "))
			}
			if keys := present(n, "contextOptionsFn"); len(keys) > 0 && n.Get("paths") == nil {
				r.errs.Addf(keys[0].Pos, `"contextOptionsFn" works only with "paths"; other sources give their own options`)
			}
			if keys := present(n, "nameFrom"); len(keys) > 0 && !readsRowsLater(n) {
				r.errs.Addf(keys[0].Pos, `"nameFrom" works only with "list: FILE" and "run"; other sources give their own names`)
			}
		default:
			r.wrong(n, `a list of rows, or a mapping with a source such as "files"`)
		}
		r.loader.placeholders.ofContexts = f.variables
		r.loader.placeholders.foreseen = f.variables != nil && len(*r.errs) == before
		return f.source
	}}
}

// readsRowsLater reports whether the rows of "contexts" come from a file or a script.
func readsRowsLater(n *document.Node) bool {
	list := n.Get("list")
	return n.Get("run") != nil || list != nil && list.Kind == document.Scalar
}

type pathTemplate struct {
	path     contexts.PathTemplate
	pos      document.Pos
	captures []string
}

func pathTemplates() value[[]entry[pathTemplate]] {
	one := convert(text(), func(r *reader, n *document.Node, text string) pathTemplate {
		t := pathTemplate{path: contexts.PathTemplate{Variable: r.key, Template: text}, pos: n.Pos}
		var err error
		t.captures, err = t.path.Captures()
		r.errs.Add(n.Pos, err)
		return t
	})
	return convert(entries(one), func(r *reader, n *document.Node, list []entry[pathTemplate]) []entry[pathTemplate] {
		if len(list) == 0 {
			r.wrong(n, `one or more templates, as in: {FILE: "src/{NAME}.go"}`)
		}
		return list
	})
}

func pathsSource() value[found] {
	return convert(pathTemplates(), func(r *reader, _ *document.Node, list []entry[pathTemplate]) (f found) {
		var templates []contexts.PathTemplate
		for _, e := range list {
			templates = append(templates, e.value.path)
			f.variables = append(append(f.variables, e.key.Text), e.value.captures...)
		}
		if r.lenient {
			return r.lumpcodePaths(list)
		}
		f.source = contexts.Paths(templates...)
		return f
	})
}

func (f *found) missing(r *reader, n *document.Node) {
	var templates []contexts.PathTemplate
	for _, e := range pathTemplates().read(r, n) {
		templates = append(templates, e.value.path)
		if f.variables == nil {
			continue
		}
		for _, name := range e.value.captures {
			r.loader.placeholders.uses = append(r.loader.placeholders.uses, use{name, e.value.pos, someContext})
		}
		f.variables = append(f.variables, e.key.Text)
	}
	f.source = f.source.Missing(templates...)
}

func regularExpression() value[*regexp.Regexp] {
	return convert(text(), func(r *reader, n *document.Node, text string) *regexp.Regexp {
		if _, err := regexp.Compile(text); err != nil {
			r.errs.Addf(n.Pos, "%q is a regular expression: %v; put a backslash before a sign that stands for itself", r.key, err)
			return nil
		}
		// As in grep, ^ and $ match at each line.
		return regexp.MustCompile("(?m)" + text)
	})
}

func rowShape() *shape { return anyOf(textShape(), typed("object")) }

func listSource() value[found] {
	return value[found]{anyOf(typed("string"), arrayOf(rowShape())), func(r *reader, n *document.Node) found {
		if n.Kind == document.Scalar {
			path := r.path(n.Text)
			if _, err := rows.FormatOf(n.Text); err != nil {
				r.errs.Add(n.Pos, err)
			} else if !isFile(path) {
				r.errs.Addf(n.Pos, "the list %s does not exist; paths start at the lump's folder", r.loader.project.display(path))
			}
			return found{source: contexts.ListFile(path)}
		}
		if n.Kind != document.List {
			r.wrong(n, "a list of rows, or the path of a file")
		}
		list, variables := make([]contexts.Context, len(n.Items)), map[string]any{}
		lines := make(map[string]int, len(n.Items))
		for i, item := range n.Items {
			list[i] = contexts.Context(rows.FromNode(item, r.errs))
			maps.Copy(variables, list[i].Variables)
			if line, ok := lines[list[i].Name]; ok && list[i].Name != "" {
				r.errs.Addf(item.Pos, "duplicate context name %q: line %d has it too; each context needs a name of its own", list[i].Name, line)
			}
			lines[list[i].Name] = item.Pos.Line
		}
		return found{contexts.List(list...), slices.Sorted(maps.Keys(variables))}
	}}
}

func runSource() value[found] {
	return convert(scoped(shellScript(), theLump), func(_ *reader, _ *document.Node, script string) found {
		return found{source: contexts.Run(script)}
	})
}

func findingsSource() value[found] {
	return convert(scoped(shellScript(), theLump), func(_ *reader, _ *document.Node, script string) found {
		return found{contexts.Findings(script), []string{"FILE", "FINDINGS"}}
	})
}

func backlogSource() value[found] {
	return convert(text(), func(r *reader, n *document.Node, folder string) found {
		rel, ok := r.backlogFolder(folder)
		if !ok {
			r.errs.Addf(n.Pos, "the backlog %s must be inside the repository, as its items move in commits", folder)
		}
		backlog := recipes.Backlog(rel)
		r.loader.lump.Complete = backlog.Complete
		return found{source: backlog.List}
	})
}

// backlogFolder returns a folder's path from the project root. It starts at the
// lump's folder, unless only the root has such a folder.
func (r *reader) backlogFolder(folder string) (string, bool) {
	path := r.path(folder)
	if atRoot := filepath.Join(r.loader.project.Root, folder); !isFolder(path) && isFolder(atRoot) {
		path = atRoot
	}
	rel, err := filepath.Rel(r.loader.project.Root, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
