package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// landed reads messages, oldest first, as a history with no merges. The commit of
// message N has the ID cNcNcN..., and the result has "-" before a reverted context.
func landed(messages ...string) string {
	id := func(n int) string { return strings.Repeat(fmt.Sprint("c", n), 20) }
	h := newHistory()
	for n, message := range slices.Backward(messages) {
		h.add(fmt.Sprintf("%s 01 %s", id(n), id(n-1)), []byte(message+"\n"))
	}
	h.applyReverts()
	var contexts []string
	byName := func(a, b Landing) int { return strings.Compare(a.Context, b.Context) }
	for _, landing := range slices.SortedFunc(maps.Values(h.landings()), byName) {
		if landing.Reverted {
			landing.Context = "-" + landing.Context
		}
		contexts = append(contexts, landing.Context)
	}
	return strings.Join(contexts, " ")
}

func TestRevertsInEveryForm(t *testing.T) {
	const (
		a       = "LUMP: x - a\n\nLump-Tree: 1"
		b       = "LUMP: x - b\n\nLump-Tree: 2"
		wordedA = "feat: type a\n\nLUMP: x - a\nLump-Tree: 1"
		wordedB = "feat: type b\n\nLUMP: x - b\nLump-Tree: 2"
		alikeB  = "feat: type a\n\nLUMP: x - b\nLump-Tree: 2"
		unknown = "\n\nThis reverts commit 0123456789012345678901234567890123456789."
		revertA = `Revert "LUMP: x - a"` + unknown
	)
	byForge := func(title string, commits ...string) string {
		return title + "\n\n* " + strings.Join(commits, "\n\n* ")
	}
	byGit := func(commits ...string) string {
		message := gitSquashHeading
		for n, commit := range slices.Backward(commits) {
			message += fmt.Sprintf("\n\ncommit ddddddd%d\nAuthor: lump\n\n    %s", n, strings.ReplaceAll(commit, "\n", "\n    "))
		}
		return message
	}
	for _, test := range []struct {
		name     string
		messages []string
		want     string
	}{
		{"by reference", []string{a, b, "Too slow\n\nThis reverts commit c0c0c0c (LUMP: x - a, 2026-01-02)."}, "-a b"},
		{"by reference, rebased", []string{a, b, "Too slow\n\nThis reverts commit 0123456 (LUMP: x - a, 2026-01-02)."}, "-a b"},
		{"by reference, with the mainline", []string{a, b, "Too slow\n\nThis reverts commit c1c1c1c (Merge, 2026-01-02), reversing\nchanges made to c0c0c0c (LUMP: x - a, 2026-01-01)."}, "a -b"},
		{"conventional, with a footer", []string{a, b, "revert: both were wrong\n\n* too slow\n\nRefs: c0c0c0c, c1c1c1c"}, "-a -b"},
		{"conventional, with the marker", []string{a, b, "revert(ui)!: LUMP: x - a"}, "-a b"},
		{"conventional, with the subject", []string{wordedA, wordedB, "revert: feat: type a"}, "-a b"},
		{"conventional, twice", []string{a, "revert: LUMP: x - a", "revert: revert: LUMP: x - a"}, "a"},
		{"a footer outside a revert", []string{a, "fix: never revert\n\nRefs: c0c0c0c"}, "a"},
		{"GitLab's button", []string{"One\n\nLUMP: x - a\n\nSee merge request o/r!7", "One\n\nLUMP: x - b\n\nSee merge request o/r!71", "Revert \"One\"\n\nThis reverts merge request !7"}, "-a b"},
		{"GitLab's button on a squash", []string{wordedA, "Revert \"feat: type a\"\n\nThis reverts merge request !7"}, "-a"},
		{"GitHub's button", []string{byForge("Types (#4)", a, b), "Back out (#5)\r\n\r\nReverts o/r#4"}, "-a -b"},
		{"a squash by its title", []string{byForge("LUMP: x - a and 1 more (#4)", a, b), `Revert "LUMP: x - a and 1 more (#4)" (#5)`}, "-a -b"},
		{"a subject that two share", []string{wordedA, alikeB, `Revert "feat: type a"` + unknown}, "a b"},
		{"reapplied after a rebase", []string{a, revertA, `Reapply "LUMP: x - a"` + unknown}, "a"},
		{"made again", []string{a, revertA, a}, "a"},

		{"inside git's squash", []string{byGit(a, b, revertA)}, "-a b"},
		{"inside git's squash, by ID", []string{byGit(wordedA, alikeB, "No\n\nThis reverts commit ddddddd0.")}, "-a b"},
		{"inside git's squash, made again", []string{byGit(a, revertA, a)}, "a"},
		{"inside a forge's squash", []string{byForge("LUMP: x - a (#4)", a, b, revertA)}, "-a b"},
		{"inside a forge's squash, worded", []string{byForge("feat: type a (#4)", wordedA, wordedB, `Revert "feat: type a"`+unknown)}, "-a b"},
		{"inside a forge's squash, reapplied", []string{byForge("Types (#4)", a, revertA, `Revert "Revert "LUMP: x - a""`+unknown)}, "a"},
		{"inside a rebase's squash", []string{a + "\n\n" + b + "\n\n" + revertA}, "-a b"},
		{"inside a squash, of an earlier commit", []string{a, byForge("Types (#4)", b, revertA)}, "-a b"},
		{"a squash of a revert, which says so twice", []string{a, byForge(`Revert "LUMP: x - a" (#5)`, revertA, "Tidy up")}, "-a"},
		{"one commit of an earlier squash", []string{byForge("Types (#4)", a, b), revertA}, "-a b"},
		{"a squash with a revert, reverted and reapplied", []string{byGit(a, b, revertA), "No\n\nThis reverts commit c0c0c0c.", "Yes\n\nThis reverts commit c1c1c1c."}, "-a b"},
	} {
		if got := landed(test.messages...); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func FuzzHistory(f *testing.F) {
	f.Add("LUMP: x - a (#1)", "Revert \"LUMP: x - a\"\n\nReverts o/r#1")
	f.Add(gitSquashHeading+"\ncommit ", "revert: \"\n\n* \n\nRefs: 1234567")
	f.Fuzz(func(t *testing.T, older, newer string) {
		if got := landed(older, newer, "LUMP: y - newest"); !slices.Contains(strings.Fields(got), "newest") {
			t.Errorf("older commits undid a newer one: %q", got)
		}
	})
}
