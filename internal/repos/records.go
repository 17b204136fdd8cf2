package repos

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/words"
)

// find returns the repository that a name from the Set belongs to, and the name within it.
func (s *Set) find(qualified string) (*member, string, error) {
	repo, name, isQualified := strings.Cut(qualified, separator)
	if !isQualified {
		name = lumpfile.WholeRepository
	}
	i := slices.IndexFunc(s.members, func(m *member) bool { return m.name == repo })
	if i < 0 {
		return nil, "", invalidf("the lump has no repository %q", repo)
	}
	return s.members[i], name, nil
}

// Attempts is the engine's. A name with no repository will do if only one has records of it.
func (s *Set) Attempts(typed string) ([]engine.Attempt, error) {
	var attempts []engine.Attempt
	var where []string
	candidates := s.members
	if m, _, err := s.find(typed); err == nil && (s.loaded.Repos.Whole || strings.Contains(typed, separator)) {
		candidates = []*member{m}
	}
	for _, m := range candidates {
		name, applies := s.within(m, typed, true)
		if !applies {
			continue
		}
		own, err := s.attemptsIn(m, name)
		if err != nil {
			return nil, err
		}
		if len(own) > 0 {
			attempts = own
			where = append(where, m.qualify(name))
		}
	}
	if len(where) > 1 {
		return nil, invalidf("%q has run in more than one repository; name one of %s", typed, words.Few(where))
	}
	return attempts, nil
}

func (s *Set) attemptsIn(m *member, name string) ([]engine.Attempt, error) {
	e, err := s.recordsOf(m)
	if e == nil {
		return nil, err
	}
	attempts, err := e.Attempts(name)
	for _, attempt := range attempts {
		s.remember(m, attempt.Commit, attempt.Patch)
	}
	return attempts, err
}

// LastAttempt is the engine's, for a context of the Set's plans.
func (s *Set) LastAttempt(c engine.Context) (engine.CheckedAttempt, error) {
	m, name, err := s.find(c.Name)
	if err != nil {
		return engine.CheckedAttempt{}, err
	}
	e, err := s.recordsOf(m)
	if e == nil {
		return engine.CheckedAttempt{}, err
	}
	c.Name = name
	last, err := e.LastAttempt(c)
	s.remember(m, last.Attempt.Commit, last.Attempt.Patch)
	return last, err
}

// recordsOf returns nil if the lump has never run in a repository on this machine.
func (s *Set) recordsOf(m *member) (*engine.Engine, error) {
	if m.records != nil {
		return m.records, nil
	}
	if own, _ := filepath.Glob(filepath.Join(m.folder, "records", "*", s.loaded.Lump.Name)); len(own) == 0 {
		return nil, nil
	}
	err := s.visit(context.Background(), m, call{}, func(*engine.Engine) error { return nil })
	return m.records, err
}

func (s *Set) remember(m *member, commitsAndPatches ...string) {
	for _, edits := range commitsAndPatches {
		if edits != "" {
			s.origins[edits] = m
		}
	}
}

// WritePatches is the engine's, for commits and patches that the Set has told of.
func (s *Set) WritePatches(ctx context.Context, all ...engine.Edits) error {
	byMember := map[*member][]engine.Edits{}
	for _, edits := range all {
		m := s.origins[edits.Commit]
		if m == nil {
			m = s.origins[edits.Patch]
		}
		byMember[m] = append(byMember[m], edits)
	}
	var errs []error
	for _, m := range s.members {
		if own := byMember[m]; own != nil {
			errs = append(errs, s.visit(ctx, m, call{}, func(e *engine.Engine) error { return e.WritePatches(ctx, own...) }))
		}
	}
	return errors.Join(errs...)
}
