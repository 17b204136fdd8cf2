package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
)

const (
	headsPrefix   = "refs/heads/"
	remotesPrefix = "refs/remotes/"
	forksPrefix   = "refs/lump-fork/"
)

// branchRef returns the ref of a local branch, or of a remote's.
func branchRef(remote, branch string) string {
	if remote == "" {
		return headsPrefix + branch
	}
	return remotesPrefix + remote + "/" + branch
}

// pushedRef returns the ref that records one of lump's branches as it is on the remote.
// The branches of a fork are kept apart, because the user's own fetch would prune them
// from among the remote's.
func (r *Repo) pushedRef(remote, branch string) string {
	if r.addresses(remote).PushesElsewhere() {
		return forksPrefix + remote + "/" + branch
	}
	return branchRef(remote, branch)
}

// CurrentBranch returns the checkout's branch, or "" if HEAD is detached.
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) {
	ref, err := r.git.Output(ctx, "symbolic-ref", "-q", "HEAD")
	if git.ExitedWith(err, 1) {
		return "", nil
	}
	return strings.TrimPrefix(ref, headsPrefix), err
}

// DefaultBranch returns the remote's HEAD, else main, master or the current
// branch. remote may be "". Only with ask does it contact the remote, and then it
// stores the answer as git clone does, so that a later plan agrees.
func (r *Repo) DefaultBranch(ctx context.Context, remote string, ask bool) (string, error) {
	candidates := []string{branchRef("", "main"), branchRef("", "master")}
	if remote != "" {
		if name := r.rememberedDefault(ctx, remote); name != "" {
			return name, nil
		}
		if ask {
			if name, err := r.askDefaultBranch(ctx, remote); name != "" || err != nil {
				return name, err
			}
		}
		candidates = append([]string{branchRef(remote, "main"), branchRef(remote, "master")}, candidates...)
	}
	found, err := r.git.Output(ctx, append([]string{"for-each-ref", "--format=%(refname)"}, candidates...)...)
	if err != nil {
		return "", err
	}
	for _, ref := range candidates {
		if strings.Contains(found+"\n", ref+"\n") {
			return ref[strings.LastIndexByte(ref, '/')+1:], nil
		}
	}
	name, err := r.CurrentBranch(ctx)
	if name == "" && err == nil {
		err = fmt.Errorf("cannot tell the base branch: there is no main or master, and HEAD is detached; pass --base BRANCH or set baseBranch")
	}
	return name, err
}

// rememberedDefault returns the remote's default branch as this clone once learnt it, or "".
func (r *Repo) rememberedDefault(ctx context.Context, remote string) string {
	ref, _ := r.git.Output(ctx, "symbolic-ref", "-q", branchRef(remote, "HEAD"))
	return strings.TrimPrefix(ref, branchRef(remote, ""))
}

func (r *Repo) askDefaultBranch(ctx context.Context, remote string) (string, error) {
	listing, err := r.online().ListRemote(ctx, remote)
	name := listing.Default
	if err != nil || name == "" {
		return "", fetchError(remote, err)
	}
	// The clone may lack that branch, and git fsck reports a symbolic ref that points
	// at nothing. So fetch the branch before the remote's HEAD is pointed at it.
	if err := r.Fetch(ctx, remote, defaults.BranchPrefix, name); err != nil {
		return "", err
	}
	return name, r.withGitLock(ctx, func() error {
		return r.git.Run(ctx, "symbolic-ref", branchRef(remote, "HEAD"), branchRef(remote, name))
	})
}

// Tip returns the commit at the tip of a branch of the remote, as last fetched,
// or of a local branch if remote is "". Its ID is "" if there is no such branch.
func (r *Repo) Tip(ctx context.Context, remote, branch string) (Commit, error) {
	return r.Resolve(ctx, branchRef(remote, branch))
}

// Resolve returns the ID and tree of a revision. The ID is "" if there is no such commit.
func (r *Repo) Resolve(ctx context.Context, revision string) (Commit, error) {
	out, err := r.git.WithInput(revision+"^{commit}\n"+revision+"^{tree}\n").Output(ctx, "cat-file", "--batch-check=%(objectname)")
	id, tree, _ := strings.Cut(out, "\n")
	// For an unknown revision, git prints its name, a space and "missing".
	if err != nil || strings.Contains(out, " ") {
		return Commit{}, err
	}
	return Commit{ID: id, Tree: tree}, nil
}

// Ahead counts the commits of a local branch that base lacks.
func (r *Repo) Ahead(ctx context.Context, branch string, base Commit) (int, error) {
	out, err := r.git.Output(ctx, "rev-list", "--count", "--ignore-missing", branchRef("", branch), "^"+base.ID, "--")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// ValidBranch reports whether git takes name as a branch's.
func ValidBranch(name string) bool {
	isReserved := name == "@" || name == "HEAD"
	hasBadEnd := strings.HasPrefix(name, "-") || strings.HasSuffix(name, ".")
	hasBadPair := strings.Contains(name, "..") || strings.Contains(name, "@{")
	if isReserved || hasBadEnd || hasBadPair || strings.ContainsFunc(name, forbiddenInRef) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") || len(part) > 200 {
			return false
		}
	}
	return true
}

func forbiddenInRef(c rune) bool { return c <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", c) }

// Tracked returns those of paths, given from the root, that git tracks in
// the checkout; with no paths, all that it tracks.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Tracked(ctx context.Context, paths ...string) ([]string, error) {
	return r.git.WithEnv("GIT_LITERAL_PATHSPECS=1").List(ctx, append([]string{"ls-files", "-z", "--"}, paths...)...)
}
