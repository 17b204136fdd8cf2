package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Push is a branch to send to a remote.
type Push struct {
	Branch, Commit string
	// Lease, if set, lets the push replace the remote's branch while that is
	// still at this commit.
	Lease string
	// HookPassed says that the caller has run the pre-push hook, so git need not.
	HookPassed bool
	// UploadLFS sends the files of Git LFS first, which that hook may not have done, as in
	// a sandbox. They are also sent if the repository has no hook that does it.
	UploadLFS bool
	// SetupOf names a lump whose setup may have told Git LFS where to send them. See Loan.Lump.
	SetupOf string
	// SandboxedSince is the base commit of a branch that was made in a sandbox, or "".
	// Those files are then not sent to an address that only the branch's .lfsconfig names.
	SandboxedSince string
}

// ErrRaced is the cause of a push that lost to another push of the same branch.
var ErrRaced = errors.New("someone else pushed this branch first")

// pushBatch keeps a command line within every system's limit.
const pushBatch = 200

// Push sends branches in as few pushes as it can, and returns an error, or nil,
// for each. One that the remote rejects does not hold back the others.
func (r *Repo) Push(ctx context.Context, remote string, pushes ...Push) []error {
	mirrors := r.pushedRef(remote, "")
	errs := make([]error, len(pushes))
	var refs []refPush
	// indexes has the place in pushes of each of refs.
	var indexes []int
	upload := r.newLFSUpload(ctx, remote)
	uploadsItself := upload.takesOver(ctx, pushes)
	for i, p := range pushes {
		if uploadsItself {
			errs[i] = upload.send(ctx, p)
		}
		if errs[i] != nil {
			continue
		}
		indexes = append(indexes, i)
		refs = append(refs, refPush{
			ref:     branchRef("", p.Branch),
			mirror:  mirrors + p.Branch,
			commit:  p.Commit,
			lease:   p.Lease,
			noHook:  p.HookPassed,
			lfsSent: uploadsItself,
		})
	}
	r.pushRefs(ctx, remote, refs, true)
	for i, ref := range refs {
		errs[indexes[i]] = ref.err
	}
	return errs
}

type refPush struct {
	ref, commit, lease string
	// mirror is the local ref that records what the remote has.
	mirror string
	noHook bool
	// lfsSent is set if its files of Git LFS are uploaded already.
	lfsSent bool
	err     error
}

// pushRefs sets err on each of refs. A hook may refuse a whole push because of one
// ref. With isolate, the refs are then pushed in halves, so that the others get through.
func (r *Repo) pushRefs(ctx context.Context, remote string, refs []refPush, isolate bool) {
	var mirrors []git.RefUpdate
	size := pushBatch
	if len(refs) > 0 && strings.HasPrefix(refs[0].ref, headsPrefix) {
		size = r.gateOf(remote).branchesPerPush()
	}
	for batch := range slices.Chunk(refs, size) {
		r.pushOnce(ctx, remote, batch, isolate)
		for _, p := range batch {
			if p.err == nil {
				mirrors = append(mirrors, git.RefUpdate{Ref: p.mirror, To: p.commit, Force: true})
			}
		}
	}
	if len(mirrors) == 0 {
		return
	}
	// Git does not record a push in a single-branch clone, so lump does. A fetch that
	// began before the push would prune these refs or set them back, so they are
	// written only after it has ended. If that fails, the next fetch writes them.
	_ = r.withFetchLock(context.WithoutCancel(ctx), func() error { return r.updateRefs(ctx, mirrors...) })
}

func (r *Repo) pushOnce(ctx context.Context, remote string, refs []refPush, isolate bool) {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--no-atomic"}
	if !slices.ContainsFunc(refs, func(p refPush) bool { return !p.noHook }) {
		args = append(args, "--no-verify")
	}
	g := r.online()
	if !slices.ContainsFunc(refs, func(p refPush) bool { return !p.lfsSent }) {
		// The hook would send the large files again, to the store of the user's checkout.
		g = g.WithEnv("GIT_LFS_SKIP_PUSH=1")
	}
	var specs []string
	for _, p := range refs {
		if p.lease != "" {
			args = append(args, "--force-with-lease="+p.ref+":"+p.lease)
		}
		specs = append(specs, p.commit+":"+p.ref)
	}
	var out string
	err := r.gateOf(remote).await(ctx)
	if err == nil {
		out, err = g.Network(ctx, slices.Concat(args, []string{"--", remote}, specs)...)
	}

	answered, rejections := parsePushReport(git.ReportOfHome(out, r.addresses(remote)))
	// A pre-receive hook or a limit on refs rejects every ref. A pre-push hook stops
	// the push before the remote answers for any.
	stoppedByHook := len(answered) == 0 && strings.Contains(git.Stderr(err), "failed to push some refs")
	refusedWhole := len(rejections) == len(refs) || stoppedByHook
	if isolate && len(refs) > 1 && refusedWhole && !git.IsTransient(err) {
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

// parsePushReport reads the output of `git push --porcelain`. It returns the refs
// that the remote answered for, and the reason for each that it rejected.
func parsePushReport(out string) (answered map[string]bool, rejections map[string]string) {
	answered = map[string]bool{}
	rejections = map[string]string{}
	for line := range strings.Lines(out) {
		// A line is "flag TAB from:to TAB summary", and the flag "!" is a rejection.
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 3 {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		answered[ref] = true
		if fields[0] == "!" {
			rejections[ref] = fields[2]
		}
	}
	return answered, rejections
}

// rejection returns the error of a rejected ref, with what the remote's hooks printed.
func rejection(reason string, err error) error {
	var said []string
	for line := range strings.Lines(git.Stderr(err)) {
		if strings.HasPrefix(line, "remote: ") {
			said = append(said, "\n"+strings.TrimSpace(line))
		}
	}
	detail := reason + strings.Join(said, "")
	for _, race := range []string{"fetch first", "non-fast-forward", "stale info", "reference already exists", "but expected"} {
		if strings.Contains(detail, race) {
			return ErrRaced
		}
	}
	return errors.New(detail)
}

// CanPush says why a push to the remote would fail, as far as can be told without one.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) CanPush(ctx context.Context, remote string) error {
	g := r.git.WithTerminal(r.Interactive)
	if err := g.Run(ctx, "push", "--dry-run", "--no-verify", "--quiet", "--", remote, "HEAD:"+branchRef("", "lump-doctor")); err != nil {
		return fmt.Errorf("%w\ncheck its URL with `git remote -v`, and your credentials with `git push --dry-run`", err)
	}
	return nil
}
