package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// markerStack hands a job's contexts out to its workers, and puts their markers on
// the branch in the job's order, whatever order they are made in. A marker that
// must wait for its turn is kept meanwhile as pending, under a ref of its own.
//
// A method whose name ends in Locked needs mu to be held.
type markerStack struct {
	engine     *Engine
	limits     *runLimits
	workspaces workspaces
	results    *results
	job        *assign.Job
	// name is that of the local branch.
	name string

	mu sync.Mutex // guards the fields below, and the tasks
	// changed is signalled when a task is stacked or dropped.
	changed sync.Cond
	tasks   []*stackTask
	// next is the first task that is neither stacked nor dropped.
	next   int
	branch branchState
}

// branchState is how far a job's branch has come.
type branchState struct {
	// tip is the last commit, and commits are all above the base.
	tip     workspace.Commit
	commits []workspace.Commit
	// stored is where the local branch is, or "" if there is none. It catches up
	// with tip at the first new marker.
	stored string
	// grew is set once a marker of this job is on the branch.
	grew bool
	// round is what the steps or the agent have done for a repair.
	round upkeep.Round
	// revised is set once the commit of a revision is on the branch.
	revised bool
	// incomplete is set once a context was left out because the run stopped.
	incomplete bool
	// broken is set once the branch must not be pushed. failure is the cause, unless
	// that is a failed context or an interrupt, which are reported by themselves.
	broken  bool
	failure error
}

func (b branchState) hasEdits() bool { return assign.HasEdits(b.commits) }

// stackTask is a task of the job, and how far it has come.
type stackTask struct {
	plan assign.Task
	// index is its place in the job.
	index int
	// after are the tasks that it depends on.
	after []*stackTask

	state taskState
	// marker is its new marker, while that waits to be stacked.
	marker workspace.Commit
	// hasPendingRef is set while the context's pending ref holds a marker, new or old.
	hasPendingRef bool
	// conflict is set while the task is to settle its marker's conflicts with scripts.
	conflict *merging.Conflict
}

type taskState int

const (
	taskWaiting taskState = iota
	taskWalking
	taskPending
	taskStacked
	taskDropped
)

func newMarkerStack(r *runner, job *assign.Job, start commitChain) *markerStack {
	s := &markerStack{
		engine:     r.engine,
		limits:     r.limits,
		workspaces: r.workspaces,
		results:    r.results,
		job:        job,
		name:       job.LocalBranch(),
		branch:     branchState{tip: start.tip, commits: start.commits, stored: job.LocalTip},
	}
	s.changed.L = &s.mu
	byName := make(map[string]*stackTask, len(job.Tasks))
	for i, planned := range job.Tasks {
		pending := planned.Context.Evidence.Pending
		task := &stackTask{plan: planned, index: i, hasPendingRef: pending != nil || planned.Replaces != nil}
		if !planned.Walks() {
			task.state = taskPending
			task.marker = *planned.Marker
		}
		for _, name := range planned.After {
			if before := byName[name]; before != nil {
				task.after = append(task.after, before)
			}
		}
		s.tasks = append(s.tasks, task)
		byName[planned.Context.Name] = task
	}
	return s
}

func (s *markerStack) state() branchState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.branch
}

func (s *markerStack) hasWaiting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.tasks[s.next:], func(t *stackTask) bool { return t.state == taskWaiting })
}

// fail gives up on the branch if err is not nil.
func (s *markerStack) fail(ctx context.Context, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failLocked(ctx, err)
}

func (s *markerStack) failLocked(ctx context.Context, err error) {
	if err == nil {
		return
	}
	s.branch.broken = true
	if s.branch.failure == nil && ctx.Err() == nil {
		s.branch.failure = err
	}
	s.changed.Broadcast()
}

// claim returns the next task to walk and the commit to start from, or nil if none
// is left. It waits while the only ones left depend on one that is being walked.
func (s *markerStack) claim(ctx context.Context) (*stackTask, workspace.Commit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		s.stackPendingLocked(ctx)
		task, blocked, dropped := s.pickLocked(ctx)
		switch {
		case task != nil:
			task.state = taskWalking
			return task, s.branch.tip
		case dropped:
			// The markers behind a dropped task may now have their turn.
		case blocked:
			s.changed.Wait()
		default:
			return nil, s.branch.tip
		}
	}
}

// pickLocked returns the first task that can start, and drops those before it that never will.
func (s *markerStack) pickLocked(ctx context.Context) (task *stackTask, blocked, dropped bool) {
	for _, t := range s.tasks[s.next:] {
		switch {
		case t.state != taskWaiting:
		case s.branch.broken || !s.limits.mayStart(ctx):
			s.leaveOutLocked(t)
			dropped = true
		case slices.ContainsFunc(t.after, func(before *stackTask) bool { return before.state == taskDropped }):
			t.state = taskDropped
			dropped = true
		case slices.ContainsFunc(t.after, func(before *stackTask) bool { return before.state != taskStacked }):
			blocked = true
		default:
			return t, blocked, dropped
		}
	}
	return nil, blocked, dropped
}

// leaveOut drops a task that the run stopped before or in.
func (s *markerStack) leaveOut(task *stackTask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leaveOutLocked(task)
}

func (s *markerStack) leaveOutLocked(task *stackTask) {
	task.state = taskDropped
	s.branch.incomplete = true
	// The push of a repair replaces a branch, so it must lack nothing.
	s.branch.broken = s.branch.broken || s.job.Repair != nil
	s.changed.Broadcast()
}

