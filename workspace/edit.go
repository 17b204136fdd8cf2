package workspace

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/lump/lump/internal/audit"
)

// Loan says what a workspace is lent for.
type Loan struct {
	// BaseBranch is the name that stands for the commit Base while the steps run.
	BaseBranch string
	Base       Commit
	// Branch is the one that the work is for.
	Branch string
	// File is the context's own, or "".
	File string
	// ForHooks is set for a branch's hooks, whose work is not a context's.
	ForHooks bool
	// Tip is set for the hook that runs after the push. It is the last commit of Branch, which the workspace may not be at.
	Tip string
	// Lump is the name under which KeepSetup notes where the setup has told Git LFS to upload, or "".
	Lump string
	// Remote is where Branch will be pushed, or "".
	Remote string
	// Warn, if not nil, is told what the workspace lacks.
	Warn func(message string)
}

// Lend readies the workspace for a context's steps or a branch's hook, and returns
// what their environment must have. In a worktree they get a git folder of their own,
// so that nothing they do with git reaches the user's repository or a later context.
func (w *Workspace) Lend(ctx context.Context, loan Loan) (map[string]string, error) {
	ctx = context.WithoutCancel(ctx)
	w.trail = nil
	if loan.Branch != w.loan.Branch {
		clear(w.madeBySetup)
	}
	w.loan = loan
	for _, warning := range w.warnings {
		if loan.Warn != nil {
			loan.Warn(warning)
		}
	}
	w.warnings = nil
	env, err := w.site.lend(ctx, loan)
	if err != nil || loan.ForHooks {
		return env, err
	}
	w.submodules, err = w.site.watchSubmodules(ctx)
	return env, err
}

// TakeBack ends a loan, whether its steps passed or not. In the
// user's checkout, its error says what they did to the stash or to other branches,
// and how to restore that. After a hook, it takes the hook's commits off lump's branch there.
func (w *Workspace) TakeBack(ctx context.Context) error {
	history, err := w.site.takeBack(context.WithoutCancel(ctx))
	w.trail = &trail{history: history}
	return err
}

// KeepSetup takes what has changed since Reset for the work of the workspace's setup.
// Its new files stay out of commits, unless a step changes them. Its edits to files
// of the commit go with the first context that changes anything.
func (w *Workspace) KeepSetup(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	if err := w.restoreAdoptedFiles(ctx); err != nil {
		return err
	}
	err := w.site.keepSetup(ctx)
	for _, path := range w.site.newSetupFiles() {
		w.madeBySetup[path] = true
	}
	return err
}

// restoreAdoptedFiles keeps a setup that runs again from writing over
// a file that it made before, and that a context has since committed.
func (w *Workspace) restoreAdoptedFiles(ctx context.Context) error {
	if len(w.madeBySetup) == 0 || w.loan.Base.ID == "" {
		return nil
	}
	added, err := w.repo.git.ChangedPaths(ctx, w.loan.Base.ID, w.head.ID, "--diff-filter=A")
	adopted := slices.DeleteFunc(added, func(path string) bool { return !w.madeBySetup[path] })
	if err != nil || len(adopted) == 0 {
		return err
	}
	_, err = w.site.restore(ctx, func(path string) bool { return slices.Contains(adopted, path) })
	return err
}

// Setup returns the files of the commit that the setup has changed. kept is false if
// there was no KeepSetup, or if a step or a Reset has since undone some of that work.
func (w *Workspace) Setup() (edits []string, kept bool) { return w.site.setup() }

// Edit is the files as a context's steps left them.
type Edit struct {
	Tree string
	// Touched has every path in which Tree differs from that of Head, and may have more.
	Touched []string
}

