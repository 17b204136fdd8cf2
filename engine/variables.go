package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// outcomeVariables is that of a ledger entry whose data is a runVariables. A source may
// list other values, or nothing, by the time that a context's branch needs a repair.
const outcomeVariables workspace.Outcome = "variables"

// runVariables are those that some contexts ran with, less any that look secret.
type runVariables struct {
	// Given are the values of Lump.Given.
	Given    map[string]any              `json:"given,omitempty"`
	Contexts map[string]contextVariables `json:"contexts"`
}

type contextVariables struct {
	File      string         `json:"file,omitempty"`
	Variables map[string]any `json:"variables,omitempty"`
	// Replaces is the version of the marker that a redo was to replace. While the
	// context's marker is still of that version, the redo has not taken its place.
	Replaces string `json:"replaces,omitempty"`
}

// firstRuns tells what the runs that made a lump's markers had.
type firstRuns struct {
	lump *status.Lump
	// entries has those that name a context, oldest first.
	entries map[string][]*runVariables
}

func readFirstRuns(lump *status.Lump) firstRuns {
	runs := firstRuns{lump: lump, entries: map[string][]*runVariables{}}
	for _, entry := range lump.Facts.Ledger {
		if entry.Lump != lump.Name || entry.Outcome != outcomeVariables {
			continue
		}
		run := new(runVariables)
		decoder := json.NewDecoder(strings.NewReader(entry.Data))
		decoder.UseNumber()
		// An entry that cannot be read leaves its contexts with the variables that they have now.
		_ = decoder.Decode(run)
		for name := range run.Contexts {
			runs.entries[name] = append(runs.entries[name], run)
		}
	}
	return runs
}

// of returns the entry of the run that made a context's marker, or nil if it needed none.
func (f firstRuns) of(c *status.Context) *runVariables {
	for _, run := range slices.Backward(f.entries[c.Name]) {
		replaces := run.Contexts[c.Name].Replaces
		wasGivenUp := replaces != "" && replaces == f.lump.VersionOf(c)
		if !wasGivenUp {
			return run
		}
	}
	return nil
}

// context returns a copy of a context with the variables of its first run.
func (f firstRuns) context(c *status.Context) *status.Context {
	first := *c
	stored := contextVariables{File: c.File}
	if run := f.of(c); run != nil {
		stored = run.Contexts[c.Name]
	} else if !c.Listed {
		stored = variablesOfName(c.ReadableName())
	}
	first.File = stored.File
	// Equal values keep the types that the source gave them.
	if merged := overlaid(c.Variables, stored.Variables); !equalAsJSON(merged, c.Variables) {
		first.Variables = merged
	}
	return &first
}

// given returns, by a context's name, the variables that its first run was given, but
// for those that this one is.
func (f firstRuns) given(contexts []*status.Context, givenNow []string) map[string]map[string]any {
	byContext := map[string]map[string]any{}
	for _, c := range contexts {
		if run := f.of(c); run != nil {
			given := maps.Clone(run.Given)
			maps.DeleteFunc(given, func(name string, _ any) bool { return slices.Contains(givenNow, name) })
			byContext[c.Name] = given
		}
	}
	return byContext
}

// variablesOfName are those of a file, or of an item of a plain list. They follow from
// the context's name, so they need no entry.
func variablesOfName(name string) contextVariables {
	return contextVariables{File: name, Variables: map[string]any{"FILE": name, "DIR": path.Dir(name), "ITEM": name}}
}

func overlaid(under, over map[string]any) map[string]any {
	merged := make(map[string]any, len(under)+len(over))
	maps.Copy(merged, under)
	maps.Copy(merged, over)
	return merged
}

func equalAsJSON(a, b map[string]any) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
