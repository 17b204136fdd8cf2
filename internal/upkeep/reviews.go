package upkeep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// ReviewVerdict sums up the reviews of a pull request. It is "" without one.
type ReviewVerdict string

// The verdicts. Unapproved lacks approvals that count, and NotNeeded has none and needs none.
const (
	Approved      ReviewVerdict = "approved"
	Unapproved    ReviewVerdict = "unapproved"
	ChangesWanted ReviewVerdict = "changesRequested"
	NotNeeded     ReviewVerdict = "none"
	ReviewUnknown ReviewVerdict = "unknown"
)

func (s Settings) trusts(person pulls.Person) bool {
	return person.CanWrite || slices.ContainsFunc(s.Trust, func(login string) bool { return sameLogin(login, person.Login) })
}

func sameLogin(written, login string) bool {
	return strings.EqualFold(strings.TrimPrefix(written, "@"), login)
}

type judgedReviews struct {
	verdict ReviewVerdict
	waits   []string
}

func judgeReviews(settings Settings, facts Facts, past history) judgedReviews {
	if !settings.WantsPulls {
		return judgedReviews{}
	}
	if facts.Pull == nil {
		return judgedReviews{verdict: ReviewUnknown}
	}
	var objectors []string
	approvals, outdated := 0, 0
	for _, review := range facts.Pull.Reviews {
		switch {
		case !review.Approves && settings.trusts(review.Author):
			objectors = append(objectors, review.Author.Login)
		case !review.Approves || !review.Author.CanWrite:
		case sawLastAgentEdit(review, facts.Branch, past):
			approvals++
		default:
			outdated++
		}
	}
	switch {
	case len(objectors) > 0:
		return judgedReviews{ChangesWanted, []string{words.Few(objectors) + " asked for changes, and has not approved since"}}
	case approvals < settings.Approvals:
		wait := fmt.Sprintf("it has %d of %s", approvals, words.Count(settings.Approvals, "approval"))
		if outdated > 0 {
			wait += " since its last edit"
		}
		return judgedReviews{Unapproved, []string{wait}}
	case approvals == 0:
		return judgedReviews{verdict: NotNeeded}
	}
	return judgedReviews{verdict: Approved}
}

// sawLastAgentEdit reports whether a review is of a head that had all of the branch's
// agent edits. A rebase gives them other commits, and then their times must tell.
func sawLastAgentEdit(review pulls.Review, branch *workspace.Branch, past history) bool {
	reviewed := placeOf(branch, review.Commit)
	if reviewed >= 0 {
		return !slices.ContainsFunc(branch.Commits[reviewed+1:], isAgentEdit)
	}
	// New edits are verified before they are pushed. Meanwhile the old head can still
	// be approved, so such an approval is later than the edits that it has not seen.
	if slices.ContainsFunc(past.rounds, func(r pastRound) bool { return r.head == review.Commit && r.madeAgentEdits() }) {
		return false
	}
	for _, commit := range branch.Commits {
		replacesReviewed := commit.Redo != "" && commit.Redo == review.Commit
		if isAgentEdit(commit) && (replacesReviewed || mayPrecede(review, commit, past)) {
			return false
		}
	}
	return true
}

// mayPrecede reports whether what a review saw may be older than an agent's edit. Times
// are in whole seconds. Within one, it cannot precede the branch's first edits, but
// it can precede a revision, or the edits of steps that ran again.
func mayPrecede(review pulls.Review, edit workspace.Commit, past history) bool {
	// A head has no edit that was made after its push, however late it is reviewed.
	seenUntil := cmp.Or(review.Pushed, review.At).Unix()
	if seenUntil != edit.Authored {
		return seenUntil < edit.Authored
	}
	if MakerOf(edit) == ByAgent {
		return true
	}
	for _, round := range slices.Backward(past.rounds) {
		if round.Reran && round.To != "" {
			return round.To != review.Commit
		}
	}
	return false
}
