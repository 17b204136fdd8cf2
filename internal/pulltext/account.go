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

// account says what was asked, checked and spent.
func account(facts Facts) string {
	intro := fmt.Sprintf("The lump `%s` made this change, for %s.\n", facts.Lump, words.Count(len(facts.Markers), "context"))
	example := firstSteps(facts.Attempts)
	return intro + asked(example, len(facts.Markers)) + checked(example, facts.Verified) + spent(facts.Attempts)
}

// firstSteps returns the steps of the last attempt at the first context that has a record.
func firstSteps(attempts [][]record.Attempt) []record.Step {
	for _, ofContext := range attempts {
		if len(ofContext) > 0 && ofContext[len(ofContext)-1].Steps != nil {
			return ofContext[len(ofContext)-1].Steps
		}
	}
	return nil
}

func asked(example []record.Step, contexts int) string {
	i := slices.IndexFunc(example, func(step record.Step) bool { return step.Prompt != "" })
	if i < 0 {
		return ""
	}
	section := "\n### What was asked\n\n"
	if contexts > 1 {
		section += "Of the first context:\n\n"
	}
	return section + markdown.Fenced(shortened(example[i].Prompt, longestPrompt))
}

func checked(example []record.Step, verified bool) string {
	// A loop runs the same script several times, and only its last result counts.
	var passed []string
	for _, step := range example {
		passed = slices.DeleteFunc(passed, func(script string) bool { return script == step.Script })
		if step.OK && step.Script != "" && step.Prompt == "" {
			passed = append(passed, step.Script)
		}
	}
	if len(passed) == 0 && !verified {
		return ""
	}
	section := "\n### Checks that passed\n\n"
	if len(passed) > 0 {
		section += markdown.Fenced(shortened(strings.Join(passed, "\n"), longestChecks))
	}
	if verified {
		section += "\nThe lump's `verify` passed on the final tree.\n"
	}
	return section
}

func spent(attempts [][]record.Attempt) string {
	all := slices.Concat(attempts...)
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
