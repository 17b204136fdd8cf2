// Package defaults holds the values of settings that a lump may leave out and
// that more than one package must agree on.
package defaults

import "time"

const (
	// Remote is the remote that lump fetches from and pushes to.
	Remote = "origin"
	// BranchPrefix starts the name of every branch that lump makes.
	BranchPrefix = "lump/"
	// MaxAttempts is how often a context may fail before runs stop trying it.
	MaxAttempts = 3
	// Approvals is how many a pull request needs before lump merges it.
	Approvals = 1
	// MaxRounds is how often an agent may repair one branch.
	MaxRounds = 3
	// Timeout is how long one step, hook or function may take.
	Timeout = 30 * time.Minute
)
