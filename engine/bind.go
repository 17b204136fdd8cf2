package engine

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lump/lump/steps"
)

// newRun returns a run with all that comes from the lump.
func (e *Engine) newRun(s *survey) *steps.Run {
	l := &e.lump
	return &steps.Run{
		Lump: l.Name, LumpDir: l.Dir, ProjectRoot: e.repo.Root(), Workspace: e.repo.Root(), WorkspaceKind: string(l.Workspace),
		BaseBranch: s.baseBranch, Variables: l.Variables, Command: l.Command, Commands: l.Commands,
		Env: l.Env, Shell: l.Shell, Timeout: l.Timeout, IdleTimeout: l.IdleTimeout,
	}
}

// branchRun returns the run of a branch's hooks, which sees what is equal
// across its contexts.
func (e *Engine) branchRun(s *survey, b *batch) *steps.Run {
	run, members := e.newRun(s), b.members()
	run.Branch, run.Group, run.Owner, run.Context = b.name, b.group, members[0].owner, members[0].forSteps()
	run.Contexts = make([]steps.Context, len(members))
	if len(members) > 1 {
		run.Context = steps.Context{Variables: maps.Clone(run.Context.Variables)}
	}
	for i, it := range members {
		if run.Contexts[i] = it.forSteps(); i == 0 || !it.listed {
			continue
		}
		maps.DeleteFunc(run.Context.Variables, func(name string, value any) bool { return !reflect.DeepEqual(value, it.Variables[name]) })
		for owner := range strings.FieldsSeq(it.owner) {
			if !slices.Contains(strings.Fields(run.Owner), owner) {
				run.Owner = strings.TrimSpace(run.Owner + " " + owner)
			}
		}
	}
	e.seed(run)
	return run
}

// contextRun returns the run of the context at index in b.todo. shared is the branch's run.
func (e *Engine) contextRun(s *survey, shared *steps.Run, b *batch, index int) *steps.Run {
	it, run := b.todo[index], e.newRun(s)
	run.Branch, run.Contexts, run.Index = b.name, shared.Contexts, len(b.have)+index
	run.Context, run.Group, run.Owner = it.forSteps(), it.group, it.owner
	e.seed(run)
	return run
}

func (e *Engine) seed(run *steps.Run) {
	for key, value := range e.lump.State {
		run.State.Set(key, deepCopy(value))
	}
}

func deepCopy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		clone := make(map[string]any, len(value))
		for key, element := range value {
			clone[key] = deepCopy(element)
		}
		return clone
	case []any:
		clone := make([]any, len(value))
		for i, element := range value {
			clone[i] = deepCopy(element)
		}
		return clone
	}
	return value
}
