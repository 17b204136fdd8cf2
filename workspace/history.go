package workspace

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Landing is how a marker came to be on the base branch.
type Landing struct {
	// Context is the name as the marker spells it.
	Context string
	// Age counts the commits after its latest marker. For a receipt alone it is -1.
	Age      int
	Reverted bool
	// Commit has the latest marker. Time, in Unix seconds, is that of the merge that
	// brought it in, or else its own. A receipt alone has neither.
	Commit string
	Time   int64
}

// history is the base branch, newest commit first. A commit's age is its index.
type history struct {
	// commits holds "id time parent..." for each.
	commits []string
	ages    map[string]int
	// changes, newest first, are those that have a marker, are reverts, or may be
	// what a revert means.
	changes []*change
	// wantedSubjects and wantedRequests are what the reverts read so far name. A
	// revert is read before its target, so most commits are known not to matter.
	wantedSubjects, wantedRequests map[string]bool
	// undone has the ages of the commits whose revert stands.
	undone map[int]bool
}

func newHistory() *history {
	return &history{ages: map[string]int{}, wantedSubjects: map[string]bool{}, wantedRequests: map[string]bool{}, undone: map[int]bool{}}
}

// readHistory streams the whole log once, and keeps little of each message.
func (r *Repo) readHistory(ctx context.Context, base Commit) (*history, error) {
	h := newHistory()
	err := r.git.Records(ctx, func(record []byte) {
		head, message, _ := bytes.Cut(bytes.TrimPrefix(record, []byte("\n")), []byte("\n"))
		h.add(string(head), message)
	}, "rev-list", "--date-order", "--no-commit-header", "--format=%H 0%ct %P%n%B%x00", base.ID, "--")
	h.applyReverts()
	return h, err
}

func (h *history) add(head string, message []byte) {
	age := len(h.commits)
	id, _, _ := strings.Cut(head, " ")
	h.commits = append(h.commits, head)
	h.ages[id] = age
	if !h.mayMatter(message) {
		return
	}
	changes := parseChanges(strings.ReplaceAll(string(message), "\r\n", "\n"))
	for i := range changes {
		c := &changes[i]
		c.age = age
		h.changes = append(h.changes, c)
		if c.reverts.subject != "" {
			h.wantedSubjects[c.reverts.subject] = true
		}
		if c.reverts.request != "" {
			h.wantedRequests[c.reverts.request] = true
		}
	}
}

func (h *history) mayMatter(message []byte) bool {
	for _, word := range []string{markerStart, "evert", "Reapply"} {
		if bytes.Contains(message, []byte(word)) {
			return true
		}
	}
	if len(h.wantedSubjects)+len(h.wantedRequests) == 0 {
		return false
	}
	text := string(message)
	return h.wantedSubjects[subjectOf(text)] || h.wantedRequests[mergedRequest(text)]
}

func (h *history) isMerge(age int) bool { return strings.Count(h.commits[age], " ") > 2 }

// parents yields the place and the age of each of a commit's parents.
func (h *history) parents(age int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		_, afterID, _ := strings.Cut(h.commits[age], " ")
		_, ids, _ := strings.Cut(afterID, " ")
		for place := 0; ids != ""; place++ {
			var id string
			id, ids, _ = strings.Cut(ids, " ")
			if !yield(place, h.ageOfParent(id, age)) {
				return
			}
		}
	}
}

// ageOfParent is -1 past a shallow clone's edge.
func (h *history) ageOfParent(id string, child int) int {
	// Most parents are next in the list, which is much cheaper to see than to look up.
	if next := child + 1; next < len(h.commits) && strings.HasPrefix(h.commits[next], id) {
		return next
	}
	if age, ok := h.ages[id]; ok {
		return age
	}
	return -1
}

// introducedBy returns a commit and, for a merge, all that it added to its first parent.
func (h *history) introducedBy(age int) []int {
	// Each ancestor is painted with the sides of the merge that reach it. Children
	// come before their parents, so one sweep is enough. It ends when no commit is
	// left that only the merged side reaches.
	const (
		side     = 1
		mainline = 2
	)
	paint := map[int]int{}
	sideOnly := 0
	mark := func(age, colour int) {
		if age < 0 {
			return
		}
		was := paint[age]
		paint[age] |= colour
		if was == side {
			sideOnly--
		}
		if paint[age] == side {
			sideOnly++
		}
	}
	for i, parent := range h.parents(age) {
		if i == 0 {
			mark(parent, mainline)
		} else {
			mark(parent, side)
		}
	}
	ages := []int{age}
	for next := age + 1; sideOnly > 0 && next < len(h.commits); next++ {
		colour := paint[next]
		if colour == side {
			ages = append(ages, next)
			sideOnly--
		}
		if colour != 0 {
			for _, parent := range h.parents(next) {
				mark(parent, colour)
			}
		}
	}
	return ages
}

// landings returns the markers of the history, by Marker.Short. The latest change
// with a marker says whether its work stands.
func (h *history) landings() map[Marker]Landing {
	landings := make(map[Marker]Landing, len(h.changes))
	// A merge's message may repeat the marker of a commit that it brings in. If that
	// commit was reverted, the repeated marker does not make the work stand. So a
	// marker whose latest change is a merge waits here for the one before.
	inMerge := map[Marker]int{}
	arrivals := h.arrivals()
	for _, c := range h.changes {
		for _, m := range c.markers {
			key := m.Short()
			landing, seen := landings[key]
			if !seen {
				landings[key] = h.landing(m, c, arrivals[c.age])
				if h.isMerge(c.age) {
					inMerge[key] = c.age
				}
				continue
			}
			merge, waits := inMerge[key]
			if !waits || c.age == merge {
				continue
			}
			delete(inMerge, key)
			if h.isUndone(c) && slices.Contains(h.introducedBy(merge), c.age) {
				landing.Reverted = true
				landings[key] = landing
			}
		}
	}
	return landings
}

func (h *history) landing(m Marker, c *change, arrival int) Landing {
	id, _, _ := strings.Cut(h.commits[c.age], " ")
	return Landing{Context: m.Context, Age: c.age, Reverted: h.isUndone(c), Commit: id, Time: h.timeOf(arrival)}
}

// timeOf returns when a commit was made, in Unix seconds.
func (h *history) timeOf(age int) int64 {
	_, rest, _ := strings.Cut(h.commits[age], " ")
	stamp, _, _ := strings.Cut(rest, " ")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	return seconds
}

// arrivals gives each commit, down to the oldest marker, the age of the commit with which it
// came to the base branch: the oldest in the line of first parents that reaches it.
func (h *history) arrivals() []int {
	oldest := -1
	for _, c := range h.changes {
		if len(c.markers) > 0 {
			oldest = c.age
		}
	}
	arrivals := make([]int, oldest+1)
	mainline := 0
	// Children come before their parents, so one sweep is enough.
	for age := range arrivals {
		isOnMainline := age == mainline
		if isOnMainline {
			arrivals[age] = age
		}
		for place, parent := range h.parents(age) {
			if isOnMainline && place == 0 {
				mainline = parent
			}
			if parent >= 0 && parent <= oldest {
				arrivals[parent] = max(arrivals[parent], arrivals[age])
			}
		}
	}
	return arrivals
}
