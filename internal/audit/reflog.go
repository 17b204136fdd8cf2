package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// move is an entry of a reflog.
type move struct{ to, message string }

// movesOf returns a ref's moves, newest first. A ref that has no reflog has none.
func movesOf(ctx context.Context, g git.Runner, ref string) []move {
	out, _ := g.Output(ctx, "log", "--walk-reflogs", "--max-count=1000", "--no-show-signature", "--format=%H %gs", ref, "--")
	var moves []move
	for line := range strings.Lines(out) {
		to, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		moves = append(moves, move{to, message})
	}
	return moves
}

// movesSince returns the moves of a ref since it was at a commit, whose own entry may have expired.
func movesSince(ctx context.Context, g git.Runner, ref, commit string) []move {
	moves := movesOf(ctx, g, ref)
	if at := slices.IndexFunc(moves, func(m move) bool { return m.to == commit }); at >= 0 {
		return moves[:at]
	}
	return moves
}

// isCommit tells a commit from a switch, a reset and a rebase. With GIT_REFLOG_ACTION
// set, as it is in the user's checkout, git logs that in place of the command's name: alone for a
// switch, and with its stage in brackets for a rebase.
func (m move) isCommit() bool {
	action, detail, ok := strings.Cut(m.message, ": ")
	isRebase := strings.HasSuffix(action, ")") && action != "commit (amend)"
	return ok && !isRebase && action != "checkout" && action != "reset" && detail != "updating HEAD"
}

// onlyCommitted reports whether HEAD came from Start by commits alone. If it then
// lacks Start, a step has amended that commit, which takes nothing out of the files.
func (h History) onlyCommitted(ctx context.Context) bool {
	moves := movesOf(ctx, h.Git, "HEAD")
	for i, m := range moves {
		from := h.Start
		if i+1 < len(moves) {
			from = moves[i+1].to
		}
		if m.to != from && !m.isCommit() {
			return false
		}
		if from == h.Start {
			return true
		}
	}
	return false
}

// fetchedWith returns the remote-tracking branches that have a commit, other than
// those that it was pushed to from here.
func (h History) fetchedWith(ctx context.Context, commit string) ([]string, error) {
	out, err := h.Git.Output(ctx, "for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(refname)%(end)", "--contains", commit, "refs/remotes")
	var fetched []string
	for ref := range strings.FieldsSeq(out) {
		moves := movesOf(ctx, h.Git, ref)
		if len(moves) > 0 && moves[0].message != "update by push" {
			fetched = append(fetched, ref)
		}
	}
	return fetched, err
}
