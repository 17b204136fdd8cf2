package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lump/lump/internal/wait"
)

// Fetch gets, in one go, the named branches, those under prefix and the ledger,
// and prunes what the remote no longer has of them. It deepens a shallow clone,
// and never shortens a history.
func (r *Repo) Fetch(ctx context.Context, remote, prefix string, branches ...string) error {
	return r.mutate(ctx, func() error {
		args := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules"}
		if len(r.shallowEdge()) > 0 {
			args = append(args, "--unshallow")
		}
		// The empty refmap keeps the user's own refspecs from moving other refs.
		args = append(args, "--refmap=", "--", remote, "+"+ledgerPrefix+"*:"+remoteLedgerPrefix+"*")
		for _, pattern := range append([]string{prefix + "*"}, branches...) {
			args = append(args, "+"+branchRef("", pattern)+":"+branchRef(remote, pattern))
		}
		_, err := r.network(ctx, append([]string{"-c", "fetch.pruneTags=false"}, args...)...)
		return fetchError(remote, err)
	})
}

// RemoteBranches asks a remote for the names of its branches.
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

// retryDelays are the waits after each passing network fault.
var retryDelays = []time.Duration{500 * time.Millisecond, 2 * time.Second, 6 * time.Second}

// network runs a git command that talks to a remote, again after a passing fault.
func (r *Repo) network(ctx context.Context, args ...string) (string, error) {
	g := r.git
	g.terminal = r.Interactive
	for try := 0; ; try++ {
		out, err := g.run(ctx, args...)
		if try == len(retryDelays) || !passing(err) {
			return out, err
		}
		if err := wait.Sleep(ctx, retryDelays[try]); err != nil {
			return out, err
		}
	}
}

var passingFaults = []string{
	"could not resolve", "temporary failure", "timed out", "connection refused", "connection reset",
	"connection closed", "failed to connect", "couldn't connect", "network is unreachable", "no route to host",
	"hung up unexpectedly", "unexpected disconnect", "early eof", "empty reply from server", "broken pipe",
	"rpc failed", "returned error: 429", "returned error: 50", "tls connection", "recv failure",
	// Another lump's push may move a remote-tracking ref under a fetch.
	"error: cannot lock ref '" + remotesPrefix,
}

func passing(err error) bool {
	failed, ok := errors.AsType[*gitError](err)
	if !ok {
		return false
	}
	stderr := strings.ToLower(failed.stderr)
	for _, fault := range passingFaults {
		if strings.Contains(stderr, fault) {
			return true
		}
	}
	return false
}
