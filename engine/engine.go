package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/workspace"
)

// Engine is one lump in one repository.
type Engine struct {
	repo *workspace.Repo
	// git runs in the user's checkout.
	git    git.Runner
	merger *merging.Merger
	lump   Lump
	opts   Options
	// remote is "" if the repository has none.
	remote string
	// commands are those that are set up before each walk.
	commands []string
	mask     *record.Mask
	records  *record.Store

	// checked has the names of the commands that can run.
	checked sync.Map

	// verified has, as its keys, the commits that have passed verify in this process.
	verified sync.Map

	// Each of these has a lock of its own.
	forge      *serialForge
	clock      ledgerClock
	sharedPlan sharedPlan
	// observing keeps the calls of Options.Observe apart.
	observing sync.Mutex
}

// Options connect an engine to its caller. All may be zero.
type Options struct {
	// Observe gets each event, one at a time. Secrets are masked in them.
	Observe func(Event)
	// Output adds events with all that children print.
	Output bool
	// NoFetch goes by the last fetch.
	NoFetch bool
	// BaseCommit, if set, stands in for the tip of the base branch, so that several
	// clones can share a plan. Plans then leave out what only this clone has.
	BaseCommit string
	// Forge serves Lump.PullRequest.
	Forge Forge
	// ForgeKind is "github", "gitlab", "gitea" or "forgejo", if it is known. It says
	// which CODEOWNERS file to read and how, and which limits pushes keep to.
	ForgeKind string
	// Other returns the lump that a dependency such as "other/context" names, or
	// nil if there is none. Without it, such a dependency waits for its marker.
	Other func(ctx context.Context, name string) (*Lump, error)
	// Team, if not nil, makes each run part of a larger one.
	Team *Team
}

// InvalidError is a mistake in the lump or in what was asked. Nothing has run.
type InvalidError struct{ Err error }

func (e *InvalidError) Error() string { return e.Err.Error() }

func (e *InvalidError) Unwrap() error { return e.Err }

func invalidf(format string, args ...any) error { return &InvalidError{fmt.Errorf(format, args...)} }

// invalid blames the lump for err, unless the cause is that ctx ended.
func invalid(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), error(&InvalidError{err}))
}

