package assign

import (
	"fmt"
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// Redoes reports whether the selection runs each of its contexts, whatever result that has.
func (sel Selection) Redoes() bool { return sel.Redo || sel.Outdated }

// MayRedo reports whether the selection can run a context that has a result.
func (sel Selection) MayRedo() bool { return sel.Redoes() || sel.onlyFailed() }

// Redoable returns the selected contexts without those that a redo must leave alone, and
// a sentence for each reason. It keeps one that the user named, which is then redone if it
// was declined, and refused if its branch is in a person's hands. versionOf returns the lump's present one.
func (sel Selection) Redoable(lump *status.Lump, selected []*status.Context, versionOf func(*status.Context) string) (kept []*status.Context, notes []string) {
	if !sel.MayRedo() {
		return selected, nil
	}
	named := map[*status.Context]bool{}
	for _, pattern := range sel.Contexts {
		named[exactly(lump, pattern)] = true
	}
	local := map[string]*workspace.Branch{}
	for _, branch := range lump.Local {
		local[branch.Name] = branch
	}

	var reasons []string
	leftAlone := map[string][]string{}
	for _, c := range selected {
		reason := whyNotRedone(lump, c, local)
		if reason == "" && sel.Outdated && !sel.Redo && !sel.onlyFailed() && c.RedoFailedWith(versionOf(c)) {
			reason = "a redo with this version of the lump has failed; --failed tries that again"
		}
		if reason == "" && named[c] && !c.Listed && c.Status != status.Committed {
			reason = "the source no longer lists it, so its variables are unknown"
		}
		if reason == "" || named[c] && c.Listed {
			kept = append(kept, c)
			continue
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		leftAlone[reason] = append(leftAlone[reason], c.Name)
	}
	for _, reason := range reasons {
		notes = append(notes, fmt.Sprintf("not redone: %s, because %s", words.Few(leftAlone[reason]), reason))
	}
	return kept, notes
}

func whyNotRedone(lump *status.Lump, c *status.Context, local map[string]*workspace.Branch) string {
	name := lump.BranchOf(c)
	switch {
	case c.Status == status.Declined && c.Listed:
		return "a person declined the work; name a context, or use `lump reset`, to do it again"
	case name == "" || c.Status.Undone():
		return ""
	case !c.Listed:
		return fmt.Sprintf("the source no longer lists what %s holds; if that conflicts, `lump sync` drops it", name)
	case local[name] != nil && InPersonsHands(local[name]):
		return fmt.Sprintf("your local branch %s is checked out or has commits of yours", name)
	case c.Status != status.Committed:
		if commit := ForeignCommit(c.Evidence.Pushed.Branch); commit != nil {
			return fmt.Sprintf("%s has a commit that is not as lump made it (%.10s)", name, commit.ID)
		}
	}
	return ""
}
