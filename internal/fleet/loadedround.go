package fleet

import (
	"context"
	"math"
	"path/filepath"
	"sync"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/workspace"
)

// loadedRound is a round's lump, loaded once for all of its branches. Its project
// root is a worktree at the plan's commit, so runs at different commits share a clone.
type loadedRound struct {
	manifest  *manifest
	root      *workspace.Workspace
	project   *project.Project
	engine    *engine.Engine
	observers branchObservers
}

// branchObservers passes the events of one engine on to the activity of each branch.
type branchObservers struct {
	mu       sync.Mutex // guards byBranch
	byBranch map[string]func(engine.Event)
}

// add reports false if the branch has an observer already.
func (o *branchObservers) add(branch string, observe func(engine.Event)) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byBranch[branch] != nil {
		return false
	}
	if o.byBranch == nil {
		o.byBranch = map[string]func(engine.Event){}
	}
	o.byBranch[branch] = observe
	return true
}

func (o *branchObservers) remove(branch string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.byBranch, branch)
}

func (o *branchObservers) observe(event engine.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if observe := o.byBranch[event.Branch]; observe != nil {
		observe(event)
	}
}

// mostLoadedRounds lets a few runs take turns on a worker without loading each time.
const mostLoadedRounds = 4

// roundCache has the rounds that are loaded in one clone.
type roundCache struct {
	worker *worker
	store  refStore
	pool   *workspace.Pool

	mu sync.Mutex // guards the fields below
	// rounds are by the name of their manifest, and users counts the activities of each.
	rounds map[string]*loadedRound
	users  map[*loadedRound]int
}

func newRoundCache(ctx context.Context, w *worker, store refStore) (*roundCache, error) {
	pool, err := store.repo.Pool(ctx)
	if err != nil {
		return nil, err
	}
	return &roundCache{worker: w, store: store, pool: pool, rounds: map[string]*loadedRound{}, users: map[*loadedRound]int{}}, nil
}

// acquire returns the round of an assignment. Call release when done with it.
func (c *roundCache) acquire(ctx context.Context, a assignment) (*loadedRound, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	round := c.rounds[a.manifestName()]
	if round == nil {
		c.unloadIdle(mostLoadedRounds - 1)
		round = new(loadedRound)
		if err := c.load(ctx, round, a); err != nil {
			c.unload(round)
			return nil, err
		}
		c.rounds[a.manifestName()] = round
	}
	c.users[round]++
	return round, nil
}

func (c *roundCache) release(round *loadedRound) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users[round]--
}

func (c *roundCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unloadIdle(0)
	c.pool.Close()
}

// unloadIdle unloads rounds that nothing uses, until at most keep are left.
func (c *roundCache) unloadIdle(keep int) {
	for name, round := range c.rounds {
		if c.users[round] == 0 && len(c.rounds) > keep {
			c.unload(round)
			delete(c.rounds, name)
			delete(c.users, round)
		}
	}
}

// unload also takes a round that load gave up on halfway.
func (c *roundCache) unload(round *loadedRound) {
	if round.project != nil {
		round.project.Close()
	}
	if round.root != nil {
		c.pool.Put(round.root)
	}
}

func (c *roundCache) load(ctx context.Context, round *loadedRound, a assignment) error {
	m, err := c.store.manifest(ctx, a.manifestName())
	if err != nil {
		return err
	}
	round.manifest = m
	base, err := c.store.repo.Resolve(ctx, m.Plan.BaseCommit)
	if err != nil {
		return err
	}
	round.root, err = c.pool.Get(ctx, base)
	if err != nil {
		return err
	}
	if err := round.root.Reset(ctx, m.Plan.Base, base); err != nil {
		return err
	}
	round.project, err = project.Open(ctx, round.root.Dir(), c.worker.projectOptions)
	if err != nil {
		return err
	}

	flags := m.Flags
	flags.Workspace = engine.WorkspaceWorktree
	// The worker runs several branches of this lump at once, so the loader must
	// prepare it for that, although each branch runs one context at a time.
	flags.Jobs = c.worker.jobs
	// Later activities use the lump too, so it must not end with this one's context.
	loaded, err := round.project.Load(context.WithoutCancel(ctx), filepath.Join(round.root.Dir(), m.File), flags)
	if err != nil {
		return err
	}
	l := loaded.Lump
	m.applyTo(l)
	l.Name = a.Lump
	l.Remote = c.store.remote
	l.Jobs = 1
	l.Budget = unreachable(l.Budget)
	round.engine, err = round.project.Engine(loaded, engine.Options{
		BaseCommit: base.ID,
		Output:     c.worker.verbose,
		Observe: func(event engine.Event) {
			c.worker.show(event)
			round.observers.observe(event)
		},
	})
	return err
}

// unreachable returns a budget in the same units that is never spent. A worker's
// engine sees only its own spend, so mayStart applies the real budget. The engine
// still needs the units, to refuse a command that does not report them.
func unreachable(actual engine.Budget) engine.Budget {
	budget := engine.Budget{USDPerContext: actual.USDPerContext}
	if actual.USD > 0 {
		budget.USD = math.MaxFloat64
	}
	if actual.Tokens > 0 {
		budget.Tokens = math.MaxInt64
	}
	return budget
}
