package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/steps"
)

// UpkeepSettings say how open branches are repaired and merged. Start from DefaultUpkeep.
type UpkeepSettings struct {
	// Conflicts, Checks and Reviews say which kinds of problem are repaired.
	Conflicts, Checks, Reviews bool
	// Merge is how a run merges ready branches. With "" it merges none.
	Merge MergeMethod
	// Approvals is how many people who may write must approve a pull request.
	Approvals int
	// RequireChecks keeps a head with no checks from being ready.
	RequireChecks bool
	// MaxRounds caps the repairs of one branch that take an agent or fail.
	MaxRounds int
	// Trust names accounts, such as bots, whose comments count although they may not write.
	Trust []string
	// Command gets the prompts of repairs. By default it is that of the lump's first prompt.
	Command string
}

// DefaultUpkeep repairs everything, and leaves merging to Engine.Merge.
func DefaultUpkeep() UpkeepSettings {
	return UpkeepSettings{Conflicts: true, Checks: true, Reviews: true, Approvals: defaults.Approvals, RequireChecks: true, MaxRounds: defaults.MaxRounds}
}

func (u *UpkeepSettings) validate() error {
	if u == nil || u.Merge == "" {
		return nil
	}
	return u.Merge.validate()
}

func (e *Engine) upkeep() UpkeepSettings {
	if e.lump.Upkeep != nil {
		return *e.lump.Upkeep
	}
	return DefaultUpkeep()
}

// MergeMethod is a way to merge a branch.
type MergeMethod string

// The methods.
const (
	MergeCommit = MergeMethod(pulls.Merge)
	MergeSquash = MergeMethod(pulls.Squash)
	MergeRebase = MergeMethod(pulls.Rebase)
)

func (m MergeMethod) validate() error {
	if !slices.Contains([]MergeMethod{MergeCommit, MergeSquash, MergeRebase}, m) {
		return fmt.Errorf("there is no way to merge named %q; use merge, squash or rebase", m)
	}
	return nil
}

// Generator writes some files from others, as a package manager does its lock file.
type Generator struct {
	// Glob matches the files.
	Glob string
	Run  steps.Command
}

// UpkeepAction is what was done to an open branch. Later versions may add more.
type UpkeepAction string

// The actions.
const (
	// UpkeepRebuild made the branch again on the base.
	UpkeepRebuild UpkeepAction = "rebuild"
	// UpkeepRevise added one commit, and UpkeepUpdate a merge of the base that had no conflict.
	UpkeepRevise UpkeepAction = "revise"
	UpkeepUpdate UpkeepAction = "update"
	// UpkeepReply answered comments.
	UpkeepReply UpkeepAction = "reply"
	UpkeepMerge UpkeepAction = "merge"
	// UpkeepClose closed it unmerged.
	UpkeepClose UpkeepAction = "close"
	// UpkeepDelete deleted one that had been merged or closed before.
	UpkeepDelete UpkeepAction = "delete"
	// UpkeepLeave did nothing, and the detail says why.
	UpkeepLeave UpkeepAction = "leave"
)

// UpkeepResult is one thing that was done to an open branch.
type UpkeepResult struct {
	Branch string       `json:"branch"`
	Action UpkeepAction `json:"action"`
	// Agent is set if it takes agent time.
	Agent  bool   `json:"agent,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Error says why it failed.
	Error string `json:"error,omitempty"`
	URL   string `json:"url,omitempty"`
}

// keepsUp reports whether the run looks after open branches. A pilot and a redo do not.
func (r *runner) keepsUp(s *snapshot) bool {
	return r.engine.lump.Upkeep != nil && r.push && !assign.Selection(r.selection).Redoes() && !s.lump.IsEnded()
}

// keepUp syncs and merges before a run's new work, and returns a snapshot of the outcome.
func (r *runner) keepUp(ctx context.Context, s *snapshot) (*snapshot, error) {
	e := r.engine
	selection := r.selection
	selection.Limit = 0
	s, plan, err := r.sync(ctx, s, SyncOptions{Selection: selection})
	// One shard merges for all, since only then is each merge checked with the others.
	if err == nil && e.upkeep().Merge != "" && selection.Shard <= 1 && !r.limits.wasCutShort(ctx) {
		selection.Shard, selection.Shards = 0, 0
		if e.mayMergeUnasked() {
			s, err = r.mergeAfter(ctx, s, plan, selection)
		} else {
			e.warnf(`nothing is merged: without "pullRequest" no one can approve or check a branch, so "upkeep" merges only with approvals: 0 and requireChecks: false`)
		}
	}
	return s, errors.Join(err, r.workspaces.giveBack(context.WithoutCancel(ctx)))
}

// mergeAfter merges the ready ones of the branches that a sync has left as they were.
func (r *runner) mergeAfter(ctx context.Context, s *snapshot, plan *syncPlan, selection Selection) (*snapshot, error) {
	e := r.engine
	standings := e.untouched(s, plan.all)
	if len(plan.jobs) > 0 && len(standings) > 0 {
		// Repairs can take hours, in which the base moves and reviewers change their minds.
		var err error
		if s, err = r.fetchAgain(ctx); err != nil {
			return nil, err
		}
		if s, err = e.recordPulls(ctx, s, r.push); err != nil {
			return nil, err
		}
		now, err := e.survey(ctx, s, nil)
		if err != nil {
			return nil, err
		}
		isUntouched := map[string]bool{}
		for _, standing := range standings {
			isUntouched[standing.Facts.Branch.Tip.ID] = true
		}
		standings = slices.DeleteFunc(now, func(standing *upkeep.Standing) bool { return !isUntouched[standing.Facts.Branch.Tip.ID] })
	}
	return r.merge(ctx, s, standings, MergeOptions{Selection: selection})
}

// fetchAgain takes a new snapshot in the middle of a run. It knows no pull requests.
func (r *runner) fetchAgain(ctx context.Context) (*snapshot, error) {
	e := r.engine
	// A script may list the contexts from the checkout, which must not be on a branch of lump's then.
	if err := r.workspaces.giveBack(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	s, err := e.takeSnapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	return s, e.repo.Record(ctx, s.renames...)
}

func (e *Engine) mayMergeUnasked() bool {
	settings := e.upkeep()
	return e.lump.PullRequest != nil || settings.Approvals == 0 && !settings.RequireChecks
}

// errCalledOff is the user's no to a question before anything is done.
var errCalledOff = errors.New("called off")

// upkeepCommand runs one of the commands that look after open branches, from its lock to its summary.
func (e *Engine) upkeepCommand(ctx context.Context, verb string, opts RunOptions, dryRun bool, work func(*runner, *snapshot) (*snapshot, error)) (*Summary, error) {
	if !e.pushes() {
		return nil, invalidf("`lump %s` works on pushed branches, and this lump pushes none: it needs a remote, a workspace other than inplace, and no skipCommitAndPush", verb)
	}
	r, err := e.openRunner(ctx, opts, shardName(opts.Selection), "lump "+verb+" "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.dryRun = dryRun
	s, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	last, err := work(r, s)
	if errors.Is(err, errCalledOff) {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return r.giveUp(ctx, s, err)
	}
	return r.end(ctx, last)
}
