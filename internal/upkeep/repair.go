package upkeep

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/words"
)

// Method is a way to deal with a branch.
type Method string

// The methods. The zero value leaves the branch alone.
const (
	// Rebuild puts the branch's markers on the base again, and runs those that conflict anew.
	Rebuild Method = "rebuild"
	// Revise adds one commit, which may merge the base in.
	Revise Method = "revise"
	// Update merges the base into a branch that has no conflict.
	Update Method = "update"
	// Close ends a branch that has nothing left to merge.
	Close Method = "close"
)

// Repair is what to do about a branch.
type Repair struct {
	Method Method
	// NeedsAgent is set if it is expected to cost agent time.
	NeedsAgent bool
	// MergesBase is set if its commit is a merge of the base.
	MergesBase bool

	// Conflicts, Failed, Comments and Note are what it deals with.
	Conflicts []string
	Failed    []Failure
	Comments  []pulls.Comment
	Note      string

	// Used counts the branch's rounds so far, and LastFailure is why the one before
	// failed, if it began at the same head.
	Used        int
	LastFailure string
}

// Purpose says, for people, what the repair deals with.
func (r Repair) Purpose() string {
	list := problems(r.Conflicts, r.Failed, r.Comments)
	if r.Note != "" {
		list = append(list, "your note")
	}
	return strings.Join(list, "; ")
}

// Concerns reports whether a conflict, a comment or a check's output names any of the paths.
func (r Repair) Concerns(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		isOnPath := func(comment pulls.Comment) bool { return comment.Path == path || strings.Contains(comment.Body, path) }
		namesPath := func(f Failure) bool {
			return strings.Contains(f.Log, path) || strings.Contains(f.Check.Description, path)
		}
		return slices.Contains(r.Conflicts, path) || slices.ContainsFunc(r.Comments, isOnPath) || slices.ContainsFunc(r.Failed, namesPath)
	})
}

// Fingerprint is equal for repairs of the same conflicts and checks. An agent that
// changed nothing about those is not asked again.
func (r Repair) Fingerprint() string {
	names := slices.Sorted(slices.Values(slices.Concat(r.Conflicts, CheckNames(r.Failed))))
	return checksum(strings.Join(names, "\x00"))
}

func checksum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// planRepair returns what to do about a branch, or else why only a person can.
func planRepair(settings Settings, s *Standing, past history) (_ Repair, stuck string) {
	facts := s.Facts
	if pull := facts.Pull; pull != nil && (!pull.IsOpen || pull.Queued || pull.Base != settings.BaseBranch) {
		// Merging the base into a branch that goes elsewhere would spoil it.
		return Repair{}, ""
	}
	if facts.Outlook.ChangesNothing {
		if commit := PersonsCommit(facts.Branch); commit != nil {
			return Repair{}, fmt.Sprintf("nothing is left to merge, but the commit %.10s is not lump's; close it yourself", commit.ID)
		}
		return Repair{Method: Close}, ""
	}

	if start := lostStart(facts.Branch); start != nil {
		return Repair{}, fmt.Sprintf("it began on the commit %.10s, which %s lacks, and a merge would bring that in; rebase the branch without it, or use `lump close` and `lump reset`",
			start.ID, settings.BaseBranch)
	}
	repair := Repair{Note: settings.Note, Used: past.used}
	if settings.Conflicts {
		repair.Conflicts = facts.Outlook.Conflicts
	}
	if settings.Checks {
		repair.Failed = s.Failed
	}
	if settings.Reviews {
		repair.Comments = s.Unanswered
	}
	hasProblems := len(problems(repair.Conflicts, repair.Failed, repair.Comments)) > 0
	if !hasProblems && (repair.Note == "" || s.HasHadNote) {
		return Repair{}, ""
	}
	repair.chooseMethod(settings, facts)
	if last, tried := past.lastAt(facts.Branch.Tip.ID); tried {
		repair.LastFailure = last.failure
	}
	if stuck := whyStuck(settings, s, past, repair); stuck != "" {
		return Repair{}, stuck
	}
	return repair, ""
}

