package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// move is an entry of a reflog.
//
// Its message is the command's name, a colon and a detail. With GIT_REFLOG_ACTION set, as
// it is in the user's checkout, git logs that in place of the name: alone for a switch,
// and with its stage in brackets for a rebase.
type move struct {
	// from is set only by History.moves.
	from, to      string
	time, message string
	// subject is that of the commit to.
	subject string
}

// movesOf returns a ref's moves, newest first. A ref that has no reflog has none.
func movesOf(ctx context.Context, g git.Runner, ref string) []move {
	const most = 1000
	return latestMoves(ctx, g, ref, most)
}

func latestMoves(ctx context.Context, g git.Runner, ref string, count int) []move {
	const fieldsOfMove = 4
	fields, _ := g.List(ctx, "log", "--walk-reflogs", fmt.Sprint("--max-count=", count), "--no-show-signature", "--date=unix", "-z", "--format=%H%x00%gd%x00 %gs%x00 %s", ref, "--")
	var moves []move
	for ; len(fields) >= fieldsOfMove; fields = fields[fieldsOfMove:] {
		moves = append(moves, move{to: fields[0], time: fields[1], message: fields[2][1:], subject: fields[3][1:]})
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

// Mark is enough of a reflog to tell whether it gains entries, and which.
type Mark []move

// MarkOf returns that of a ref as it is now.
func MarkOf(ctx context.Context, g git.Runner, ref string) Mark {
	const enough = 50
	return latestMoves(ctx, g, ref, enough)
}

// SaysWho reports whether the reflog would have labelled its latest entry, had that been a step's.
func (mark Mark) SaysWho() bool { return len(mark) > 0 && saysWho(mark[0].message) }

// CommitOfOthers returns the latest commit that was made on a ref after the mark, and since it
// was at another, even if a step may have gone back there. It leaves out those whose reflog
// lines start with ownAction, as stepAction does. It returns "" if there is none.
func (mark Mark) CommitOfOthers(ctx context.Context, g git.Runner, ref, since, ownAction, stepAction string) string {
	for _, m := range movesAfter(movesOf(ctx, g, ref), mark) {
		if m.to == since && saysWho(m.message) && !strings.HasPrefix(m.message, stepAction) {
			break
		}
		if m.madeCommit() && !strings.HasPrefix(m.message, ownAction) {
			return m.to
		}
	}
	return ""
}

// saysWho is true of a reflog line from lump, or from a command that heeds GIT_REFLOG_ACTION.
// `git branch`, `git switch -C`, `git update-ref` and `git push` are among those that do not.
func saysWho(message string) bool {
	command, _, _ := strings.Cut(message, ":")
	command, _, _ = strings.Cut(command, " ")
	return slices.Contains([]string{"lump", "am", "checkout", "cherry-pick", "commit", "fetch", "merge", "pull", "rebase", "reset", "revert"}, command)
}

// moves returns how HEAD has moved since the context began, newest first.
func (h History) moves(ctx context.Context) []move {
	moves := movesAfter(movesOf(ctx, h.Git, "HEAD"), h.earlier)
	from := h.Start
	for i := range slices.Backward(moves) {
		moves[i].from = from
		from = moves[i].to
	}
	return moves
}

// movesAfter returns the entries that a reflog has gained since it had the earlier ones.
// Git may have expired any of those, and a new entry may look just like an old one.
func movesAfter(moves, earlier []move) []move {
	unmatched := map[move]int{}
	for _, m := range earlier {
		unmatched[m]++
	}
	count := len(moves)
	for i, m := range slices.Backward(moves) {
		if unmatched[m] > 0 {
			unmatched[m]--
			count = i
		}
	}
	return moves[:count]
}

// isCommit tells a commit from a switch, a reset and a rebase.
func (m move) isCommit() bool {
	action, detail, ok := strings.Cut(m.message, ": ")
	isRebase := strings.HasSuffix(action, ")") && action != "commit (amend)"
	return ok && !isRebase && action != "checkout" && action != "reset" && detail != "updating HEAD"
}

// madeCommit reports whether the commit is new with this move. But for a merge, any
// command that makes one logs the first line of its message, with other spacing.
func (m move) madeCommit() bool {
	_, detail, _ := strings.Cut(m.message, ": ")
	withoutSpaces := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return strings.HasPrefix(detail, "Merge made by") || detail != "" && strings.HasPrefix(withoutSpaces(m.subject), withoutSpaces(detail))
}

// isFetch reports whether the move gave a branch what was fetched.
func (m move) isFetch() bool {
	_, detail, _ := strings.Cut(m.message, ": ")
	return slices.Contains([]string{"storing head", "storing ref", "storing tag", "fast-forward", "forced-update", "Created from FETCH_HEAD"}, detail)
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
