package engine

import (
	"cmp"
	"context"
	"slices"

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
		unpushed, lease := false, ""
		idle := !branch.Foreign && !slices.ContainsFunc(branch.Commits, func(c workspace.Commit) bool { return !c.Empty })
		for _, it := range items {
			if local := it.evidence.local; local != nil && local.branch == branch {
				if unpushed = unpushed || it.status == Committed; local.commit.Redo != workspace.RedoNew {
					lease = cmp.Or(lease, local.commit.Redo)
				}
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
