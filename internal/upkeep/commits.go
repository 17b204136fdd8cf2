package upkeep

import (
	"slices"
	"strings"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Maker says who made the edits of a repair commit.
type Maker string

// The makers.
const (
	ByAgent  Maker = "agent"
	ByScript Maker = "script"
	// ByMerge is a merge of the base that had no conflict.
	ByMerge Maker = "merge"
)

const (
	repairTrailer  = "Lump-Repair: "
	answersTrailer = "Lump-Answers: "
	noteTrailer    = "Lump-Note: "
	treeTrailer    = "Lump-Tree: "
)

// CommitMessage adds the trailers of a repair to a text. answers are the IDs of the
// comments that it deals with. Repo.Store fills in the tree.
func CommitMessage(text string, maker Maker, answers []string) string {
	return commitMessage(text, maker, answers, "")
}

func commitMessage(text string, maker Maker, answers []string, note string) string {
	text = strings.ReplaceAll(workspace.Defuse(text), "\nLump-", "\n Lump-")
	message := strings.TrimSpace(text) + "\n\n" + repairTrailer + string(maker) + "\n"
	for _, id := range answers {
		message += answersTrailer + id + "\n"
	}
	if note != "" {
		message += noteTrailer + NoteSum(note) + "\n"
	}
	return message + treeTrailer + "\n"
}

// MergeSubject words a merge as git does, which linters of commit messages know.
func MergeSubject(from, into string) string { return "Merge branch '" + from + "' into " + into }

// CommitText returns what a revision's commit says. subject is the lump's own, or "".
// It quotes no check or comment, since a forge acts on some words of a commit.
func (r Repair) CommitText(subject, baseBranch, branch string) string {
	var did []string
	add := func(applies bool, what string) {
		if applies {
			did = append(did, what)
		}
	}
	add(len(r.Conflicts) > 0, "settle the conflicts")
	add(len(r.Failed) > 0, "mend what the checks found")
	add(len(r.Comments) > 0, "follow the review")
	add(r.Note != "", "follow a note")
	purpose := strings.Join(did, ", and ")
	purpose = strings.ToUpper(purpose[:1]) + purpose[1:]
	switch {
	case r.MergesBase:
		return MergeSubject(baseBranch, branch) + "\n\n" + purpose + "."
	case subject != "":
		return subject + "\n\n" + purpose + "."
	}
	return purpose
}

// CommitMessage adds a revision's trailers to a text.
func (r Repair) CommitMessage(text string) string {
	if !r.NeedsAgent {
		return CommitMessage(text, ByScript, nil)
	}
	var answers []string
	for _, comment := range r.Comments {
		answers = append(answers, comment.ID)
	}
	return commitMessage(text, ByAgent, answers, r.Note)
}

// NoteSum stands for a note in git, which others can read. It is "" for no note.
func NoteSum(note string) string {
	if note == "" {
		return ""
	}
	return checksum(strings.TrimSpace(note))
}

// FollowsNote reports whether a commit is a repair whose agent was given a note.
func FollowsNote(commit workspace.Commit, note string) bool {
	return slices.Contains(trailers(commit, noteTrailer), NoteSum(note))
}

func trailers(commit workspace.Commit, name string) []string {
	var values []string
	for line := range strings.Lines(commit.Message()) {
		if value, ok := strings.CutPrefix(line, name); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// MakerOf returns "" for a commit that is no repair.
func MakerOf(commit workspace.Commit) Maker {
	if values := trailers(commit, repairTrailer); len(values) > 0 {
		return Maker(values[0])
	}
	return ""
}

// IsLumps reports whether a commit is a marker or a repair that no one has amended.
func IsLumps(commit workspace.Commit) bool {
	return commit.Own || MakerOf(commit) != "" && slices.Contains(trailers(commit, treeTrailer), commit.Tree)
}

// PersonsCommit returns a commit of a branch that holds a person's work, or nil.
func PersonsCommit(branch *workspace.Branch) *workspace.Commit {
	for i, commit := range branch.Commits {
		if !IsLumps(commit) {
			return &branch.Commits[i]
		}
	}
	return nil
}

// lostStart returns the commit that lump began a branch on, if the base branch lacks it.
// A force-push may have taken it off, to be rid of a leaked key for example, or the
// branch may have been made for another base.
func lostStart(branch *workspace.Branch) *workspace.Commit {
	first := slices.IndexFunc(branch.Commits, func(commit workspace.Commit) bool { return len(commit.Markers) > 0 })
	if first <= 0 || !branch.Commits[first].Own {
		return nil
	}
	return &branch.Commits[first-1]
}

// canRebuild reports whether running the steps could make all of a branch's edits again.
func canRebuild(branch *workspace.Branch) bool {
	return !slices.ContainsFunc(branch.Commits, func(commit workspace.Commit) bool {
		isOwnMarker := commit.Own && commit.Markers[0].Lump == branch.Lump && commit.Version != status.ByHand
		isCleanMerge := IsLumps(commit) && MakerOf(commit) == ByMerge
		return !isOwnMarker && !isCleanMerge
	})
}

// isAgentEdit reports whether a commit holds edits that need an approval of their own.
// A marker counts whatever its steps were.
func isAgentEdit(commit workspace.Commit) bool {
	return len(commit.Markers) > 0 && !commit.Empty || MakerOf(commit) == ByAgent
}

// placeOf returns the index of a commit in a branch, or -1.
func placeOf(branch *workspace.Branch, id string) int {
	return slices.IndexFunc(branch.Commits, func(commit workspace.Commit) bool { return commit.ID == id })
}

// BeganAsLumps reports whether lump wrote a commit, even if it has been amended or rebased since.
func BeganAsLumps(commit workspace.Commit) bool {
	return commit.Own || strings.Contains(commit.Message(), "\n"+treeTrailer)
}
