package repos

import (
	"context"
	"errors"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lump/lump/engine"
)

// fetchesAtOnce is how many repositories are read at a time.
const fetchesAtOnce = 8

// survey is what one repository has of a selection.
type survey struct {
	member *member
	share  share
	engine.Outlook
}

// A reading asks an engine about a selection, and changes nothing.
type reading func(*engine.Engine, context.Context, engine.Selection) (engine.Outlook, error)

// planned makes a reading of a method that gives a plan.
func planned(method func(*engine.Engine, context.Context, engine.Selection) (*engine.Plan, error)) reading {
	return func(e *engine.Engine, ctx context.Context, sel engine.Selection) (engine.Outlook, error) {
		plan, err := method(e, ctx, sel)
		return engine.Outlook{Plan: plan}, err
	}
}

// surveyAll reads the repositories that a selection is about, and returns those that could be read.
func (s *Set) surveyAll(ctx context.Context, sel engine.Selection, how call, read reading) ([]*survey, error) {
	var surveys []*survey
	for _, m := range s.members {
		own, isSelected := s.shareOf(m, sel)
		if isSelected && m.skipped != "" {
			s.tellSkipped(m)
		}
		if isSelected {
			surveys = append(surveys, &survey{member: m, share: own})
		}
	}
	errs := inParallel(surveys, func(found *survey) error {
		if found.member.isOut() {
			return nil
		}
		return s.visit(ctx, found.member, how, func(e *engine.Engine) (err error) {
			found.member.isFetched = true
			for found.share.selectsAny(sel) {
				if found.Outlook, err = read(e, ctx, found.share.Selection); !found.share.drop(err) {
					return err
				}
			}
			return nil
		})
	})
	if err := s.takeFailures(ctx, surveys, errs); err != nil {
		return nil, err
	}
	if err := s.checkMatched(sel, surveys); err != nil {
		return nil, err
	}
	surveys = slices.DeleteFunc(surveys, func(found *survey) bool { return found.Plan == nil })
	if s.whyNoContexts != "" && !slices.ContainsFunc(surveys, func(found *survey) bool { return len(found.Plan.Contexts) > 0 }) {
		s.warn("", s.whyNoContexts)
	}
	return surveys, nil
}

// inParallel returns what read returns for each survey.
func inParallel(surveys []*survey, read func(*survey) error) []error {
	errs := make([]error, len(surveys))
	var readers errgroup.Group
	readers.SetLimit(fetchesAtOnce)
	for i, found := range surveys {
		readers.Go(func() error {
			errs[i] = read(found)
			return nil
		})
	}
	_ = readers.Wait()
	return errs
}

// takeFailures takes out each repository that has an error. But if all that were read
// find the same mistake in the lump, it returns that.
func (s *Set) takeFailures(ctx context.Context, surveys []*survey, errs []error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var mistake error
	allAgree := true
	for i, err := range errs {
		if isInvalid(err) && (mistake == nil || mistake.Error() == err.Error()) {
			mistake = err
		} else if !surveys[i].member.isOut() && !errors.Is(err, errEmpty) {
			allAgree = false
		}
	}
	if mistake != nil && allAgree {
		return mistake
	}
	for i, err := range errs {
		if err != nil {
			s.fail(surveys[i].member, err)
		}
	}
	return nil
}

func isInvalid(err error) bool {
	_, invalid := errors.AsType[*engine.InvalidError](err)
	return invalid
}

// surveyRun is surveyAll for a run, whose limit or sample it shares out among the repositories.
func (s *Set) surveyRun(ctx context.Context, sel engine.Selection, how call) ([]*survey, error) {
	// A selection with a limit or a sample has rules of its own, so the first look lifts them and does not drop them.
	whole := sel
	if sel.Limit > 0 {
		whole.Limit = math.MaxInt
	}
	if sel.Sample > 0 {
		whole.Sample = math.MaxInt
	}
	surveys, err := s.surveyAll(ctx, whole, how, (*engine.Engine).Look)
	if err == nil && sel.Sample > 0 {
		err = s.replan(ctx, shareSample(surveys, sel.Sample), (*engine.Engine).Plan)
	}
	if err == nil && sel.Limit > 0 {
		err = s.replan(ctx, shareLimit(surveys, sel.Limit), (*engine.Engine).Plan)
	}
	return slices.DeleteFunc(surveys, func(found *survey) bool { return found.member.isOut() }), err
}

// replan gives some surveys a new plan of their share, with no fetch.
func (s *Set) replan(ctx context.Context, surveys []*survey, method func(*engine.Engine, context.Context, engine.Selection) (*engine.Plan, error)) error {
	errs := inParallel(surveys, func(found *survey) error {
		return s.visit(ctx, found.member, call{}, func(e *engine.Engine) error {
			plan, err := method(e, ctx, found.share.Selection)
			if err == nil {
				found.Plan = plan
			}
			return err
		})
	})
	return s.takeFailures(ctx, surveys, errs)
}

// shareSample takes surveys whose plans have all that a sample may draw, and gives each its
// part of one. It lines those contexts up, cuts the line into count equal parts, and
// counts the middle of each. It returns those that get any, and empties the plans of the rest.
func shareSample(surveys []*survey, count int) (drawn []*survey) {
	total := 0
	for _, found := range surveys {
		total += len(found.Plan.Contexts)
	}
	count = min(count, total)
	part, end := 0, 0
	for _, found := range surveys {
		end += len(found.Plan.Contexts)
		found.share.Sample = 0
		for ; part < count && (2*part+1)*total/(2*count) < end; part++ {
			found.share.Sample++
		}
		if found.share.Sample > 0 {
			drawn = append(drawn, found)
			continue
		}
		found.Plan.Contexts = []engine.Context{}
		found.Plan.Branches = nil
		clear(found.Plan.Counts)
	}
	return drawn
}

// shareLimit gives the first repositories their part of a limit, and returns those whose plan that changes.
func shareLimit(surveys []*survey, limit int) (cut []*survey) {
	for _, found := range surveys {
		wanted := walks(found.Plan)
		found.share.Limit = min(wanted, limit)
		limit -= found.share.Limit
		if found.share.Limit < wanted {
			cut = append(cut, found)
		}
		if found.share.Limit == 0 {
			found.share.Limit = engine.NoNewContexts
		}
	}
	return cut
}

// walks counts the contexts that a run of a plan sets out to do.
func walks(plan *engine.Plan) int {
	waits := map[string]bool{}
	for _, branch := range plan.Branches {
		waits[branch.Name] = branch.Waits
	}
	count := 0
	for _, c := range plan.Contexts {
		if c.Runs && !waits[c.Branch] {
			count++
		}
	}
	return count
}
