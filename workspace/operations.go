package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/git"
)

// operationFiles and operationRefs mark an unfinished merge, rebase or the like. The
// refs are files in the git folder too, unless the repository uses reftable.
var (
	operationFiles = []string{"MERGE_HEAD", "rebase-merge", "rebase-apply", "sequencer"}
	operationRefs  = []string{"CHERRY_PICK_HEAD", "REVERT_HEAD"}
)

func (w *Workspace) operationsUnderWay(ctx context.Context) []string {
	var marks []string
	for _, name := range slices.Concat(operationFiles, operationRefs) {
		found := exists(filepath.Join(w.gitDir, name))
		if w.isInReftable(name) {
			found = w.git.Run(ctx, "rev-parse", "--quiet", "--verify", name) == nil
		}
		if found {
			marks = append(marks, name)
		}
	}
	return marks
}

func (w *Workspace) isInReftable(mark string) bool {
	return w.repo.usesReftable() && slices.Contains(operationRefs, mark)
}

// abandonOperations forgets a merge or the like that a step left unfinished.
func (w *Workspace) abandonOperations(ctx context.Context) error {
	for _, name := range w.operationsUnderWay(ctx) {
		if err := os.RemoveAll(filepath.Join(w.gitDir, name)); err != nil {
			return err
		}
		if w.isInReftable(name) {
			if err := w.git.Run(ctx, git.WaitForRefLocks("update-ref", "--no-deref", "-d", name)...); err != nil {
				return err
			}
		}
	}
	return nil
}
