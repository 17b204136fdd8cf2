package engine

import (
	"context"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/status"
)

// confirmKept asks about the work of earlier runs that a plan takes along although its
// selection does not name it, and plans again without that if it is not wanted.
func (r *runner) confirmKept(ctx context.Context, plan *jobPlan, confirm func(*Plan) bool) (*jobPlan, error) {
	unnamed := *plan
	unnamed.jobs = assign.Unnamed(plan.jobs, plan.selected, assign.Selection(r.selection))
	if confirm == nil || len(unnamed.jobs) == 0 || confirm(r.engine.describe(&unnamed, nil)) {
		return plan, nil
	}
	for _, job := range unnamed.jobs {
		r.results.markTried(slices.DeleteFunc(job.Members(), func(c *status.Context) bool { return c.Status.Undone() }))
	}
	return r.engine.plan(ctx, plan.snapshot, r.selection, r.results.triedContexts())
}
