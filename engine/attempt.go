package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// attempt runs one context in one workspace, and comes to a checked edit or an
// error. It knows nothing of branches, and records no result: that is for
// branchWorker.doTask.
type attempt struct {
	engine *Engine
	space  *workspace.Workspace
	run    *steps.Run
	log    *attemptLog
}

// edit is what an attempt made, once it has passed the guards.
type edit struct {
	tree string
	// message is the user's commit message, or "".
	message string
}

// execute walks the context from the commit that the workspace is at.
func (a *attempt) execute(ctx context.Context) (edit, error) {
	lump := &a.engine.lump
	defer a.run.Close()
	files, err := guard.NewFiles(a.space, lump.Scope, lump.Protect, a.run.Lookup)
	if err != nil {
		return edit{}, err
	}
	guarded := len(lump.Scope)+len(lump.Protect) > 0
	if guarded {
		a.run.Guard = files
	}
	err = a.engine.walk(ctx, a.run)

	// From here on an interrupt changes nothing: teardowns must run, and a
	// finished walk is paid for.
	ctx = context.WithoutCancel(ctx)
	a.tearDown(ctx)
	if err != nil {
		return edit{}, err
	}
	message, err := template.Parse(lump.CommitMessage).Expand(a.run.Lookup)
	if err != nil {
		return edit{}, &steps.Error{Step: "commitMessage", Err: err}
	}

	// A step may have left a process in the background, which must not write
	// between the guards and the commit.
	_ = a.run.Close()
	a.space.RemoveGitLocks()
	if guarded {
		if err := checkFiles(ctx, files); err != nil {
			return edit{}, err
		}
	}
	tree, err := a.finalTree(ctx)
	return edit{tree: tree, message: a.engine.Mask(message)}, err
}

func (a *attempt) tearDown(ctx context.Context) {
	for _, err := range a.run.TearDown(ctx) {
		a.log.warn(err)
	}
	if err := a.run.Hook(ctx, "teardown", a.engine.lump.Teardown); err != nil {
		a.log.warn(err)
	}
}

func checkFiles(ctx context.Context, files *guard.Files) error {
	err := files.Check(ctx)
	if _, violated := errors.AsType[*guard.Violation](err); violated {
		return &steps.Error{Step: "guards", Err: err}
	}
	return err
}

// finalTree returns the workspace's files, with lump's own bookkeeping if the steps changed any.
func (a *attempt) finalTree(ctx context.Context) (string, error) {
	lump := &a.engine.lump
	tree, err := a.space.Snapshot(ctx)
	if err != nil {
		// Git can refuse what a step left, such as a nested repository.
		return "", &steps.Error{Step: "commit", Err: err}
	}
	if tree == a.space.Head().Tree {
		return tree, a.checkUnchanged()
	}
	if lump.Complete == nil && !lump.Receipts {
		return tree, nil
	}
	if err := a.run.Hook(ctx, "complete", lump.Complete); err != nil {
		return "", err
	}
	if lump.Receipts {
		if err := a.space.WriteReceipt(a.engine.marker(a.run.Context.Name)); err != nil {
			return "", err
		}
	}
	return a.space.Snapshot(ctx)
}

// checkUnchanged says why changing nothing is a failure, if it is.
func (a *attempt) checkUnchanged() error {
	if len(a.log.refused) > 0 {
		refused := strings.Join(slices.Compact(slices.Sorted(slices.Values(a.log.refused))), ", ")
		return &steps.Error{Step: "guards", Err: fmt.Errorf("the agent was refused a permission (%s) and changed nothing; allow it in the command's args", refused)}
	}
	if a.engine.lump.RequireChanges {
		return &steps.Error{Step: "guards", Err: errors.New(`nothing changed, and "requireChanges" is set`)}
	}
	return nil
}
