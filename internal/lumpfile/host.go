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
)

// host is the Go behind Lumpcode's packages.
func (l *loader) host() map[string]script.HostFunc {
	return map[string]script.HostFunc{
		"lumpName":            func(context.Context, *steps.Call, *document.Node) (any, error) { return l.lump.Name, nil },
		"inBase":              inBase,
		"backlogItems":        backlogItems,
		"completeBacklogItem": completeBacklogItem,
		"contextStatus":       l.contextStatus,
	}
}

// StatusQuery says whose statuses a lump's function asks for, and where to look.
type StatusQuery struct {
	Lump               string
	BaseBranch         string
	Remote             string
	BranchPrefix       string
	UnprefixedBranches bool
	HandmadeBranches   bool
}

// StatusFunc returns those contexts of a lump that git has a record of.
type StatusFunc func(context.Context, StatusQuery) ([]engine.Context, error)

// A discovery is one listing of contexts. Host functions find it in their context.Context.
type discovery struct {
	tree contexts.Tree
	// statuses has the answer to each query so far, by context.
	statuses map[StatusQuery]map[string]engine.Status
}

type discoveryKey struct{}

// withDiscovery returns a source whose functions can read the base commit.
func withDiscovery(source contexts.Source) contexts.Source {
	return func(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
		d := &discovery{tree: in.Tree, statuses: map[StatusQuery]map[string]engine.Status{}}
		return source(context.WithValue(ctx, discoveryKey{}, d), in)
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
			"name":      item.Name,
			"parent":    item.Parent,
			"dir":       item.Dir,
			"task":      item.Task,
			"priority":  item.Priority,
			"fields":    item.Fields,
			"umbrella":  item.Umbrella,
			"dependsOn": append([]string{}, item.DependsOn...),
			"tickets":   append([]string{}, item.Tickets...),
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

// contextStatus tells a context's status in Lumpcode's three words. A source may
// ask about thousands of contexts, so one discovery reads git once for each lump.
func (l *loader) contextStatus(ctx context.Context, _ *steps.Call, args *document.Node) (any, error) {
	query := StatusQuery{
		Lump:               textOf(args, "lumpName"),
		BaseBranch:         cmp.Or(textOf(args, "baseBranch"), l.lump.BaseBranch),
		Remote:             l.lump.Remote,
		BranchPrefix:       l.lump.BranchPrefix,
		UnprefixedBranches: l.lump.UnprefixedBranches,
		HandmadeBranches:   l.lump.HandmadeBranches,
	}
	known := map[StatusQuery]map[string]engine.Status{}
	if d, err := discoveryOf(ctx); err == nil {
		known = d.statuses
	}
	if known[query] == nil {
		statuses, err := l.project.statusesByContext(ctx, query)
		if err != nil {
			return nil, err
		}
		known[query] = statuses
	}
	name := contexts.EncodeName(textOf(args, "contextName"))
	return string(lumpcodeStatus(known[query][name])), nil
}

func (p *Project) statusesByContext(ctx context.Context, query StatusQuery) (map[string]engine.Status, error) {
	if p.Statuses == nil {
		return nil, errors.New("a context's status can be read only in a git repository")
	}
	list, err := p.Statuses(ctx, query)
	if err != nil {
		return nil, err
	}
	statuses := map[string]engine.Status{}
	for _, c := range list {
		statuses[c.Name] = c.Status
	}
	return statuses, nil
}

// lumpcodeStatus returns the nearest of the three statuses that Lumpcode has.
func lumpcodeStatus(status engine.Status) engine.Status {
	switch status {
	case engine.Finished, engine.Unchanged:
		return engine.Finished
	case engine.Committed, engine.BranchPushed, engine.Declined:
		return engine.BranchPushed
	default:
		return engine.ToDo
	}
}

func textOf(n *document.Node, key string) string {
	if value := n.Get(key); value != nil {
		return value.Text
	}
	return ""
}
