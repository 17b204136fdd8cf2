package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/workspace"
)

// rehearsal returns the arguments of a push that signs in to the remote for writing,
// and then sends nothing. So no hook runs, here or there. It names a branch to delete,
// which needs no commit to exist.
func (r *remote) rehearsal() []string {
	return []string{
		"push", "--dry-run", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--", r.run.Remote, ":refs/heads/lump-rehearsal",
	}
}

// homeAnswered reports whether the address that counts has let a rehearsal in. What it
// then says of the made-up branch does not matter.
func (r *remote) homeAnswered(ctx context.Context, out string) bool {
	addresses, err := r.git.Remote(ctx, r.run.Remote)
	return err == nil && strings.Contains(git.ReportOfHome(out, addresses), "\t")
}

func (r *remote) checkPush(ctx context.Context) Result {
	defer r.takeTerminal()()
	out, err := r.git.Network(ctx, r.rehearsal()...)
	switch {
	case err == nil:
		return Result{Found: r.run.Remote + " answers, and takes your credentials for a push"}
	case r.homeAnswered(ctx, out):
		return Result{Warning: fmt.Sprintf("%s takes a push, but perhaps not at each of its addresses: %v", r.run.Remote, err)}
	}
	return Result{Err: fmt.Errorf("%w\ncheck its URL with `git remote -v`, and your credentials with `git push --dry-run`; --no-push keeps the work in this clone", err)}
}

// lateRefusals are the words of servers that let a reader begin a push, and refuse
// only once they have seen its refs. Gitea and Forgejo do so.
var lateRefusals = []string{"permission denied for writing", "not allowed to push code to this project"}

// PushesAreRefused reports whether a push that failed with cause was refused for its
// credentials, so that every later one would be too. Servers word that in countless
// ways, so it rehearses another push, which no hook or rule about a branch can stop.
func PushesAreRefused(ctx context.Context, run Run, cause error) bool {
	said := strings.ToLower(cause.Error())
	if slices.ContainsFunc(lateRefusals, func(words string) bool { return strings.Contains(said, words) }) {
		return true
	}
	g, err := git.New(run.Repo.Root())
	if err != nil || errors.Is(cause, workspace.ErrRaced) {
		return false
	}
	r := newRemote(g, run)
	out, err := r.git.Output(ctx, r.rehearsal()...)
	if err == nil || ctx.Err() != nil || r.homeAnswered(ctx, out) {
		return false
	}
	// A server that is down, or a disk that is not mounted, may be back for the next push.
	isAway := git.IsTransient(err) || strings.Contains(git.Stderr(err), "does not appear to be a git repository")
	return !isAway
}
