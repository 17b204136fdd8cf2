package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// A title stays below the length at which a forge would cut a marker into
// another's. The parts of a body add up to less than NewPullRequest allows.
const (
	longestTitle   = 200
	longestProse   = 20_000
	longestMarkers = 35_000
)

// describePull returns a branch's pull request. If the body cannot hold every
// marker, it also returns the names of all its contexts.
func (e *Engine) describePull(s *survey, p parcel) (request NewPullRequest, unlisted []string, err error) {
	settings, run := e.lump.PullRequest, e.branchRun(s, p.batch)
	expand := func(text string, escape func(string) string) string {
		expanded, expandErr := template.Parse(text).ExpandEscaped(run.Lookup, escape)
		if err == nil {
			err = expandErr
		}
		return workspace.Defuse(e.Mask(expanded))
	}
	request = NewPullRequest{Branch: p.name, Base: s.baseBranch, Draft: settings.Draft, Title: markdown.OneLine(expand(settings.Title, markdown.OneLine))}
	for _, label := range settings.Labels {
		if label = expand(label, markdown.OneLine); label != "" {
			request.Labels = append(request.Labels, label)
		}
	}
	for _, text := range settings.Reviewers {
		for reviewer := range strings.FieldsSeq(expand(text, markdown.OneLine)) {
			request.Reviewers = append(request.Reviewers, strings.TrimPrefix(reviewer, "@"))
		}
	}

	var contexts, markers []string
	for _, c := range p.commits {
		for _, m := range c.Markers {
			if it := s.find(m.Context); it != nil {
				m.Context = it.Name
			}
			if contexts = append(contexts, m.Context); len(m.String()) > longestTitle/2 {
				m = m.Short()
			}
			markers = append(markers, m.String())
		}
	}
	if request.Title == "" {
		shown := fitting(markers, longestTitle-20)
		if request.Title = strings.Join(shown, ", "); len(shown) < len(markers) {
			request.Title += fmt.Sprintf(" and %d more", len(markers)-len(shown))
		}
	}
	prose := expand(settings.Body, markdown.Escape)
	prose = strings.ToValidUTF8(prose[:min(len(prose), longestProse/2)], "") + "\n\n" + workspace.Defuse(e.Mask(e.account(contexts)))
	shown := fitting(markers, longestMarkers)
	request.Body = strings.TrimSpace(prose) + "\n\n### Markers\n\nlump reads these lines to learn what is done.\n\n" + markdown.Fenced(strings.Join(shown, "\n"))
	if len(shown) < len(markers) {
		request.Body, unlisted = request.Body+fmt.Sprintf("\nand %d more.\n", len(markers)-len(shown)), contexts
	}
	return request, unlisted, err
}

// account says, from this clone's records, what was asked, checked and spent.
func (e *Engine) account(contexts []string) string {
	var (
		attempts int
		usage    steps.Usage
		first    []record.Step
	)
	for _, name := range contexts {
		// A record that cannot be read leaves the account shorter, and no less true.
		all, _ := e.records.Attempts(name)
		for _, a := range all {
			attempts, usage = attempts+1, usage.Add(a.Usage())
		}
		if first == nil && len(all) > 0 {
			first = all[len(all)-1].Steps
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "The lump `%s` made this change, for %s.\n", e.lump.Name, words.Count(len(contexts), "context"))
	if i := slices.IndexFunc(first, func(s record.Step) bool { return s.Prompt != "" }); i >= 0 {
		b.WriteString("\n### What was asked\n\n")
		if len(contexts) > 1 {
			b.WriteString("Of the first context:\n\n")
		}
		b.WriteString(markdown.Fenced(clipped(first[i].Prompt, longestProse/4)))
	}
	var passed []string
	for _, step := range first {
		if passed = slices.DeleteFunc(passed, func(script string) bool { return script == step.Script }); step.OK && step.Script != "" && step.Prompt == "" {
			passed = append(passed, step.Script)
		}
	}
	if len(passed) > 0 || e.lump.Verify != nil {
		b.WriteString("\n### Checks that passed\n\n")
	}
	if len(passed) > 0 {
		b.WriteString(markdown.Fenced(clipped(strings.Join(passed, "\n"), longestProse/8)))
	}
	if e.lump.Verify != nil {
		b.WriteString("\nThe lump's `verify` passed on the final tree.\n")
	}
	if attempts > 0 {
		fmt.Fprintf(&b, "\n### Attempts and spend\n\n%s", words.Count(attempts, "attempt"))
		if usage.Tokens() > 0 {
			fmt.Fprintf(&b, ", %d tokens", usage.Tokens())
		}
		if usage.USD > 0 {
			fmt.Fprintf(&b, ", $%.2f", usage.USD)
		}
		b.WriteString(".\n")
	}
	return b.String()
}

// fitting returns as many whole lines as fit in size bytes, and at least one.
func fitting(lines []string, size int) []string {
	for i, line := range lines {
		if size -= len(line) + 2; size < 0 && i > 0 {
			return lines[:i]
		}
	}
	return lines
}

func clipped(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "\n…"
}
