package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/report"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/ui"
)

// standing is where a lump stands. If it has "repos", the plan is that of them all.
type standing struct {
	plan *engine.Plan
	// overview is nil for a lump that has no "repos".
	overview *repos.Overview
}

func statusOf(c *cli.Context, work project.Work, sel engine.Selection) (standing, error) {
	if set, ok := work.(*repos.Set); ok {
		return standingIn(set.Statuses(c.Context, sel))
	}
	plan, err := work.Status(c.Context, sel)
	return standing{plan: plan}, err
}

func planOf(c *cli.Context, work project.Work, sel engine.Selection, previews bool) (standing, error) {
	if set, ok := work.(*repos.Set); ok {
		return standingIn(set.Plans(c.Context, sel, previews))
	}
	makePlan := work.Plan
	if previews {
		makePlan = work.Preview
	}
	plan, err := makePlan(c.Context, sel)
	return standing{plan: plan}, err
}

func standingIn(overview *repos.Overview, err error) (standing, error) {
	if err != nil {
		return standing{}, err
	}
	return standing{plan: overview.All, overview: overview}, nil
}

// report returns the report of the plan, with what this machine has recorded.
func (s standing) report(records project.Records, again ui.Again) (*report.Report, error) {
	r, err := report.Gather(records, s.plan, again)
	if err != nil || s.overview == nil {
		return r, err
	}
	for _, row := range s.overview.Repos {
		if row.IsLeftOut() {
			r.LeftOut = append(r.LeftOut, row)
		}
	}
	return r, nil
}

// edit changes the plan, and that of each repository.
func (s standing) edit(change func(*engine.Plan)) {
	change(s.plan)
	if s.overview == nil {
		return
	}
	for _, row := range s.overview.Repos {
		if row.Plan != nil {
			change(row.Plan)
		}
	}
}

// These are the JSON of a lump's plan or status. Each embeds its main part, so that
// the keys of that stand at the top level.
type (
	planReport struct {
		*engine.Plan
		Failures []ui.FailureGroup `json:"failures,omitzero"`
	}
	reposReport struct {
		*repos.Overview
		Failures []ui.FailureGroup `json:"failures,omitzero"`
	}
)

// asJSON returns what --json prints. failures may be nil.
func (s standing) asJSON(failures []ui.FailureGroup) any {
	if s.overview != nil {
		return reposReport{s.overview, failures}
	}
	return planReport{s.plan, failures}
}
