package contexts

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"strings"
)

// Order returns the contexts with their names and dependencies encoded, in the
// order in which they run: by priority, then as listed, except that a context
// waits until its dependencies have had their turn. It refuses empty and
// duplicate names, and cycles. A dependency that is not in the list is left
// for the caller to judge.
func Order(list []Context) ([]Context, error) {
	if len(list) > maxContexts {
		return nil, errTooMany
	}
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, func(c Context) bool { return c.Name == "" }); i >= 0 {
		return nil, fmt.Errorf("context %d has no name; give it one", i+1)
	}
	byPriority := func(a, b Context) int { return cmp.Compare(a.Priority, b.Priority) }
	if !slices.IsSortedFunc(list, byPriority) {
		slices.SortStableFunc(list, byPriority)
	}
	hasDependencies := slices.ContainsFunc(list, func(c Context) bool { return len(c.DependsOn) > 0 })
	// Most sources give names in ascending order. Then none comes twice, and no index need show that.
	var index map[string]int
	if hasDependencies || !namesAscend(list) {
		index = make(map[string]int, len(list))
	}
	for i := range list {
		c := &list[i]
		raw := c.Name
		c.Name = EncodeName(raw)
		c.FormerName = EncodeName(c.FormerName)
		if index != nil {
			if first, ok := index[c.Name]; ok {
				return nil, duplicateError(raw, list[first].File, c.File)
			}
			index[c.Name] = i
		}
		c.DependsOn = slices.Clone(c.DependsOn)
		for j, name := range c.DependsOn {
			c.DependsOn[j] = EncodeName(name)
		}
	}
	if !hasDependencies {
		return list, nil
	}
	return afterDependencies(list, index)
}

func namesAscend(list []Context) bool {
	for i := 1; i < len(list); i++ {
		if list[i-1].Name >= list[i].Name {
			return false
		}
	}
	return true
}

func duplicateError(name, file, otherFile string) error {
	if file != otherFile && file != "" && otherFile != "" {
		return fmt.Errorf("duplicate context name %q, for both %s and %s; each context needs a name of its own", name, file, otherFile)
	}
	return fmt.Errorf("duplicate context name %q; each context needs a name of its own", name)
}

// afterDependencies always takes the earliest context that waits for nothing.
func afterDependencies(list []Context, index map[string]int) ([]Context, error) {
	waiting := make([]int, len(list)) // for how many others each context waits
	dependents := make([][]int, len(list))
	var ready queue
	for i, c := range list {
		for _, name := range c.DependsOn {
			if j, ok := index[name]; ok {
				waiting[i]++
				dependents[j] = append(dependents[j], i)
			}
		}
		if waiting[i] == 0 {
			ready = append(ready, i) // In rising order, it is a heap already.
		}
	}
	ordered := make([]Context, 0, len(list))
	for len(ready) > 0 {
		i := ready[0]
		heap.Pop(&ready)
		ordered = append(ordered, list[i])
		for _, j := range dependents[i] {
			waiting[j]--
			if waiting[j] == 0 {
				heap.Push(&ready, j)
			}
		}
	}
	if len(ordered) < len(list) {
		return nil, cycleError(list, index, waiting)
	}
	return ordered, nil
}

// cycleError follows contexts that still wait until it meets one again.
func cycleError(list []Context, index map[string]int, waiting []int) error {
	var path []string
	seen := map[int]int{}
	for i := slices.IndexFunc(waiting, func(n int) bool { return n > 0 }); ; {
		path = append(path, list[i].Name)
		if start, ok := seen[i]; ok {
			path = path[start:]
			if len(path) > 20 {
				path = append(path[:18], "…", list[i].Name)
			}
			return fmt.Errorf("dependsOn forms a cycle: %s; remove one of these dependencies", strings.Join(path, " -> "))
		}
		seen[i] = len(path) - 1
		for _, name := range list[i].DependsOn {
			if j, ok := index[name]; ok && waiting[j] > 0 {
				i = j
				break
			}
		}
	}
}

// queue is a heap of positions in the list.
type queue []int

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i] < (*q)[j] }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(i any)         { *q = append(*q, i.(int)) } // Only ints are pushed.
// Pop returns nothing, because the caller has read the first element already.
func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
