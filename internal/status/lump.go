package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lump/lump/workspace"
)

// Context is a unit of work and where it stands.
type Context struct {
	// These come from discovery. A context that is not Listed has only a name:
	// git has its marker, but its source no longer lists it.
	Name         string
	FormerName   string
	Listed       bool
	Variables    map[string]any
	File         string
	DependsOn    []string
	Group, Owner string

	// Derive sets these. WaitsFor are the dependencies that are not met.
	Status   Status
	Evidence *Evidence
	WaitsFor []string
}

// IsPending reports whether the context has a marker that only waits to be stacked
// on a branch.
func (c *Context) IsPending() bool {
	ev := c.Evidence
	if ev.Pending == nil || ev.Local != nil {
		return false
	}
	return c.Status == Committed || c.Status == Unchanged && ev.Pending.Empty
}

// IsCommittedAs reports whether the context is Committed, with this commit as its
// marker on a local branch.
func (c *Context) IsCommittedAs(commit workspace.Commit) bool {
	return c.Status == Committed && c.Evidence.Local != nil && c.Evidence.Local.Commit.ID == commit.ID
}

// WasRejected reports whether a person declined the context's edits before they were pushed.
func (c *Context) WasRejected() bool {
	return c.Status == Declined && isRejection(c.Evidence.Entry)
}

// GaveUp reports whether the context has failed as often as it may.
func (c *Context) GaveUp(maxAttempts int) bool {
	return c.Status == Failed && c.Evidence.Failures >= maxAttempts
}

// Origin returns the commit that the status goes by, if there is one, and when
// the status came about, in Unix seconds, if git tells.
func (c *Context) Origin() (commit string, since int64) {
	ev := c.Evidence
	switch {
	case c.Status == ToDo || c.Status == Blocked:
	case c.Status == Committed:
		return ev.Unpushed().ID, ev.Unpushed().Time
	case c.Status == BranchPushed:
		return ev.Pushed.Commit.ID, ev.Pushed.Commit.Time
	case ev.Landing.Time != 0 && (c.Status == Finished || c.Status == Reverted):
		return ev.Landing.Commit, ev.Landing.Time
	case ev.Entry != nil:
		return "", ev.Entry.Time.Unix()
	}
	return "", 0
}

// Names returns the names of contexts.
func Names(list []*Context) []string {
	names := make([]string, len(list))
	for i, c := range list {
		names[i] = c.Name
	}
	return names
}

// Lump is where a lump stands at one moment. Nothing in it may be changed, so any
// goroutine may read it.
type Lump struct {
	Name  string
	Facts *workspace.Facts
	// Contexts are the listed ones in order, then the others by name.
	Contexts []*Context
	// Open are the remote branches that wait for a merge, and Local are the lump's
	// branches in this clone.
	Open, Local []*workspace.Branch

	repeat bool
	listed []Context
	state  *lumpState
	// others has the states of the lumps that dependencies name.
	others     map[string]*lumpState
	byName     map[string]*Context
	byEvidence map[*Evidence]*Context
}

// Derive gives each of the listed contexts its status. It takes over the slice.
func Derive(facts *workspace.Facts, name string, repeat bool, listed []Context) *Lump {
	state := deriveState(facts, name, repeat, listed)
	l := &Lump{
		Name:       name,
		Facts:      facts,
		Contexts:   make([]*Context, 0, len(listed)),
		Open:       state.open,
		Local:      state.local,
		repeat:     repeat,
		listed:     listed,
		state:      state,
		others:     map[string]*lumpState{},
		byName:     make(map[string]*Context, len(listed)),
		byEvidence: make(map[*Evidence]*Context, len(state.evidence)),
	}
	l.assignStatuses()
	l.addUnlisted()
	l.blockDependents()
	return l
}

// With returns the same contexts as they stand by other facts.
func (l *Lump) With(facts *workspace.Facts) *Lump {
	return Derive(facts, l.Name, l.repeat, slices.Clone(l.listed))
}

func (l *Lump) add(c *Context) {
	l.Contexts = append(l.Contexts, c)
	l.byName[c.Name] = c
	if c.Evidence != &noEvidence {
		l.byEvidence[c.Evidence] = c
	}
}

func (l *Lump) assignStatuses() {
	for i := range l.listed {
		c := &l.listed[i]
		c.Listed = true
		c.Evidence = l.state.of(c.Name)
		c.Status = c.Evidence.status(l.repeat)
		l.add(c)
	}
}

// addUnlisted adds the contexts that have a result although the source no longer
// lists them, as happens when a migrated file stops matching.
func (l *Lump) addUnlisted() {
	for _, ev := range l.state.evidence {
		if status := ev.status(false); l.byEvidence[ev] == nil && !status.Undone() {
			l.add(&Context{Name: ev.name, Evidence: ev, Status: status})
		}
	}
	slices.SortFunc(l.Contexts[len(l.listed):], func(a, b *Context) int { return cmp.Compare(a.Name, b.Name) })
}

