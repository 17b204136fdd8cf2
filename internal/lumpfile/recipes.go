package lumpfile

import (
	"fmt"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

func retryUntilGreen() value[steps.Step] {
	fixSteps := value[[]steps.Step]{stepList().shape, func(r *reader, n *document.Node) []steps.Step {
		return roundSteps().read(r.defining(recipes.VarAttempt, recipes.VarVerifyOutput), n)
	}}
	return convert(object(func(g *recipes.RetryUntilGreen) []key {
		return []key{
			bind("steps", &g.Steps, roundSteps(), "The work."),
			bind("verify", &g.Verify, verifier(), "The check, which passes with exit code 0."),
			bind("fixSteps", &g.FixSteps, fixSteps, "What follows a failed check. By default its output goes back to the agent."),
			bind("maxIterations", &g.MaxIterations, count(), fmt.Sprintf("How often the check may run: %d by default.", recipes.DefaultMaxIterations)),
			bind("escalate", &g.Escalate, commandName(), "The command that takes the last attempt."),
			bind("baseline", &g.Baseline, oneOf(recipes.BaselinePass, recipes.BaselineFail), "What the check must say before any work."),
			judgeKey(g),
		}
	}, "steps", "verify"), func(_ *reader, _ *document.Node, g recipes.RetryUntilGreen) steps.Step { return g.Step() })
}

func micromanage() value[steps.Step] {
	prompt := func(v value[string]) value[steps.PromptFunc] {
		return convert(prose(v), func(_ *reader, _ *document.Node, s string) steps.PromptFunc { return steps.Text(s) })
	}
	return convert(object(func(m *recipes.Micromanage) []key {
		return []key{
			bind("task", &m.Task, prompt(text()), "What the agent is to do."),
			bind("verify", &m.Verify, commandLine(), "Prints DONE or FOLLOWUP:<instruction>."),
			bind("preflight", &m.Preflight, commandLine(), "Must pass before the first turn."),
			bind("preamble", &m.Preamble, prompt(anyText()), "What stands before the task."),
			bind("maxTurns", &m.MaxTurns, count(), fmt.Sprintf("The most turns: %d by default.", recipes.DefaultMaxTurns)),
			bind("loopThreshold", &m.LoopThreshold, count(), fmt.Sprintf("How many equal outputs in a row are a loop: %d by default.", recipes.DefaultLoopThreshold)),
			bind("escalate", &m.Escalate, commandName(), "The command that takes over from a loop."),
		}
	}, "task", "verify"), func(_ *reader, _ *document.Node, m recipes.Micromanage) steps.Step { return m.Step() })
}
