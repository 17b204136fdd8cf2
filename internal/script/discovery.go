package script

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/words"
)

// A CodeBasePath is a file or a folder of the base commit.
type CodeBasePath struct {
	Path  string `json:"path"`
	IsDir bool   `json:"isDir"`
}

// CodeBasePaths lists the files of a tree, each folder before what it holds.
func CodeBasePaths(tree contexts.Tree) []CodeBasePath {
	list := make([]CodeBasePath, 0, len(tree.Paths()))
	previous := ""
	for _, file := range tree.Paths() {
		for i := range len(file) {
			if file[i] == '/' && !strings.HasPrefix(previous, file[:i+1]) {
				list = append(list, CodeBasePath{file[:i], true})
			}
		}
		list = append(list, CodeBasePath{Path: file})
		previous = file
	}
	return list
}

func pathsArg(tree contexts.Tree) lazy {
	return func() any {
		var list []any
		for _, p := range CodeBasePaths(tree) {
			list = append(list, Args{"path": p.Path, "isDir": p.IsDir})
		}
		return list
	}
}

// ContextList is the function as a getContextListFn.
func (f *Func) ContextList(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
	result, err := f.Call(ctx, nil, Args{
		"codeBasePaths": pathsArg(in.Tree), "lumpVariables": object(in.Variables), "discoveryBranch": in.DiscoveryBranch,
	})
	if err != nil {
		return nil, err
	}
	if result.Kind != document.List {
		return nil, f.wrong(result, "a list of {name, variables, options}")
	}
	var errs document.Errors
	list := make([]contexts.Context, len(result.Items))
	for i, item := range result.Items {
		list[i] = contexts.Context(rows.FromNode(item, &errs))
		if len(errs) > 0 {
			return nil, errs.Err()
		}
	}
	return found(ctx, in, "getContextListFn", list)
}

func found(ctx context.Context, in contexts.Input, key string, list []contexts.Context) ([]contexts.Context, error) {
	if len(list) > 0 {
		return contexts.List(list...)(ctx, in)
	}
	if in.Warn != nil {
		in.Warn(key + ": the function gave no context")
	}
	return nil, nil
}

// ContextMatch is the function as a contextMatchFn. Rows of one name merge.
func (f *Func) ContextMatch(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
	all := &cached{pathsArg(in.Tree)}
	variables := &cached{func() any { return object(in.Variables) }}
	var list []contexts.Context
	index := map[string]int{}
	paths := CodeBasePaths(in.Tree)
	call := func(i int) invocation {
		return invocation{args: Args{"codeBasePath": element{all, i, paths[i]}, "codeBasePaths": all, "lumpVariables": variables}}
	}
	err := f.callEach(ctx, len(paths), call, func(i int, result *document.Node) error {
		if result.Kind == document.Null || result.Value() == false {
			return nil
		}
		name := result.Get("contextName")
		if name == nil || name.Text == "" {
			return f.wrong(result, "nothing, or {contextName, filePathVariableName, moreContextVariables, contextOptions}")
		}
		if _, ok := index[name.Text]; !ok {
			index[name.Text] = len(list)
			list = append(list, contexts.Context{Name: name.Text, File: paths[i].Path, Variables: map[string]any{}})
		}
		return addMatch((*rows.Row)(&list[index[name.Text]]), paths[i].Path, result)
	})
	if err != nil {
		return nil, err
	}
	return found(ctx, in, "contextMatchFn", list)
}

func addMatch(row *rows.Row, path string, match *document.Node) error {
	var errs document.Errors
	if variable := match.Get("filePathVariableName"); variable != nil && variable.Text != "" {
		row.Variables[variable.Text] = path
	}
	known := []string{"contextName", "filePathVariableName", "moreContextVariables", "contextOptions"}
	for _, p := range match.Pairs {
		switch key := p.Key.Text; {
		case key == "moreContextVariables":
			row.SetVariables(p.Value, &errs)
		case key == "contextOptions":
			row.SetOptions(p.Value, &errs)
		case !slices.Contains(known, key):
			errs.Addf(p.Key.Pos, "unknown key %q in the result of contextMatchFn%s", key, words.Suggest(key, known))
		}
	}
	return errs.Err()
}

// ContextOptions is the function as a contextOptionsFn, for Source.Filter.
func (f *Func) ContextOptions(ctx context.Context, _ contexts.Input, list []contexts.Context) ([]contexts.Context, error) {
	call := func(i int) invocation { return invocation{args: listedArg(list[i])} }
	err := f.callEach(ctx, len(list), call, func(i int, result *document.Node) error {
		var errs document.Errors
		(*rows.Row)(&list[i]).SetOptions(result, &errs)
		return errs.Err()
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

func listedArg(c contexts.Context) Args {
	return Args{"name": c.Name, "variables": object(c.Variables)}
}

// Where is an expression as a filter, for Source.Filter. Its state is the one
// that each context starts with.
func (f *Func) Where(state map[string]any) func(context.Context, contexts.Input, []contexts.Context) ([]contexts.Context, error) {
	return func(ctx context.Context, in contexts.Input, list []contexts.Context) ([]contexts.Context, error) {
		call := func(i int) invocation {
			c := list[i]
			return invocation{keep: f.truthOf, args: Args{
				"context":         lazy(func() any { return listedArg(c) }),
				"vars":            merged(in.Variables, c.Variables),
				"contextRunState": lazy(func() any { return object(state) }),
			}}
		}
		kept := list[:0]
		err := f.callEach(ctx, len(list), call, func(i int, result *document.Node) error {
			if isTrue(result) {
				kept = append(kept, list[i])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return kept, nil
	}
}

// BaseBranch is the function as one that chooses the base branch after discovery.
func (f *Func) BaseBranch(ctx context.Context, discoveryBranch string, list []contexts.Context) (string, error) {
	listed := make([]any, len(list))
	for i, c := range list {
		listed[i] = listedArg(c)
	}
	return f.Text(ctx, nil, Args{"effectiveDiscoveryBranch": discoveryBranch, "contexts": listed})
}
