package upkeep

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/workspace"
)

var (
	writer   = pulls.Person{Login: "writer", CanWrite: true}
	outsider = pulls.Person{Login: "outsider"}
	authored = time.Unix(1000, 0)
)

// change is one difference from a branch that is ready.
type change func(*Settings, *Facts)

func assessWith(changes ...change) *Standing {
	marker := workspace.Commit{ID: "head", Own: true, Markers: []workspace.Marker{{Lump: "x", Context: "a"}}, Authored: authored.Unix()}
	settings := Settings{Conflicts: true, Checks: true, Reviews: true, Approvals: 1, RequireChecks: true, MaxRounds: 2, BaseBranch: "main", WantsPulls: true, HasAgent: true, StepsPrompt: true}
	facts := Facts{
		Branch: &workspace.Branch{Name: "lump/x/a", Lump: "x", Tip: marker, Commits: []workspace.Commit{marker}},
		Number: 1,
		Pull: &pulls.Details{
			IsOpen: true, Head: "head", Base: "main",
			Checks:  []pulls.Check{{Name: "test", State: pulls.Passed}},
			Reviews: []pulls.Review{{Author: writer, Approves: true, Commit: "head", At: authored.Add(time.Hour)}},
		},
	}
	for _, apply := range changes {
		apply(&settings, &facts)
	}
	return Assess(settings, facts)
}

func conflict(_ *Settings, f *Facts)  { f.Outlook.Conflicts = []string{"a.lock"} }
func generated(_ *Settings, f *Facts) { f.Regenerated = []string{"a.lock"} }
func protected(_ *Settings, f *Facts) { f.Protected = []string{"a.lock"} }
func obsolete(_ *Settings, f *Facts)  { f.Outlook.ChangesNothing = true }
func note(s *Settings, _ *Facts)      { s.Note = "Please." }
func red(_ *Settings, f *Facts)       { f.Pull.Checks[0].State = pulls.Failed }

func personsCommit(_ *Settings, f *Facts) {
	f.Branch.Tip = workspace.Commit{ID: "theirs"}
	f.Branch.Commits = append(f.Branch.Commits, f.Branch.Tip)
	f.Pull.Head = "theirs"
}

func onBase(state pulls.CheckState) change {
	return func(_ *Settings, f *Facts) { f.BaseChecks = []pulls.Check{{Name: "test", State: state}} }
}

func comment(by pulls.Person, body string) change {
	return func(_ *Settings, f *Facts) {
		f.Pull.Comments = append(f.Pull.Comments, pulls.Comment{ID: fmt.Sprint("c", len(f.Pull.Comments)), Author: by, Body: body})
	}
}

func round(r Round, cause string) change {
	return func(_ *Settings, f *Facts) {
		entry := Entry(*f, Repaired, r)
		entry.Cause = cause
		f.Ledger = append(f.Ledger, entry)
	}
}

func reran(to string) change { return round(Round{Reran: true, To: to}, "") }

func reviewed(commit string, at time.Duration) change {
	return func(_ *Settings, f *Facts) {
		f.Pull.Reviews[0].Commit = commit
		f.Pull.Reviews[0].At = authored.Add(at)
	}
}

// pushed says when the reviewed head reached the forge.
func pushed(at time.Duration) change {
	return func(_ *Settings, f *Facts) { f.Pull.Reviews[0].Pushed = authored.Add(at) }
}

// roundAt is a round that began at a head which a rebase has since replaced.
func roundAt(head string, r Round) change {
	return func(_ *Settings, f *Facts) {
		entry := Entry(*f, Repaired, r)
		entry.Head = head
		f.Ledger = append(f.Ledger, entry)
	}
}

