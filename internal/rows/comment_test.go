package rows

import (
	"strings"
	"testing"
)

func TestOnlyAHashAfterASpaceStartsAComment(t *testing.T) {
	for typed, want := range map[string]string{
		"a#b":               "a#b",
		"C# and F#":         "C# and F#",
		"http://x.test/a#b": "http://x.test/a#b",
		"a:#b":              "a:#b",
		"a'#b":              "a'#b",
		"é#b":               "é#b",
		"'a #b'":            "a #b",
		`"#fff"`:            "#fff",
		"a #b":              "a",
		"a\t#b":             "a",
		"a # b":             "a",
		"a#b #c":            "a#b",
		"#fff":              "",
	} {
		for _, text := range []string{"- name: x\n  title: " + typed + "\n", "- {name: x, title: " + typed + "\n  }\n"} {
			got, err := parse("l.yaml", text)
			if err != nil || got[0].Variables["TITLE"] != want {
				t.Errorf("%q gives %v, %v; want the title %q", text, got, err, want)
			}
		}
	}
}

func TestCommentThatLooksLikeTextIsRefused(t *testing.T) {
	for _, text := range []string{"- a #b\n", "- name: x\n  title: Fix #12\n", "- {name: x, title: Fix #12\n  }\n"} {
		if _, err := parse("l.yaml", text); err == nil || !strings.Contains(err.Error(), "in quotes") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
