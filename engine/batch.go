package engine

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// batch is the work of one branch.
type batch struct {
	name, group string
	// from is the unpushed or open branch that this one continues or replaces.
	from *workspace.Branch
	// have are the contexts on from that stay, and todo those to add, in order.
	have, todo []*item
	// redo has those of todo that were done before.
	redo map[*item]bool
	// lease is the tip of the remote branch that the push replaces.
	lease string
	// local is where the local branch of this name is now, or "".
	local string
}

func (b *batch) members() []*item { return slices.Concat(b.have, b.todo) }

// walks reports whether the batch must run a context, and not just stack its marker.
func (b *batch) walks(it *item) bool { return b.redo[it] || !it.held() }

// held reports whether the context's marker waits to be stacked on a branch.
func (it *item) held() bool {
	ev := it.evidence
	return ev.pending != nil && ev.local == nil && (it.status == Committed || it.status == Unchanged && ev.pending.Empty)
}

func names(items []*item) []string {
	list := make([]string, len(items))
	for i, it := range items {
		list[i] = it.Name
	}
	return list
}

// batcher shares contexts out among branches.
type batcher struct {
	lump *Lump
	*survey
	batches []*batch
	on      map[*item]*batch
	// filling has, for each group, the branches that may have room.
	filling map[string][]*batch
}

// assign returns the branches of a run, unpushed ones first. skip has the
// contexts that this run has already tried.
func (e *Engine) assign(ctx context.Context, s *survey, sel Selection, chosen map[*item]bool, skip map[string]bool) ([]*batch, error) {
	b := &batcher{lump: &e.lump, survey: s, on: make(map[*item]*batch, len(chosen)), filling: map[string][]*batch{}}
	if e.lump.Workspace != WorkspaceInPlace {
		b.resume(sel, skip)
	}
	taken := 0
	for _, it := range failedLast(s) {
		switch {
		case skip[it.Name]:
		case chosen[it] && (sel.Limit == 0 || taken < sel.Limit):
			placed, err := b.add(it)
			if err != nil {
				return nil, err
			}
			if placed {
				taken++
			}
		case it.held() && sel.inShard(it):
			b.place(it)
		}
	}
	if e.lump.MaxOpenBranches > 0 {
		b.takeTurns()
	}
	return b.batches, e.name(ctx, s, b.batches)
}

// failedLast returns the contexts in order, but the failed ones, and those that
// wait for them, at the end.
func failedLast(s *survey) []*item {
	first, last := make([]*item, 0, len(s.items)), []*item(nil)
	late := map[string]bool{}
	for _, it := range s.items {
		if it.status == Failed || slices.ContainsFunc(it.waitsFor, func(name string) bool { return late[name] }) {
			late[it.Name], last = true, append(last, it)
		} else {
			first = append(first, it)
		}
	}
	return append(first, last...)
}

// itemsOn returns the lump's contexts that have a marker on a branch.
func (s *survey) itemsOn(branch *workspace.Branch) []*item {
	var items []*item
	seen := map[*item]bool{nil: true}
	for _, c := range branch.Commits {
		for _, m := range c.Markers {
			if it := s.find(m.Context); m.Lump == s.name && !seen[it] {
				seen[it], items = true, append(items, it)
			}
		}
	}
	return items
}

func (b *batcher) resume(sel Selection, skip map[string]bool) {
	for _, branch := range b.local {
		items := b.itemsOn(branch)
		unpushed := slices.ContainsFunc(items, func(it *item) bool {
			return it.status == Committed && it.evidence.local != nil && it.evidence.local.branch == branch
		})
		lease, idle := "", true
		for _, c := range branch.Commits {
			idle = idle && c.Empty
			if c.Redo != "" && c.Redo != workspace.RedoNew && !b.onRemote[c.ID] {
				lease = c.Redo
			}
		}
		tried := slices.ContainsFunc(items, func(it *item) bool { return skip[it.Name] })
		if len(items) > 0 && (unpushed || idle || lease != "") && !tried && sel.inShard(items[0]) {
			next := b.continued(branch, items)
			next.lease = lease
			// Moving a branch that someone has checked out would change their files' meaning.
			if !branch.CheckedOut && lease == "" {
				b.filling[next.group] = append(b.filling[next.group], next)
			}
		}
	}
}

