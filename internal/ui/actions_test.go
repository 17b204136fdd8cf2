package ui

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lump/lump/engine"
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

func TestAFailedMergeIsAnnotated(t *testing.T) {
	var log strings.Builder
	actions, _, _ := NewActions(io.Discard, &log)
	for _, result := range []engine.UpkeepResult{
		{Branch: "lump/x/a", Action: engine.UpkeepMerge},
		{Branch: "lump/x/b", Action: engine.UpkeepMerge, Error: "refused"},
	} {
		actions.Observe(engine.Event{Kind: engine.BranchKeptUp, Lump: "x", Branch: result.Branch, Upkeep: &result})
	}
	if want := "::error title=x%3A failed to merge lump/x/b::refused\n"; log.String() != want {
		t.Errorf("the log is %q, want %q", log.String(), want)
	}
}
