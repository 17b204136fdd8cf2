package repos

import (
	"context"
	"errors"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// Done is the engine's, for all repositories.
func (s *Set) Done(ctx context.Context, patterns ...string) ([]string, error) {
	return s.changeMatching(ctx, patterns, (*engine.Engine).Done)
}

// Reset is the engine's, for all repositories.
func (s *Set) Reset(ctx context.Context, patterns ...string) ([]string, error) {
	return s.changeMatching(ctx, patterns, (*engine.Engine).Reset)
}

// Reject is the engine's, for all repositories.
func (s *Set) Reject(ctx context.Context, patterns ...string) ([]string, error) {
	return s.changeMatching(ctx, patterns, (*engine.Engine).Reject)
}

func (s *Set) changeMatching(ctx context.Context, patterns []string, change func(*engine.Engine, context.Context, ...string) ([]string, error)) ([]string, error) {
	surveys, err := s.surveyAll(ctx, engine.Selection{Contexts: patterns}, call{}, (*engine.Engine).Look)
	if err != nil {
		return nil, err
	}
	return s.changeEach(ctx, surveys, func(e *engine.Engine, found *survey) ([]string, error) {
		return change(e, ctx, found.share.Contexts...)
	})
}

// Approve is the engine's, for contexts of any repositories.
func (s *Set) Approve(ctx context.Context, seen ...engine.Context) ([]string, error) {
	byMember := map[*member][]engine.Context{}
	var surveys []*survey
	for _, c := range seen {
		m, name, err := s.find(c.Name)
		if err != nil {
			return nil, err
		}
		if byMember[m] == nil {
			surveys = append(surveys, &survey{member: m})
		}
		c.Name = name
		byMember[m] = append(byMember[m], c)
	}
	return s.changeEach(ctx, surveys, func(e *engine.Engine, found *survey) ([]string, error) {
		return e.Approve(ctx, byMember[found.member]...)
	})
}

// Clean is the engine's, for the repositories whose clones hold any work. The others have nothing to clean.
func (s *Set) Clean(ctx context.Context) ([]string, error) {
	var surveys []*survey
	for _, m := range s.members {
		if m.holdsWork() {
			surveys = append(surveys, &survey{member: m})
		}
	}
	return s.changeEach(ctx, surveys, func(e *engine.Engine, _ *survey) ([]string, error) { return e.Clean(ctx) })
}

// changeEach makes a change in some repositories, and returns the names of what it changed.
func (s *Set) changeEach(ctx context.Context, surveys []*survey, change func(*engine.Engine, *survey) ([]string, error)) ([]string, error) {
	changed := make([][]string, len(surveys))
	errs := inParallel(surveys, func(found *survey) error {
		return s.visit(ctx, found.member, call{access: toChange}, func(e *engine.Engine) error {
			own, err := change(e, found)
			changed[slices.Index(surveys, found)] = found.member.qualifyAll(own)
			return err
		})
	})
	if len(errs) == 1 && errs[0] != nil {
		return nil, errs[0]
	}
	return append([]string{}, slices.Concat(changed...)...), s.takeFailures(ctx, surveys, errs)
}

// FixByHand is the engine's, for a context of any one repository.
func (s *Set) FixByHand(ctx context.Context, name string, editor engine.Editor) (*engine.Summary, error) {
	round := s.newRound()
	surveys, err := s.surveyAll(ctx, engine.Selection{Contexts: []string{name}}, call{}, (*engine.Engine).Look)
	switch {
	case err != nil:
		return nil, err
	case len(surveys) == 0:
		return nil, errors.New("its repository cannot be worked in")
	case len(surveys) > 1:
		var where []string
		for _, found := range surveys {
			where = append(where, found.member.qualify(found.share.Contexts[0]))
		}
		return nil, invalidf("%q is in more than one repository; name one of %s", name, words.Few(where))
	}
	found := surveys[0]
	var ended error
	err = s.visit(ctx, found.member, call{access: toChange}, func(e *engine.Engine) error {
		if found.Summary, ended = e.FixByHand(ctx, found.share.Contexts[0], editor); found.Summary == nil {
			return ended
		}
		return nil
	})
	if err != nil || found.Summary == nil {
		return nil, err
	}
	round.ended = []error{ended}
	return round.end(ctx, surveys)
}
