package worker

import (
	"time"

	"github.com/lump/lump/internal/project"
)

// slots remembers how far each job's own schedule has been served. A tick may fail
// before it gets to a job, so the start of the last tick does not tell.
type slots struct {
	// listed is when the last tick began that could list all the lumps.
	listed time.Time
	served map[string]time.Time
}

// since returns the time after which a job's schedule must come due for it to run.
// It is zero until a tick has listed that job, or all of them.
func (s *slots) since(job project.Job) time.Time {
	if served, known := s.served[job.String()]; known {
		return served
	}
	return s.listed
}

// serve notes that the tick that began at a time has run a job or passed it over.
func (s *slots) serve(job project.Job, began time.Time) {
	if s.served == nil {
		s.served = map[string]time.Time{}
	}
	s.served[job.String()] = began
}

// listAll notes that these are all the jobs, and forgets any others.
func (s *slots) listAll(jobs []project.Job, began time.Time) {
	served := make(map[string]time.Time, len(jobs))
	for _, job := range jobs {
		served[job.String()] = s.since(job)
	}
	s.served = served
	s.listed = began
}