// chooseMethod picks the one that costs the least agent time.
func (r *Repair) chooseMethod(settings Settings, facts Facts) {
	hasInstructions := len(r.Comments) > 0 || r.Note != ""
	scriptsSuffice := len(r.Conflicts) == len(facts.Regenerated) || len(r.Conflicts) == 0
	if len(r.Conflicts) > 0 && !hasInstructions && canRebuild(facts.Branch) {
		// The checks failed on commits that a rebuild replaces, and run again on the new ones.
		r.Failed = nil
		r.Method = Rebuild
		r.NeedsAgent = settings.StepsPrompt && !scriptsSuffice && !facts.Unlisted
		return
	}

	canMerge := len(r.Conflicts) == len(facts.Outlook.Conflicts)
	if canMerge {
		needsNewerCode := slices.ContainsFunc(r.Failed, func(f Failure) bool { return f.WithOthers || f.Inherited })
		// After a rename, the prompts, the scope and the checks name a file that only the base has.
		r.MergesBase = len(r.Conflicts) > 0 || needsNewerCode || facts.Renamed
	}
	isOwnFault := func(f Failure) bool { return !f.Inherited || !canMerge }
	r.NeedsAgent = hasInstructions || !scriptsSuffice || slices.ContainsFunc(r.Failed, isOwnFault)
	r.Method = Revise
	if !r.NeedsAgent && len(r.Conflicts) == 0 {
		r.Method = Update
	}
}

func whyStuck(settings Settings, s *Standing, past history, repair Repair) string {
	if s.HasHadNote {
		// The same note again buys no further round.
		repair.Note = ""
	}
	facts := s.Facts
	last, tried := past.lastAt(facts.Branch.Tip.ID)
	wasRefused := tried && last.changedNothing() && last.Problems == repair.Fingerprint() && len(repair.Comments) == 0
	switch {
	case repair.Method == Revise && repair.NeedsAgent && !settings.HasAgent:
		return repair.Purpose() + `, and the lump has no agent; set "command" under "upkeep"`
	case repair.Method == Revise && len(repair.Conflicts) > 0 && len(facts.Protected) > 0:
		return "it conflicts in " + words.Few(facts.Protected) + `, which "protect" forbids lump to change`
	case repair.Note != "":
		// The user asks for this one.
		return ""
	case wasRefused:
		return repair.Purpose() + ", and the agent changed nothing"
	case past.used < settings.MaxRounds:
		return ""
	case repair.LastFailure != "":
		return fmt.Sprintf("%s, and lump has used its %s; the last failed: %s", repair.Purpose(), words.Count(past.used, "round"), repair.LastFailure)
	case repair.NeedsAgent:
		return fmt.Sprintf("%s, and lump has used its %s", repair.Purpose(), words.Count(past.used, "round"))
	}
	return ""
}

// NextToUpdate returns the ready branch to bring up to date for a forge that demands
// it, or nil. Each merge puts all others behind again, and each update costs a run
// of CI. So none is updated while another could be merged, or has just been updated.
func NextToUpdate(all []*Standing, base string) *Standing {
	var next *Standing
	for _, s := range InMergeOrder(all) {
		branch := s.Facts.Branch
		mustCatchUp := s.Facts.Pull != nil && s.Facts.Pull.MustCatchUp
		wasJustUpdated := branch.Fork.ID == base && MakerOf(branch.Commits[len(branch.Commits)-1]) == ByMerge
		awaitsChecks := s.State == Waiting && s.Checks != ChecksPass && s.Checks != ChecksFail
		switch {
		case s.State == Ready && !mustCatchUp, wasJustUpdated && awaitsChecks:
			return nil
		case s.State == Ready && next == nil && s.Repair.Method == "":
			next = s
		}
	}
	return next
}
