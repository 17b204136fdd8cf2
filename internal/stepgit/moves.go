package stepgit

import (
	"context"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/plainfile"
)

// leftPrefix starts the names that Moves gives to commits which the steps switched away from.
const leftPrefix = "refs/left/"

// Moves is where the steps have left HEAD and the branches.
type Moves struct {
	// Head is "" on a branch with no commit.
	Head string
	// Refs has the branches, the remote-tracking ones, the stash and the left commits, by full name.
	Refs map[string]string
	// ResetFrom are the commits that HEAD was at before each move that was no switch, such as a reset or an amend.
	ResetFrom []string
	// Before are the objects that refs pointed at before the steps ran.
	Before []string
}

func (f *Folder) refsMoved() bool { return !f.isAsWritten("HEAD") || !f.isAsWritten("logs") }

// Moves returns nil if the steps have moved no ref. It then starts no process.
func (f *Folder) Moves(ctx context.Context) (*Moves, error) {
	if !f.refsMoved() {
		return nil, nil
	}
	switchedFrom, resetFrom := f.readReflog()
	// Steps start on no branch, so only the reflog knows what they committed there.
	for _, commit := range switchedFrom {
		if err := f.write(leftPrefix+commit, file{commit + "\n", private}); err != nil {
			return nil, err
		}
	}
	refs, err := f.git.Refs(ctx, "refs/heads", "refs/remotes", leftPrefix, "refs/stash")
	if err != nil {
		return nil, err
	}
	head, err := f.git.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if err != nil && !git.ExitedWith(err, 1) {
		return nil, err
	}
	return &Moves{Head: head, Refs: refs, ResetFrom: resetFrom, Before: f.template().tips}, nil
}

// readReflog returns the commits that HEAD has left.
func (f *Folder) readReflog() (switchedFrom, resetFrom []string) {
	reflog, _ := plainfile.Read(f.path("logs/HEAD"))
	for line := range strings.Lines(string(reflog)) {
		from, _, _ := strings.Cut(line, " ")
		_, message, _ := strings.Cut(line, "\t")
		switch {
		case strings.Trim(from, "0") == "" || strings.Trim(from, "0123456789abcdef") != "":
		case strings.HasPrefix(message, "checkout: "):
			switchedFrom = append(switchedFrom, from)
		default:
			resetFrom = append(resetFrom, from)
		}
	}
	return switchedFrom, resetFrom
}
