package fleet

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"sync"

	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/workspace"
)

// session is a round's lump, loaded once for all of its branches. Its project root
// is a worktree at the plan's commit, so runs at different commits share a clone.
type session struct {
	*manifest
	root    *workspace.Workspace
	project *project.Project
	engine  *engine.Engine
	// users is guarded by the station's mutex.
	users int
	// observers has a func(engine.Event) for each running branch, by name.
	observers sync.Map
}

// enter returns the session of an assignment. Call leave when done with it.
func (s *station) enter(ctx context.Context, a assignment) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ses := s.sessions[a.manifestName()]
	if ses == nil {
		s.closeIdle(mostSessions - 1)
		ses = new(session)
		if err := s.load(ctx, ses, a); err != nil {
			s.unload(ses)
			return nil, err
		}
		s.sessions[a.manifestName()] = ses
	}
	ses.users++
	return ses, nil
}

func (s *station) leave(ses *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ses.users--
}

// mostSessions lets a few runs take turns on a worker without loading each time.
const mostSessions = 4

// closeIdle closes sessions that nothing uses, until at most keep are left.
func (s *station) closeIdle(keep int) {
	for name, ses := range s.sessions {
		if ses.users == 0 && len(s.sessions) > keep {
			s.unload(ses)
			delete(s.sessions, name)
		}
	}
}

func (s *station) unload(ses *session) {
	if ses.project != nil {
		ses.project.Close()
	}
	if ses.root != nil {
		s.pool.Put(ses.root)
	}
}

func (s *station) load(ctx context.Context, ses *session, a assignment) (err error) {
	if ses.manifest, err = s.manifest(ctx, a); err != nil {
		return err
	}
	base, err := s.repo.Resolve(ctx, ses.Plan.BaseCommit)
	if err != nil {
		return err
	}
	if ses.root, err = s.pool.Get(ctx, base); err != nil {
		return err
	}
	if err := ses.root.Reset(ctx, ses.Plan.Base, base); err != nil {
		return err
	}
	if ses.project, err = project.Open(ctx, ses.root.Dir(), s.projectOptions); err != nil {
		return err
	}
	flags := ses.Flags
	// The loader must know that contexts run at once, though each branch has one job.
	flags.Workspace, flags.Jobs = engine.WorkspaceWorktree, s.jobs
	// The lump outlives the activity that happens to load it.
	loaded, err := ses.project.Load(context.WithoutCancel(ctx), filepath.Join(ses.root.Dir(), ses.File), flags)
	if err != nil {
		return err
	}
	l := loaded.Lump
	ses.pin(l)
	l.Name, l.Remote, l.Jobs, l.Budget = a.Lump, s.remote, 1, unbounded(l.Budget)
	ses.engine, err = ses.project.Engine(loaded, engine.Options{BaseCommit: base.ID, Output: s.verbose, Observe: func(event engine.Event) {
		s.show(event)
		if observe, ok := ses.observers.Load(event.Branch); ok {
			observe.(func(engine.Event))(event)
		}
	}})
	return err
}

// unbounded leaves it to the fleet to count, and to the engine to refuse a command
// that does not report what the budget is in.
func unbounded(b engine.Budget) (none engine.Budget) {
	if b.USD > 0 {
		none.USD = math.MaxFloat64
	}
	if b.Tokens > 0 {
		none.Tokens = math.MaxInt64
	}
	return none
}

// replan is the activity that plans the contexts which the round of a has set free.
func (s *station) replan(ctx context.Context, a assignment) (round, error) {
	ctx, stop := s.keepAlive(ctx, nil, func() any { return nil })
	defer stop()
	next, err := s.planAfter(ctx, a)
	if err != nil {
		s.sayf(engine.Warning, "%s: cannot plan the contexts that were waiting: %v", a.Lump, err)
		return round{}, temporal.NewApplicationError(fmt.Sprintf("no plan was made; see the log of %s", s.host), "replan")
	}
	return next, nil
}

func (s *station) planAfter(ctx context.Context, a assignment) (round, error) {
	ses, err := s.enter(ctx, a)
	if err != nil {
		return round{}, err
	}
	defer s.leave(ses)
	m := *ses.manifest
	if m.Selection.Contexts = m.Waiting; m.Selection.Limit > 0 {
		m.Selection.Limit -= len(m.Plan.Contexts)
	}
	plan, err := ses.engine.Status(ctx, m.Selection)
	if err != nil {
		return round{}, err
	}
	a.Round++
	next := m.adopt(plan, a.Round)
	return next, s.send(ctx, a.manifestName(), plan.BaseCommit, &m)
}
