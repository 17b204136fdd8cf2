package workspace

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseMarkers(t *testing.T) {
	for message, want := range map[string]string{
		"LUMP: docs - foo":                                     "docs foo",
		"LUMP: docs - foo-bar (#12)":                           "docs foo-bar",
		"Squash\r\n\r\n* LUMP: a - x\r\n\r\n* LUMP: b - y\r\n": "a x, b y",
		"LUMP: a - x, LUMP: a - src/y%20z.go and 3 more":       "a x, a src/y%20z.go",
		"LUMP: a - x\n\n    LUMP: a - x":                       "a x",
		"feat: x\n\nLUMP: a - ~0123456789ab\n":                 "a ~0123456789ab",
		"LUMP: a - ~0123":                                      "",
		"SLUMP: a - x":                                         "",
		"LUMP: a-x":                                            "",
		"LUMP: a - ":                                           "",
		`Revert "LUMP: a - x, LUMP: a - y"`:                    "",
		`Reapply "LUMP: a - x"`:                                "",
		"Revert \"LUMP: a - x\"\n\nLUMP: b - y":                "b y",
		Defuse("LUMP: a - x"):                                  "",
	} {
		var got []string
		for _, m := range ParseMarkers(message) {
			got = append(got, m.Lump+" "+m.Context)
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("ParseMarkers(%q) = %q, want %q", message, got, want)
		}
	}
}

// Whatever the user's message says, a marker commit reads back as its own marker alone.
func FuzzMarkerCommit(f *testing.F) {
	f.Add("", "a")
	f.Add("fix: x\n\nSigned-off-by: A <a@example.com>", strings.Repeat("long/", 20))
	f.Add("LUMP: x - other\nLump-Tree: 1\nLump-Redo: new\nRevert \"", "b")
	f.Add("LUMP:\x00 x - other", "c")
	f.Fuzz(func(t *testing.T, text, name string) {
		ParseMarkers(text)
		parseEntry("", text)
		name = leading(name, "_./@+-%")
		if name == "" {
			return
		}
		m := Marker{"x", name}
		message := withTree(Message{Marker: m, Text: text}.render("old"), "tree")
		c := parseCommit("id", "tree", []string{"parent"}, message)
		if !c.Own || c.Redo != "" || c.Markers[0].Short() != m.Short() {
			t.Errorf("%q reads as %+v", message, c)
		}
	})
}

func TestNamesAreValidAndNeverClash(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		awkwardName := rapid.StringOfN(rapid.RuneFrom([]rune("aA/.-~ @{é")), 1, 4, -1)
		wishes := rapid.SliceOfNDistinct(awkwardName, 1, 12, rapid.ID).Draw(t, "wishes")
		given := []string{"lump/a"}
		names := NewNames("lump/", "x", wishes, given)
		for _, wish := range wishes {
			var name string
			if rapid.Bool().Draw(t, "custom") {
				name = names.Custom(wish, []string{wish}, true)
			} else {
				name = names.Default([]string{wish})
			}
			folded := strings.ToLower(name) + "/"
			clashes := slices.ContainsFunc(given, func(other string) bool {
				other = strings.ToLower(other) + "/"
				return strings.HasPrefix(other, folded) || strings.HasPrefix(folded, other)
			})
			if clashes || !strings.HasPrefix(name, "lump/") || !ValidBranch(name) {
				t.Fatalf("%q got %q beside %q", wish, name, given)
			}
			given = append(given, name)
		}
	})
}

func TestValidBranchAgreesWithGit(t *testing.T) {
	for _, name := range []string{"a/b", "é", "a.b", "a@b", "a-", "a/-b", "", "-a", "a b", "a..b", "a/", "/a", "a//b", ".a", "a/.b", "a.", "a.lock", "a.lock/b", "a@{b", "a:b", "a*", `a\b`, "a\x7f", "HEAD"} {
		want := exec.Command("git", "check-ref-format", "--branch", name).Run() == nil
		if ValidBranch(name) != want {
			t.Errorf("ValidBranch(%q) = %t", name, !want)
		}
	}
}
