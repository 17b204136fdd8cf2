package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// BranchState is where an open branch stands.
type BranchState string

// The states. A branch has the first that applies.
const (
	// BranchNeedsPerson has a problem that lump cannot repair, or has used its rounds on.
	BranchNeedsPerson = BranchState(upkeep.NeedsPerson)
	// BranchObsolete would change nothing if it were merged.
	BranchObsolete = BranchState(upkeep.Obsolete)
	// BranchConflicted does not merge into the base.
	BranchConflicted = BranchState(upkeep.Conflicted)
	// BranchChecksFailed has a check that fails on its head and not on the base.
	BranchChecksFailed = BranchState(upkeep.ChecksFailed)
	// BranchChangesRequested has a trusted comment with no answer.
	BranchChangesRequested = BranchState(upkeep.ChangesRequested)
	// BranchWaiting waits for checks or for people.
	BranchWaiting = BranchState(upkeep.Waiting)
	// BranchReady can be merged.
	BranchReady = BranchState(upkeep.Ready)
)

// OpenBranch is a pushed branch that waits for its merge.
type OpenBranch struct {
	Branch   string      `json:"branch"`
	Contexts []string    `json:"contexts"`
	State    BranchState `json:"state"`
	// Reason says what is wrong with it, or what it waits for.
	Reason string `json:"reason,omitempty"`
	// Conflicts are paths.
	Conflicts []string `json:"conflicts"`
	// PullRequest is the address of the one with this Number.
	PullRequest string `json:"pullRequest,omitempty"`
	Number      int    `json:"number,omitempty"`
	// Checks is "passed", "failed", "running", "none" or "unknown".
	Checks string `json:"checks,omitempty"`
	// Review is "approved", "unapproved", "changesRequested", "none" or "unknown".
	Review string `json:"review,omitempty"`
}

func describeOpen(s *snapshot, standings []*upkeep.Standing) []OpenBranch {
	described := make([]OpenBranch, len(standings))
	for i, standing := range standings {
		branch := standing.Facts.Branch
		described[i] = OpenBranch{
			Branch:      branch.Name,
			Contexts:    status.Names(s.lump.ContextsOn(branch)),
			State:       BranchState(standing.State),
			Reason:      standing.Reason,
			Conflicts:   append([]string{}, standing.Facts.Outlook.Conflicts...),
			PullRequest: s.pulls[branch.Name].URL,
			Number:      standing.Facts.Number,
			Checks:      string(standing.Checks),
			Review:      string(standing.Review),
		}
	}
	return described
}

// survey asks git, and the forge if the snapshot has, where each open branch stands.
// unpushed has this clone's repair branches by name.
func (e *Engine) survey(ctx context.Context, s *snapshot, unpushed map[string]*workspace.Branch) ([]*upkeep.Standing, error) {
	all, err := e.gitFacts(ctx, s, unpushed)
	if err != nil {
		return nil, err
	}
	if err := e.addForgeFacts(ctx, s, all); err != nil {
		return nil, fmt.Errorf("cannot read the checks and reviews of the pull requests: %w", err)
	}
	return e.assess(s, all), nil
}