// Collect stages what the steps did, whatever they staged, committed or hid by
// themselves. It fails if a commit of that would not be their own, whole work.
func (w *Workspace) Collect(ctx context.Context) (Edit, error) {
	ctx = context.WithoutCancel(ctx)
	w.filesMatchHead = false
	edit, err := w.site.stage(ctx, func(repositories []string) ([]string, error) {
		if w.submodules == nil {
			// Without a Lend nothing is known of them, so they are staged as git would.
			submodules, err := w.site.watchSubmodules(ctx)
			return append(repositories, submodules.Paths()...), err
		}
		return w.submodules.Links(ctx, repositories)
	})
	if err != nil {
		return edit, err
	}
	if err := w.checkDeclaredSubmodules(ctx, edit); err != nil {
		return edit, err
	}
	return edit, w.checkTrail(ctx, edit.Tree)
}

// Snapshot is Collect for a caller that needs only the tree.
func (w *Workspace) Snapshot(ctx context.Context) (string, error) {
	edit, err := w.Collect(ctx)
	return edit.Tree, err
}

// Salvage is Snapshot for edits that are about to be dropped: it leaves out what a
// commit cannot carry, such as a new repository inside this one.
func (w *Workspace) Salvage(ctx context.Context) (string, error) {
	w.filesMatchHead = false
	edit, err := w.site.stage(context.WithoutCancel(ctx), nil)
	return edit.Tree, err
}

// Unsaved returns a function that writes, as a patch, what Salvage finds and what the
// steps changed inside submodules. It returns nil if there is nothing.
func (w *Workspace) Unsaved(ctx context.Context) (func(io.Writer) error, error) {
	ctx = context.WithoutCancel(ctx)
	tree, err := w.Salvage(ctx)
	if err == nil {
		w.trail.endAt(tree)
		err = w.reclaimSubmodules(ctx)
	}
	if err != nil {
		return nil, err
	}
	return w.patchOf(ctx, w.head.Tree, tree, w.submodules, anyPath)
}

// patchOf returns a function that writes how two trees differ, and how the submodules
// that match have changed. It returns nil if there is nothing. submodules may be nil.
func (w *Workspace) patchOf(ctx context.Context, from, to string, submodules *audit.Submodules, match func(path string) bool) (_ func(io.Writer) error, err error) {
	inSubmodules := ""
	if submodules != nil {
		inSubmodules, err = submodules.Patch(ctx, func(path string) bool {
			kind, _ := w.git.Output(ctx, "cat-file", "-t", to+":"+path)
			return kind == "tree" || !match(path)
		})
	}
	if err != nil || to == from && inSubmodules == "" {
		return nil, err
	}
	return func(out io.Writer) error {
		if err := w.repo.Diff(ctx, out, from, to); err != nil {
			return err
		}
		_, err := io.WriteString(out, inSubmodules)
		return err
	}, nil
}

// Changed returns the paths whose content differs from Head, whether a step
// staged, committed or hid the change. A rename is two paths. It leaves the
// steps' index as it is.
func (w *Workspace) Changed(ctx context.Context) ([]string, error) {
	return w.site.changed(ctx, anyPath)
}

func anyPath(string) bool { return true }

// Restore gives the changed paths that match their content at Head again, and
// returns them. A file that Head lacks is removed.
func (w *Workspace) Restore(ctx context.Context, match func(path string) bool) ([]string, error) {
	restored, err := w.site.restore(ctx, match)
	if err != nil || len(restored) == 0 || w.submodules == nil {
		return restored, err
	}
	if err := w.reclaimSubmodules(ctx); err != nil {
		return restored, err
	}
	return restored, w.submodules.Refill(ctx, restored)
}

// Write gives some files, which are as in the tree now, their content in another tree.
// That may run git's filters, which then keep to the workspace's sandbox.
func (w *Workspace) Write(ctx context.Context, now, wanted string, paths []string) error {
	w.filesMatchHead = false
	return w.site.write(ctx, now, wanted, paths)
}

// ReadAtHead returns what a file would hold if no step had changed it. That is after
// git's filters, which include those that only the steps have.
func (w *Workspace) ReadAtHead(ctx context.Context, path string) ([]byte, error) {
	var content bytes.Buffer
	err := w.site.filesGit().CopyTo(ctx, &content, "cat-file", "--filters", w.head.ID+":"+path)
	return content.Bytes(), err
}
