package repos

import (
	"cmp"
	"context"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/steps"
)

// Overview is where a lump stands in each of its repositories.
type Overview struct {
	Lump   string                `json:"lump"`
	Counts map[engine.Status]int `json:"counts"`
	Usage  steps.Usage           `json:"usage"`
	Repos  []Row                 `json:"repos"`
	// All has the repositories' plans as one.
	All *engine.Plan `json:"-"`
}

// Row is one repository of an Overview. It has a plan, or says why not. The plan is
// embedded so that its keys stand beside the others in JSON.
type Row struct {
	Repo    string `json:"repo"`
	Skipped string `json:"skipped,omitempty"`
	Error   string `json:"error,omitempty"`
	*engine.Plan
}

// IsLeftOut reports whether the repository was skipped or met an error.
func (r Row) IsLeftOut() bool { return r.Skipped != "" || r.Error != "" }

// Statuses is Status, with a row for each repository.
func (s *Set) Statuses(ctx context.Context, sel engine.Selection) (*Overview, error) {
	surveys, err := s.surveyAll(ctx, sel, call{}, planned((*engine.Engine).Status))
	if err != nil {
		return nil, err
	}
	return s.overview(sel, surveys), nil
}

// Plans is Plan, or with previews Preview, with a row for each repository.
func (s *Set) Plans(ctx context.Context, sel engine.Selection, previews bool) (*Overview, error) {
	surveys, err := s.surveyRun(ctx, sel, call{fetchesOnce: true})
	if err == nil && previews {
		err = s.replan(ctx, slices.DeleteFunc(slices.Clone(surveys), func(found *survey) bool { return walks(found.Plan) == 0 }), (*engine.Engine).Preview)
	}
	if err != nil {
		return nil, err
	}
	return s.overview(sel, surveys), nil
}

// Status is the engine's, for all repositories.
func (s *Set) Status(ctx context.Context, sel engine.Selection) (*engine.Plan, error) {
	return allOf(s.Statuses(ctx, sel))
}

// Plan is the engine's, for all repositories. Unlike that it fetches those that the Set
// has not fetched yet, since no one else does in lump's clones.
func (s *Set) Plan(ctx context.Context, sel engine.Selection) (*engine.Plan, error) {
	return allOf(s.Plans(ctx, sel, false))
}

// Preview is to Plan as the engine's is to its own.
func (s *Set) Preview(ctx context.Context, sel engine.Selection) (*engine.Plan, error) {
	return allOf(s.Plans(ctx, sel, true))
}

func allOf(overview *Overview, err error) (*engine.Plan, error) {
	if err != nil {
		return nil, err
	}
	return overview.All, nil
}

func (s *Set) overview(sel engine.Selection, surveys []*survey) *Overview {
	plans := map[*member]*engine.Plan{}
	for _, found := range surveys {
		plans[found.member] = found.Plan
	}
	all := s.joinPlans(surveys, func(found *survey) *engine.Plan { return found.Plan })
	overview := &Overview{Lump: all.Lump, Counts: all.Counts, Usage: all.Usage, Repos: []Row{}, All: all}
	for _, m := range s.members {
		_, isSelected := s.shareOf(m, sel)
		switch {
		case m.failure != nil:
			overview.Repos = append(overview.Repos, Row{Repo: m.name, Error: s.Mask(m.failure.Error())})
		case isSelected && (m.skipped != "" || plans[m] != nil):
			overview.Repos = append(overview.Repos, Row{Repo: m.name, Skipped: m.skipped, Plan: plans[m]})
		}
	}
	return overview
}

// joinPlans makes one plan of one from each survey, which may be nil.
func (s *Set) joinPlans(surveys []*survey, planOf func(*survey) *engine.Plan) *engine.Plan {
	lump := s.loaded.Lump
	all := &engine.Plan{
		Lump:      lump.Name,
		Base:      s.base(surveys),
		Remote:    defaults.Remote,
		Workspace: engine.WorkspaceWorktree,
		Push:      lump.Push,
		Disabled:  lump.Disabled,
		Ended:     len(surveys) > 0,
		Counts:    map[engine.Status]int{},
		Contexts:  []engine.Context{},
	}
	var payments []engine.Spend
	for _, found := range surveys {
		plan, m := planOf(found), found.member
		if plan == nil {
			continue
		}
		all.Ended = all.Ended && plan.Ended
		all.OpenBranches += plan.OpenBranches
		all.MaxOpenBranches = plan.MaxOpenBranches
		all.Order = plan.Order
		all.Usage = all.Usage.Add(plan.Usage)
		if plan.AsOf.After(all.AsOf) {
			all.AsOf = plan.AsOf
		}
		addCounts(all.Counts, plan.Counts)
		payments = append(payments, increments(plan.Spend)...)
		for _, c := range plan.Contexts {
			s.remember(m, c.Commit)
			all.Contexts = append(all.Contexts, contextIn(m, c))
		}
		for _, branch := range plan.Branches {
			branch.Name = m.qualify(branch.Name)
			branch.Contexts = m.qualifyAll(branch.Contexts)
			branch.Has = m.qualifyAll(branch.Has)
			all.Branches = append(all.Branches, branch)
		}
		if plan.Open != nil && all.Open == nil {
			all.Open = []engine.OpenBranch{}
		}
		all.Open = append(all.Open, branchesIn(m, plan.Open)...)
	}
	all.Spend = runningTotals(payments)
	return all
}

// base stands where a plan or a summary names its base branch.
func (s *Set) base(surveys []*survey) string {
	var bases []string
	for _, found := range surveys {
		bases = append(bases, found.Plan.Base)
	}
	if bases = slices.Compact(bases); len(bases) == 1 {
		return bases[0]
	}
	return cmp.Or(s.loaded.Lump.BaseBranch, "each default branch")
}

func contextIn(m *member, c engine.Context) engine.Context {
	c.Name = m.qualify(c.Name)
	c.WaitsFor = m.qualifyAll(c.WaitsFor)
	if c.Branch != "" {
		c.Branch = m.qualify(c.Branch)
	}
	if c.File != "" {
		c.File = m.name + "/" + c.File
	}
	return c
}

func branchesIn(m *member, branches []engine.OpenBranch) []engine.OpenBranch {
	qualified := slices.Clone(branches)
	for i := range qualified {
		qualified[i].Branch = m.qualify(qualified[i].Branch)
		qualified[i].Contexts = m.qualifyAll(qualified[i].Contexts)
	}
	return qualified
}

func addCounts[K comparable](total, more map[K]int) {
	for key, count := range more {
		total[key] += count
	}
}

// increments returns what each of some running totals adds to the one before it.
func increments(totals []engine.Spend) []engine.Spend {
	added := slices.Clone(totals)
	for i := 1; i < len(totals); i++ {
		before := totals[i-1].Usage
		added[i].Usage = added[i].Usage.Add(steps.Usage{InputTokens: -before.InputTokens, OutputTokens: -before.OutputTokens, USD: -before.USD})
	}
	return added
}

func runningTotals(payments []engine.Spend) []engine.Spend {
	slices.SortStableFunc(payments, func(a, b engine.Spend) int { return a.Time.Compare(b.Time) })
	for i := 1; i < len(payments); i++ {
		payments[i].Usage = payments[i].Usage.Add(payments[i-1].Usage)
	}
	return payments
}
