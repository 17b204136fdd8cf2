package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// attempt runs one context in one workspace, and comes to a checked edit or an
// error. It knows nothing of branches, and records no result: that is for
// branchWorker.doTask.
type attempt struct {
	engine *Engine
	host   *stepHost
	space  *workspace.Workspace
	run    *steps.Run
	log    *attemptLog
	// files are those that it may change. With mustChange, changing none is a failure.
	files      *guard.Files
	mustChange bool
	// commitMessage is a template.
	commitMessage string
	// completed is set if the edits that it began with have what Lump.Complete adds.
	completed bool
}

// edit is what an attempt made, once it has passed the guards.
type edit struct {
	tree string
	// message is the user's commit message, or "".
	message string
	version string
}

// runContext does the context's work, and adds lump's bookkeeping to that edit.
func (a *attempt) runContext(ctx context.Context, work func(context.Context) error) (edit, error) {
	lump := &a.engine.lump
	defer a.run.Close()
	files, err := guard.NewFiles(a.space, lump.Scope, lump.Protect, a.run.Lookup)
	if err != nil {
		return edit{}, err
	}
	a.files = files
	a.mustChange = lump.RequireChanges
	a.commitMessage = lump.CommitMessage
	made, err := a.execute(ctx, work)
	if err != nil {
		return edit{}, err
	}
	made.tree, err = a.addBookkeeping(context.WithoutCancel(ctx), made.tree)
	return made, err
}

// execute does some work from the commit that the workspace is at, and holds it to the guards.
func (a *attempt) execute(ctx context.Context, work func(context.Context) error) (edit, error) {
	if lump := &a.engine.lump; len(lump.Scope)+len(lump.Protect) > 0 {
		a.run.Guard = a.files
	}
	ctx, a.log.cutShort = context.WithCancelCause(ctx)
	defer a.log.cutShort(nil)
	workErr := work(ctx)

	// From here on an interrupt changes nothing: teardowns must run, and finished
	// work is paid for.
	ctx = context.WithoutCancel(ctx)
	a.tearDown(ctx)
	message, messageErr := template.Parse(a.commitMessage).Expand(a.run.Lookup)
	required := guard.Required(a.run)
	// A step may have left a process in the background, which must not write
	// between the guards and the commit.
	_ = a.run.Close()
	a.space.RemoveGitLocks()
	if err := errors.Join(workErr, inStep("git", a.space.TakeBack(ctx))); err != nil {
		return edit{}, err
	}
	if messageErr != nil {
		return edit{}, inStep("commitMessage", messageErr)
	}

	collected, err := a.space.Collect(ctx)
	if err != nil {
		return edit{}, inStep("commit", err)
	}
	if err := a.check(ctx, collected, required); err != nil {
		return edit{}, inStep("guards", err)
	}
	return edit{tree: collected.Tree, message: a.engine.Mask(message), version: a.log.version}, nil
}

// inStep makes an error, unless it is nil, the context's own failure.
func inStep(step string, err error) error {
	if err == nil {
		return nil
	}
	return &steps.Error{Step: step, Err: err}
}

func (a *attempt) tearDown(ctx context.Context) {
	for _, err := range a.run.TearDown(ctx) {
		a.log.warn(err)
	}
	if err := a.run.Hook(ctx, "teardown", a.engine.lump.Teardown); err != nil {
		a.log.warn(err)
	}
}

// check holds an edit to the lump's guards. required are the files that checks looked for.
func (a *attempt) check(ctx context.Context, collected workspace.Edit, required []string) error {
	head := a.space.Head()
	leftOut, err := a.leftOut(ctx, collected.Tree, required)
	if err != nil {
		return err
	}
	if collected.Tree == head.Tree {
		return a.checkUnchanged(leftOut)
	}
	if len(leftOut) > 0 {
		a.log.warn(errNotCommitted(leftOut))
	}
	if err := a.files.Check(ctx, collected.Touched); err != nil {
		return err
	}
	leak := audit.Leak{Git: a.engine.git, Before: a.space.ReadAtHead, Dir: a.space.Dir(), From: head.ID, To: collected.Tree, Touched: collected.Touched}
	return leak.Check(ctx, a.host.secrets())
}

// leftOut returns those of the required files that are in the workspace and not in its tree.
func (a *attempt) leftOut(ctx context.Context, tree string, required []string) ([]string, error) {
	var missing []string
	for _, full := range required {
		file, inWorkspace := pathBelow(a.space.Dir()+"/", filepath.Clean(full))
		if !inWorkspace || !filescan.IsPlainFile(a.space.Dir(), file) {
			continue
		}
		entry, err := a.engine.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, "ls-tree", tree, "--", file)
		if err != nil {
			return nil, err
		}
		if entry == "" {
			missing = append(missing, file)
		}
	}
	return missing, nil
}

func errNotCommitted(required []string) error {
	return fmt.Errorf("no commit holds the required %s, because git ignores it or no step wrote it; change .gitignore, or have a step run `git add --force` on it", words.Few(required))
}

// checkUnchanged says why changing nothing is a failure, if it is.
func (a *attempt) checkUnchanged(leftOut []string) error {
	switch {
	case len(leftOut) > 0:
		return errNotCommitted(leftOut)
	case len(a.log.refused) > 0:
		refused := strings.Join(slices.Compact(slices.Sorted(slices.Values(a.log.refused))), ", ")
		return fmt.Errorf("the agent was refused a permission (%s) and changed nothing; allow it in the command's args", refused)
	case a.log.blankStreak != nil:
		return errors.New("the agent failed before it began, and nothing changed")
	case a.mustChange:
		return errors.New(`nothing changed, and "requireChanges" is set`)
	}
	return nil
}

// addBookkeeping returns the tree with lump's own changes, if the steps made any.
func (a *attempt) addBookkeeping(ctx context.Context, tree string) (string, error) {
	lump := &a.engine.lump
	if tree == a.space.Head().Tree || lump.Complete == nil && !lump.Receipts {
		return tree, nil
	}
	if !a.completed {
		if err := a.run.Hook(ctx, "complete", lump.Complete); err != nil {
			return "", err
		}
	}
	if lump.Receipts {
		if err := a.space.WriteReceipt(a.engine.marker(a.run.Context.Name)); err != nil {
			return "", err
		}
	}
	return a.space.Snapshot(ctx)
}
