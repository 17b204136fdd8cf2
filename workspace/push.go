package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Push is a branch to send to a remote.
type Push struct {
	Branch, Commit string
	// Lease, if set, lets the push replace the remote's branch while that is
	// still at this commit.
	Lease string
}

// ErrRaced is the cause of a push that lost to another push of the same branch.
var ErrRaced = errors.New("someone else pushed this branch first")

// pushBatch keeps a command line within every system's limit.
const pushBatch = 200

// Push sends branches in as few pushes as it can, and returns an error, or nil,
// for each. One that the remote rejects does not hold back the others.
func (r *Repo) Push(ctx context.Context, remote string, pushes ...Push) []error {
	refs := make([]refPush, len(pushes))
	for i, p := range pushes {
		refs[i] = refPush{ref: branchRef("", p.Branch), mirror: branchRef(remote, p.Branch), commit: p.Commit, lease: p.Lease}
	}
	r.pushRefs(ctx, remote, refs, true)
	errs := make([]error, len(refs))
	for i, ref := range refs {
		errs[i] = ref.err
	}
	return errs
}

type refPush struct {
	ref, commit, lease string
	// mirror is the local ref that records what the remote has.
	mirror string
	err    error
}

// pushRefs sets err on each of refs. With isolate, it looks for the culprit when
// a hook turns down a whole push.
func (r *Repo) pushRefs(ctx context.Context, remote string, refs []refPush, isolate bool) {
	var mirrors []refUpdate
	for batch := range slices.Chunk(refs, pushBatch) {
		r.pushOnce(ctx, remote, batch, isolate)
		for _, p := range batch {
			if p.err == nil {
				mirrors = append(mirrors, refUpdate{ref: p.mirror, to: p.commit, force: true})
			}
		}
	}
	// Git does not do this in a single-branch clone. If it fails, the next fetch does it.
	_ = r.updateRefs(ctx, mirrors...)
}

func (r *Repo) pushOnce(ctx context.Context, remote string, refs []refPush, isolate bool) {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--no-atomic"}
	var specs []string
	for _, p := range refs {
		if p.lease != "" {
			args = append(args, "--force-with-lease="+p.ref+":"+p.lease)
		}
		specs = append(specs, p.commit+":"+p.ref)
	}
	out, err := r.network(ctx, slices.Concat(args, []string{"--", remote}, specs)...)

	// A line is "flag TAB from:to TAB summary", and the flag "!" is a rejection.
	rejections, answered := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(out) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(fields) == 3 {
			_, ref, _ := strings.Cut(fields[1], ":")
			if answered[ref] = true; fields[0] == "!" {
				rejections[ref] = fields[2]
			}
		}
	}
	// A pre-receive or pre-push hook, and a limit on refs, answer for the whole push.
	refusedWhole := len(rejections) == len(refs) || len(answered) == 0 && err != nil && strings.Contains(err.Error(), "failed to push some refs")
	if isolate && len(refs) > 1 && refusedWhole && !passing(err) {
		r.pushOnce(ctx, remote, refs[:len(refs)/2], isolate)
		r.pushOnce(ctx, remote, refs[len(refs)/2:], isolate)
		return
	}
	for i := range refs {
		if reason, rejected := rejections[refs[i].ref]; rejected {
			refs[i].err = rejection(reason, err)
		} else if !answered[refs[i].ref] {
			refs[i].err = err
		}
	}
}

func rejection(reason string, err error) error {
	var said []string
	if failed, ok := errors.AsType[*gitError](err); ok {
		for line := range strings.Lines(failed.stderr) {
			if strings.HasPrefix(line, "remote: ") {
				said = append(said, "\n"+strings.TrimSpace(line))
			}
		}
	}
	detail := reason + strings.Join(said, "")
	for _, race := range []string{"fetch first", "non-fast-forward", "stale info", "reference already exists", "but expected"} {
		if strings.Contains(detail, race) {
			return ErrRaced
		}
	}
	return fmt.Errorf("%s", detail)
}

// CanPush says why a push to the remote would fail, as far as can be told without one.
func (r *Repo) CanPush(ctx context.Context, remote string) error {
	g := r.git
	g.terminal = r.Interactive
	if err := g.do(ctx, "push", "--dry-run", "--no-verify", "--quiet", "--", remote, "HEAD:"+branchRef("", "lump-doctor")); err != nil {
		return fmt.Errorf("%w\ncheck its URL with `git remote -v`, and your credentials with `git push --dry-run`", err)
	}
	return nil
}
