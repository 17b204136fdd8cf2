package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/template"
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
}

// firstRuns has, by a context's name, the entry of the run that made its marker.
type firstRuns map[string]*runVariables

func readFirstRuns(lump *status.Lump) firstRuns {
	runs := firstRuns{}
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
			runs[name] = run
		}
	}
	return runs
}

// context returns a copy of a context with the variables of its first run.
func (f firstRuns) context(c *status.Context) *status.Context {
	first := *c
	stored := contextVariables{File: c.File}
	if run := f[c.Name]; run != nil {
		stored = run.Contexts[c.Name]
	} else if !c.Listed {
		stored = variablesOfFile(c.ReadableName())
	}
	first.File = stored.File
	// Equal values keep the types that the source gave them.
	if merged := overlaid(c.Variables, stored.Variables); !equalAsJSON(merged, c.Variables) {
		first.Variables = merged
	}
	return &first
}

// given returns the variables that the contexts' first run was given, but for those that this one is.
func (f firstRuns) given(contexts []*status.Context, givenNow []string) map[string]any {
	given := map[string]any{}
	for _, c := range contexts {
		if run := f[c.Name]; run != nil {
			maps.Copy(given, run.Given)
		}
	}
	maps.DeleteFunc(given, func(name string, _ any) bool { return slices.Contains(givenNow, name) })
	return given
}

// variablesOfFile are those that contexts.Files gives. They follow from the name, so they need no entry.
func variablesOfFile(file string) contextVariables {
	return contextVariables{File: file, Variables: map[string]any{"FILE": file, "DIR": path.Dir(file)}}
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

// rememberVariables records those of the contexts that have run, and of those that a
// run which was cut off left without an entry.
func (e *Engine) rememberVariables(ctx context.Context, s *snapshot, ran []ContextResult) {
	if err := e.appendVariables(ctx, s, ran); err != nil {
		e.warnf("the variables of this run are not recorded, so a repair will go by those of its own time: %v", err)
	}
}

func (e *Engine) appendVariables(ctx context.Context, s *snapshot, ran []ContextResult) error {
	isPlain := func(c *status.Context) bool {
		return len(c.Variables) == 0 || equalAsJSON(c.Variables, variablesOfFile(c.ReadableName()).Variables)
	}
	given := maps.Clone(e.lump.Variables)
	maps.DeleteFunc(given, func(name string, _ any) bool { return !slices.Contains(e.lump.Given, name) })
	run := runVariables{Given: e.withoutSecrets(given), Contexts: map[string]contextVariables{}}
	add := func(c *status.Context) {
		run.Contexts[c.Name] = contextVariables{File: c.File, Variables: e.withoutSecrets(c.Variables)}
	}

	known := readFirstRuns(s.lump)
	for _, result := range ran {
		c := s.lump.Named(result.Name)
		if c != nil && result.Status == Committed && (!isPlain(c) || len(run.Given) > 0 || known[c.Name] != nil) {
			add(c)
		}
	}
	for _, c := range s.lump.Contexts {
		isUnmerged := c.Status == status.Committed || c.Status == status.BranchPushed
		if isUnmerged && known[c.Name] == nil && !isPlain(c) {
			add(c)
		}
	}
	if len(run.Contexts) == 0 {
		return nil
	}
	data, err := json.Marshal(run)
	if err != nil {
		return err
	}
	return e.appendLedger(ctx, s, workspace.Entry{Outcome: outcomeVariables, Data: string(data)})
}

// withoutSecrets also leaves out the values that JSON cannot hold.
func (e *Engine) withoutSecrets(variables map[string]any) map[string]any {
	kept := maps.Clone(variables)
	maps.DeleteFunc(kept, func(name string, value any) bool {
		text := template.Text(value)
		_, err := json.Marshal(value)
		return err != nil || e.Mask(text) != text || len(record.Secrets([]string{name + "=" + text}, 1)) > 0
	})
	return kept
}
