package engine

import (
	"context"
	"time"

	"github.com/lump/lump/steps"
)

// Selection narrows a plan or a run. The zero value takes all that is to do.
type Selection struct {
	// Contexts are names or globs.
	Contexts []string
	// Limit caps how many contexts run, and may be NoNewContexts.
	Limit int
	// Sample draws this many, the same each time, spread over folders and file
	// sizes. A run of a sample keeps going, and does not push.
	Sample int
	// Failed takes only the failed contexts, however often they were tried, and
	// Cause only those of them whose Failure has this ID.
	Failed bool
	Cause  string
	// Redo also takes contexts that are done.
	Redo bool
	// Outdated takes only the unmerged work that an earlier Lump.Version made, and redoes it.
	Outdated bool
	// Shard, from 1 to Shards, takes a share by a hash of the group, else of the name.
	Shard, Shards int
	// Statuses takes the contexts that have one of these, or whose open branch has
	// one of them as its BranchState.
	Statuses []string
	// Branches, which are names or globs, and PullRequests take the contexts on those.
	Branches     []string
	PullRequests []int
	// Exclude leaves out the contexts that these names or globs match.
	Exclude []string
}

// Plan is where a lump stands and what a run would do. It is plain data.
type Plan struct {
	Lump       string        `json:"lump"`
	Base       string        `json:"base"`
	BaseCommit string        `json:"baseCommit"`
	Remote     string        `json:"remote,omitempty"`
	Workspace  WorkspaceKind `json:"workspace"`
	Push       PushPolicy    `json:"push,omitempty"`
	Disabled   bool          `json:"disabled,omitempty"`
	// AsOf is the time of the latest ledger entry that the plan goes by.
	AsOf time.Time `json:"asOf,omitzero"`
	// OpenBranches counts those that wait for a merge, and MaxOpenBranches is their cap.
	OpenBranches    int `json:"openBranches"`
	MaxOpenBranches int `json:"maxOpenBranches,omitempty"`
	// Counts and Contexts cover what the selection is about.
	Counts   map[Status]int `json:"counts"`
	Contexts []Context      `json:"contexts"`
	// Branches are those of a run, in order.
	Branches []Branch `json:"branches,omitempty"`
	// Open are the branches that wait for a merge. Only Status sets it.
	Open []OpenBranch `json:"open,omitzero"`
	// Usage is what all clones have spent on the lump, as far as the ledger tells.
	Usage steps.Usage `json:"usage"`
	// Spend has that total as it grew.
	Spend []Spend `json:"-"`
	// Ended is set once the lump was closed as a whole. Nothing runs until a reset.
	Ended bool `json:"ended,omitempty"`
	// Order lists what a run does for each branch; what it does for each context
	// starts with two spaces.
	Order []string `json:"order,omitempty"`
}

// Context is a context in a Plan.
type Context struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Branch is the one that it is on, or that a run would put it on.
	Branch string `json:"branch,omitempty"`
	// Unlisted is set if git has its marker, and the source no longer lists it.
	Unlisted bool `json:"unlisted,omitempty"`
	// Runs is set if a run would walk its steps.
	Runs      bool              `json:"runs,omitempty"`
	Variables map[string]string `json:"variables"`
	File      string            `json:"file,omitempty"`
	Group     string            `json:"group,omitempty"`
	// WaitsFor are its dependencies that are not met yet.
	WaitsFor []string `json:"waitsFor,omitempty"`
	// Attempts counts its failures in a row. GaveUp is set once a run no longer
	// tries it unasked.
	Attempts    int      `json:"attempts,omitempty"`
	GaveUp      bool     `json:"gaveUp,omitempty"`
	Failure     *Failure `json:"failure,omitempty"`
	PullRequest string   `json:"pullRequest,omitempty"`
	// Outdated is set if an earlier Lump.Version made its unmerged edits.
	Outdated bool `json:"outdated,omitempty"`
	// Approved is set if it is Committed, with edits that Approve was called for.
	Approved bool `json:"approved,omitempty"`
	// Commit has its marker.
	Commit string `json:"commit,omitempty"`
	// Since is when it reached its status, in Unix seconds, if git tells.
	Since int64 `json:"since,omitempty"`
	// Steps is set by Preview.
	Steps []Step `json:"steps,omitempty"`
}

// Step is a step as a plan foresees it.
type Step struct {
	Index   []int  `json:"index"`
	Name    string `json:"name,omitempty"`
	Command string `json:"command,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	// Run is the script of a step with no prompt, with its placeholders.
	Run string `json:"run,omitempty"`
	// DependsOnOutput marks a step that a run may word otherwise, or leave out.
	DependsOnOutput bool `json:"dependsOnOutput,omitempty"`
	// MayAddSteps marks a place where a run may make more steps.
	MayAddSteps bool `json:"mayAddSteps,omitempty"`
}

// Branch is a branch in a Plan.
type Branch struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	// Contexts are those that a run adds, and Has those that are on it already.
	Contexts []string `json:"contexts"`
	Has      []string `json:"has,omitempty"`
	// Replaces is the tip of the open branch that a redo pushes over.
	Replaces string `json:"replaces,omitempty"`
	// Waits is set if MaxOpenBranches holds it back, unless one before it ends
	// with nothing to merge.
	Waits bool `json:"waits,omitempty"`
}

// Plan returns what a run would do, going by the last fetch. It runs discovery,
// and writes nothing.
func (e *Engine) Plan(ctx context.Context, sel Selection) (*Plan, error) {
	p, err := e.planOffline(ctx, sel)
	if err != nil {
		return nil, err
	}
	return e.describe(p, nil), nil
}

// Preview is Plan with the steps of each context that would run, and of each blocked
// one that sel.Contexts takes. It calls setup, condition, prompt and step functions,
// and starts no command.
func (e *Engine) Preview(ctx context.Context, sel Selection) (*Plan, error) {
	p, err := e.planOffline(ctx, sel)
	if err != nil {
		return nil, err
	}
	previews, err := e.preview(ctx, p, len(sel.Contexts) > 0)
	if err != nil {
		return nil, err
	}
	return e.describe(p, previews), nil
}

// Status is Plan after a fetch, and after asking the forge, if there is one, what
// became of the pull requests. It also says where each open branch stands. It records nothing.
func (e *Engine) Status(ctx context.Context, sel Selection) (*Plan, error) {
	s, err := e.currentSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	standings, err := e.surveyForStatus(ctx, s)
	if err != nil {
		return nil, err
	}
	s = s.withStates(standings)
	p, err := e.plan(ctx, s, sel, nil)
	if err != nil {
		return nil, err
	}
	plan := e.describe(p, nil)
	plan.Open = describeOpen(s, holdingAny(s, standings, p.selected))
	return plan, nil
}

func (e *Engine) planOffline(ctx context.Context, sel Selection) (*jobPlan, error) {
	s, err := e.takeSnapshot(ctx, false)
	if err != nil {
		return nil, err
	}
	if err := e.warnOfLocalCommits(ctx, s.base); err != nil {
		return nil, err
	}
	return e.plan(ctx, s, sel, nil)
}

// currentSnapshot asks both the remote and the forge, and records nothing.
func (e *Engine) currentSnapshot(ctx context.Context) (*snapshot, error) {
	s, err := e.takeSnapshot(ctx, true)
	if err != nil || !e.usesForge() || e.opts.NoFetch {
		return s, err
	}
	withPulls, _, err := e.askForge(ctx, s)
	if err != nil {
		e.warnf("pull requests are shown as a run last recorded them: %v", err)
		return s, nil
	}
	return withPulls, nil
}
