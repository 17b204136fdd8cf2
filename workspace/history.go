package workspace

import (
	"bytes"
	"context"
	"regexp"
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
	// Commit has the latest marker, and Time is its time in Unix seconds. A
	// receipt alone has neither.
	Commit string
	Time   int64
}

// history is the base branch, newest commit first. A commit's age is its index.
type history struct {
	// commits holds "id time parent..." for each.
	commits []string
	ages    map[string]int
	// markers holds the ages of the commits with each marker, by Marker.Short.
	markers map[Marker]*occurrences
	reverts []revert
	undone  map[int]bool
}

// occurrences lists the commits that have one marker, newest first.
type occurrences struct {
	context string
	ages    []int
}

// revert is a commit that undoes others.
type revert struct {
	age int
	// targets are the IDs, perhaps shortened, of the commits that its message names.
	targets []string
	// quoted are the markers in its subject. A revert that a forge squashed names no
	// commit, so these are the only clue to what it undoes.
	quoted []Marker
}

var revertsCommit = regexp.MustCompile(`(?m)This reverts (?:merge )?commit ([0-9a-f]{7,64})|^Refs: ([0-9a-f]{7,64})$`)

// readHistory streams the whole log once, and keeps of each message only its markers.
func (r *Repo) readHistory(ctx context.Context, base Commit) (*history, error) {
	h := &history{markers: map[Marker]*occurrences{}, ages: map[string]int{}}
	err := r.git.Records(ctx, func(record []byte) {
		head, message, _ := bytes.Cut(bytes.TrimPrefix(record, []byte("\n")), []byte("\n"))
		// Most messages say nothing of lump, and need not be copied.
		if !bytes.Contains(message, []byte(markerStart)) && !bytes.Contains(message, []byte("revert")) {
			message = nil
		}
		h.add(string(head), string(message))
	}, "rev-list", "--date-order", "--no-commit-header", "--format=%H 0%ct %P%n%B%x00", base.ID, "--")
	h.applyReverts()
	return h, err
}

func (h *history) add(head, message string) {
	age := len(h.commits)
	id, _, _ := strings.Cut(head, " ")
	h.commits = append(h.commits, head)
	h.ages[id] = age
	undo := revert{age: age}
	scanMarkers(message, func(m Marker, quoted int) {
		// The names are parts of the message, and would keep all of it in memory.
		m = Marker{Lump: strings.Clone(m.Lump), Context: strings.Clone(m.Context)}
		key := m.Short()
		if quoted > 0 {
			undo.quoted = append(undo.quoted, key)
			return
		}
		seen := h.markers[key]
		if seen == nil {
			seen = &occurrences{context: m.Context}
			h.markers[key] = seen
		}
		seen.ages = append(seen.ages, age)
	})
	if strings.Contains(message, "This reverts ") || strings.HasPrefix(message, "revert") {
		for _, match := range revertsCommit.FindAllStringSubmatch(message, -1) {
			undo.targets = append(undo.targets, match[1]+match[2])
		}
	}
	// The merge of a revert often repeats its title. Counting both would undo the
	// revert, so a merge never counts as one.
	if len(undo.targets)+len(undo.quoted) > 0 && len(h.parents(age)) < 2 {
		h.reverts = append(h.reverts, undo)
	}
}

func (h *history) parents(age int) []int {
	ids := strings.Fields(h.commits[age])[2:]
	parents := make([]int, len(ids))
	for i, id := range ids {
		// While the log is being read, and past a shallow clone's edge, a parent has no age.
		parents[i] = -1
		if parent, ok := h.ages[id]; ok {
			parents[i] = parent
		}
	}
	return parents
}

// applyReverts goes from the newest revert to the oldest, so that one which was
// itself reverted is known not to stand.
func (h *history) applyReverts() {
	h.undone = map[int]bool{}
	for i, undo := range h.reverts {
		if h.undone[undo.age] {
			continue
		}
		targets := h.named(undo)
		if len(targets) == 0 {
			targets = h.quoted(undo, h.reverts[i+1:])
		}
		for _, target := range targets {
			for _, age := range h.introducedBy(target) {
				h.undone[age] = true
			}
		}
	}
}

// named returns the ages of the commits that a revert names by ID.
func (h *history) named(undo revert) []int {
	var ages []int
	for _, id := range undo.targets {
		if age, ok := h.ages[id]; ok {
			ages = append(ages, age)
		} else if len(id) < 40 {
			age := slices.IndexFunc(h.commits, func(c string) bool { return strings.HasPrefix(c, id) })
			if age >= 0 {
				ages = append(ages, age)
			}
		}
	}
	return ages
}

// quoted finds what a revert undoes when it names no known commit: for each
// marker in its subject, the latest older commit with that marker, reverts included.
func (h *history) quoted(undo revert, older []revert) []int {
	var ages []int
	for _, key := range undo.quoted {
		seen := h.markers[key]
		if seen == nil {
			continue
		}
		i, _ := slices.BinarySearch(seen.ages, undo.age+1)
		if i == len(seen.ages) {
			continue
		}
		target := seen.ages[i]
		if j := slices.IndexFunc(older, func(o revert) bool { return slices.Contains(o.quoted, key) }); j >= 0 {
			target = min(target, older[j].age)
		}
		ages = append(ages, target)
	}
	return ages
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

func (h *history) landings() map[Marker]Landing {
	landings := make(map[Marker]Landing, len(h.markers))
	for key, seen := range h.markers {
		latest := seen.ages[0]
		reverted := h.undone[latest]
		// A merge's message may repeat the marker of a commit that it brings in. If
		// that commit was reverted, the repeated marker does not make the work stand.
		if !reverted && len(seen.ages) > 1 && h.undone[seen.ages[1]] {
			reverted = slices.Contains(h.introducedBy(latest), seen.ages[1])
		}
		id, rest, _ := strings.Cut(h.commits[latest], " ")
		stamp, _, _ := strings.Cut(rest, " ")
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		landings[key] = Landing{
			Context:  seen.context,
			Age:      latest,
			Reverted: reverted,
			Commit:   id,
			Time:     seconds,
		}
	}
	return landings
}