func (b *batcher) continued(branch *workspace.Branch, items []*item) *batch {
	next := &batch{name: branch.Name, group: items[0].group, from: branch, have: items}
	b.batches = append(b.batches, next)
	for _, it := range items {
		b.on[it] = next
	}
	return next
}

// add puts a chosen context on a branch, and reports whether one could take it.
func (b *batcher) add(it *item) (bool, error) {
	if it.status == ToDo || it.status == Blocked || it.status == Failed {
		return b.on[it] == nil && b.place(it), nil
	}
	to := b.on[it]
	if pushed := it.evidence.pushed; to == nil && pushed != nil && slices.Contains(b.open, pushed.branch) && b.lump.Workspace != WorkspaceInPlace {
		to = b.continued(pushed.branch, b.itemsOn(pushed.branch))
		to.lease = pushed.branch.Tip.ID
	}
	if to == nil {
		if !b.place(it) {
			return false, nil
		}
		to = b.on[it]
	} else {
		if i := slices.IndexFunc(to.from.Commits, func(c workspace.Commit) bool { return !c.Own }); i >= 0 {
			return false, invalidf("cannot redo %s: %s has a commit that is not as lump made it (%.10s), and a redo would overwrite it; merge or delete the branch first",
				it.Name, to.name, to.from.Commits[i].ID)
		}
		to.have, to.todo = slices.DeleteFunc(to.have, func(other *item) bool { return other == it }), append(to.todo, it)
	}
	if to.redo == nil {
		to.redo = map[*item]bool{}
	}
	to.redo[it] = true
	return true, nil
}

// place puts a context after its unmet dependencies if it has any, or else on
// the first branch of its group with room.
func (b *batcher) place(it *item) bool {
	size, group := b.lump.ContextsPerBranch, it.group
	if b.lump.Workspace == WorkspaceInPlace {
		size, group = All, ""
	}
	hasRoom := func(to *batch) bool { return size == All || len(to.have)+len(to.todo) < size }
	for len(b.filling[group]) > 0 && !hasRoom(b.filling[group][0]) {
		b.filling[group] = b.filling[group][1:]
	}

	var to *batch
	for _, name := range it.waitsFor {
		holder := b.on[b.byName[name]]
		if holder == nil || to != nil && holder != to {
			return false
		}
		// A marker that is made already follows its dependencies, room or not.
		if fills := hasRoom(holder) && slices.Contains(b.filling[group], holder); !fills && !it.held() {
			return false
		}
		to = holder
	}
	if to == nil {
		if len(b.filling[group]) == 0 {
			fresh := &batch{group: group}
			b.batches, b.filling[group] = append(b.batches, fresh), []*batch{fresh}
		}
		to = b.filling[group][0]
	}
	to.todo, b.on[it] = append(to.todo, it), to
	return true
}

// takeTurns orders new branches so that under a cap no group takes every slot.
func (b *batcher) takeTurns() {
	turns := map[string]int{}
	for _, branch := range b.open {
		if items := b.itemsOn(branch); len(items) > 0 {
			turns[items[0].group]++
		}
	}
	turn := make(map[*batch]int, len(b.batches))
	for _, next := range b.batches {
		if turns[next.group]++; next.from == nil {
			turn[next] = turns[next.group]
		}
	}
	slices.SortStableFunc(b.batches, func(x, y *batch) int { return cmp.Compare(turn[x], turn[y]) })
}

