package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Fetch gets, in one go, the named branches, those under prefix and the ledger,
// and prunes what the remote no longer has of them. It deepens a shallow clone,
// and never shortens a history.
func (r *Repo) Fetch(ctx context.Context, remote, prefix string, branches ...string) error {
	return r.withFetchLock(ctx, func() error {
		options := []string{"--prune"}
		if len(r.shallowEdge()) > 0 {
			options = append(options, "--unshallow")
		}
		specs := []string{"+" + ledgerPrefix + "*:" + remoteLedgerPrefix + "*"}
		for _, pattern := range append([]string{prefix + "*"}, branches...) {
			specs = append(specs, "+"+branchRef("", pattern)+":"+branchRef(remote, pattern))
		}
		return fetchError(remote, r.fetch(ctx, remote, options, specs...))
	})
}

// fetch gets exactly the refs that specs name. The caller holds the fetch lock.
func (r *Repo) fetch(ctx context.Context, remote string, options []string, specs ...string) error {
	command := git.WaitForRefLocks("-c", "fetch.pruneTags=false", "fetch", "--quiet",
		"--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
		// Without an empty refmap, the user's own refspecs would move other refs too.
		"--refmap=")
	_, err := r.network(ctx, slices.Concat(command, options, []string{"--", remote}, specs)...)
	return err
}

// RemoteBranches asks a remote for the names of its branches.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) RemoteBranches(ctx context.Context, remote string) ([]string, error) {
	out, err := r.network(ctx, "ls-remote", "--heads", "--", remote)
	var names []string
	for line := range strings.SplitSeq(out, "\n") {
		if _, name, ok := strings.Cut(line, "\t"+headsPrefix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

func fetchError(remote string, err error) error {
	if err == nil {
		return nil
	}
	if _, missing, ok := strings.Cut(err.Error(), "couldn't find remote ref "+headsPrefix); ok {
		missing, _, _ = strings.Cut(missing, "\n")
		return fmt.Errorf("%s has no branch %q; push it with `git push %s %s`, or name another base with --base", remote, missing, remote, missing)
	}
	return fmt.Errorf("cannot fetch from %s, so what is done there is unknown: %w\nfix the remote, or pass --no-fetch to go by the last fetch", remote, err)
}

// network runs a git command that talks to a remote. It may take minutes, so the
// caller must not hold the git lock, which every commit needs.
func (r *Repo) network(ctx context.Context, args ...string) (string, error) {
	return r.git.WithTerminal(r.Interactive).Network(ctx, args...)
}
