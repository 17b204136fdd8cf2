package markdown

import "testing"

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"fixes #1 for @ann":               "fixes #\u200b1 for @\u200bann",
		"closes !12":                      "closes !\u200b12",
		"fixes GH-3 and gh-4":             "fixes GH-\u200b3 and gh-\u200b4",
		"done! high-5 gh-pages":           "done! high-5 gh-pages",
		"fixes http://forge/a/b/issues/5": "fixes http://forge/a/b/issues/\u200b5",
		"/merge\n<b>":                     `\/merge \<b\>`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}