var lumpName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`) })

// New checks a lump and fills in its defaults. It reads nothing from git yet.
func New(repo *workspace.Repo, lump *Lump, opts Options) (*Engine, error) {
	l := *lump
	l.Dir = cmp.Or(l.Dir, repo.Root())
	l.Workspace = cmp.Or(l.Workspace, WorkspaceWorktree)
	l.BranchPrefix = cmp.Or(l.BranchPrefix, defaults.BranchPrefix)
	l.ContextsPerBranch = cmp.Or(l.ContextsPerBranch, 1)
	l.MaxAttempts = cmp.Or(l.MaxAttempts, defaults.MaxAttempts)
	l.Jobs = max(l.Jobs, 1)
	e := &Engine{repo: repo, lump: l, opts: opts, remote: cmp.Or(l.Remote, defaults.Remote)}
	if repo.RemoteURL(e.remote) == "" {
		if e.remote != defaults.Remote {
			return nil, invalidf("there is no remote named %q; add it with `git remote add`, or change \"remote\"", e.remote)
		}
		e.remote = ""
	}
	if err := l.validate(); err != nil {
		return nil, &InvalidError{err}
	}
	g, err := git.New(repo.Root())
	if err != nil {
		return nil, err
	}
	e.git = g
	e.merger = merging.New(g)
	if opts.Forge != nil {
		e.forge = &serialForge{forge: opts.Forge}
	}
	e.limitPushes()
	e.commands = commandsOf(&l)
	e.mask = record.NewMask(append(os.Environ(), l.secrets()...))
	e.records = record.Open(repo.DataDir(), l.Name, e.mask)
	return e, nil
}

// CheckName says why a text cannot name a lump, which is part of refs and markers.
func CheckName(name string) error {
	if !lumpName().MatchString(name) || !workspace.ValidBranch(name) {
		return fmt.Errorf(`%q cannot name a lump; use letters, digits, "_", "-" and "."`, name)
	}
	return nil
}

func (l *Lump) validate() error {
	switch {
	case l.Contexts == nil:
		return errors.New(`the lump has no contexts; say in "contexts" what to work on`)
	case l.Workspace != WorkspaceWorktree && l.Workspace != WorkspaceBranch && l.Workspace != WorkspaceInPlace:
		return fmt.Errorf("there is no workspace %q; use worktree, branch or inplace", l.Workspace)
	case l.Jobs > 1 && l.Workspace != WorkspaceWorktree:
		return fmt.Errorf("%d jobs need `workspace: worktree`, because one checkout holds one context at a time", l.Jobs)
	case len(l.Sparse) > 0 && l.Workspace != WorkspaceWorktree:
		return errors.New("\"sparse\" needs `workspace: worktree`, because lump does not change which files your checkout has")
	case l.Sandbox != nil && l.Workspace != WorkspaceWorktree:
		return errors.New("\"sandbox\" needs `workspace: worktree`, because steps in a sandbox cannot write your checkout")
	case l.Push != "" && l.Push != PushAlways && l.Push != PushApproved:
		return fmt.Errorf(`"push" is %q; use always or approved`, l.Push)
	case l.Push == PushApproved && l.Workspace == WorkspaceInPlace:
		return errors.New("`push: approved` means nothing with `workspace: inplace`, which commits on your branch and never pushes; remove one of them")
	case !workspace.ValidBranch(l.BranchPrefix + "x"):
		return fmt.Errorf(`no branch can start with %q; change "branchPrefix"`, l.BranchPrefix)
	}
	return cmp.Or(l.Upkeep.validate(), CheckName(l.Name))
}

// Mask returns text without the secrets of the environment and the lump.
func (e *Engine) Mask(text string) string { return e.mask.String(text) }

func (e *Engine) marker(context string) workspace.Marker {
	return workspace.Marker{Lump: e.lump.Name, Context: context}
}

// scanPrefix is the prefix of the branches that may hold the lump's markers.
func (e *Engine) scanPrefix() string {
	if e.lump.UnprefixedBranches {
		return ""
	}
	return e.lump.BranchPrefix
}

func (e *Engine) emit(event Event) {
	if e.opts.Observe == nil {
		return
	}
	event.Time = time.Now()
	event.Lump = e.lump.Name
	event.Message = e.Mask(event.Message)
	event.Output = e.Mask(event.Output)
	e.observing.Lock()
	defer e.observing.Unlock()
	e.opts.Observe(event)
}

func (e *Engine) warnf(format string, args ...any) {
	e.emit(Event{Kind: Warning, Message: fmt.Sprintf(format, args...)})
}

// lock takes the lock of the lump, or of one shard of it if shard is not "", and
// clears up after a holder that crashed.
func (e *Engine) lock(ctx context.Context, shard, doing string) (*workspace.Lock, error) {
	lock, err := e.repo.LockLump(e.lump.Name, shard, doing)
	if err != nil || !lock.Crashed {
		return lock, err
	}
	if err := e.repo.RemoveStaleLocks(ctx, e.remote, e.lump.BranchPrefix); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// lockBranches is lock for a command that may move or push the lump's branches.
func (e *Engine) lockBranches(ctx context.Context, shard, doing string) (*workspace.Lock, error) {
	lock, err := e.lock(ctx, shard, doing)
	if err != nil {
		return nil, err
	}
	if err := e.recoverBranches(ctx, doing); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// locker is lock or lockBranches.
type locker func(ctx context.Context, shard, doing string) (*workspace.Lock, error)

// withLock runs change under the lump's lock, on a fresh snapshot.
func (e *Engine) withLock(ctx context.Context, take locker, verb string, change func(*snapshot) ([]string, error)) ([]string, error) {
	lock, err := take(ctx, "", "lump "+verb+" "+e.lump.Name)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	s, err := e.takeSnapshot(ctx, true)
	if err != nil {
		return nil, err
	}
	return change(s)
}

func (e *Engine) inPlace() bool { return e.lump.Workspace == WorkspaceInPlace }

func (e *Engine) pushes() bool { return e.remote != "" && !e.inPlace() && !e.lump.NoPush }
