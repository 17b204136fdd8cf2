package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// branch is a batch under way. One or more lanes walk its contexts, each in a
// workspace of its own, and their markers are stacked in the batch's order. One
// job is simply the case of one lane.
type branch struct {
	r *runner
	*batch
	slots *slots
	// shared is what the runs of its contexts have in common.
	shared *steps.Run

	mu      sync.Mutex
	changed sync.Cond
	tasks   []*task
	// next is the first task that is neither stacked nor dropped.
	next int
	// tip is the branch's last commit, and commits are all above the base. The
	// local branch catches up with tip at the first new marker.
	tip     workspace.Commit
	commits []workspace.Commit
	// lanes counts those that ever joined, and working those that have not left.
	lanes, working int
	// parked are lanes that are done, and whose teardown waits for the push.
	parked []*lane
	// broken is set once the branch must not be pushed, and cut once a context
	// was left out because the run stopped.
	broken, cut bool
	failure     error
}

// task is one context of a branch.
type task struct {
	*item
	index int
	state taskState
	// after are the tasks that it depends on.
	after  []*task
	commit workspace.Commit
	// parked is set while a ref of its own holds a marker of the context.
	parked bool
}

type taskState int

const (
	waiting taskState = iota
	walking
	walked
	stacked
	dropped
)

func (r *runner) newBranch(b *batch, slots *slots) *branch {
	br := &branch{r: r, batch: b, slots: slots, tip: r.base, shared: r.branchRun(r.survey, b)}
	br.changed.L = &br.mu
	byName := make(map[string]*task, len(b.todo))
	for i, it := range b.todo {
		t := &task{item: it, index: i, parked: it.evidence.pending != nil}
		if !b.walks(it) {
			t.state, t.commit = walked, *it.evidence.pending
		}
		for _, name := range it.DependsOn {
			if before := byName[name]; before != nil && slices.Contains(it.waitsFor, name) {
				t.after = append(t.after, before)
			}
		}
		br.tasks, byName[it.Name] = append(br.tasks, t), t
	}
	return br
}

// join admits another lane if there is work for it. The first one begins the branch.
func (br *branch) join(ctx context.Context) bool {
	br.mu.Lock()
	defer br.mu.Unlock()
	if br.lanes > 0 && (br.working == 0 || !slices.ContainsFunc(br.tasks[br.next:], func(t *task) bool { return t.state == waiting })) {
		return false
	}
	if br.lanes == 0 {
		if err := br.begin(context.WithoutCancel(ctx)); err != nil {
			br.fail(ctx, err)
		}
	}
	br.lanes++
	br.working++
	return true
}

func (br *branch) joined() bool { return br.lanes > 0 }

// full reports whether another lane would have nothing to do. A redo of a branch
// has one, so that its markers are never held apart from its lease.
func (br *branch) full() bool { return br.lanes >= len(br.tasks) || br.lease != "" }

func (br *branch) settle(kept bool) {
	if br.lease == "" {
		br.slots.settle(kept)
	}
}

// begin finds the commit that the branch's new contexts go on.
func (br *branch) begin(ctx context.Context) error {
	from := br.from
	if from == nil {
		return nil
	}
	br.tip, br.commits = from.Tip, slices.Clone(from.Commits)
	if len(br.todo) == 0 || len(br.redo) == 0 && from.Fork.ID == br.r.base.ID {
		return nil
	}
	// Until a redo has replaced unpushed work, a ref of its own keeps that work.
	for _, t := range br.tasks {
		if earlier := t.evidence.local; br.redo[t.item] && earlier != nil && br.lease == "" {
			if err := br.r.repo.Hold(ctx, *earlier.commit); err != nil {
				return err
			}
			t.parked = true
		}
	}
	// New contexts were listed at the base commit and may need what is merged there.
	keep := slices.DeleteFunc(slices.Clone(from.Commits), func(c workspace.Commit) bool {
		return c.Own && br.redo[br.r.find(c.Markers[0].Context)]
	})
	tip, commits, err := br.r.restack(ctx, keep, br.r.base)
	if errors.Is(err, workspace.ErrConflict) {
		if len(br.redo) == 0 {
			// The branch goes out as it is, and its new contexts get another.
			br.tasks, br.todo = nil, nil
			br.r.mu.Lock()
			defer br.r.mu.Unlock()
			br.r.again = true
			return nil
		}
		tip, commits, err = br.r.restack(ctx, keep, from.Fork)
	}
	if errors.Is(err, workspace.ErrConflict) {
		return fmt.Errorf("cannot redo: %w; redo that context too", err)
	} else if err == nil {
		br.tip, br.commits = tip, commits
	}
	return err
}

// restack returns marker commits made again on another commit.
func (e *Engine) restack(ctx context.Context, commits []workspace.Commit, tip workspace.Commit) (workspace.Commit, []workspace.Commit, error) {
	var made []workspace.Commit
	for _, c := range commits {
		if !c.Own {
			return tip, nil, fmt.Errorf("%w with the commit %.10s, which is not lump's", workspace.ErrConflict, c.ID)
		}
		var err error
		if tip, err = e.repo.Stack(ctx, c, tip); err != nil {
			return tip, nil, fmt.Errorf("%w with those of %s", err, c.Markers[0].Context)
		}
		made = append(made, tip)
	}
	return tip, made, nil
}

