package upkeep

import (
	"encoding/json"
	"slices"

	"github.com/lump/lump/workspace"
)

// The outcomes of the ledger entries that upkeep writes. Each names a branch and its head.
const (
	// Repaired has a Round as its data. If that failed, the entry has a Cause.
	Repaired workspace.Outcome = "repair"
	// Answered has the IDs of the comments that lump has replied to.
	Answered workspace.Outcome = "answered"
	// FailedWithOthers has the output of a verify that failed once the branch was merged.
	FailedWithOthers workspace.Outcome = "verifyFailed"
)

// Round is one try at a repair.
type Round struct {
	// Number counts the branch's repairs that took an agent or failed, up to this one.
	Number int `json:"number"`
	// To is the tip that it made. It is "" if it failed or changed nothing.
	To string `json:"to,omitempty"`
	// Reran is set for a rebuild in which steps ran again.
	Reran bool `json:"reran,omitempty"`
	// Problems is Repair.Fingerprint.
	Problems string `json:"problems,omitempty"`
	// Note is the NoteSum of a round that changed nothing.
	Note string `json:"note,omitempty"`
	// Answers has, by a comment's ID, what the agent said about it.
	Answers map[string]string `json:"answers,omitempty"`
	// Files names, for people, those that it changed.
	Files string `json:"files,omitempty"`
}

// HasRoundTo reports whether the ledger has the round that made a tip.
func HasRoundTo(facts Facts, tip string) bool {
	facts.Unpushed = ""
	return slices.ContainsFunc(readHistory(facts).rounds, func(round pastRound) bool { return round.To == tip })
}

// Entry returns the ledger entry of an outcome for the branch's present head.
func Entry[Data Round | []string | string](facts Facts, outcome workspace.Outcome, data Data) workspace.Entry {
	// None of these types can fail to be encoded.
	encoded, _ := json.Marshal(data)
	return workspace.Entry{Outcome: outcome, Branch: facts.Branch.Name, Head: facts.Branch.Tip.ID, PullRequest: facts.Number, Data: string(encoded)}
}

// pastRound is a Round, with the head that it began at, and why it failed if it did.
type pastRound struct {
	Round
	head, failure string
	// raisedCount is set if it took an agent or failed. Any other repeats the last Number.
	raisedCount bool
}

// madeAgentEdits reports whether its tip has edits that its head lacked, and that need a review.
func (r pastRound) madeAgentEdits() bool { return r.To != "" && (r.Reran || r.raisedCount) }

func (r pastRound) changedNothing() bool { return r.To == "" && r.failure == "" }

// history is what the ledger and the commits say was tried on a branch.
type history struct {
	// rounds are oldest first, and used counts those that count against the limit.
	rounds []pastRound
	used   int
	// replied has the IDs of the comments that have their reply.
	replied map[string]bool
	// verifyFailure is that of the present head, or nil.
	verifyFailure *Failure
}

func readHistory(facts Facts) history {
	h := history{replied: map[string]bool{}}
	for _, entry := range facts.Ledger {
		// Data that cannot be read leaves the zero value, which asks for nothing.
		data := []byte(entry.Data)
		switch entry.Outcome {
		case Repaired:
			round := pastRound{head: entry.Head, failure: entry.Cause}
			_ = json.Unmarshal(data, &round.Round)
			h.addRound(facts, entry, round)
		case Answered:
			var ids []string
			_ = json.Unmarshal(data, &ids)
			for _, id := range ids {
				h.replied[id] = h.replied[id] || entry.PullRequest == facts.Number
			}
		case FailedWithOthers:
			if entry.Head == facts.Branch.Tip.ID {
				h.verifyFailure = verifyFailure(entry)
			}
		}
	}
	// The ledger may not have reached the remote, and the commits have.
	onBranch := 0
	for _, commit := range facts.Branch.Commits {
		if MakerOf(commit) == ByAgent {
			onBranch++
		}
	}
	h.used = max(h.used, onBranch)
	return h
}

// addRound passes over the rounds of an earlier branch of the same name, and the one
// that this clone has yet to push.
func (h *history) addRound(facts Facts, entry workspace.Entry, round pastRound) {
	isSamePull := entry.PullRequest != 0 && entry.PullRequest == facts.Number
	isSameBranch := isSamePull || placeOf(facts.Branch, round.head) >= 0 || placeOf(facts.Branch, round.To) >= 0
	isUnpushed := round.To != "" && round.To == facts.Unpushed
	if isSameBranch && !isUnpushed {
		round.raisedCount = round.Number > h.used
		h.rounds = append(h.rounds, round)
		h.used = max(h.used, round.Number)
	}
}

// lastAt returns the latest round that began at a head.
func (h *history) lastAt(head string) (pastRound, bool) {
	for _, round := range slices.Backward(h.rounds) {
		if round.head == head {
			return round, true
		}
	}
	return pastRound{}, false
}

// endsWithNote reports whether the branch's tip, or a round on it that changed nothing, followed a note.
func (h *history) endsWithNote(branch *workspace.Branch, note string) bool {
	if note == "" {
		return false
	}
	if last, tried := h.lastAt(branch.Tip.ID); tried && last.Note == NoteSum(note) {
		return true
	}
	return FollowsNote(branch.Commits[len(branch.Commits)-1], note)
}
