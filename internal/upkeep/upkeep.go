// Package upkeep decides where an open branch stands, and what it takes to get it
// merged. It also words what lump says to an agent and to reviewers about a repair.
//
// It is pure: the engine asks git and the forge, and carries out the decisions.
// Start at Assess, which makes a Standing of a branch's Facts.
package upkeep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// State is where an open branch stands. The engine's BranchState explains each.
type State string

// The states. A branch has the first that applies.
const (
	NeedsPerson      State = "needsPerson"
	Obsolete         State = "obsolete"
	Conflicted       State = "conflicted"
	ChecksFailed     State = "checksFailed"
	ChangesRequested State = "changesRequested"
	Waiting          State = "waiting"
	Ready            State = "ready"
)

// States returns them all, in that order.
func States() []State {
	return []State{NeedsPerson, Obsolete, Conflicted, ChecksFailed, ChangesRequested, Waiting, Ready}
}

// Settings are the lump's. The engine's UpkeepSettings explains most of them.
type Settings struct {
	Conflicts, Checks, Reviews bool
	Approvals                  int
	RequireChecks              bool
	MaxRounds                  int
	Trust                      []string

	BaseBranch string
	// WantsPulls is set if the lump opens pull requests.
	WantsPulls bool
	// HasAgent is set if there is a command to send a repair to, and StepsPrompt if
	// running a context again costs agent time.
	HasAgent, StepsPrompt bool
	// Note is the user's instruction for the selected branches, or "".
	Note string
}

// Facts is what git and the forge say about one open branch.
type Facts struct {
	Branch  *workspace.Branch
	Outlook merging.Outlook
	// Regenerated are those of the conflicts that a script settles, and Protected those
	// that no step may change.
	Regenerated, Protected []string
	// Renamed is set if the base has renamed the file of one of its contexts.
	Renamed bool
	// Unlisted is set if none of its contexts could run again.
	Unlisted bool
	// Ledger has the entries that name the branch, oldest first.
	Ledger []workspace.Entry
	// Unpushed is the tip of a repair that this clone has made and not pushed, or "".
	Unpushed string

	// Number is that of its open pull request, or 0. Pull is nil if the forge was not
	// asked, or did not answer.
	Number int
	Pull   *pulls.Details
	// BaseChecks are those of the base's tip, and ForkChecks those of the commit that
	// the branch left it at. They are needed only if a check of the branch has failed.
	BaseChecks, ForkChecks []pulls.Check
}

// Standing is the verdict on an open branch.
type Standing struct {
	Facts Facts
	State State
	// Reason says what is wrong with it, or what it waits for.
	Reason string
	Checks CheckVerdict
	Review ReviewVerdict

	// Failed are the checks that fail on its head and not on the base.
	Failed []Failure
	// Unanswered are the trusted comments that no repair has dealt with.
	Unanswered []pulls.Comment
	// Replies are owed for those that one has.
	Replies []Reply
	// HasHadNote is set if the last that happened to the branch is a turn with the user's note.
	HasHadNote bool
	// Repair is what a sync does about the branch.
	Repair Repair
}

// Assess works out a branch's standing.
func Assess(settings Settings, facts Facts) *Standing {
	past := readHistory(facts)
	s := &Standing{Facts: facts, HasHadNote: past.endsWithNote(facts.Branch, settings.Note)}
	var waits []string

	checks := judgeChecks(settings, facts, past)
	s.Checks = checks.verdict
	s.Failed = checks.failed
	waits = append(waits, checks.waits...)

	talk := readConversation(settings, facts, past)
	s.Unanswered = talk.unanswered
	s.Replies = talk.replies

	review := judgeReviews(settings, facts, past)
	s.Review = review.verdict
	waits = append(waits, review.waits...)
	waits = append(pullWaits(settings, facts), waits...)

	var stuck string
	s.Repair, stuck = planRepair(settings, s, past)
	switch {
	case stuck != "":
		s.State = NeedsPerson
		s.Reason = stuck
	case facts.Outlook.ChangesNothing:
		s.State = Obsolete
	case len(facts.Outlook.Conflicts) > 0:
		s.State = Conflicted
	case len(s.Failed) > 0:
		s.State = ChecksFailed
	case len(s.Unanswered) > 0:
		s.State = ChangesRequested
	case len(s.Replies) > 0:
		// No sync would post them after a merge.
		s.State = ChangesRequested
		s.Reason = "lump has yet to reply to " + words.Count(len(s.Replies), "comment")
	case len(waits) > 0:
		s.State = Waiting
		s.Reason = strings.Join(waits, "; ")
	default:
		s.State = Ready
	}
	s.Reason = cmp.Or(s.Reason, strings.Join(problems(facts.Outlook.Conflicts, s.Failed, s.Unanswered), "; "))
	return s
}

// pullWaits says what about the pull request itself keeps it from being merged.
func pullWaits(settings Settings, facts Facts) []string {
	pull := facts.Pull
	switch {
	case !settings.WantsPulls:
		return nil
	case pull == nil && facts.Number == 0:
		return []string{"no open pull request is known"}
	case pull == nil:
		return []string{"its checks and reviews are unknown"}
	case !pull.IsOpen:
		return []string{"its pull request is no longer open"}
	case pull.Draft:
		return []string{"it is a draft"}
	case pull.Base != settings.BaseBranch:
		return []string{fmt.Sprintf("it now goes into %s, not %s", pull.Base, settings.BaseBranch)}
	case pull.Queued:
		return []string{"it is in the merge queue"}
	}
	return nil
}

// problems lists, for people, what is wrong with a branch.
func problems(conflicts []string, failed []Failure, comments []pulls.Comment) []string {
	var list []string
	if len(conflicts) > 0 {
		list = append(list, "conflicts in "+words.Few(conflicts))
	}
	if len(failed) > 0 {
		list = append(list, words.Few(CheckNames(failed))+" failed")
	}
	if len(comments) > 0 {
		list = append(list, words.Count(len(comments), "comment")+" to answer")
	}
	return list
}

// InMergeOrder sorts branches by their pull requests, oldest first, and then by name.
func InMergeOrder(list []*Standing) []*Standing {
	return slices.SortedFunc(slices.Values(list), func(a, b *Standing) int {
		return cmp.Or(cmp.Compare(a.Facts.Number, b.Facts.Number), cmp.Compare(a.Facts.Branch.Name, b.Facts.Branch.Name))
	})
}
