package lumpfile

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// host is the Go behind Lumpcode's packages.
func (l *loader) host() map[string]script.HostFunc {
	return map[string]script.HostFunc{
		"lumpName":            func(context.Context, *steps.Call, *document.Node) (any, error) { return l.Lump.Name, nil },
		"inBase":              inBase,
		"backlogItems":        backlogItems,
		"completeBacklogItem": completeBacklogItem,
		"contextStatus":       l.contextStatus,
	}
}

// A discovery is one listing of contexts, as host functions find it in their context.
type discovery struct {
	tree contexts.Tree
	// statuses are by lump and base branch, then by context.
	statuses map[[2]string]map[string]string
}

type discoveryKey struct{}

func discovering(source contexts.Source) contexts.Source {
	return func(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
		return source(context.WithValue(ctx, discoveryKey{}, &discovery{in.Tree, map[[2]string]map[string]string{}}), in)
	}
}

func discoveryOf(ctx context.Context) (*discovery, error) {
	if d, ok := ctx.Value(discoveryKey{}).(*discovery); ok {
		return d, nil
	}
	return nil, errors.New("a backlog can be read only from getContextListFn")
}

func inBase(ctx context.Context, _ *steps.Call, path *document.Node) (any, error) {
	d, err := discoveryOf(ctx)
	if err != nil {
		return nil, err
	}
	_, found := slices.BinarySearch(d.tree.Paths(), path.Text)
	return found, nil
}

func backlogItems(ctx context.Context, _ *steps.Call, folder *document.Node) (any, error) {
	d, err := discoveryOf(ctx)
	if err != nil {
		return nil, err
	}
	items, err := recipes.Backlog(folder.Text).Items(ctx, d.tree)
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = script.Args{
			"name": item.Name, "parent": item.Parent, "dir": item.Dir, "task": item.Task, "priority": item.Priority, "fields": item.Fields,
			"umbrella": item.Umbrella, "dependsOn": append([]string{}, item.DependsOn...), "tickets": append([]string{}, item.Tickets...),
		}
	}
	return list, err
}

func completeBacklogItem(ctx context.Context, call *steps.Call, args *document.Node) (any, error) {
	if call == nil {
		return nil, errors.New("an item can be moved only by a step")
	}
	withItem := *call
	withItem.Variables = map[string]any{"BACKLOG_ITEM_DIR": textOf(args, "item")}
	return nil, recipes.Backlog(textOf(args, "backlog")).Complete(ctx, &withItem)
}

// contextStatus tells a context's status in Lumpcode's three words. A discovery
// reads git once for each lump.
func (l *loader) contextStatus(ctx context.Context, _ *steps.Call, query *document.Node) (any, error) {
	key, known := [2]string{textOf(query, "lumpName"), textOf(query, "baseBranch")}, map[[2]string]map[string]string{}
	if d, err := discoveryOf(ctx); err == nil {
		known = d.statuses
	}
	if known[key] == nil {
		statuses, err := l.statuses(ctx, key[0], key[1])
		if err != nil {
			return nil, err
		}
		known[key] = statuses
	}
	return cmp.Or(known[key][contexts.EncodeName(textOf(query, "contextName"))], string(engine.ToDo)), nil
}

// statuses plans a lump that lists nothing, and so has just the contexts with markers.
func (l *loader) statuses(ctx context.Context, lump, baseBranch string) (map[string]string, error) {
	repo, err := workspace.Open(ctx, l.project.Root)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	e, err := engine.New(repo, &engine.Lump{
		Name: lump, Contexts: contexts.List(), BaseBranch: cmp.Or(baseBranch, l.Lump.BaseBranch),
		Remote: l.Lump.Remote, BranchPrefix: l.Lump.BranchPrefix, UnprefixedBranches: l.Lump.UnprefixedBranches,
	}, engine.Options{})
	if err != nil {
		return nil, err
	}
	plan, err := e.Plan(ctx, engine.Selection{})
	if err != nil {
		return nil, err
	}
	statuses := map[string]string{}
	for _, c := range plan.Contexts {
		switch c.Status {
		case engine.Finished, engine.Unchanged:
			statuses[c.Name] = string(engine.Finished)
		case engine.Committed, engine.BranchPushed, engine.Declined:
			statuses[c.Name] = string(engine.BranchPushed)
		default:
		}
	}
	return statuses, nil
}

func textOf(n *document.Node, key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}
