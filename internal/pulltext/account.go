package pulltext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// intro is the part of the account that an update always writes anew.
func intro(facts Facts) string {
	text := fmt.Sprintf("The lump `%s` made this change, for %s.\n", facts.Lump, words.Count(len(facts.Parts), "context"))
	if facts.Verified {
		text += fmt.Sprintf("\nThe lump's `verify` passed on commit %.10s.\n", facts.Head)
	}
	return text
}

// work says what was asked, checked and spent.
func work(parts []Part) string {
	part, attempt := example(parts)
	return asked(part, attempt, len(parts)) + checked(part, attempt) + spent(parts)
}

// isRecorded reports whether this clone has the attempt that made the very commit.
func (p Part) isRecorded() bool {
	return slices.ContainsFunc(p.Attempts, func(a record.Attempt) bool { return a.Commit == p.Commit })
}

// example returns the latest attempt that made one of the commits. If all were moved
// since, it returns the first context's last attempt that made any.
func example(parts []Part) (part Part, attempt record.Attempt) {
	for _, p := range parts {
		for _, a := range p.Attempts {
			if a.Commit == p.Commit && !a.Started.Before(attempt.Started) {
				part, attempt = p, a
			}
		}
	}
	for _, p := range parts {
		for _, a := range slices.Backward(p.Attempts) {
			if attempt.Commit == "" && a.Commit != "" {
				return p, a
			}
		}
	}
	return part, attempt
}

func asked(part Part, attempt record.Attempt, contexts int) string {
	i := slices.IndexFunc(attempt.Steps, func(step record.Step) bool { return step.Prompt != "" })
	if i < 0 {
		return ""
	}
	section := "\n### What was asked\n\n"
	if contexts > 1 {
		section += fmt.Sprintf("For `%s`:\n\n", part.Marker.Context)
	}
	return section + markdown.Fenced(shortened(attempt.Steps[i].Prompt, longestPrompt))
}

func checked(part Part, attempt record.Attempt) string {
	// A loop runs the same script several times, and only its last result counts.
	var passed []string
	for _, step := range attempt.Steps {
		passed = slices.DeleteFunc(passed, func(script string) bool { return script == step.Script })
		if step.OK && step.Script != "" && step.Prompt == "" {
			passed = append(passed, step.Script)
		}
	}
	if len(passed) == 0 {
		return ""
	}
	where := fmt.Sprintf("in the steps that made commit %.10s", part.Commit)
	if attempt.Commit != part.Commit {
		where = fmt.Sprintf("before its edits were moved to commit %.10s", part.Commit)
	}
	scripts := markdown.Fenced(shortened(strings.Join(passed, "\n"), longestChecks))
	return fmt.Sprintf("\n### Checks that passed\n\nFor `%s`, %s:\n\n%s", part.Marker.Context, where, scripts)
}

func spent(parts []Part) string {
	var all []record.Attempt
	for _, part := range parts {
		all = append(all, part.Attempts...)
	}
	if len(all) == 0 {
		return ""
	}
	var usage steps.Usage
	for _, attempt := range all {
		usage = usage.Add(attempt.Usage())
	}
	section := "\n### Attempts and spend\n\n" + words.Count(len(all), "attempt")
	if usage.Tokens() > 0 {
		section += fmt.Sprintf(", %d tokens", usage.Tokens())
	}
	if usage.USD > 0 {
		section += fmt.Sprintf(", $%.2f", usage.USD)
	}
	return section + ".\n"
}

func shortened(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return cut(text, size) + "\n…"
}
