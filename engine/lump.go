// Package engine makes a plan of a Lump and runs it.
//
// It owns the order of hooks, the status of each context and the path from a
// walked context to a pushed branch. It reports through events and never prints.
// Start at Lump, then New, Engine.Plan and Engine.Run. Inside, a snapshot of git
// becomes a jobPlan, and a pipeline runs each of its jobs.
package engine

import (
	"context"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/steps"
)

// Lump is a job. Name, Contexts and Steps are needed; the zero value of any other
// field is its default. Texts called templates may hold placeholders.
type Lump struct {
	// Name is letters, digits, "_", "-" and ".".
	Name string
	// Dir is the lump's folder: the project root by default.
	Dir      string
	Contexts contexts.Source
	Steps    []steps.Step

	// Version, if not nil, returns one word that changes when the steps would do
	// something else to a context, whose placeholders lookup gives. Each marker records it.
	Version func(lookup func(name string) (string, bool)) string

	// Command names the default command, and Commands finds one by name.
	Command  string
	Commands steps.Resolver
	// RegisterCommands are set up before the walk although no step names them.
	RegisterCommands []string

	// Variables are given to every context. Each context starts with a deep
	// copy of State. The values of Env are templates.
	Variables map[string]any
	State     map[string]any
	Env       map[string]string
	// Given names the Variables that are set for this run alone, as by --var. A later
	// repair of its branches gets the same values, unless it is given others.
	Given []string
	// Shell, Timeout and IdleTimeout are as in steps.Run.
	Shell                []string
	Timeout, IdleTimeout time.Duration

	// BaseBranch is by default the remote's HEAD, else main, master or the
	// current branch. BaseBranchFn chooses it after discovery instead.
	BaseBranch   string
	BaseBranchFn func(ctx context.Context, discoveryBranch string, list []contexts.Context) (string, error)
	// DiscoveryBranch is the branch that the lump is read from: the base branch
	// by default. With BaseBranchFn, contexts are listed there.
	DiscoveryBranch string
	// Remote is "origin" by default; a repository may have none.
	Remote    string
	Workspace WorkspaceKind
	// Sparse, if not empty, has the only folders that a worktree checks out. Contexts
	// are still listed from the whole tree, and commits keep the rest of it.
	Sparse []string

	// ContextsPerBranch is 1 by default, and may be All.
	ContextsPerBranch int
	// MaxOpenBranches caps the unmerged branches; 0 is no cap.
	MaxOpenBranches int
	// Jobs is how many contexts run at once.
	Jobs int
	// GroupBy is a template. Contexts for which it differs never share a branch.
	GroupBy string

	// BranchPrefix is "lump/" by default.
	BranchPrefix string
	// Branch names a branch. Its call is one for the branch, as a workspace
	// hook's is, and may not start processes unless they are fit for a plan.
	Branch func(context.Context, *steps.Call) (string, error)
	// UnprefixedBranches leaves what Branch returns without BranchPrefix. All
	// branches are then scanned for markers.
	UnprefixedBranches bool
	// HandmadeBranches also counts what people have pushed. A marker on any of the
	// remote's branches makes its context BranchPushed, though lump leaves such a branch
	// alone. One with no marker counts against MaxOpenBranches if it is named as the lump's.
	HandmadeBranches bool
	// UnlistedDependencies lets a dependency that is not a context block its
	// dependents until its marker exists. Otherwise it is an error.
	UnlistedDependencies bool

	// CommitMessage is a template. With it, the marker is a trailer.
	CommitMessage string
	// GitHooks lets the repository's commit hooks run.
	GitHooks bool
	// Receipts adds a file under .lump/done for each context.
	Receipts bool
	// Repeat does a listed context again unless it has an unmerged branch or is declined.
	Repeat bool
	// MaxAttempts is how often a failed context is tried unasked: 3 by default.
	MaxAttempts int
	// NoPush leaves the branches of every run committed.
	NoPush bool
	// Disabled plans but does not run.
	Disabled bool

	// Setup and Teardown run around each context.
	Setup, Teardown steps.Hook
	// PostSetupWorkspace and PostTeardownWorkspace run around each branch.
	PostSetupWorkspace, PostTeardownWorkspace steps.Hook
	// Complete adds the source's own bookkeeping, such as the move of a backlog
	// item, to the commit of a context that changed something. Guards do not see it.
	Complete steps.Hook

	// Scope and Protect are templates of globs: only these files may change;
	// these may not.
	Scope, Protect []string
	// AllowSecrets names secret-looking variables of the environment whose values a
	// commit may add all the same.
	AllowSecrets []string
	// Sandbox, if not nil, contains the children that run in a workspace.
	Sandbox *Sandbox
	// RequireChanges makes a context that changed nothing fail.
	RequireChanges bool
	// Verify must pass on a branch's final tree before it is pushed.
	Verify steps.Hook
	Budget Budget

	// Push is PushAlways by default.
	Push PushPolicy
	// PullRequest, if not nil, opens one for each branch.
	PullRequest *PullRequestSettings
	// Upkeep, if not nil, has each run repair and merge open branches before it starts
	// new work. Without it, Sync and Merge go by DefaultUpkeep.
	Upkeep *UpkeepSettings
	// Regenerate settles conflicts in generated files with no agent.
	Regenerate []Generator

	// Check, if not nil, sees the run of each context that is to do, and of each
	// planned branch, before anything starts. It finds unknown placeholders with
	// Run.Lookup. The first error that it returns ends the plan.
	Check func(run *steps.Run, forBranch bool) error
}

// All is the Lump.ContextsPerBranch that puts a whole group on one branch.
const All = assign.Unlimited

// WorkspaceKind says where steps run.
type WorkspaceKind string

// The kinds of workspace.
const (
	// WorkspaceWorktree, the default, never touches the user's checkout.
	WorkspaceWorktree WorkspaceKind = "worktree"
	// WorkspaceBranch switches the checkout to each branch, and back.
	WorkspaceBranch WorkspaceKind = "branch"
	// WorkspaceInPlace commits on the current branch and does not push.
	WorkspaceInPlace WorkspaceKind = "inplace"
)

// Budget limits one run. Nothing new starts past it. A zero field is no limit.
type Budget struct {
	USD    float64
	Tokens int64
	Time   time.Duration
	// USDPerContext fails an attempt that has spent as much and wants another turn.
	USDPerContext float64
}

func (b Budget) countsUSD() bool { return b.USD > 0 || b.USDPerContext > 0 }

// PullRequestSettings shape a lump's pull requests. All texts are templates.
type PullRequestSettings struct {
	Title, Body string
	Draft       bool
	Labels      []string
	// Reviewers are user names, or teams as "org/team". One entry may expand to
	// several, apart by spaces, as {OWNER} does.
	Reviewers []string
}
