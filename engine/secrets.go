package engine

import (
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// secrets returns, as NAME=value, the lump's own values that may be secret.
func (l *Lump) secrets() []string {
	var entries []string
	for name, value := range l.Variables {
		entries = append(entries, name+"="+template.Text(value))
	}
	variables := (&steps.Run{Variables: l.Variables}).Lookup
	var collect func(tree []steps.Step)
	collect = func(tree []steps.Step) {
		for _, step := range tree {
			for name, text := range step.Env {
				if value, err := template.Parse(text).Expand(variables); err == nil {
					entries = append(entries, name+"="+value)
				}
			}
			collect(step.Steps)
		}
	}
	collect([]steps.Step{{Env: l.Env, Steps: l.Steps}})
	return entries
}
