package engine

import (
	"slices"

	"github.com/lump/lump/internal/template"
)

func (e *Engine) describe(s *survey, w work, previews map[*item][]Step) *Plan {
	l := &e.lump
	p := &Plan{
		Lump: l.Name, Base: s.baseBranch, BaseCommit: s.base.ID, Remote: e.remote, Workspace: l.Workspace, Disabled: l.Disabled,
		OpenBranches: len(s.open), MaxOpenBranches: l.MaxOpenBranches, Order: e.order(),
		Counts: count(w.shown), Contexts: make([]Context, len(w.shown)), Branches: make([]Branch, len(w.batches)),
	}
	if n := len(s.facts.Ledger); n > 0 {
		p.AsOf = s.facts.Ledger[n-1].Time
	}
	planned, open := make(map[*item]*batch, len(w.batches)), len(s.open)
	for i, b := range w.batches {
		if b.lease == "" {
			open++
		}
		waits := l.MaxOpenBranches > 0 && b.lease == "" && open > l.MaxOpenBranches && l.Workspace != WorkspaceInPlace
		p.Branches[i] = Branch{Name: b.name, Group: b.group, Contexts: names(b.todo), Has: names(b.have), Replaces: b.lease, Waits: waits}
		for _, it := range b.todo {
			planned[it] = b
		}
	}
	for i, it := range w.shown {
		c := e.context(s, it)
		if b := planned[it]; b != nil {
			c.Branch, c.Runs, c.Steps = b.name, b.walks(it), previews[it]
		}
		p.Contexts[i] = c
	}
	return p
}

func count(items []*item) map[Status]int {
	counts := map[Status]int{}
	for _, it := range items {
		counts[it.status]++
	}
	return counts
}

func (e *Engine) context(s *survey, it *item) Context {
	ev := it.evidence
	c := Context{Name: it.Name, Status: it.status, File: it.File, Group: it.group, WaitsFor: it.waitsFor, Variables: make(map[string]string, len(it.Variables))}
	for name, value := range it.Variables {
		c.Variables[name] = template.Text(value)
	}
	switch {
	case it.status == Failed:
		c.Attempts, c.GaveUp, c.Failure = ev.failures, e.gaveUp(it), failureOf(it)
	case it.status == Committed && ev.local != nil:
		c.Branch = ev.local.branch.Name
	case ev.pushed != nil && (it.status == BranchPushed || slices.Contains(s.open, ev.pushed.branch)):
		c.Branch = ev.pushed.branch.Name
	}
	if c.PullRequest = s.links[c.Branch]; c.PullRequest == "" && ev.entry != nil && it.status != ToDo {
		c.PullRequest = ev.entry.URL
	}
	c.Commit, c.Since = ev.origin(it.status)
	return c
}

// origin returns the commit that a status goes by, if any, and when it came about.
func (ev *evidence) origin(status Status) (commit string, since int64) {
	switch {
	case status == ToDo || status == Blocked:
	case status == Committed:
		return ev.unpushed().ID, ev.unpushed().Time
	case status == BranchPushed:
		return ev.pushed.commit.ID, ev.pushed.commit.Time
	case ev.landing.Commit != "" && (status == Finished || status == Reverted):
		return ev.landing.Commit, ev.landing.Time
	case ev.entry != nil:
		return "", ev.entry.Time.Unix()
	}
	return "", 0
}

// order lists what a run does for each branch.
func (e *Engine) order() []string {
	l := &e.lump
	order := []string{"set up the workspace"}
	add := func(present bool, what string) {
		if present {
			order = append(order, what)
		}
	}
	add(l.PostSetupWorkspace != nil, "postSetupWorkspace")
	add(l.Setup != nil, "  setup")
	var teardowns []string
	for _, name := range e.commands {
		if l.Commands == nil {
			break
		}
		if def, err := l.Commands(name); err == nil {
			if add(def.Setup != nil, "  setup of "+name); def.Teardown != nil {
				teardowns = slices.Insert(teardowns, 0, "  teardown of "+name)
			}
		}
	}
	order = slices.Concat(order, []string{"  steps"}, teardowns)
	add(l.Teardown != nil, "  teardown")
	add(true, "  marker commit")
	add(l.Verify != nil, "verify")
	add(e.pushes(), "push")
	add(e.usesForge(), "open the pull request")
	add(l.PostTeardownWorkspace != nil, "postTeardownWorkspace")
	return append(order, "tear down the workspace")
}
