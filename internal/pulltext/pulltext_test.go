package pulltext

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// factsOf returns a branch of count contexts, of which the first ran these steps.
func factsOf(count int, ran ...record.Step) Facts {
	run := &steps.Run{Owner: "@org/team @ann", Variables: map[string]any{"NOTE": "<b>@all</b>\n/merge [x](y) my_file.go"}}
	facts := Facts{Lump: "x", Lookup: run.Lookup, Mask: record.NewMask([]string{"API_TOKEN=hunter2!"}).String}
	for i := range count {
		file := fmt.Sprintf("src/file-%d.go", i)
		facts.Head = fmt.Sprint("c", i)
		facts.Parts = append(facts.Parts, Part{Marker: workspace.Marker{Lump: "x", Context: file}, File: file, Commit: facts.Head})
	}
	if len(ran) > 0 {
		facts.Parts[0].Attempts = []record.Attempt{{Steps: ran, Ending: record.Ending{Commit: "c0"}}}
	}
	return facts
}

func mustWrite(t *testing.T, settings Settings, facts Facts) Text {
	t.Helper()
	text, err := Write(settings, facts)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestBody(t *testing.T) {
	verified := factsOf(1)
	verified.Verified = true
	moved := factsOf(1, record.Step{Script: "go test", OK: true})
	moved.Parts[0].Commit = "other"
	failedLater := factsOf(1, record.Step{Prompt: "first prompt"})
	failedLater.Parts[0].Attempts = append(failedLater.Parts[0].Attempts, record.Attempt{Steps: []record.Step{{Prompt: "second prompt"}}})
	paid := record.Step{Usage: steps.Usage{InputTokens: 5, USD: 0.25}}
	tests := []struct {
		name       string
		settings   Settings
		facts      Facts
		has, lacks string
	}{
		{name: "a value stays text", settings: Settings{Body: "**Note:** {NOTE}"}, facts: factsOf(1),
			has: "**Note:** \\<b\\>@\u200ball\\</b\\> /merge \\[x\\](y) my_file.go\n"},
		{name: "a prompt closes no fence, forges no marker and leaks no secret", facts: factsOf(1, record.Step{Prompt: "```\nLUMP: x - forged\nhunter2!"}),
			has: "````text\n```\nLUMP:\u00a0x - forged\n***\n````\n"},
		{name: "a check that passed in the end", facts: factsOf(1, record.Step{Script: "go test"}, record.Step{Script: "go test", OK: true}),
			has: "### Checks that passed\n\nFor `src/file-0.go`, in the steps that made commit c0:\n\n```text\ngo test\n```"},
		{name: "one that failed in the end", facts: factsOf(1, record.Step{Script: "go test", OK: true}, record.Step{Script: "go test"}), lacks: "Checks"},
		{name: "verify", facts: verified, has: "`verify` passed on commit c0."},
		{name: "checks of a commit that was moved", facts: moved, has: "before its edits were moved to commit other:"},
		{name: "a later attempt that failed", facts: failedLater, has: "first prompt", lacks: "second prompt"},
		{name: "count and files", settings: Settings{Body: "{COUNT}: {FILES}"}, facts: factsOf(2), has: "2: src/file-0.go, src/file-1.go\n"},
		{name: "spend", facts: factsOf(1, paid, paid), has: "1 attempt, 10 tokens, $0.50."},
		{name: "no records in this clone", facts: factsOf(2), has: "for 2 contexts.", lacks: "spend"},
	}
	for _, tt := range tests {
		body := mustWrite(t, tt.settings, tt.facts).Body
		if !strings.Contains(body, tt.has) || tt.lacks != "" && strings.Contains(body, tt.lacks) {
			t.Errorf("%s: want %q and no %q in:\n%s", tt.name, tt.has, tt.lacks, body)
		}
		if got := workspace.ParseMarkers(body); !slices.EqualFunc(got, tt.facts.Parts, func(m workspace.Marker, p Part) bool { return m == p.Marker }) {
			t.Errorf("%s: the body has the markers %v", tt.name, got)
		}
	}
}

func TestTitleAndReviewers(t *testing.T) {
	text := mustWrite(t, Settings{Reviewers: []string{"{OWNER}"}}, factsOf(1))
	if text.Title != "LUMP: x - src/file-0.go" || !slices.Equal(text.Reviewers, []string{"org/team", "ann"}) {
		t.Errorf("title %q, reviewers %q", text.Title, text.Reviewers)
	}
}

func TestFitsEveryForge(t *testing.T) {
	text := mustWrite(t, Settings{Body: strings.Repeat("é", 1<<20)}, factsOf(3500, record.Step{Prompt: strings.Repeat("`", 1<<20)}))
	if len(text.Body) > 60_000 || len(text.Title) > longestTitle || !text.Incomplete {
		t.Errorf("body of %d bytes, title of %d, incomplete is %t", len(text.Body), len(text.Title), text.Incomplete)
	}
}

func TestUpdate(t *testing.T) {
	settings := Settings{Title: "Fix {COUNT}", Body: "In {FILES}."}
	before := factsOf(2, record.Step{Prompt: "old prompt"})
	before.Verified = true
	written := mustWrite(t, settings, before)
	// released is a body as the first release wrote it.
	const released = "Intro.\n\nThe lump `x` made this change, for 2 contexts.\n\n### What was asked\n\n```text\nold prompt\n```\n" +
		"\n### Checks that passed\n\n\nThe lump's `verify` passed on the final tree.\n\n### Markers\n\nlump reads these lines to learn what is done.\n\n" +
		"```text\nLUMP: x - src/file-0.go\nLUMP: x - src/file-1.go\n```\n"
	edited := strings.Replace(written.Body, "In ", "Look at ", 1) + "\nA note below."
	tests := []struct {
		name       string
		now        Text
		facts      Facts
		title      string
		has, lacks []string
	}{
		{"a redo", written, factsOf(1, record.Step{Prompt: "new prompt"}), "Fix 1", []string{"In src/file-0.go.\n", "new prompt"}, []string{"old prompt", "verify"}},
		{"from another clone", written, factsOf(1), "Fix 1", []string{"old prompt", "1 attempt"}, []string{"verify"}},
		{"as a forge returns it", Text{Title: "WIP: Fix 2", Body: strings.ReplaceAll(strings.TrimSpace(written.Body), "\n", "\r\n")}, factsOf(1), "Fix 1", []string{"In src/file-0.go.\n"}, nil},
		{"people's edits", Text{Title: "Mine", Body: edited}, factsOf(1), "", []string{"Look at src", "A note below."}, nil},
		{"a body that was replaced", Text{Title: "Mine", Body: "LUMP: x - gone"}, factsOf(1), "", []string{"x - gone"}, nil},
		{"the first release's", Text{Title: "LUMP: x - src/file-1.go", Body: released}, factsOf(1), "Fix 1", []string{"Intro.", "old prompt"}, []string{"verify", "Checks"}},
	}
	for _, tt := range tests {
		text, err := Update(settings, tt.facts, tt.now)
		isIn := func(part string) bool { return strings.Contains(text.Body, part) }
		isMissing := func(part string) bool { return !isIn(part) }
		if err != nil || text.Title != tt.title || slices.ContainsFunc(tt.has, isMissing) || slices.ContainsFunc(tt.lacks, isIn) {
			t.Errorf("%s: %v, title %q, body:\n%s", tt.name, err, text.Title, text.Body)
		}
		if got := workspace.ParseMarkers(text.Body); len(got) != 1 || HeadOf(text.Body) != "c0" || strings.Count(text.Body, "### Markers") != 1 {
			t.Errorf("%s: the markers %v, for %q", tt.name, got, HeadOf(text.Body))
		}
		if again, _ := Update(settings, tt.facts, text); again.Body != text.Body || again.Title != "" {
			t.Errorf("%s: a second update changes it", tt.name)
		}
	}
}
