package git

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/wait"
)

// retryDelays are the waits after each transient fault.
var retryDelays = []time.Duration{500 * time.Millisecond, 2 * time.Second, 6 * time.Second}

// Network is Output for a command that talks to a remote. It tries again after a
// transient fault.
func (g Runner) Network(ctx context.Context, args ...string) (string, error) {
	for try := 0; ; try++ {
		out, err := g.Output(ctx, args...)
		if try == len(retryDelays) || !IsTransient(err) {
			return out, err
		}
		if err := wait.Sleep(ctx, retryDelays[try]); err != nil {
			return out, err
		}
	}
}

// transientFaults are parts of git's messages, in lower case.
var transientFaults = []string{
	"could not resolve", "temporary failure", "timed out", "connection refused", "connection reset",
	"connection closed", "failed to connect", "couldn't connect", "network is unreachable", "no route to host",
	"hung up unexpectedly", "unexpected disconnect", "early eof", "empty reply from server", "broken pipe",
	"rpc failed", "returned error: 429", "returned error: 50", "tls connection", "recv failure",
	// Another process's push may move a remote-tracking ref during a fetch.
	"error: cannot lock ref 'refs/remotes/",
	// A fetch reads the files of every worktree, and fails on one that another
	// process is in the middle of making.
	"bad object worktrees/", "/commondir",
}

// IsTransient reports whether a git command that failed with err may succeed if
// it runs again.
func IsTransient(err error) bool {
	stderr := strings.ToLower(Stderr(err))
	return slices.ContainsFunc(transientFaults, func(fault string) bool { return strings.Contains(stderr, fault) })
}
