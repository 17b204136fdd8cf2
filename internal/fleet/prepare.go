package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// prepare returns the manifest of a new run, or nil if there is to be none, and the
// names of the manifests that earlier runs left on the remote.
func (c *client) prepare(ctx context.Context, req request) (m *manifest, stale []string, err error) {
	file, err := c.check(req.flags)
	if err != nil {
		return nil, nil, err
	}
	stale, err = c.collectNotes(ctx, "", nil)
	if err != nil {
		return nil, nil, err
	}
	m = &manifest{
		Format:    manifestFormat,
		File:      file,
		Flags:     req.flags,
		Selection: req.options.Selection,
		KeepGoing: failureLimit(req.options).KeepGoing,
	}
	e, err := c.planningEngine(m)
	if err != nil {
		return nil, nil, err
	}
	plan, err := c.plan(ctx, e, file, req.options)
	if plan == nil || err != nil {
		return nil, nil, err
	}
	m.setPlan(plan)
	return m, stale, nil
}

// planningEngine returns an engine that calls no agent. It runs discovery only
// once, and keeps the contexts in the manifest.
func (c *client) planningEngine(m *manifest) (*engine.Engine, error) {
	l := *c.loaded.Lump
	l.Workspace = engine.WorkspaceWorktree
	l.Commands = withoutChecks(l.Commands)
	l.Contexts = func(ctx context.Context, in contexts.Input) (_ []contexts.Context, err error) {
		if m.Contexts == nil {
			m.Contexts, err = c.loaded.Lump.Contexts(ctx, in)
		}
		return slices.Clone(m.Contexts), err
	}
	return c.engine(&l, func(event engine.Event) {
		// This engine may push the clone's leftover branches. To the user that is
		// part of the fleet's run, which shows its own start and end.
		isStartOrEnd := event.Kind == engine.RunStarted || event.Kind == engine.RunFinished
		if !isStartOrEnd || l.Disabled {
			c.display.Observe(event)
		}
	})
}

// withoutChecks returns commands that need not be installed on this machine.
func withoutChecks(commands steps.Resolver) steps.Resolver {
	return func(name string) (steps.Definition, error) {
		def, err := commands(name)
		def.Check = nil
		return def, err
	}
}

// plan returns the branches for the workers, after pushing those that only this
// clone has. It returns nil if the lump is disabled, or the user calls the run off.
func (c *client) plan(ctx context.Context, e *engine.Engine, file string, opts engine.RunOptions) (*engine.Plan, error) {
	l := c.loaded.Lump
	if l.Disabled {
		// All that the run of a disabled lump does is to say so.
		_, err := e.Run(ctx, opts)
		return nil, err
	}
	plan, err := e.Prepare(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := c.checkPushed(ctx, file, plan); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(plan.Contexts, isLocalRedo); i >= 0 {
		return nil, invalidf("%s is only committed in this clone, so no worker can redo it; drop it with `lump reset %s`, and run with no --redo", plan.Contexts[i].Name, l.Name)
	}
	if opts.Confirm != nil && !opts.Confirm(plan) {
		return nil, nil
	}

	if names := leftovers(plan, l.PullRequest != nil); len(names) > 0 && opts.Sample == 0 {
		if _, err := e.Run(ctx, engine.RunOptions{Selection: engine.Selection{Contexts: names}}); err != nil {
			return nil, fmt.Errorf("%w\nthe fleet starts once this clone's branches are pushed; fix them, or drop them with `lump reset %s`", err, l.Name)
		}
		plan, err = e.Prepare(ctx, opts)
		if err != nil {
			return nil, err
		}
	}
	plan.Branches = slices.DeleteFunc(plan.Branches, addsNothing)
	if i := slices.IndexFunc(plan.Branches, isLocal); i >= 0 {
		return nil, invalidf("%s is only in this clone, so no worker can continue it; push it with `lump-fleet run %s`, or drop it with `lump reset %[2]s`", plan.Branches[i].Name, l.Name)
	}
	return plan, nil
}

func isLocalRedo(c engine.Context) bool { return c.Runs && c.Status == engine.Committed }

func isLocal(b engine.Branch) bool { return len(b.Has) > 0 && b.Replaces == "" }

func addsNothing(b engine.Branch) bool { return len(b.Contexts) == 0 }

// leftovers returns the contexts that need no agent, only a push or a pull request.
func leftovers(plan *engine.Plan, opensPulls bool) (names []string) {
	for _, b := range plan.Branches {
		if isLocal(b) || addsNothing(b) {
			names = append(names, b.Has...)
		}
	}
	for _, c := range plan.Contexts {
		lacksPush := c.Status == engine.Committed && !c.Runs
		lacksPull := c.Status == engine.BranchPushed && opensPulls && c.PullRequest == ""
		if lacksPush || lacksPull {
			names = append(names, c.Name)
		}
	}
	return names
}
