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
		facts.Markers = append(facts.Markers, workspace.Marker{Lump: "x", Context: fmt.Sprintf("src/file-%d.go", i)})
	}
	if len(ran) > 0 {
		facts.Attempts = [][]record.Attempt{{{Steps: ran}}}
	}
	return facts
}

func write(t *testing.T, settings Settings, facts Facts) Text {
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
			has: "### Checks that passed\n\n```text\ngo test\n```"},
		{name: "one that failed in the end", facts: factsOf(1, record.Step{Script: "go test", OK: true}, record.Step{Script: "go test"}), lacks: "Checks"},
		{name: "verify", facts: verified, has: "`verify` passed"},
		{name: "spend", facts: factsOf(1, paid, paid), has: "1 attempt, 10 tokens, $0.50."},
		{name: "no records in this clone", facts: factsOf(2), has: "for 2 contexts.", lacks: "spend"},
	}
	for _, tt := range tests {
		body := write(t, tt.settings, tt.facts).Body
		if !strings.Contains(body, tt.has) || tt.lacks != "" && strings.Contains(body, tt.lacks) {
			t.Errorf("%s: want %q and no %q in:\n%s", tt.name, tt.has, tt.lacks, body)
		}
		if got := workspace.ParseMarkers(body); !slices.Equal(got, tt.facts.Markers) {
			t.Errorf("%s: the body has the markers %v", tt.name, got)
		}
	}
}

func TestTitleAndReviewers(t *testing.T) {
	text := write(t, Settings{Reviewers: []string{"{OWNER}"}}, factsOf(1))
	if text.Title != "LUMP: x - src/file-0.go" || !slices.Equal(text.Reviewers, []string{"org/team", "ann"}) {
		t.Errorf("title %q, reviewers %q", text.Title, text.Reviewers)
	}
}

func TestFitsEveryForge(t *testing.T) {
	text := write(t, Settings{Body: strings.Repeat("é", 1<<20)}, factsOf(3500, record.Step{Prompt: strings.Repeat("`", 1<<20)}))
	if len(text.Body) > 60_000 || len(text.Title) > longestTitle || !text.Incomplete {
		t.Errorf("body of %d bytes, title of %d, incomplete is %t", len(text.Body), len(text.Title), text.Incomplete)
	}
}
