// Package merging merges and compares commits in git's object store. It needs no
// checkout, and moves no ref.
//
// Start at Merger.Merge. Merger.Outlooks says how many branches would merge.
package merging

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/lump/lump/internal/git"
)

// Merger works in one repository. It is safe for concurrent use.
type Merger struct {
	git git.Runner
	// byLines is git for merging by lines alone.
	byLines func() git.Runner
}

// New returns a Merger for the repository in which g runs.
func New(g git.Runner) *Merger {
	return &Merger{git: g, byLines: sync.OnceValue(func() git.Runner { return withoutDrivers(g) })}
}

// withoutDrivers turns off the user's merge drivers. One such as "ours" can drop an
// edit without a conflict, and a forge would not run it.
func withoutDrivers(g git.Runner) git.Runner {
	// Git exits with 1 if no key matches.
	keys, _ := g.List(context.Background(), "config", "-z", "--name-only", "--get-regexp", `^merge\..*\.driver$`)
	g = g.WithConfig("merge.directoryRenames=false", "merge.conflictStyle=diff3")
	for _, key := range keys {
		// merge-file exits with 255 on a binary file, which git would take for a crash.
		g = g.WithConfig(key + "=git merge-file --quiet --diff3 %A %O %B || exit 1")
	}
	return g
}

// Result is a merge. If it has conflicts, those files of Tree hold git's conflict markers.
type Result struct {
	Tree      string
	Conflicts []string
}

// ErrConflict is the cause of every *Conflict.
var ErrConflict = errors.New("the changes conflict")

// Conflict is a Result with conflicts, as an error.
type Conflict Result

func (c *Conflict) Error() string { return ErrConflict.Error() }

func (c *Conflict) Unwrap() error { return ErrConflict }

// Merge merges two commits. Conflicts are no error.
func (m *Merger) Merge(ctx context.Context, ours, theirs string) (Result, error) {
	out, err := m.byLines().Output(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z", ours, theirs)
	hasConflicts := git.ExitedWith(err, 1) && out != ""
	if err != nil && !hasConflicts {
		return Result{}, err
	}
	fields := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	return Result{Tree: fields[0], Conflicts: fields[1:]}, nil
}
