package lumpfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

func (l *loader) upkeepKeys() []key {
	return []key{
		bind("upkeep", &l.lump.Upkeep, upkeep(), "Has each run repair and merge open branches before it starts new work."),
		bind("regenerate", &l.lump.Regenerate, generators(), "For a glob of generated files, the script that writes them again after a conflict."),
	}
}

func upkeep() value[*engine.UpkeepSettings] {
	full := object(func(u *engine.UpkeepSettings) []key {
		*u = engine.DefaultUpkeep()
		return []key{
			bind("conflicts", &u.Conflicts, boolean(), "Repairs conflicts with the base: true by default."),
			bind("checks", &u.Checks, boolean(), "Repairs failed checks: true by default."),
			bind("reviews", &u.Reviews, boolean(), "Answers trusted comments: true by default."),
			bind("merge", &u.Merge, mergeMethod(), "How a run merges ready branches: false, by default, merges none."),
			bind("approvals", &u.Approvals, countFrom(0), fmt.Sprintf("How many a pull request needs: %d by default.", defaults.Approvals)),
			bind("requireChecks", &u.RequireChecks, boolean(), "A head with no checks is not ready: true by default."),
			bind("maxRounds", &u.MaxRounds, countFrom(0), fmt.Sprintf("How often an agent may repair one branch: %d by default.", defaults.MaxRounds)),
			bind("trust", &u.Trust, listOf(text()), "Accounts, such as bots, whose comments count although they may not write."),
			bind("command", &u.Command, commandName(), "The command that makes repairs: the lump's own by default."),
		}
	})
	return value[*engine.UpkeepSettings]{anyOf(typed("boolean"), full.shape), func(r *reader, n *document.Node) *engine.UpkeepSettings {
		if n.Kind == document.Map {
			return new(full.read(r, n))
		}
		if boolean().read(r, n) {
			return new(engine.DefaultUpkeep())
		}
		return nil
	}}
}

func mergeMethod() value[engine.MergeMethod] {
	named := oneOf(engine.MergeCommit, engine.MergeSquash, engine.MergeRebase)
	return value[engine.MergeMethod]{anyOf(typed("boolean"), named.shape), func(r *reader, n *document.Node) engine.MergeMethod {
		switch strings.ToLower(n.Text) {
		case "false":
			return ""
		case "true":
			return engine.MergeCommit
		}
		return named.read(r, n)
	}}
}

func generators() value[[]engine.Generator] {
	return convert(entries(commandLine()), func(r *reader, _ *document.Node, list []entry[steps.Command]) []engine.Generator {
		var all []engine.Generator
		for _, e := range list {
			if e.key.Text == "" || !doublestar.ValidatePattern(e.key.Text) {
				r.errs.Addf(e.key.Pos, "%s is not a valid glob; close its brackets, or escape them with a backslash", e.key.Describe())
			}
			all = append(all, engine.Generator{Glob: e.key.Text, Run: e.value})
		}
		return all
	})
}

// markTrailingChecks takes the scripts after a lump's last prompt for checks, since they
// had the last word on the agent's work. It reports whether it has come to that prompt.
func (l *loader) markTrailingChecks(tree []steps.Step) (reached bool) {
	for i := range slices.Backward(tree) {
		step := &tree[i]
		switch {
		case !mayPrompt(*step) && (step.Check || l.notChecks[step.Source]):
		case step.Steps != nil:
			if l.markTrailingChecks(step.Steps) {
				return true
			}
		case mayPrompt(*step):
			return true
		case step.Run != nil:
			step.Check = true
		}
	}
	return false
}

// mayPrompt reports whether walking some steps may start an agent.
func mayPrompt(tree ...steps.Step) bool {
	for step := range steps.All(tree...) {
		if step.Prompt != nil || step.StepsFn != nil {
			return true
		}
	}
	return false
}
