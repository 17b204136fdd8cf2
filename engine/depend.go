package engine

import (
	"context"
	"fmt"
	"strings"
)

// dependency returns the evidence on a context of this lump, or on "otherLump/context".
func (s *survey) dependency(name string) *evidence {
	lump, context, ok := strings.Cut(name, "/")
	if ev := s.of(name); !ok || s.byName[name] != nil || ev != &noEvidence {
		return ev
	}
	if s.others[lump] == nil {
		s.others[lump] = weigh(s.facts, lump, false)
	}
	return s.others[lump].of(context)
}

// checkDependencies refuses a dependency that nothing can ever meet.
func (e *Engine) checkDependencies(ctx context.Context, s *survey) error {
	if e.lump.UnlistedDependencies {
		return nil
	}
	listedBy := map[string]map[string]bool{}
	for _, it := range s.items {
		for _, name := range it.waitsFor {
			if s.byName[name] != nil || s.dependency(name).status(false) != ToDo {
				continue
			}
			lump, context, ok := strings.Cut(name, "/")
			if ok && e.opts.Other == nil {
				continue
			}
			if ok && listedBy[lump] == nil {
				var err error
				if listedBy[lump], err = e.contextsOf(ctx, s, lump); err != nil {
					return fmt.Errorf("%s depends on %s: %w", it.Name, name, err)
				}
			}
			if !listedBy[lump][context] {
				return invalidf(`%s depends on %q, which is neither a context of this lump nor "otherLump/context"; fix its dependsOn`, it.Name, name)
			}
		}
	}
	return nil
}

func (e *Engine) contextsOf(ctx context.Context, s *survey, lump string) (map[string]bool, error) {
	names := map[string]bool{}
	other, err := e.opts.Other(ctx, lump)
	if other == nil || err != nil {
		return names, invalid(ctx, err)
	}
	list, err := e.discover(ctx, other, s.baseBranch, s.base, s.tree)
	for _, c := range list {
		names[c.Name] = true
	}
	return names, err
}