func (l *Lump) blockDependents() {
	for i := range l.listed {
		c := &l.listed[i]
		c.WaitsFor = nil
		for _, name := range c.DependsOn {
			if other, _, ok := l.inOtherLump(name); ok && l.others[other] == nil {
				l.others[other] = deriveState(l.Facts, other, false, nil)
			}
			if !l.dependency(name).meetsDependency(l.repeat) {
				c.WaitsFor = append(c.WaitsFor, name)
			}
		}
		if c.Status == ToDo && len(c.WaitsFor) > 0 {
			c.Status = Blocked
		}
	}
}

// inOtherLump splits a dependency of the form "otherLump/context". A context of
// this lump may have a slash in its name too, and comes first.
func (l *Lump) inOtherLump(dependency string) (lump, context string, ok bool) {
	if l.byName[dependency] != nil || l.state.of(dependency) != &noEvidence {
		return "", "", false
	}
	return strings.Cut(dependency, "/")
}

func (l *Lump) dependency(name string) *Evidence {
	if other, context, ok := l.inOtherLump(name); ok {
		return l.others[other].of(context)
	}
	return l.state.of(name)
}

// Unknown returns those of a context's dependencies that are not contexts of the
// lump, and of which git holds no result.
func (l *Lump) Unknown(c *Context) []string {
	var unknown []string
	for _, name := range c.WaitsFor {
		if l.byName[name] == nil && l.dependency(name).status(false) == ToDo {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// Named returns the context with exactly this name, or nil.
func (l *Lump) Named(name string) *Context { return l.byName[name] }

// Find returns the context that a marker names, in any spelling, or nil.
func (l *Lump) Find(name string) *Context {
	return cmp.Or(l.byName[name], l.byEvidence[l.state.of(name)])
}

// Key returns a marker in the one form that all its spellings have in common.
func (l *Lump) Key(marker workspace.Marker) workspace.Marker {
	if marker.Lump != l.Name {
		return marker.Short()
	}
	return workspace.Marker{Lump: l.Name, Context: l.state.key(marker.Context)}
}

// EvidenceOf returns what git holds about the context of one of lump's own commits.
// For a commit of another lump that is nothing.
func (l *Lump) EvidenceOf(marker workspace.Commit) *Evidence {
	if !l.Owns(marker) {
		return &noEvidence
	}
	return l.state.of(marker.Markers[0].Context)
}

// Owns reports whether a commit is a marker of this lump, as lump made it.
func (l *Lump) Owns(commit workspace.Commit) bool {
	return commit.Own && commit.Markers[0].Lump == l.Name
}

// OnRemote reports whether a commit is on one of the remote's lump branches.
func (l *Lump) OnRemote(commit workspace.Commit) bool { return l.state.onRemote[commit.ID] }

// IsOpen reports whether a remote branch waits for a merge.
func (l *Lump) IsOpen(branch *workspace.Branch) bool { return slices.Contains(l.Open, branch) }

// CountUnmarked counts the remote's unmerged branches under a prefix that have no
// marker of the lump, as after a reviewer has reworded their commits.
func (l *Lump) CountUnmarked(prefix string) int {
	count := 0
	for name, branch := range l.RemoteBranches() {
		if strings.HasPrefix(name, prefix) && len(branch.Commits) > 0 && !l.state.hasMarkerOn(branch) && l.EndOf(branch) == nil {
			count++
		}
	}
	return count
}

// ContextsOf returns the contexts that have a marker in a commit of a branch.
func (l *Lump) ContextsOf(commit workspace.Commit) []*Context {
	var list []*Context
	for _, marker := range commit.Markers {
		if c := l.Find(marker.Context); c != nil && marker.Lump == l.Name && !commit.Purged {
			list = append(list, c)
		}
	}
	return list
}

// ContextsOn returns the contexts that have a marker on a branch.
func (l *Lump) ContextsOn(branch *workspace.Branch) []*Context {
	var list []*Context
	seen := map[*Context]bool{}
	for _, commit := range branch.Commits {
		for _, c := range l.ContextsOf(commit) {
			if !seen[c] {
				seen[c] = true
				list = append(list, c)
			}
		}
	}
	return list
}

// RemoteBranches returns the remote's branches by name.
func (l *Lump) RemoteBranches() map[string]*workspace.Branch {
	branches := map[string]*workspace.Branch{}
	for i := range l.Facts.Branches {
		if branch := &l.Facts.Branches[i]; branch.Remote {
			branches[branch.Name] = branch
		}
	}
	return branches
}

// BranchOf returns the unmerged branch that a context's status goes by, or "".
func (l *Lump) BranchOf(c *Context) string {
	switch ev := c.Evidence; {
	case c.Status == Failed:
	case c.Status == Committed && ev.Local != nil:
		return ev.Local.Branch.Name
	case ev.Pushed != nil && (c.Status == BranchPushed || l.IsOpen(ev.Pushed.Branch)):
		return ev.Pushed.Branch.Name
	}
	return ""
}
