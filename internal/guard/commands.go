package guard

import (
	"fmt"

	"github.com/lump/lump/steps"
)

// usageReporter is a command that knows whether its results carry what they cost.
// A command that does not say, such as a Go function, is trusted to fill that in.
type usageReporter interface{ ReportsUsage() bool }

// CheckMetered refuses a tree in which a prompt goes to a commandFn that reports
// no usage. A budget of money or tokens would never see what that prompt costs.
func CheckMetered(tree []steps.Step) error {
	for step := range steps.All(tree...) {
		prompts := step.Prompt != nil || step.StepsFn != nil
		command, says := step.CommandFn.(usageReporter)
		if prompts && says && !command.ReportsUsage() {
			return fmt.Errorf(`%s goes to a "commandFn", which does not report its cost or tokens, so the budget cannot hold; use an agent preset, or budget time instead`, NamePrompt(step))
		}
	}
	return nil
}

// NamePrompt names a step's prompt in an error, by its place if that is known.
func NamePrompt(step steps.Step) string {
	if step.Source == "" {
		return "the prompt"
	}
	return "the prompt at " + step.Source
}
