package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lump/lump/internal/preflight"
)

// checkBeforePaying makes the checks that matter only if an agent is going to run.
func (e *Engine) checkBeforePaying(ctx context.Context, at base, branches []string, push bool) error {
	run := preflight.Run{
		Repo:          e.repo,
		Remote:        e.remote,
		Pushes:        push,
		NoFetch:       e.opts.NoFetch,
		Shell:         e.lump.Shell,
		CheckCommands: e.CheckCommands,
	}
	if e.lump.Sandbox != nil {
		run.CheckSandbox = e.CheckSandbox
	}
	if !e.inPlace() {
		run.Branches = branches
		if e.lump.BaseBranch == "" && e.lump.BaseBranchFn == nil {
			run.GuessedBase = at.branch
		}
	}
	if push && e.usesForge() {
		run.CheckForge = func(ctx context.Context) error { return e.forge.checkOpen(ctx, at.branch) }
	}
	checks, err := preflight.Checks(run)
	if err != nil {
		return err
	}
	results := preflight.Make(ctx, checks)
	for _, result := range results {
		if result.Warning != "" {
			e.warnf("%s", result.Warning)
		}
	}
	return cmp.Or(context.Cause(ctx), preflight.Refusal(results))
}

// stopIfRefused starts nothing new if a push failed for its credentials. A token may
// expire in mid-run, and in a throwaway clone all that is paid for after that is lost.
func (r *runner) stopIfRefused(ctx context.Context, cause error) {
	e := r.engine
	if cause == nil || r.limits.isStopped(ctx) {
		return
	}
	if preflight.PushesAreRefused(ctx, preflight.Run{Repo: e.repo, Remote: e.remote}, cause) {
		r.limits.stop(fmt.Errorf("%s refuses your credentials for a push, so nothing new was started; renew them, and run again in this clone", e.remote))
	}
}
