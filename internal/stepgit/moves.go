package stepgit

import (
	"context"

	"github.com/lump/lump/internal/git"
)

// Moves is where the steps have left HEAD and the branches.
type Moves struct {
	// Head is "" on a branch with no commit.
	Head string
	// Refs has the branches and the stash, by full name.
	Refs map[string]string
	// Before are the objects that refs pointed at before the steps ran.
	Before []string
}

func (f *Folder) refsMoved() bool { return !f.isAsWritten("HEAD") || !f.isAsWritten("logs") }

// Moves returns nil if the steps have moved no ref. It then starts no process.
func (f *Folder) Moves(ctx context.Context) (*Moves, error) {
	if !f.refsMoved() {
		return nil, nil
	}
	refs, err := f.git.Refs(ctx, "refs/heads", "refs/stash")
	if err != nil {
		return nil, err
	}
	head, err := f.git.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if err != nil && !git.ExitedWith(err, 1) {
		return nil, err
	}
	return &Moves{Head: head, Refs: refs, Before: f.template().tips}, nil
}

// SetRef gives a commit a name by which it can be fetched from the folder.
func (f *Folder) SetRef(name, commit string) error {
	return f.write(name, file{commit + "\n", private})
}
