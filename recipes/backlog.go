package recipes

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/document"
)

// Backlog is a folder of tasks, given by its path from the project root. Each
// todo/<name>/desc.yml is an item, and so is each ticket of one,
// todo/<name>/tickets/<ticket>/desc.yml.
//
// Set engine.Lump's Contexts to its List, and Complete to its Complete.
type Backlog string

// BacklogItem is one desc.yml that is still to do.
type BacklogItem struct {
	// Name is the folder's; for a ticket it is "<parent>-<ticket>".
	Name string
	// Parent is set for a ticket.
	Parent string
	// Dir is the item's folder, from the project root.
	Dir  string
	Task string
	// Priority orders items, lowest first. A ticket without one has its parent's.
	Priority float64
	// DependsOn has the full names of tickets, and lacks what is completed.
	DependsOn []string
	// Umbrella marks an item that is split into tickets, which replace it.
	// Tickets are the names of those still to do.
	Umbrella bool
	Tickets  []string
	// Fields holds all keys of the file.
	Fields map[string]any
}

const (
	descFile   = "desc.yml"
	varItemDir = "BACKLOG_ITEM_DIR"
)

func (b Backlog) dir() string { return path.Clean(string(b)) }

// List is a contexts.Source. A context has the variables TASK, TASK_NAME,
// BACKLOG_ITEM_DIR and BACKLOG_ITEMS_DIR.
func (b Backlog) List(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
	items, err := b.Items(ctx, in.Tree)
	if err != nil {
		return nil, err
	}
	umbrellas := map[string]BacklogItem{}
	for _, item := range items {
		if item.Umbrella {
			umbrellas[item.Name] = item
		}
	}
	var list []contexts.Context
	for _, item := range items {
		if item.Umbrella {
			continue
		}
		var needs []string
		for _, name := range slices.Concat(umbrellas[item.Parent].DependsOn, item.DependsOn) {
			if umbrella, ok := umbrellas[name]; ok {
				needs = append(needs, umbrella.Tickets...)
			} else {
				needs = append(needs, name)
			}
		}
		list = append(list, contexts.Context{
			Name:      item.Name,
			Priority:  item.Priority,
			DependsOn: needs,
			File:      path.Join(item.Dir, descFile),
			Variables: map[string]any{
				"TASK":              item.Task,
				"TASK_NAME":         item.Name,
				varItemDir:          item.Dir,
				"BACKLOG_ITEMS_DIR": b.dir(),
			},
		})
	}
	if len(list) == 0 && in.Warn != nil {
		in.Warn(fmt.Sprintf("backlog: no task is committed on the base branch as %s", path.Join(b.dir(), "todo", "NAME", descFile)))
	}
	return list, nil
}

// Items reads what is to do, umbrellas included, by priority and then name.
func (b Backlog) Items(ctx context.Context, tree contexts.Tree) ([]BacklogItem, error) {
	var files []string
	open := map[string]bool{}
	completed := map[string]bool{}
	split := map[string]bool{} // the items that have tickets
	for _, file := range tree.Paths() {
		if item, ok := b.itemAt("todo", file); ok {
			files = append(files, file)
			open[item.Name], split[item.Parent] = true, true
		} else if item, ok := b.itemAt("completed", file); ok {
			completed[item.Name], split[item.Parent] = true, true
		}
	}
	var items []BacklogItem
	var mistakes document.Errors
	err := tree.ReadFiles(ctx, files, func(file string, content []byte) error {
		item, _ := b.itemAt("todo", file)
		item.Umbrella = split[item.Name]
		item.read(file, content, &mistakes)
		for i, name := range item.DependsOn {
			if sibling := item.Parent + "-" + name; item.Parent != "" && (open[sibling] || completed[sibling]) {
				item.DependsOn[i] = sibling
			}
		}
		// A person may move an item to completed by hand. It then has no marker, and
		// its dependents would wait for ever, so they lose that dependency.
		item.DependsOn = slices.DeleteFunc(item.DependsOn, func(name string) bool { return completed[name] && !open[name] })
		items = append(items, item)
		return nil
	})
	if err := cmp.Or(err, mistakes.Err()); err != nil {
		return nil, err
	}
	linkTickets(items)
	slices.SortFunc(items, func(a, b BacklogItem) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Name, b.Name))
	})
	return items, nil
}

func linkTickets(items []BacklogItem) {
	parents := map[string]*BacklogItem{}
	for i, item := range items {
		if item.Umbrella {
			parents[item.Name] = &items[i]
		}
	}
	for i, item := range items {
		if parent, ok := parents[item.Parent]; ok {
			parent.Tickets = append(parent.Tickets, item.Name)
			if item.Fields["priority"] == nil {
				items[i].Priority = parent.Priority
			}
		}
	}
}

// itemAt names the item that a file describes, if it does, in todo or completed.
func (b Backlog) itemAt(stage, file string) (BacklogItem, bool) {
	if !strings.HasSuffix(file, descFile) {
		return BacklogItem{}, false
	}
	rest, ok := strings.CutPrefix(file, path.Join(b.dir(), stage)+"/")
	switch parts := strings.Split(rest, "/"); {
	case !ok || path.Base(rest) != descFile:
	case len(parts) == 2:
		return BacklogItem{Name: parts[0], Dir: path.Dir(file)}, true
	case len(parts) == 4 && parts[1] == "tickets":
		return BacklogItem{Name: parts[0] + "-" + parts[2], Parent: parts[0], Dir: path.Dir(file)}, true
	}
	return BacklogItem{}, false
}

func (item *BacklogItem) read(file string, content []byte, mistakes *document.Errors) {
	start := document.Pos{Source: &document.Source{Name: file}}
	root, err := parseDesc(file, content)
	if err != nil {
		mistakes.Add(start, err)
		return
	}
	if root == nil || root.Kind != document.Map {
		mistakes.Addf(start, `an item is a mapping such as "task: Add a login page"`)
		return
	}
	item.Fields, _ = root.Value().(map[string]any)
	for _, pair := range root.Pairs {
		switch value := pair.Value; {
		case value.Kind == document.Null:
		case pair.Key.Text == "task":
			item.Task = strings.TrimSpace(value.Text)
		case pair.Key.Text == "priority":
			item.Priority, err = strconv.ParseFloat(value.Text, 64)
			if err != nil || math.IsNaN(item.Priority) {
				mistakes.Addf(value.Pos, `"priority" must be a number, lowest first, and is %s`, value.Describe())
			}
		case pair.Key.Text == "dependsOn":
			for _, name := range value.AsList() {
				if name.Kind != document.Scalar {
					mistakes.Addf(name.Pos, `"dependsOn" lists the names of items, and this is %s`, name.Describe())
				}
				item.DependsOn = append(item.DependsOn, name.Text)
			}
		}
	}
	if item.Task == "" && !item.Umbrella {
		mistakes.Addf(root.Pos, `the item needs a "task": a text that says what to do`)
	}
}

func parseDesc(file string, content []byte) (*document.Node, error) {
	source, err := document.Decode(file, content)
	if err != nil {
		return nil, err
	}
	return document.ParseYAML(source)
}
