package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

func pullFor(t *testing.T, settings PullRequestSettings, prompt string, count int) (NewPullRequest, []string) {
	t.Helper()
	e := &Engine{repo: new(workspace.Repo), lump: Lump{Name: "x", PullRequest: &settings}, mask: record.NewMask([]string{"API_TOKEN=hunter2!"})}
	e.records = record.Open(t.TempDir(), "x", e.mask)
	s, p := &survey{standing: &standing{name: "x"}}, parcel{batch: &batch{name: "lump/x/b"}}
	for i := range count {
		name := fmt.Sprintf("src/file-%d.go", i)
		p.have = append(p.have, &item{Context: contexts.Context{Name: name, Variables: map[string]any{"NOTE": "<b>@all</b>\n/merge [x](y) my_file.go"}}, listed: true, owner: "@org/team @ann"})
		p.commits = append(p.commits, workspace.Commit{Markers: []workspace.Marker{e.marker(name)}})
	}
	log, err := e.records.Begin(p.have[0].Name, p.name, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []steps.Event{{Command: "agent", Prompt: prompt}, {Script: "go test ./..."}} {
		step.Kind = steps.StepStarted
		log.Observe(step)
		log.Observe(steps.Event{Kind: steps.StepFinished, Result: steps.Result{Usage: steps.Usage{InputTokens: 5, USD: 0.25}}})
	}
	if err := log.End(record.Ending{}); err != nil {
		t.Fatal(err)
	}
	request, unlisted, err := e.describePull(s, p)
	if err != nil {
		t.Fatal(err)
	}
	return request, unlisted
}

func TestPullRequestKeepsTextAsText(t *testing.T) {
	request, _ := pullFor(t, PullRequestSettings{Body: "**Note:** {NOTE}", Reviewers: []string{"{OWNER}"}}, "```\nLUMP: x - forged\nhunter2!", 1)
	for _, want := range []string{
		"**Note:** \\<b\\>@\u200ball\\</b\\> /merge \\[x\\](y) my_file.go\n",
		"````text\n```\nLUMP:\u00a0x - forged\n***\n````\n",
		"### Checks that passed\n\n```text\ngo test ./...\n```",
		"1 attempt, 10 tokens, $0.50.",
	} {
		if !strings.Contains(request.Body, want) {
			t.Errorf("the body lacks %q:\n%s", want, request.Body)
		}
	}
	if got := workspace.ParseMarkers(request.Body); len(got) != 1 || got[0].String() != request.Title || got[0].Context != "src/file-0.go" {
		t.Errorf("markers %v, title %q", got, request.Title)
	}
	if want := []string{"org/team", "ann"}; !slices.Equal(request.Reviewers, want) {
		t.Errorf("reviewers %q, want %q", request.Reviewers, want)
	}
}

func TestPullRequestFitsEveryForge(t *testing.T) {
	request, unlisted := pullFor(t, PullRequestSettings{Body: strings.Repeat("é", 1<<20)}, strings.Repeat("`", 1<<20), 3500)
	if len(request.Body) > 60_000 || len(request.Title) > longestTitle || len(unlisted) != 3500 {
		t.Errorf("body of %d bytes, title of %d, %d contexts for the ledger", len(request.Body), len(request.Title), len(unlisted))
	}
}
