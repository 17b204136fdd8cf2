package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// Run is the engine's, for all repositories. It first reads them all, and then runs in
// those that have something to do.
func (s *Set) Run(ctx context.Context, opts engine.RunOptions) (*engine.Summary, error) {
	if s.loaded.Lump.Disabled {
		return s.refuseDisabled()
	}
	round := s.newRound()
	surveys, err := s.surveyRun(ctx, opts.Selection, call{})
	if err != nil {
		return nil, err
	}
	if len(surveys) == 0 && s.Err() != nil {
		return nil, s.Err()
	}
	kept := s.joinPlans(surveys, func(found *survey) *engine.Plan { return found.Kept })
	wantsKept := opts.ConfirmKept == nil || len(kept.Branches) == 0 || opts.ConfirmKept(kept)
	if opts.Confirm != nil && !opts.Confirm(s.joinPlans(surveys, func(found *survey) *engine.Plan { return found.Plan })) {
		return nil, context.Cause(ctx)
	}
	total := 0
	for _, found := range surveys {
		total += walks(found.Plan)
		// Where a run starts, its own summary takes the place of this one.
		found.Summary.Stopped = found.Hindrance
	}
	s.emit(engine.Event{Kind: engine.RunStarted, Total: total})
	hasWork := func(found *survey) bool {
		if opts.Sample > 0 {
			return found.share.Sample > 0
		}
		return walks(found.Plan) > 0 || found.HasChores || found.member.holdsWork()
	}
	round.each(ctx, surveys, hasWork, func(e *engine.Engine, found *survey) (*engine.Summary, error) {
		own := opts
		own.Selection = found.share.Selection
		own.Confirm = nil
		own.ConfirmKept = func(*engine.Plan) bool { return wantsKept }
		return e.Run(ctx, own)
	})
	return round.end(ctx, surveys)
}

func (s *Set) refuseDisabled() (*engine.Summary, error) {
	summary := &engine.Summary{Lump: s.loaded.Lump.Name, Workspace: engine.WorkspaceWorktree, Stopped: "the lump is disabled; to run it, change the setting that disables it"}
	s.emit(engine.Event{Kind: engine.RunFinished, Summary: summary})
	return summary, nil
}

// round is one command's work in the repositories, from its start to its summary.
type round struct {
	set     *Set
	team    *engine.Team
	started time.Time
	dryRun  bool
	// ended has the error of each repository that got under way.
	ended []error
	// refusal is a mistake of the lump, or a lock, that kept a repository from starting.
	refusal error
}

func (s *Set) newRound() *round {
	return &round{set: s, team: engine.NewTeam(s.loaded.Lump.Jobs), started: time.Now()}
}

// each does some work in the repositories that need it, several at a time, until the team
// has stopped. The summary that it gives takes the place of the survey's.
func (r *round) each(ctx context.Context, surveys []*survey, needsIt func(*survey) bool, work func(*engine.Engine, *survey) (*engine.Summary, error)) {
	surveys = slices.DeleteFunc(slices.Clone(surveys), func(found *survey) bool { return !needsIt(found) })
	ended, refused := make([]error, len(surveys)), make([]error, len(surveys))
	r.team.Each(ctx, len(surveys), func(i int) {
		found := surveys[i]
		var summary *engine.Summary
		err := r.set.visit(ctx, found.member, call{access: toChange, team: r.team}, func(e *engine.Engine) (err error) {
			summary, err = work(e, found)
			return err
		})
		_, isHeld := errors.AsType[*workspace.HeldError](err)
		switch {
		case summary != nil:
			found.Summary = summary
			ended[i] = err
		case err == nil || ctx.Err() != nil:
		case isInvalid(err) || isHeld:
			// Every other repository would be refused too, or is the other process's to do.
			refused[i] = err
			r.team.Stop(err)
		default:
			r.set.fail(found.member, err)
		}
	})
	r.ended = append(r.ended, ended...)
	r.refusal = cmp.Or(r.refusal, cmp.Or(refused...))
}

// end adds up the summaries, and returns the gravest of the errors.
func (r *round) end(ctx context.Context, surveys []*survey) (*engine.Summary, error) {
	s := r.set
	all := &engine.Summary{
		Lump:      s.loaded.Lump.Name,
		Base:      s.base(surveys),
		Remote:    defaults.Remote,
		Workspace: engine.WorkspaceWorktree,
		Push:      s.loaded.Lump.Push,
		DryRun:    r.dryRun,
		Contexts:  []engine.ContextResult{},
		Branches:  []engine.BranchResult{},
		Unready:   map[engine.BranchState]int{},
		Counts:    map[engine.Status]int{},
		Seconds:   time.Since(r.started).Seconds(),
	}
	stoppedIn := map[string][]string{}
	for _, found := range surveys {
		if found.member.isOut() {
			continue
		}
		addSummary(all, found.member, found.Summary)
		if why := found.Summary.Stopped; why != "" {
			stoppedIn[why] = append(stoppedIn[why], found.member.name)
		}
	}
	didNothing := len(all.Contexts)+len(all.Branches)+len(all.Upkeep) == 0
	if r.refusal != nil && didNothing {
		return nil, r.refusal
	}
	if err := s.checkSomeIsWritable(); err != nil {
		return nil, err
	}
	why, stop := r.team.Ending(ctx, all.Counts[engine.ToDo] > 0)
	all.Stopped = s.Mask(cmp.Or(why, commonest(stoppedIn)))
	s.emit(engine.Event{Kind: engine.RunFinished, Summary: all})
	return all, gravest(ctx, append(r.ended, stop, s.Err()))
}

func addSummary(all *engine.Summary, m *member, one *engine.Summary) {
	for _, result := range one.Contexts {
		result.Name = m.qualify(result.Name)
		all.Contexts = append(all.Contexts, result)
	}
	for _, result := range one.Sample {
		result.Name = m.qualify(result.Name)
		all.Sample = append(all.Sample, result)
	}
	for _, result := range one.Branches {
		result.Name = m.qualify(result.Name)
		all.Branches = append(all.Branches, result)
	}
	for _, result := range one.Upkeep {
		result.Branch = m.qualify(result.Branch)
		all.Upkeep = append(all.Upkeep, result)
	}
	addCounts(all.Counts, one.Counts)
	addCounts(all.Unready, one.Unready)
	all.Repeats += one.Repeats
	all.Unapproved += one.Unapproved
	all.GaveUp += one.GaveUp
	all.Usage = all.Usage.Add(one.Usage)
}

// commonest returns the reason for stopping that most repositories have, and names them.
func commonest(stoppedIn map[string][]string) string {
	var chosen string
	for why, repos := range stoppedIn {
		if cmp.Or(cmp.Compare(len(repos), len(stoppedIn[chosen])), cmp.Compare(why, chosen)) > 0 {
			chosen = why
		}
	}
	if chosen == "" {
		return ""
	}
	return fmt.Sprintf("in %s: %s", words.Few(stoppedIn[chosen]), chosen)
}

// gravest keeps a failure from being hidden behind the milder exit code of the budget.
func gravest(ctx context.Context, errs []error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil && !errors.Is(err, engine.ErrBudget) }); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

// checkSomeIsWritable takes it for a fault of the credentials if no repository can be changed.
func (s *Set) checkSomeIsWritable() error {
	isReadOnly := func(m *member) bool { return m.skipped == isReadOnly }
	if !slices.ContainsFunc(s.members, isReadOnly) || slices.ContainsFunc(s.members, func(m *member) bool { return m.skipped == "" }) {
		return nil
	}
	return errors.New("none of the repositories can be pushed to, so nothing was done; use credentials that may write to them")
}
