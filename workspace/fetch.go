package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Fetch gets the named branches, those under prefix and the ledger, and prunes what
// the remote no longer has of them. It deepens a shallow clone, and never shortens a
// history. If git pushes to a fork, the prefix and the ledger are read there.
func (r *Repo) Fetch(ctx context.Context, remote, prefix string, branches ...string) error {
	own := []string{
		"+" + ledgerPrefix + "*:" + remoteLedgerPrefix + "*",
		"+" + branchRef("", prefix+"*") + ":" + r.pushedRef(remote, prefix+"*"),
	}
	var named []string
	for _, pattern := range branches {
		named = append(named, "+"+branchRef("", pattern)+":"+branchRef(remote, pattern))
	}
	return r.withFetchLock(ctx, func() error {
		addresses := r.addresses(remote)
		if !addresses.PushesElsewhere() {
			return r.fetchWhole(ctx, remote, slices.Concat(own, named))
		}
		if len(named) > 0 {
			if err := r.fetchWhole(ctx, remote, named); err != nil {
				return err
			}
		}
		g, fork := r.online().Reach(addresses.Home().Used)
		_, err := g.Network(ctx, fetchArgs(fork, []string{"--prune"}, own)...)
		return fetchError("the push address of "+remote, err)
	})
}

// fetchWhole gets refs with all of their history. The caller holds the fetch lock.
func (r *Repo) fetchWhole(ctx context.Context, remote string, specs []string) error {
	options := []string{"--prune"}
	if len(r.shallowEdge()) > 0 {
		options = append(options, "--unshallow")
	}
	err := r.fetch(ctx, remote, options, specs...)
	_, missing, isMissing := strings.Cut(git.Stderr(err), "couldn't find remote ref "+headsPrefix)
	if !isMissing {
		return fetchError(remote, err)
	}
	missing, _, _ = strings.Cut(missing, "\n")
	if missing == r.rememberedDefault(ctx, remote) {
		// It was probably renamed, and pushing it back would be the wrong advice.
		if listing, _ := r.online().ListRemote(ctx, remote); listing.Default != "" {
			return &git.DefaultMovedError{Remote: remote, Remembered: missing, Now: listing.Default}
		}
	}
	return fmt.Errorf("%s has no branch %q; push it with `git push %s %s`, or name another base with --base", remote, missing, remote, missing)
}

// fetch gets exactly the refs that specs name. The caller holds the fetch lock.
func (r *Repo) fetch(ctx context.Context, remote string, options []string, specs ...string) error {
	_, err := r.network(ctx, fetchArgs(remote, options, specs)...)
	return err
}

func fetchArgs(remote string, options, specs []string) []string {
	command := git.WaitForRefLocks("-c", "fetch.pruneTags=false", "fetch", "--quiet",
		"--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
		// Without an empty refmap, the user's own refspecs would move other refs too.
		"--refmap=")
	return slices.Concat(command, options, []string{"--", remote}, specs)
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
	return fmt.Errorf("cannot fetch from %s, so what is done there is unknown: %w\nfix the remote; a command that takes --no-fetch can go by the last fetch instead", remote, err)
}

// network runs a git command that talks to a remote. It may take minutes, so the
// caller must not hold the git lock, which every commit needs.
func (r *Repo) network(ctx context.Context, args ...string) (string, error) {
	return r.online().Network(ctx, args...)
}

// online returns the runner for commands that may ask for a password.
func (r *Repo) online() git.Runner { return r.git.WithTerminal(r.Interactive) }
