package engine

import (
	"context"
	"fmt"
	"strings"
)

// checkDependencies refuses a dependency that nothing can ever meet.
func (e *Engine) checkDependencies(ctx context.Context, s *snapshot) error {
	if e.lump.UnlistedDependencies {
		return nil
	}
	contextsByLump := map[string]map[string]bool{}
	for _, c := range s.lump.Contexts {
		for _, name := range s.lump.Unknown(c) {
			lump, context, inOtherLump := strings.Cut(name, "/")
			if inOtherLump && e.opts.Other == nil {
				continue
			}
			if inOtherLump && contextsByLump[lump] == nil {
				names, err := e.contextsOf(ctx, s, lump)
				if err != nil {
					return fmt.Errorf("%s depends on %s: %w", c.Name, name, err)
				}
				contextsByLump[lump] = names
			}
			switch listed := contextsByLump[lump]; {
			case listed[context]:
			case inOtherLump && len(listed) > 0:
				return invalidf("%s depends on %q, but the lump %s has no context %q; fix its dependsOn", c.Name, name, lump, context)
			default:
				return invalidf(`%s depends on %q, which is neither a context of this lump nor "otherLump/context"; fix its dependsOn`, c.Name, name)
			}
		}
	}
	return nil
}

// contextsOf returns the names of another lump's contexts; none if there is no such lump.
func (e *Engine) contextsOf(ctx context.Context, s *snapshot, lump string) (map[string]bool, error) {
	names := map[string]bool{}
	other, err := e.opts.Other(ctx, lump)
	if other == nil || err != nil {
		return names, invalid(ctx, err)
	}
	list, err := e.discover(ctx, other, s.base.branch, s.base.commit, s.tree)
	for _, c := range list {
		names[c.Name] = true
	}
	return names, err
}
