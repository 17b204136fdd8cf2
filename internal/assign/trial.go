package assign

import (
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Trials returns a job for each context that does it from the base, whatever git holds about it.
func Trials(lump, prefix string, list []*status.Context) []*Job {
	jobs := make([]*Job, len(list))
	for i, c := range list {
		fresh := *c
		fresh.Status = status.ToDo
		fresh.Evidence = new(status.Evidence)
		jobs[i] = &Job{
			Kind:  Trial,
			Name:  prefix + lump + "/" + workspace.Slug(c.Name),
			Group: c.Group,
			Tasks: []Task{{Context: &fresh, Action: Run}},
		}
	}
	return jobs
}
