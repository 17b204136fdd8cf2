package steps

import (
	"slices"
	"strings"

	"github.com/lump/lump/internal/template"
)

// maskedLog is a Run.Log that hides secrets. Some are not known before the run: a
// function may return a step with an "env", and a value may come from the state.
type maskedLog interface {
	// LearnSecrets is given NAME=value entries, of which it picks the secret ones.
	LearnSecrets(env []string)
}

// hideSecrets tells the log about the step's variables and environment.
func (c *Call) hideSecrets() {
	if _, ok := c.Run.Log.(maskedLog); !ok {
		return
	}
	var env []string
	for name, value := range c.Variables {
		env = append(env, name+"="+template.Text(value))
	}
	for name, text := range c.env {
		// A value that cannot be filled in fails the step when a child needs it.
		if value, err := c.Expand(text); err == nil {
			env = append(env, name+"="+value)
		}
	}
	c.Run.hideSecrets(env)
}

func (r *Run) hideSecrets(env []string) {
	log, ok := r.Log.(maskedLog)
	if !ok {
		return
	}
	// ISSUE_KEY looks secret, but may hold the context's name, which is in its branch and its marker.
	isName := func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return value == r.Context.Name
	}
	log.LearnSecrets(slices.DeleteFunc(slices.Clone(env), isName))
}