// dropFailed drops a task whose context failed.
func (s *markerStack) dropFailed(task *stackTask) {
	s.mu.Lock()
	defer s.mu.Unlock()
	task.state = taskDropped
	if !s.limits.limits.Failures.KeepGoing || s.job.Repair != nil {
		s.branch.broken = true
	}
	s.changed.Broadcast()
}

// add makes a task's new marker durable: on the branch if it is its turn, or else
// as pending. From that instant the context is done, and no run repeats it.
func (s *markerStack) add(ctx context.Context, task *stackTask, space *workspace.Workspace, marker workspace.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.job.Kind == assign.Trial {
		s.markStackedLocked(ctx, task, marker)
		return nil
	}
	if s.job.Repair != nil {
		// A repair has one worker, so it is this task's turn.
		if err := space.Advance(ctx, s.name, s.branch.stored, marker); err != nil {
			return err
		}
		s.branch.stored = marker.ID
		s.branch.round.Reran = true
		s.markStackedLocked(ctx, task, marker)
		return nil
	}
	isNext := s.tasks[s.next] == task && marker.Parents[0] == s.branch.tip.ID
	if isNext && !s.takenByPersonLocked() {
		err := space.Advance(ctx, s.name, s.branch.stored, marker)
		if err == nil {
			s.branch.stored = marker.ID
			s.markStackedLocked(ctx, task, marker)
			return nil
		}
		// Someone may have moved the branch. The marker is paid for all the same.
		s.notef(task, "its marker is kept as pending, since the branch could not be moved to it: %v", err)
	}
	if err := s.engine.repo.Hold(ctx, marker); err != nil {
		return err
	}
	task.state = taskPending
	task.marker = marker
	task.hasPendingRef = true
	return nil
}

func (s *markerStack) markStackedLocked(ctx context.Context, task *stackTask, marker workspace.Commit) {
	task.state = taskStacked
	s.branch.tip = marker
	s.branch.commits = append(s.branch.commits, marker)
	s.branch.grew = true
	s.changed.Broadcast()
	if task.hasPendingRef {
		s.failLocked(ctx, s.releaseLocked(ctx, task))
	}
}

// releaseLocked deletes the pending refs of tasks.
func (s *markerStack) releaseLocked(ctx context.Context, tasks ...*stackTask) error {
	contexts := make([]*status.Context, len(tasks))
	for i, task := range tasks {
		contexts[i] = task.plan.Context
		task.hasPendingRef = false
	}
	return s.engine.releasePending(ctx, contexts)
}

// releaseReplaced lets go of the markers that a redo kept as pending and made no
// new ones for. The caller has put them back on the branch.
func (s *markerStack) releaseReplaced(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tasks []*stackTask
	for _, task := range s.tasks {
		if task.hasPendingRef && task.marker.ID == "" && task.plan.Context.Evidence.Local != nil {
			tasks = append(tasks, task)
		}
	}
	return s.releaseLocked(ctx, tasks...)
}

// stackPendingLocked puts pending markers on the branch while it is their turn.
func (s *markerStack) stackPendingLocked(ctx context.Context) {
	for ; s.next < len(s.tasks); s.next++ {
		task := s.tasks[s.next]
		if task.state == taskPending {
			s.stackLocked(ctx, task)
			s.changed.Broadcast()
		}
		if task.state == taskWaiting || task.state == taskWalking {
			return
		}
	}
}

// stackLocked puts one pending marker on the branch. If it must drop the task
// instead, the marker stays pending, and the next run stacks it.
func (s *markerStack) stackLocked(ctx context.Context, task *stackTask) {
	task.state = taskDropped
	lacksDependency := slices.ContainsFunc(task.after, func(before *stackTask) bool { return before.state != taskStacked })
	if s.branch.broken || lacksDependency {
		return
	}
	uncut := context.WithoutCancel(ctx)
	marker, err := s.engine.repo.Stack(uncut, task.marker, s.branch.tip)
	if conflict, ok := errors.AsType[*merging.Conflict](err); ok {
		s.settleLocked(ctx, task, conflict)
		return
	}
	// A rebuild moves its local branch only for a context that ran again. After a kill, that
	// branch may hold such work further on, which moving it back to this marker would drop.
	if err == nil && s.job.Repair == nil {
		err = s.storeLocked(uncut, marker)
	}
	if err != nil {
		s.failLocked(uncut, err)
		return
	}
	s.markStackedLocked(uncut, task, marker)
}

// replace gives the branch other commits. The local branch follows at the next store.
func (s *markerStack) replace(chain commitChain) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.branch.tip = chain.tip
	s.branch.commits = chain.commits
}

// store moves the local branch to a commit.
func (s *markerStack) store(ctx context.Context, commit workspace.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.storeLocked(ctx, commit)
}

func (s *markerStack) storeLocked(ctx context.Context, commit workspace.Commit) error {
	if s.branch.stored == commit.ID {
		return nil
	}
	if s.takenByPersonLocked() {
		return errors.New("someone has checked it out, so lump does not move it; its new markers are kept, and the next run goes on with them")
	}
	if err := s.engine.repo.MoveBranch(ctx, s.name, s.branch.stored, commit.ID); err != nil {
		return err
	}
	s.branch.stored = commit.ID
	return nil
}

// takenByPersonLocked reports whether a person has switched to the branch while
// lump works on it elsewhere. Moving it would then change what their files mean.
func (s *markerStack) takenByPersonLocked() bool {
	return !s.workspaces.followsBranch() && s.branch.stored != "" && s.engine.repo.CheckedOut(s.name)
}

func (s *markerStack) notef(task *stackTask, format string, args ...any) {
	s.engine.emit(Event{Kind: Note, Context: task.plan.Context.Name, Branch: s.job.Name, Message: fmt.Sprintf(format, args...)})
}
