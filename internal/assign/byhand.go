package assign

import (
	"fmt"
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
)

// ByHand returns, of the jobs that redo one selected context, the one that has it,
// with a person's work on it as its only task.
func ByHand(jobs []*Job, selected []*status.Context) (*Job, error) {
	if len(selected) != 1 {
		return nil, fmt.Errorf("that matches %s; name one", words.Count(len(selected), "context"))
	}
	c := selected[0]
	for _, job := range jobs {
		if i := slices.IndexFunc(job.Tasks, func(task Task) bool { return task.Context == c && task.Walks() }); i >= 0 {
			task := job.Tasks[i]
			task.ByHand = true
			job = job.WithoutTasks()
			job.Tasks = []Task{task}
			if needs := slices.DeleteFunc(slices.Clone(task.After), job.has); len(needs) > 0 {
				break
			}
			return job, nil
		}
	}
	switch {
	case len(c.WaitsFor) > 0:
		return nil, fmt.Errorf("%s waits for %s; do that first", c.Name, words.Few(c.WaitsFor))
	case !c.Listed:
		return nil, fmt.Errorf("the source no longer lists %s", c.Name)
	}
	return nil, fmt.Errorf("%s cannot be worked on now; `lump status` says why", c.Name)
}

func (j *Job) has(name string) bool {
	return slices.ContainsFunc(j.Has, func(c *status.Context) bool { return c.Name == name })
}
