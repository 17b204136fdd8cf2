package workspace

import (
	"slices"
	"strings"
)

// applyReverts goes from the newest change to the oldest, so that a revert which
// was itself reverted is known not to stand.
func (h *history) applyReverts() {
	for i, c := range h.changes {
		// The merge of a revert often repeats its title. The revert is in the history
		// too, and only it counts.
		if c.reverts.exist() && !h.isUndone(c) && !h.isMerge(c.age) {
			h.applyRevert(c, h.changes[i+1:])
		}
	}
}

func (h *history) isUndone(c *change) bool { return c.undone || h.undone[c.age] }

// applyRevert undoes what the surest of a revert's clues leads to. A rebase or a
// squash gives commits new IDs, so the surer clues often lead nowhere.
func (h *history) applyRevert(revert *change, older []*change) {
	if h.undoByID(revert.reverts.ids, older) {
		return
	}
	target := findByRequest(revert, older)
	if target == nil {
		target = findBySubject(revert, older)
	}
	if target != nil {
		h.undo(revert, target)
		return
	}
	for _, q := range revert.reverts.quotes {
		q.depth--
		if target := find(older, func(c *change) bool { return c.mentions(q) }); target != nil {
			h.undo(revert, target)
		}
	}
}

// undoByID reports whether it found any of the commits.
func (h *history) undoByID(ids []string, older []*change) bool {
	found := false
	for _, id := range ids {
		if age := h.ageOf(id); age >= 0 {
			h.undoCommit(age)
			found = true
		} else if squashed := find(older, func(c *change) bool { return strings.HasPrefix(c.id, id) }); squashed != nil {
			squashed.undone = true
			found = true
		}
	}
	return found
}

// ageOf returns the age of the commit with an ID, which may be shortened, or -1.
func (h *history) ageOf(id string) int {
	if age, ok := h.ages[id]; ok {
		return age
	}
	const shortestFullID = 40
	if len(id) >= shortestFullID {
		return -1
	}
	return slices.IndexFunc(h.commits, func(c string) bool { return strings.HasPrefix(c, id) })
}

// undo takes back the target's whole commit if the target stands for that, unless
// the revert is part of the same commit.
func (h *history) undo(revert, target *change) {
	if target.isWhole && target.age != revert.age {
		h.undoCommit(target.age)
	} else {
		target.undone = true
	}
}

func (h *history) undoCommit(age int) {
	for _, introduced := range h.introducedBy(age) {
		h.undone[introduced] = true
	}
}

func find(changes []*change, matches func(*change) bool) *change {
	for _, c := range changes {
		if matches(c) {
			return c
		}
	}
	return nil
}

func findByRequest(revert *change, older []*change) *change {
	if revert.reverts.request == "" {
		return nil
	}
	return find(older, func(c *change) bool { return c.request == revert.reverts.request })
}

// findBySubject looks first in the squash that the revert is part of, then among
// whole commits, and last in other squashes.
func findBySubject(revert *change, older []*change) *change {
	subject := revert.reverts.subject
	if subject == "" {
		return nil
	}
	var sameSquash, whole, otherSquash []*change
	for _, c := range older {
		switch {
		case c.subject != subject:
		case c.isWhole && c.age != revert.age:
			whole = append(whole, c)
		case c.age != revert.age:
			otherSquash = append(otherSquash, c)
		case !c.isWhole || len(sameSquash) == 0:
			sameSquash = append(sameSquash, c)
		}
	}
	for _, candidates := range [][]*change{sameSquash, whole, otherSquash} {
		// With "commitMessage", many contexts can share one subject, and it then tells
		// nothing. Subjects with the same marker are one context's, and the latest counts.
		if len(candidates) > 1 && !strings.Contains(subject, markerStart) {
			return nil
		}
		if len(candidates) > 0 {
			return candidates[0]
		}
	}
	return nil
}
