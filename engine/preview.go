package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/steps"
)

// preview returns the steps of each context that a plan would run. With blockedToo, it
// adds those of the selected contexts that wait for another.
func (e *Engine) preview(ctx context.Context, p *jobPlan, blockedToo bool) (map[*status.Context][]Step, error) {
	previews := make(map[*status.Context][]Step, assign.Walks(p.jobs))
	jobs := p.jobs
	if blockedToo {
		jobs = slices.Concat(jobs, assign.Blocked(p.selected, p.jobs))
	}
	for _, job := range jobs {
		runs := e.runsOf(p.snapshot.base, job)
		for i, task := range job.Tasks {
			if !task.Walks() {
				continue
			}
			planned, err := e.previewSteps(ctx, runs.forTask(i))
			if err != nil {
				return nil, invalid(ctx, fmt.Errorf("%s: %w", task.Context.Name, err))
			}
			previews[task.Context] = planned
		}
	}
	return previews, nil
}

func (e *Engine) previewSteps(ctx context.Context, run *steps.Run) ([]Step, error) {
	defer run.Close()
	var planned []Step
	run.Preview = true
	run.Observe = func(event steps.Event) {
		if event.Kind != steps.StepPlanned {
			return
		}
		planned = append(planned, Step{
			Index:           event.Index,
			Name:            event.Name,
			Command:         event.Command,
			Prompt:          event.Prompt,
			Run:             event.Script,
			DependsOnOutput: event.DependsOnOutput,
			MayAddSteps:     event.MayAddSteps,
		})
	}
	err := e.walk(ctx, run)
	return planned, err
}
