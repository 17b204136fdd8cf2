package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Lumpcode gives a preset the restrictions that Lumpcode gives it, and the variables
// that only Lumpcode's presets read.
type Lumpcode struct {
	// Warn hears of each variable that has no effect, at every turn.
	Warn func(message string)
}

func (c *Lumpcode) apply(l *launch, p Preset) error {
	l.asLumpcode = true
	c.warnOfUnread(l, p)
	switch extra := variable(l.call, "extraArgs").(type) {
	case nil:
	case []any:
		l.args = append(l.args, texts(extra)...)
	default:
		return errors.New(`extraArgs must be a list of arguments, such as ["--max-turns", "3"]`)
	}
	return nil
}

func (c *Lumpcode) warnOfUnread(l *launch, p Preset) {
	for _, key := range slices.Sorted(maps.Keys(l.permissions)) {
		if !slices.Contains(p.permissions, key) {
			c.Warn(fmt.Sprintf("agentPermissions.%s has no effect on %s; it is for another agent", key, p.Name))
		}
	}
	for _, name := range []string{"newChat", "chatIdIndex"} {
		if l.call.Run.Variables[name] != nil {
			c.Warn(name + " has no effect in lumpVariables; move it to a step's stepVariables")
		}
	}
	if variable(l.call, "outputDetail") != nil {
		c.Warn("outputDetail has no effect; --verbose shows an agent's output, and `lump logs` always has it")
	}
}
