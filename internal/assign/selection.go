package assign

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
)

// Selection narrows a plan. The engine's type of the same name explains the fields.
type Selection struct {
	Contexts      []string
	Limit         int
	Sample        int
	Failed        bool
	Cause         string
	Redo          bool
	Outdated      bool
	Shard, Shards int
	Statuses      []string
	Branches      []string
	PullRequests  []int
	Exclude       []string
}

// Filter returns the contexts that the selection is about, before any sample is drawn.
// states has that of each open branch, if NeedsStates.
func (sel Selection) Filter(lump *status.Lump, states map[string]string) ([]*status.Context, error) {
	if sel.Shards < 0 || sel.Shards > 0 && (sel.Shard < 1 || sel.Shard > sel.Shards) {
		return nil, fmt.Errorf("there is no shard %d of %d; they count from 1", sel.Shard, sel.Shards)
	}
	matched, err := Match(lump, sel.Contexts)
	if err != nil {
		return nil, err
	}
	isWanted, err := sel.narrower(lump, states)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(matched, func(c *status.Context) bool { return !sel.inShard(c) || !sel.hasFailure(c) || !isWanted(c) }), nil
}

// NextPass returns the selection for another pass of a run in which ran contexts
// have run so far, and whether there may be one. A sample and a redo would only
// pick their contexts again.
func (sel Selection) NextPass(ran int) (Selection, bool) {
	if sel.Sample > 0 || sel.Redoes() {
		return sel, false
	}
	if sel.Limit == 0 {
		return sel, true
	}
	sel.Limit -= ran
	return sel, sel.Limit > 0
}

func (sel Selection) inShard(c *status.Context) bool { return sel.InShard(cmp.Or(c.Group, c.Name)) }

// InShard reports whether what has this name belongs to the selection's shard.
func (sel Selection) InShard(name string) bool {
	if sel.Shards <= 1 {
		return true
	}
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])%uint64(sel.Shards) == uint64(sel.Shard-1)
}

func (sel Selection) onlyFailed() bool { return sel.Failed || sel.Cause != "" }

// hasFailure reports whether a context has the failure that the selection asks for, if any.
func (sel Selection) hasFailure(c *status.Context) bool {
	if !sel.onlyFailed() {
		return true
	}
	return c.HasFailed() && (sel.Cause == "" || sel.Cause == c.Failure().ID)
}

// wouldRun reports whether a selected context runs, if its dependencies allow.
func (sel Selection) wouldRun(c *status.Context, maxAttempts int) bool {
	switch {
	case !c.Listed:
		return false
	case sel.Redoes(), sel.onlyFailed() && c.HasFailed():
		return true
	case c.GaveUp(maxAttempts):
		return false
	}
	return c.Status.Undone()
}

// Match returns, in a new slice, the contexts that names or globs mean; with
// none, all. A pattern is taken as a name before it is taken as a glob.
func Match(lump *status.Lump, patterns []string) ([]*status.Context, error) {
	all := slices.Clone(lump.Contexts)
	if len(patterns) == 0 {
		return all, nil
	}
	matched := map[*status.Context]bool{}
	var missed []Selector
	for _, pattern := range patterns {
		found := matchOne(lump, pattern)
		if len(found) == 0 {
			missed = append(missed, Selector{OfContext, pattern})
		}
		for _, c := range found {
			matched[c] = true
		}
	}
	if len(missed) > 0 {
		next := cmp.Or(words.Suggest(missed[0].Text, status.Names(all)), "; `lump list "+lump.Name+"` shows them")
		return nil, &NoMatchError{missed, fmt.Sprintf("no context of %s matches %q%s", lump.Name, missed[0].Text, next)}
	}
	return slices.DeleteFunc(all, func(c *status.Context) bool { return !matched[c] }), nil
}

func matchOne(lump *status.Lump, pattern string) []*status.Context {
	if c := exactly(lump, pattern); c != nil {
		return []*status.Context{c}
	}
	if pattern == "*" {
		return lump.Contexts
	}
	var found []*status.Context
	for _, c := range lump.Contexts {
		if ok, _ := doublestar.Match(pattern, c.ReadableName()); ok {
			found = append(found, c)
		}
	}
	return found
}

// exactly returns the context that a pattern is the name of, or nil.
func exactly(lump *status.Lump, pattern string) *status.Context {
	return cmp.Or(lump.Named(contexts.EncodeName(pattern)), lump.Named(pattern))
}

// SamplePool returns those of the contexts that a sample is drawn from. Those of
// a sample that has run are still in it, so the same sample is drawn again.
func (sel Selection) SamplePool(list []*status.Context) []*status.Context {
	unpushed := []status.Status{status.ToDo, status.Failed, status.Committed, status.Unchanged}
	var pool []*status.Context
	for _, c := range list {
		if c.Listed && len(c.WaitsFor) == 0 && (sel.Redoes() || slices.Contains(unpushed, c.Status) || c.WasRejected()) {
			pool = append(pool, c)
		}
	}
	return pool
}

// Sample cuts the pool, in order of path, into count equal parts, and takes from
// each part a file of a different rank in size. It keeps the pool's order.
func Sample(pool []*status.Context, count int, sizes map[string]int) []*status.Context {
	if len(pool) <= count {
		return pool
	}
	byPath := slices.SortedFunc(slices.Values(pool), func(a, b *status.Context) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name))
	})
	drawn := map[*status.Context]bool{}
	for i := range count {
		part := byPath[i*len(pool)/count : (i+1)*len(pool)/count]
		slices.SortStableFunc(part, func(a, b *status.Context) int { return cmp.Compare(sizes[a.File], sizes[b.File]) })
		// Multiples of the golden ratio cover the ranks evenly, for any number of parts.
		_, rank := math.Modf(0.5 + float64(i)*math.Phi)
		drawn[part[int(rank*float64(len(part)))]] = true
	}
	return slices.DeleteFunc(slices.Clone(pool), func(c *status.Context) bool { return !drawn[c] })
}

// Unnamed returns the jobs that hold unpushed edits of an earlier run, none of which the
// selection is about. A limit is about the contexts that are to run, and about no others.
func Unnamed(jobs []*Job, selected []*status.Context, sel Selection) []*Job {
	named := make(map[*status.Context]bool, len(selected))
	for _, c := range selected {
		named[c] = sel.Limit == 0
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool {
		kept := slices.DeleteFunc(job.Members(), func(c *status.Context) bool { return c.Status != status.Committed })
		return len(kept) == 0 || job.reruns() || slices.ContainsFunc(kept, func(c *status.Context) bool { return named[c] })
	})
}
