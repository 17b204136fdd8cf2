package engine

import (
	"context"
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
	engine    *Engine
	publisher *publisher
	snapshot  *snapshot
	job       *assign.Job
	earlier   func() firstRuns
	// newContexts guards the one entry of the contexts that have no marker yet.
	newContexts sync.Once
}

// beforeMarker makes sure that a task's variables are in the ledger.
func (l *variableLog) beforeMarker(ctx context.Context, task assign.Task) {
	hasMarker := task.Context.Status == status.Committed || task.Context.Status == status.BranchPushed
	switch {
	case l.job.Kind == assign.Trial || l.job.Kind == assign.InPlace:
		// These leave no branch to repair.
	case l.job.Repair != nil:
		l.repeat(ctx, task.Context)
	case task.ByHand && hasMarker:
		// The person goes on from the edits of the first run.
	case task.Action == assign.Run:
		l.newContexts.Do(func() {
			l.record(ctx, slices.DeleteFunc(slices.Clone(l.job.Tasks), func(t assign.Task) bool { return t.Action != assign.Run })...)
		})
	default:
		// A context that runs again may fail and keep its old marker, so it is not recorded ahead.
		l.record(ctx, task)
	}
}

// record makes one entry for those of the tasks that need one.
func (l *variableLog) record(ctx context.Context, tasks ...assign.Task) {
	e := l.engine
	given := maps.Clone(e.lump.Variables)
	maps.DeleteFunc(given, func(name string, _ any) bool { return !slices.Contains(e.lump.Given, name) })
	run := runVariables{Given: e.withoutSecrets(given), Contexts: map[string]contextVariables{}}
	for _, task := range tasks {
		c := task.Context
		if len(run.Given) > 0 || l.needsEntry(c) {
			run.Contexts[c.Name] = l.variablesOf(c)
		}
	}
	if len(run.Contexts) > 0 {
		l.append(ctx, run)
	}
}

// repeat records a context's variables once more before a repair gives its marker
// another version, if which of its entries counts depends on that.
func (l *variableLog) repeat(ctx context.Context, c *status.Context) {
	earlier := l.earlier()
	isOfRedo := func(run *runVariables) bool { return run.Contexts[c.Name].Replaces != "" }
	if !slices.ContainsFunc(earlier.entries[c.Name], isOfRedo) {
		return
	}
	again := runVariables{Contexts: map[string]contextVariables{
		c.Name: {File: c.File, Variables: l.engine.withoutSecrets(c.Variables)},
	}}
	if run := earlier.of(c); run != nil {
		again.Given = run.Given
	}
	l.append(ctx, again)
}

func (l *variableLog) append(ctx context.Context, run runVariables) {
	data, err := json.Marshal(run)
	if err == nil {
		err = l.publisher.appendLedgerAhead(ctx, l.snapshot, workspace.Entry{Outcome: outcomeVariables, Data: string(data)})
	}
	if err != nil {
		l.engine.warnf("the variables of %s are not recorded, so a repair will go by those of its own time: %v", l.job.Name, err)
	}
}

// needsEntry reports whether a repair would get a context's own variables wrong without a new one.
func (l *variableLog) needsEntry(c *status.Context) bool {
	ofName := variablesOfName(c.ReadableName()).Variables
	followFromName := equalAsJSON(overlaid(ofName, c.Variables), ofName)
	return !followFromName || len(l.earlier().entries[c.Name]) > 0
}

func (l *variableLog) variablesOf(c *status.Context) contextVariables {
	variables := contextVariables{File: c.File, Variables: l.engine.withoutSecrets(c.Variables)}
	if old := l.snapshot.lump.VersionOf(c); old != "" && old != l.engine.versionOf(c) {
		variables.Replaces = old
	}
	return variables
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