// name gives each new batch its branch.
func (e *Engine) name(ctx context.Context, s *survey, batches []*batch) error {
	l := &e.lump
	existing, local := []string{s.baseBranch}, map[string]*workspace.Branch{}
	for i := range s.facts.Branches {
		branch := &s.facts.Branches[i]
		if !branch.Remote {
			local[branch.Name] = branch
		}
		// A local branch with nothing of its own is free to be used again.
		if branch.Remote || len(branch.Commits) > 0 || branch.CheckedOut || l.UnprefixedBranches {
			existing = append(existing, branch.Name)
		}
	}
	namer := workspace.NewNames(l.BranchPrefix, l.Name, names(s.items), existing)
	for _, b := range batches {
		switch {
		case b.from != nil:
		case l.Workspace == WorkspaceInPlace:
			b.name, b.local = s.baseBranch, s.base.ID
		case l.Branch == nil:
			b.name = namer.Default(names(b.todo))
		default:
			custom, err := e.customName(ctx, s, b)
			if err != nil {
				return err
			}
			b.name = namer.Custom(custom, names(b.todo), !l.UnprefixedBranches)
		}
		if branch := local[b.name]; branch != nil {
			b.local = branch.Tip.ID
			if len(b.redo) > 0 && (branch.CheckedOut || slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return !c.Own })) {
				return invalidf("cannot redo on %s: your local branch of that name is checked out or has commits of yours; switch away from it, or rename it", b.name)
			}
		}
	}
	return nil
}

func (e *Engine) customName(ctx context.Context, s *survey, b *batch) (name string, err error) {
	run := e.branchRun(s, b)
	defer run.Close()
	if e.lump.Check != nil {
		if err := e.lump.Check(run, true); err != nil {
			return "", invalid(ctx, err)
		}
	}
	run.Preview = true
	err = run.Hook(ctx, "branch", func(ctx context.Context, call *steps.Call) (err error) {
		name, err = e.lump.Branch(ctx, call)
		return err
	})
	if name = strings.TrimSpace(name); err == nil && name == "" {
		return "", invalidf(`the name of the branch for %s came out empty; fix "branch" or "branchFn"`, b.todo[0].Name)
	}
	return name, invalid(ctx, err)
}

// newRun returns a run with all that comes from the lump.
func (e *Engine) newRun(s *survey) *steps.Run {
	l := &e.lump
	return &steps.Run{
		Lump: l.Name, LumpDir: l.Dir, ProjectRoot: e.repo.Root(), Workspace: e.repo.Root(), WorkspaceKind: string(l.Workspace),
		BaseBranch: s.baseBranch, Variables: l.Variables, Command: l.Command, Commands: l.Commands,
		Env: l.Env, Shell: l.Shell, Timeout: l.Timeout, IdleTimeout: l.IdleTimeout,
	}
}

// branchRun returns the run of a branch's hooks, which sees what is equal
// across its contexts.
func (e *Engine) branchRun(s *survey, b *batch) *steps.Run {
	run, members := e.newRun(s), b.members()
	run.Branch, run.Group, run.Owner, run.Context = b.name, b.group, members[0].owner, members[0].forSteps()
	run.Contexts = make([]steps.Context, len(members))
	if len(members) > 1 {
		run.Context = steps.Context{Variables: maps.Clone(run.Context.Variables)}
	}
	for i, it := range members {
		if run.Contexts[i] = it.forSteps(); i == 0 || !it.listed {
			continue
		}
		maps.DeleteFunc(run.Context.Variables, func(name string, value any) bool { return !reflect.DeepEqual(value, it.Variables[name]) })
		for owner := range strings.FieldsSeq(it.owner) {
			if !slices.Contains(strings.Fields(run.Owner), owner) {
				run.Owner = strings.TrimSpace(run.Owner + " " + owner)
			}
		}
	}
	e.seed(run)
	return run
}

// contextRun returns the run of the context at index in b.todo. shared is the branch's run.
func (e *Engine) contextRun(s *survey, shared *steps.Run, b *batch, index int) *steps.Run {
	it, run := b.todo[index], e.newRun(s)
	run.Branch, run.Contexts, run.Index = b.name, shared.Contexts, len(b.have)+index
	run.Context, run.Group, run.Owner = it.forSteps(), it.group, it.owner
	e.seed(run)
	return run
}

func (e *Engine) seed(run *steps.Run) {
	for key, value := range e.lump.State {
		run.State.Set(key, deepCopy(value))
	}
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(value))
		for key, element := range value {
			clone[key] = deepCopy(element)
		}
		return clone
	case []any:
		clone := make([]any, len(value))
		for i, element := range value {
			clone[i] = deepCopy(element)
		}
		return clone
	}
	return value
}
