package engine

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/steps"
)

// newRun returns a run with all that comes from the lump.
func (e *Engine) newRun(at base) *steps.Run {
	l := &e.lump
	run := &steps.Run{
		Lump:          l.Name,
		LumpDir:       l.Dir,
		ProjectRoot:   e.repo.Root(),
		Workspace:     e.repo.Root(),
		WorkspaceKind: string(l.Workspace),
		BaseBranch:    at.branch,
		Variables:     l.Variables,
		Command:       l.Command,
		Commands:      l.Commands,
		Env:           l.Env,
		Shell:         l.Shell,
		Timeout:       l.Timeout,
		IdleTimeout:   l.IdleTimeout,
	}
	for key, value := range l.State {
		run.State.Set(key, deepCopy(value))
	}
	return run
}

// jobRuns makes the steps.Run of a job's hooks, and that of each of its contexts.
type jobRuns struct {
	engine   *Engine
	base     base
	job      *assign.Job
	members  []*status.Context
	contexts []steps.Context
}

func (e *Engine) runsOf(at base, job *assign.Job) jobRuns {
	members := job.Members()
	contexts := make([]steps.Context, len(members))
	for i, c := range members {
		contexts[i] = steps.Context{Name: c.Name, Variables: c.Variables}
	}
	return jobRuns{engine: e, base: at, job: job, members: members, contexts: contexts}
}

func (j jobRuns) newRun() *steps.Run {
	run := j.engine.newRun(j.base)
	run.Branch = j.job.Name
	run.Contexts = j.contexts
	return run
}

// forBranch returns the run of the branch's hooks, which sees what is equal
// across its contexts, and all of their owners.
func (j jobRuns) forBranch() *steps.Run {
	run := j.newRun()
	if repair := j.job.Repair; repair != nil {
		run.Variables = overlaid(run.Variables, repair.BranchGiven)
	}
	run.Group = j.job.Group
	run.Context = j.contexts[0]
	run.Owner = j.members[0].Owner
	if len(j.members) == 1 {
		return run
	}

	variables := maps.Clone(run.Context.Variables)
	owners := strings.Fields(run.Owner)
	for _, c := range j.members[1:] {
		if !c.Listed {
			continue
		}
		maps.DeleteFunc(variables, func(name string, value any) bool { return !reflect.DeepEqual(value, c.Variables[name]) })
		for owner := range strings.FieldsSeq(c.Owner) {
			if !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
	}
	run.Context = steps.Context{Variables: variables}
	run.Owner = strings.Join(owners, " ")
	return run
}

// forTask returns the run of the context at index in the job's tasks.
func (j jobRuns) forTask(index int) *steps.Run {
	return j.forMember(len(j.job.Has) + index)
}

// forMember returns the run of the context at index among all of the branch's.
func (j jobRuns) forMember(index int) *steps.Run {
	run := j.newRun()
	if repair := j.job.Repair; repair != nil {
		run.Variables = overlaid(run.Variables, repair.Given[j.members[index].Name])
	}
	run.Index = index
	run.Context = j.contexts[index]
	run.Group = j.members[index].Group
	run.Owner = j.members[index].Owner
	return run
}

// walk is the part of a context's run that a preview goes through too.
func (e *Engine) walk(ctx context.Context, run *steps.Run) error {
	if err := run.Hook(ctx, "setup", e.lump.Setup); err != nil {
		return err
	}
	if err := run.SetUp(ctx, e.commands...); err != nil {
		return err
	}
	_, err := run.Walk(ctx, e.lump.Steps...)
	return err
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
