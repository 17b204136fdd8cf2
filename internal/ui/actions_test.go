package ui

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOutputNeverHoldsAWorkflowCommand(t *testing.T) {
	command := regexp.MustCompile(`(^|[\r\n])[\s\x{a0}]*::|##\[`)
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{":", "::", "#", "##", "[", " ", "\t", "\u00a0", "\u200b", "\n", "\r", "a"}))
	rapid.Check(t, func(t *rapid.T) {
		var text, data strings.Builder
		_, stdout, stderr := NewActions(&data, &text)
		written := pieces.Draw(t, "written")
		for _, piece := range written {
			_, _ = io.WriteString(stderr, piece)
		}
		want, got := strings.Join(written, ""), ""
		_ = WriteJSON(stdout, want)
		if all := text.String() + "\n" + data.String(); command.MatchString(strings.ReplaceAll(all, "\u200b", "")) {
			t.Fatalf("a command in %q", all)
		}
		if err := json.Unmarshal([]byte(data.String()), &got); err != nil || got != want {
			t.Fatalf("JSON of %q became %q: %v", want, got, err)
		}
	})
}
