package audit

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/git"
)

// move is an entry of a reflog. Only History.moves sets from.
type move struct{ from, to, message string }

// movesOf returns a ref's moves, newest first. A ref that has no reflog has none.
func movesOf(ctx context.Context, g git.Runner, ref string) []move {
	out, _ := g.Output(ctx, "log", "--walk-reflogs", "--max-count=1000", "--no-show-signature", "--format=%H %gs", ref, "--")
	var moves []move
	for line := range strings.Lines(out) {
		to, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		moves = append(moves, move{to: to, message: message})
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

// countMoves returns how many entries HEAD's reflog has.
func countMoves(ctx context.Context, g git.Runner) int {
	out, _ := g.Output(ctx, "rev-list", "--walk-reflogs", "--count", "HEAD", "--")
	count, _ := strconv.Atoi(out)
	return count
}

// moves returns how HEAD has moved since the context began, newest first.
func (h History) moves(ctx context.Context) []move {
	moves := movesOf(ctx, h.Git, "HEAD")
	if h.EarlierMoves > 0 {
		since := max(countMoves(ctx, h.Git)-h.EarlierMoves, 0)
		moves = moves[:min(since, len(moves))]
	}
	from := h.Start
	for i := range slices.Backward(moves) {
		moves[i].from = from
		from = moves[i].to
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

// isSwitch reports whether the move gave the files those of another commit.
func (m move) isSwitch() bool {
	action, _, hasDetail := strings.Cut(m.message, ": ")
	return action == "checkout" || action != "" && !hasDetail
}

// startsRebase is also true of a rebase that only switches to the branch that it was given.
func (m move) startsRebase() bool {
	action, detail, _ := strings.Cut(m.message, ": ")
	return strings.HasPrefix(detail, "checkout ") && !strings.HasPrefix(action, "commit")
}

// onlyCommitted reports whether HEAD came from start by commits alone. If it then
// lacks start, a step has amended that commit, which takes nothing out of the files.
func onlyCommitted(moves []move, start string) bool {
	for _, m := range moves {
		if m.to != m.from && !m.isCommit() {
			return false
		}
		if m.from == start {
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