// store moves the local branch to a commit, which becomes the tip.
func (br *branch) store(ctx context.Context, tip workspace.Commit) error {
	if br.local != tip.ID {
		if br.inUse() {
			return errors.New("someone has checked it out, so lump does not move it; its new markers are kept, and the next run goes on with them")
		}
		if err := br.r.repo.MoveBranch(ctx, br.name, br.local, tip.ID); err != nil {
			return err
		}
	}
	br.local, br.tip = tip.ID, tip
	return nil
}

// inUse reports whether a person has switched to the branch while worktrees work on it.
func (br *branch) inUse() bool {
	return br.r.places.pool != nil && br.local != "" && br.r.repo.CheckedOut(br.name)
}

// fail gives up on the branch. The caller holds br.mu, or is its only lane.
func (br *branch) fail(ctx context.Context, err error) {
	br.broken = true
	if br.failure == nil && ctx.Err() == nil {
		br.failure = err
	}
	br.changed.Broadcast()
}

// claim returns the next context to walk and the commit to start from, or nil.
func (br *branch) claim(ctx context.Context) (*task, workspace.Commit) {
	br.mu.Lock()
	defer br.mu.Unlock()
	for {
		br.stack(ctx)
		blocked := false
		for _, t := range br.tasks[br.next:] {
			switch {
			case t.state != waiting:
			case br.broken || !br.r.mayStart(ctx):
				t.state, br.cut = dropped, true
			case slices.ContainsFunc(t.after, func(before *task) bool { return before.state == dropped }):
				t.state = dropped
			case slices.ContainsFunc(t.after, func(before *task) bool { return before.state != stacked }):
				blocked = true
			default:
				t.state = walking
				return t, br.tip
			}
		}
		// Dropping a context may let the markers behind it be stacked.
		if before := br.next; br.stack(ctx) || br.next != before {
			continue
		}
		if !blocked {
			return nil, br.tip
		}
		br.changed.Wait()
	}
}

// deliver makes a context's marker durable: on the branch if it is its turn, or
// else under a ref of its own.
func (br *branch) deliver(ctx context.Context, t *task, space *workspace.Workspace, c workspace.Commit) error {
	br.mu.Lock()
	defer br.mu.Unlock()
	// If someone has moved the branch, the marker is worth holding all the same.
	if br.tasks[br.next] == t && c.Parents[0] == br.tip.ID && !br.inUse() && space.Advance(ctx, br.name, br.local, c) == nil {
		br.local, br.tip = c.ID, c
		br.added(ctx, t)
		return nil
	}
	if err := br.r.repo.Hold(ctx, c); err != nil {
		return err
	}
	t.state, t.commit, t.parked = walked, c, true
	return nil
}

// added notes that the branch's tip is the marker of a context.
func (br *branch) added(ctx context.Context, t *task) {
	t.state, br.commits = stacked, append(br.commits, br.tip)
	br.changed.Broadcast()
	if t.parked {
		if err := br.r.repo.Unhold(ctx, br.r.marker(t.Name)); err != nil {
			br.fail(ctx, err)
		}
	}
}

// drop leaves a context out of the branch.
func (br *branch) drop(t *task, failed bool) {
	br.mu.Lock()
	defer br.mu.Unlock()
	t.state = dropped
	if !failed {
		br.cut = true
	} else if !br.r.options.KeepGoing {
		br.broken = true
	}
	br.changed.Broadcast()
}

// stack puts walked contexts on the branch while it is their turn, and reports
// whether one must be walked again. The caller holds br.mu.
func (br *branch) stack(outer context.Context) (again bool) {
	ctx := context.WithoutCancel(outer)
	for ; br.next < len(br.tasks); br.next++ {
		t := br.tasks[br.next]
		if t.state == waiting || t.state == walking {
			return false
		} else if t.state != walked {
			continue
		} else if br.broken {
			// Its marker stays held, and the next run stacks it in its place.
			t.state = dropped
			continue
		}
		c, err := br.r.repo.Stack(ctx, t.commit, br.tip)
		if errors.Is(err, workspace.ErrConflict) {
			if !br.r.mayStart(outer) {
				t.state, br.cut = dropped, true
				continue
			}
			if err = br.r.repo.Unhold(ctx, br.r.marker(t.Name)); err == nil {
				br.r.emit(Event{Kind: Note, Context: t.Name, Branch: br.name, Message: "its edits conflict with those of a context before it, so it runs again on top of them"})
				t.state, t.parked = waiting, false
				return true
			}
		} else if err == nil {
			if err = br.store(ctx, c); err == nil {
				br.added(ctx, t)
			}
		}
		if err != nil {
			t.state = dropped
			br.fail(ctx, err)
		}
	}
	br.changed.Broadcast()
	return false
}
