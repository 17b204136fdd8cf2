package engine

import (
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// secrets returns, as NAME=value, the values of the lump and its steps that may be secret.
func (l *Lump) secrets() []string {
	var entries []string
	whole := steps.Step{Variables: l.Variables, Env: l.Env, Steps: l.Steps}
	seen := map[string]bool{}
	add := func(name, value string) {
		// Each step repeats what it inherits, and one copy is enough.
		if entry := name + "=" + value; !seen[entry] {
			seen[entry] = true
			entries = append(entries, entry)
		}
	}
	for step := range steps.All(whole) {
		for name, value := range step.Variables {
			add(name, template.Text(value))
		}
		run := steps.Run{Lump: l.Name, LumpDir: l.Dir, Variables: step.Variables}
		for name, text := range step.Env {
			// A value that needs a context's variables is not known yet.
			if value, err := template.Parse(text).Expand(run.Lookup); err == nil {
				add(name, value)
			}
		}
	}
	return entries
}
