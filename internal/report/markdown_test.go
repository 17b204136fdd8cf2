package report

import (
	"strings"
	"testing"

	"github.com/lump/lump/internal/ui"
)

func TestMarkdownKeepsACommandFitToCopy(t *testing.T) {
	for command, want := range map[string]string{
		"lump run a --var PKG=@web/ui#1": "| ` lump run a --var PKG=@web/ui#1 ` |",
		"lump run a --var 'X=a  |``b'":   "| ``` lump run a --var 'X=a  \\|``b' ``` |",
		"lump run a --var 'X=a\n@b'":     "| lump run a --var 'X=a @\u200bb' |",
	} {
		r := Report{Failures: []ui.FailureGroup{{Contexts: []string{"a"}, Command: command}}}
		var out strings.Builder
		if err := r.WriteMarkdown(&out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%q: got %v and\n%s", command, err, &out)
		}
	}
}

func TestMarkdownLinksOnlyWebAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"https://a.example/1":        "<https://a.example/1>",
		"httpx:a":                    "",
		"https://a.example/\r@ann":   "",
		"https://a.example/\x1b[31m": "",
	} {
		if got := link(url); got != want {
			t.Errorf("%q: got %q", url, got)
		}
	}
}