// surveyForStatus is a survey that goes on without a forge that fails.
func (e *Engine) surveyForStatus(ctx context.Context, s *snapshot) ([]*upkeep.Standing, error) {
	all, err := e.gitFacts(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	if err := e.addForgeFacts(ctx, s, all); err != nil {
		e.warnf("checks and reviews are shown as unknown: %v", err)
		for i := range all {
			all[i].Pull = nil
		}
	}
	return e.assess(s, all), nil
}

func (e *Engine) assess(s *snapshot, all []upkeep.Facts) []*upkeep.Standing {
	settings := e.upkeepRules(s)
	standings := make([]*upkeep.Standing, len(all))
	for i, facts := range all {
		standings[i] = upkeep.Assess(settings, facts)
	}
	return upkeep.InMergeOrder(standings)
}

func (e *Engine) upkeepRules(s *snapshot) upkeep.Settings {
	u := e.upkeep()
	_, hasAgent := e.repairStep()
	return upkeep.Settings{
		Conflicts:     u.Conflicts,
		Checks:        u.Checks,
		Reviews:       u.Reviews,
		Approvals:     u.Approvals,
		RequireChecks: u.RequireChecks,
		MaxRounds:     u.MaxRounds,
		Trust:         u.Trust,
		BaseBranch:    s.base.branch,
		WantsPulls:    e.lump.PullRequest != nil,
		HasAgent:      hasAgent,
		StepsPrompt:   e.stepsMayPrompt(),
	}
}

func (e *Engine) gitFacts(ctx context.Context, s *snapshot, unpushed map[string]*workspace.Branch) ([]upkeep.Facts, error) {
	spans := make([]merging.Span, len(s.lump.Open))
	for i, branch := range s.lump.Open {
		spans[i] = merging.Span{From: branch.Fork.ID, To: branch.Tip.ID}
	}
	outlooks, err := e.merger.Outlooks(ctx, s.base.commit.ID, s.base.commit.Tree, spans)
	if err != nil {
		return nil, err
	}
	ledger := s.lump.EntriesByBranch()
	all := make([]upkeep.Facts, len(spans))
	for i, branch := range s.lump.Open {
		conflicts := outlooks[i].Conflicts
		all[i] = upkeep.Facts{
			Branch:      branch,
			Outlook:     outlooks[i],
			Regenerated: e.lump.generated(conflicts),
			Protected:   e.protected(s, branch, conflicts),
			Renamed:     branch.Fork.ID != s.base.commit.ID && s.lump.HasRenamed(branch),
			Unlisted:    !slices.ContainsFunc(s.lump.ContextsOn(branch), mayRunAgain),
			Ledger:      ledger[branch.Name],
			Number:      s.pulls[branch.Name].Number,
		}
		if local := unpushed[assign.RepairBranch(e.lump.Name, branch)]; local != nil {
			all[i].Unpushed = local.Tip.ID
		}
	}
	return all, nil
}

// protected returns those of some paths that a context of the branch may not change.
func (e *Engine) protected(s *snapshot, branch *workspace.Branch, paths []string) []string {
	if len(paths) == 0 || len(e.lump.Protect) == 0 {
		return nil
	}
	job := &assign.Job{Name: branch.Name, Has: s.lump.ContextsOn(branch)}
	files, err := e.runsOf(s.base, job).filesOfAll(nil, nil)
	if err != nil {
		// The repair meets the same error, and reports it.
		return nil
	}
	return files.Protected(paths)
}

// filesOfAll returns what a revision of the branch may change, which includes the paths in also.
func (j jobRuns) filesOfAll(space *workspace.Workspace, also []string) (*guard.Files, error) {
	lump := &j.engine.lump
	each := make([]*guard.Files, len(j.members))
	for i := range j.members {
		var err error
		each[i], err = guard.NewFiles(space, lump.Scope, lump.Protect, j.forMember(i).Lookup)
		if err != nil {
			return nil, err
		}
	}
	return guard.Union(each, also), nil
}

// addForgeFacts fills in the pull requests, and the checks that their failures are compared with.
func (e *Engine) addForgeFacts(ctx context.Context, s *snapshot, all []upkeep.Facts) error {
	var numbers []int
	byNumber := map[int]*upkeep.Facts{}
	for i := range all {
		if facts := &all[i]; facts.Number != 0 {
			numbers = append(numbers, facts.Number)
			byNumber[facts.Number] = facts
		}
	}
	if len(numbers) == 0 {
		return nil
	}
	return e.forge.keep(func(keeper pulls.Keeper) error {
		details, err := keeper.Inspect(ctx, numbers)
		if err != nil {
			return err
		}
		checks := checksByCommit{keeper: keeper, known: map[string][]pulls.Check{}}
		for i := range details {
			facts := byNumber[details[i].Number]
			facts.Pull = &details[i]
			if !upkeep.HasFailedCheck(facts.Pull) {
				continue
			}
			if facts.BaseChecks, err = checks.of(ctx, s.base.commit.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// checksByCommit asks a forge about each commit once.
type checksByCommit struct {
	keeper pulls.Keeper
	known  map[string][]pulls.Check
}

func (c checksByCommit) of(ctx context.Context, commit string) ([]pulls.Check, error) {
	if checks, ok := c.known[commit]; ok {
		return checks, nil
	}
	checks, err := c.keeper.Checks(ctx, commit)
	c.known[commit] = checks
	return checks, err
}

// withStates returns the snapshot with the states that a survey has found.
func (s *snapshot) withStates(standings []*upkeep.Standing) *snapshot {
	next := *s
	next.states = make(map[string]string, len(standings))
	for _, standing := range standings {
		next.states[standing.Facts.Branch.Name] = string(standing.State)
	}
	return &next
}

// holdingAny returns the standings of the branches that have any of some contexts.
func holdingAny(s *snapshot, standings []*upkeep.Standing, contexts []*status.Context) []*upkeep.Standing {
	if len(contexts) == len(s.lump.Contexts) {
		return standings
	}
	holds := assign.Selection{}.BranchTest(s.lump, contexts)
	return slices.DeleteFunc(slices.Clone(standings), func(standing *upkeep.Standing) bool { return !holds(standing.Facts.Branch) })
}

// branchTest returns whether a selection means a remote branch. It leaves Limit to the caller.
func (e *Engine) branchTest(ctx context.Context, s *snapshot, selection Selection) (func(*workspace.Branch) bool, error) {
	unsharded := selection
	unsharded.Shard, unsharded.Shards = 0, 0
	selected, err := e.filter(ctx, s, unsharded)
	return assign.Selection(selection).BranchTest(s.lump, selected), err
}

// selectBranches returns the standings of the branches that a selection means.
func (e *Engine) selectBranches(ctx context.Context, s *snapshot, standings []*upkeep.Standing, selection Selection) ([]*upkeep.Standing, error) {
	isSelected, err := e.branchTest(ctx, s.withStates(standings), selection)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(standings), func(standing *upkeep.Standing) bool { return !isSelected(standing.Facts.Branch) }), nil
}
