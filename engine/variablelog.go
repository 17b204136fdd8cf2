package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/workspace"
)

// variableLog records in the ledger the variables that a job's contexts run with. It does
// so before their markers exist, so however a run ends, no marker lacks its variables.
type variableLog struct {
	engine   *Engine
	snapshot *snapshot
	job      *assign.Job
	// newContexts guards the one entry that all of the job's new contexts share.
	newContexts sync.Once
}

// record puts a task's variables in the ledger, and returns the ID that its marker is to
// name them by. That is "" if they need no entry.
func (l *variableLog) record(ctx context.Context, task assign.Task) string {
	c := task.Context
	if l.job.Kind == assign.Trial || l.job.Kind == assign.InPlace {
		// These leave no branch to repair.
		return ""
	}
	if old := unmergedMarker(c); old != nil && task.ByHand {
		// The person goes on from the edits of the first run.
		return cmp.Or(old.Variables()...)
	}
	given := l.given(c)
	id := l.variablesOf(c, given).ID
	switch {
	case id == "":
	case task.Action == assign.Run && l.job.Repair == nil:
		l.newContexts.Do(func() { l.append(ctx, given, l.job.Tasks...) })
	default:
		l.append(ctx, given, task)
	}
	return id
}

// unmergedMarker returns nil if the context has none.
func unmergedMarker(c *status.Context) *workspace.Commit {
	switch c.Status {
	case status.Committed:
		return c.Evidence.Unpushed()
	case status.BranchPushed:
		return c.Evidence.Pushed.Commit
	default:
		return nil
	}
}

// given returns the lump's variables that are set for this run alone, or were for the one that it repairs.
func (l *variableLog) given(c *status.Context) map[string]any {
	lump := &l.engine.lump
	given := maps.Clone(lump.Variables)
	maps.DeleteFunc(given, func(name string, _ any) bool { return !slices.Contains(lump.Given, name) })
	if l.job.Repair != nil {
		given = overlaid(given, l.job.Repair.Given[c.Name])
	}
	return l.engine.withoutSecrets(given)
}

// variablesOf returns none if a repair can tell them from the context's name.
func (l *variableLog) variablesOf(c *status.Context, given map[string]any) contextVariables {
	ofName := variablesOfName(c.ReadableName()).Variables
	if len(given) == 0 && equalAsJSON(overlaid(ofName, c.Variables), ofName) {
		return contextVariables{}
	}
	own := contextVariables{File: c.File, Variables: l.engine.withoutSecrets(c.Variables)}
	// withoutSecrets has left only what JSON can hold.
	all, _ := json.Marshal(runVariables{Given: given, Contexts: map[string]contextVariables{c.Name: own}})
	sum := sha256.Sum256(all)
	own.ID = hex.EncodeToString(sum[:6])
	return own
}

// append makes one entry for those of the tasks that need one.
func (l *variableLog) append(ctx context.Context, given map[string]any, tasks ...assign.Task) {
	run := runVariables{Given: given, Contexts: map[string]contextVariables{}}
	for _, task := range tasks {
		if own := l.variablesOf(task.Context, given); own.ID != "" {
			run.Contexts[task.Context.Name] = own
		}
	}
	data, err := json.Marshal(run)
	if err == nil {
		err = l.engine.appendLedger(ctx, l.snapshot, workspace.Entry{Outcome: outcomeVariables, Data: string(data)})
	}
	if err != nil {
		l.engine.warnf("the variables of %s are not recorded, so a repair will go by those of its own time: %v", l.job.Name, err)
	}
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
