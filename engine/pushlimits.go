package engine

import (
	"time"

	"github.com/lump/lump/workspace"
)

// pushLimits are by the kind of forge. GitHub recommends at most six pushes a minute to
// a repository. GitLab sends no webhook for a push of more than three branches, and
// starts pipelines for only four.
var pushLimits = map[string]workspace.PushLimits{
	"github": {PerMinute: 6},
	"gitlab": {Branches: 3},
}

// pushInterval is the least time between two rounds of the publisher. A push costs far
// more than a commit, and hardly more for many branches than for one.
func pushInterval(limits workspace.PushLimits) time.Duration {
	if limits.PerMinute == 0 {
		return 2 * time.Second
	}
	// A round pushes branches and the ledger. One round in each minute is left
	// unused, so that the end of a run need not wait.
	rounds := limits.PerMinute/2 - 1
	return time.Minute / time.Duration(rounds)
}

// limitPushes keeps the repository's pushes to the limits of its forge, and returns those.
func (e *Engine) limitPushes() workspace.PushLimits {
	kind := e.opts.ForgeKind
	if kind == "" && e.forge != nil {
		kind = e.forge.kind()
	}
	limits, known := pushLimits[kind]
	if known {
		e.repo.LimitPushes(e.remote, limits)
	}
	return limits
}