func TestAssess(t *testing.T) {
	ask := comment(writer, "Why?")
	reply := Reply{To: pulls.Comment{ID: "c0"}}.Body(strings.Clone)
	usedUp := round(Round{Number: 2, To: "head"}, "")
	tests := []struct {
		name    string
		changes []change
		state   State
		method  Method
		agent   bool
	}{
		{"nothing is wrong", nil, Ready, "", false},
		{"a person's commit needs no new approval", []change{personsCommit}, Ready, "", false},
		{"obsolete", []change{obsolete, red}, Obsolete, Close, false},
		{"obsolete with a person's commit", []change{obsolete, personsCommit}, NeedsPerson, "", false},

		{"a conflict comes before a check", []change{conflict, red}, Conflicted, Rebuild, true},
		{"a generated file", []change{conflict, generated}, Conflicted, Rebuild, false},
		{"a generated file and a person's commit", []change{conflict, generated, personsCommit}, Conflicted, Revise, false},
		{"a conflict and a comment share a turn", []change{conflict, ask}, Conflicted, Revise, true},
		{"a protected file and a person's commit", []change{conflict, protected, personsCommit}, NeedsPerson, "", false},
		{"conflicts are off", []change{conflict, func(s *Settings, _ *Facts) { s.Conflicts = false }}, Conflicted, "", false},
		{"retargeted", []change{conflict, func(_ *Settings, f *Facts) { f.Pull.Base = "next" }}, Conflicted, "", false},

		{"a check comes before a comment", []change{red, ask}, ChecksFailed, Revise, true},
		{"red on the base too", []change{red, onBase(pulls.Failed)}, Waiting, "", false},
		{"undecided on the base", []change{red, onBase(pulls.Running)}, Waiting, "", false},
		{"red on another head", []change{red, func(_ *Settings, f *Facts) { f.Pull.Head = "older" }}, Waiting, "", false},
		{"red at the fork", []change{red, func(_ *Settings, f *Facts) { f.ForkChecks = f.Pull.Checks }}, ChecksFailed, Update, false},
		{"cancelled", []change{func(_ *Settings, f *Facts) { f.Pull.Checks[0].State = pulls.Stopped }}, Waiting, "", false},
		{"no checks", []change{func(_ *Settings, f *Facts) { f.Pull.Checks = nil }}, Waiting, "", false},
		{"none needed", []change{func(s *Settings, f *Facts) { f.Pull.Checks, s.RequireChecks = nil, false }}, Ready, "", false},
		{"unknown is never green", []change{func(s *Settings, f *Facts) { f.Pull.ChecksUnknown, s.RequireChecks = true, false }}, Waiting, "", false},

		{"a comment", []change{ask}, ChangesRequested, Revise, true},
		{"an outsider's", []change{comment(outsider, "Why?")}, Ready, "", false},
		{"a named outsider's", []change{comment(outsider, "Why?"), func(s *Settings, _ *Facts) { s.Trust = []string{"@Outsider"} }}, ChangesRequested, Revise, true},
		{"one with only hidden text", []change{comment(writer, "<!-- a `b` c -->\u200b")}, Ready, "", false},
		{"one with lump's reply", []change{ask, comment(pulls.Person{IsLump: true}, reply)}, Ready, "", false},
		{"an outsider's copy of that reply", []change{ask, comment(outsider, reply)}, ChangesRequested, Revise, true},
		{"a quote of that reply", []change{ask, comment(writer, reply), comment(writer, reply+"\nNo.")}, ChangesRequested, Revise, true},
		{"a repair that never reached the branch", []change{ask, round(Round{Number: 1, To: "lost", Answers: map[string]string{"c0": ""}}, "")}, ChangesRequested, Revise, true},
		{"an approval settles what lump would not answer", []change{ask, func(s *Settings, _ *Facts) { s.Reviews = false }}, Ready, "", false},

		{"an outsider's approval", []change{func(_ *Settings, f *Facts) { f.Pull.Reviews[0].Author = outsider }}, Waiting, "", false},
		{"an approval before a rebase", []change{reviewed("older", time.Second)}, Ready, "", false},
		{"an approval before the edit", []change{reviewed("older", -time.Second)}, Waiting, "", false},
		{"an approval in the second of the first edit", []change{reviewed("older", 0)}, Ready, "", false},
		{"an approval in the second in which the steps ran again", []change{reviewed("older", 0), reran("rebased")}, Waiting, "", false},
		{"the same, of what they made", []change{reviewed("rebased", 0), reran("rebased")}, Ready, "", false},
		{"an approval before the edit, where the forge names no commit", []change{reviewed("", -time.Second)}, Waiting, "", false},
		{"an approval of the old head, while a revision was not yet pushed", []change{
			reviewed("older", time.Hour), roundAt("older", Round{Number: 1, To: "revised"}),
		}, Waiting, "", false},
		{"the same, where the ledger lacks the round", []change{reviewed("older", time.Hour), pushed(-time.Minute)}, Waiting, "", false},
		{"an approval of a head that was pushed after the edit", []change{reviewed("older", time.Hour), pushed(time.Minute)}, Ready, "", false},
		{"one of that revision, which was then rebased", []change{
			reviewed("revised", time.Hour), roundAt("older", Round{Number: 1, To: "revised"}), roundAt("revised", Round{Number: 1, To: "head"}),
		}, Ready, "", false},
		{"a request for changes", []change{func(_ *Settings, f *Facts) { f.Pull.Reviews = append(f.Pull.Reviews, pulls.Review{Author: writer}) }}, Waiting, "", false},

		{"a round is left", []change{red, round(Round{Number: 1}, "it broke")}, ChecksFailed, Revise, true},
		{"none is", []change{red, usedUp}, NeedsPerson, "", false},
		{"but a script needs none", []change{conflict, generated, usedUp}, Conflicted, Rebuild, false},
		{"unless it keeps failing", []change{conflict, generated, round(Round{Number: 2}, "it broke")}, NeedsPerson, "", false},
		{"nor does a note", []change{red, usedUp, note}, ChecksFailed, Revise, true},
		{"nor a branch with no problem", []change{usedUp}, Ready, "", false},
		{"an earlier branch's rounds", []change{red, usedUp, func(_ *Settings, f *Facts) {
			f.Ledger[0] = workspace.Entry{Outcome: Repaired, Head: "x", Data: `{"number":2}`}
		}}, ChecksFailed, Revise, true},
	}
	for _, tt := range tests {
		got := assessWith(tt.changes...)
		if got.State != tt.state || got.Repair.Method != tt.method || got.Repair.NeedsAgent != tt.agent {
			t.Errorf("%s: got %s (%s), repair %q, agent %t; want %s, %q, %t", tt.name, got.State, got.Reason, got.Repair.Method, got.Repair.NeedsAgent, tt.state, tt.method, tt.agent)
		}
	}
}

