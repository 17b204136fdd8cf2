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

// writeDenials are parts of what servers say, in lower case, to a user whom they know and let only read.
var writeDenials = []string{
	"was archived", "is archived", "archived project", "read-only", "read only", "denied to ", "denied for writing",
	"not allowed to push code", "not allowed to upload code", "write access to repository not granted",
}

// DeniesWriting reports whether a git command failed because its remote may only be read.
func DeniesWriting(err error) bool {
	for line := range strings.Lines(strings.ToLower(Stderr(err))) {
		// Only the server's words count. Git's own may be about a disk of this machine.
		isServers := strings.HasPrefix(line, "remote: ") || strings.HasPrefix(line, "error: ") && !strings.Contains(line, "file system")
		if isServers && slices.ContainsFunc(writeDenials, func(denial string) bool { return strings.Contains(line, denial) }) {
			return true
		}
	}
	return false
}
