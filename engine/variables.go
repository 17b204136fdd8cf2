package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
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
	// ID is what the context's marker names them by. Several runs, also in other clones,
	// may have made a marker for one context, and only one of those is on its branch.
	ID        string         `json:"id"`
	File      string         `json:"file,omitempty"`
	Variables map[string]any `json:"variables,omitempty"`
}

// firstRun is what one marker was made with.
type firstRun struct {
	context string
	own     contextVariables
	given   map[string]any
}

// firstRuns are by their IDs.
type firstRuns map[string]*firstRun

func readFirstRuns(lump *status.Lump) firstRuns {
	runs := firstRuns{}
	for _, entry := range lump.Facts.Ledger {
		if entry.Lump != lump.Name || entry.Outcome != outcomeVariables {
			continue
		}
		var run runVariables
		decoder := json.NewDecoder(strings.NewReader(entry.Data))
		decoder.UseNumber()
		// An entry that cannot be read counts as missing.
		_ = decoder.Decode(&run)
		for name, own := range run.Contexts {
			runs[own.ID] = &firstRun{context: name, own: own, given: run.Given}
		}
	}
	return runs
}

// pushedIDs returns those that a context's pushed commit names. It has several if a
// person has squashed markers.
func pushedIDs(c *status.Context) []string {
	if c.Evidence.Pushed == nil {
		return nil
	}
	return c.Evidence.Pushed.Commit.Variables()
}

// of returns what a context's pushed marker was made with, or nil if that is not recorded.
func (f firstRuns) of(c *status.Context) *firstRun {
	for _, id := range pushedIDs(c) {
		// The marker of a context that has been renamed still has the old name.
		if run := f[id]; run != nil && (run.context == c.Name || len(c.Evidence.Pushed.Commit.Markers) == 1) {
			return run
		}
	}
	return nil
}

// lacks reports whether a context's pushed marker names variables that are not in the ledger.
func (f firstRuns) lacks(c *status.Context) bool {
	return slices.ContainsFunc(pushedIDs(c), func(id string) bool { return f[id] == nil })
}

// context returns a copy of a context with the variables of its first run.
func (f firstRuns) context(c *status.Context) *status.Context {
	first := *c
	stored := contextVariables{File: c.File}
	if run := f.of(c); run != nil && run.context == c.Name {
		stored = run.own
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

// restoreGiven adds to a repair the variables that the first runs of a branch's contexts
// were given, but for those that this one is. The contexts are in the order of their
// commits. The branch's hooks get those of the last, whose run verified and pushed it.
func (f firstRuns) restoreGiven(repair *assign.Repair, contexts []*status.Context, givenNow []string) {
	if repair.Given == nil {
		repair.Given = map[string]map[string]any{}
	}
	var given map[string]any
	for _, c := range contexts {
		given = nil
		if run := f.of(c); run != nil {
			given = maps.Clone(run.given)
			maps.DeleteFunc(given, func(name string, _ any) bool { return slices.Contains(givenNow, name) })
		}
		repair.Given[c.Name] = given
	}
	repair.BranchGiven = overlaid(repair.BranchGiven, given)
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