func TestExcerptKeepsTheErrorsOfALongLog(t *testing.T) {
	noise := strings.Repeat("2026-01-01T00:00:00.1234567Z downloading a package\n", 5000)
	log := noise + "\x1b[31msrc/a.ts(3,1): oh no\x1b[0m\n" + noise + "10%\r100%\nexit code 2\nPost job cleanup.\n" + noise
	got := Excerpt(log)
	for _, want := range []string{"\ndownloading a package\nsrc/a.ts(3,1): oh no\n", "\n100%\nexit code 2"} {
		if !strings.Contains(got, want) {
			t.Errorf("it lacks %q:\n%s", want, got)
		}
	}
	if flood := Excerpt(strings.Repeat("error: again\n", 100_000)); len(got) > 1000 || len(flood) > 13_000 {
		t.Errorf("the excerpts have %d and %d bytes", len(got), len(flood))
	}
}

func TestAnswers(t *testing.T) {
	comments := []pulls.Comment{{ID: "x"}, {ID: "y"}}
	for output, want := range map[string]string{
		"Thinking.\n\n**Comment 2:** Renamed.\n- comment 1: No need.\nComment 9: ?": "map[x:No need. y:Renamed.]",
		"Comment 1: Done.":              "map[x:Done. y:]",
		"Thinking.\n\nBoth are\nfixed.": "map[x:Both are fixed. y:Both are fixed.]",
	} {
		if got := fmt.Sprint(Answers(comments, output)); got != want {
			t.Errorf("%q: got %s, want %s", output, got, want)
		}
	}
}

func TestFirstFailingHalves(t *testing.T) {
	for count := 1; count <= 33; count++ {
		for culprit := 1; culprit <= count; culprit++ {
			runs := 0
			got, _ := FirstFailing(0, count, func(merges int) (bool, error) {
				runs++
				return merges < culprit, nil
			})
			if got != culprit || runs > bits.Len(uint(count-1)) {
				t.Errorf("%d of %d: found %d in %d runs", culprit, count, got, runs)
			}
		}
	}
}
