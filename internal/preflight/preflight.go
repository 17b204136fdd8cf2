// Package preflight finds out, before any agent is paid, whether a run can end well.
// It holds the one list of checks that a run and `lump doctor` both make. No check
// changes the clone or the remote, or starts a hook.
//
// Start at Checks, then Make.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/workspace"
)

// Run is what a run is about to do. A check that it gives no cause for is left out.
type Run struct {
	Repo *workspace.Repo
	// Remote is "" if the repository has none.
	Remote string
	// Pushes is set if branches go to the remote, and NoFetch if the run goes by the last fetch.
	Pushes, NoFetch bool
	// GuessedBase is the base branch, if the user did not name it.
	GuessedBase string
	// Branches are those that the run works on.
	Branches []string
	// Shell runs the lump's scripts. It is nil for the default one.
	Shell []string
	// CheckCommands says why one of the lump's commands cannot run, and CheckForge why
	// no pull request would open. Either may be nil.
	CheckCommands, CheckForge func(context.Context) error
	// CheckSandbox says why the lump's sandbox cannot be enforced. It is nil if there is none.
	CheckSandbox func(context.Context) error
}

// Subject is what a check is about.
type Subject string

// The subjects.
const (
	Git      Subject = "git"
	Push     Subject = "remote"
	Shell    Subject = "shell"
	Commands Subject = "commands"
	Base     Subject = "base"
	Names    Subject = "branch names"
	Forge    Subject = "token"
	Sandbox  Subject = "sandbox"
)

// Check is one question about a run.
type Check struct {
	Subject Subject
	// otherwise is what would become of a run that went on after this check failed.
	otherwise string
	make      func(context.Context) Result
}

// Result is the answer to a check.
type Result struct {
	Check Check
	// Err stops a run, and Warning does not. Both name the fix.
	Err     error
	Warning string
	// Found says what is in order, where that is worth telling.
	Found string
}

// Checks returns the checks that a run needs.
func Checks(run Run) ([]Check, error) {
	g, err := git.New(run.Repo.Root())
	if err != nil {
		return nil, err
	}
	remote := newRemote(g, run)
	var checks []Check
	add := func(needed bool, subject Subject, otherwise string, check func(context.Context) Result) {
		if needed {
			checks = append(checks, Check{Subject: subject, otherwise: otherwise, make: check})
		}
	}
	add(true, Git, "git would fail in mid-run", func(ctx context.Context) Result { return checkGit(ctx, g) })
	add(run.Pushes, Push, "no branch could be pushed", remote.checkPush)
	add(true, Shell, "", func(ctx context.Context) Result { return checkShell(ctx, run.Shell) })
	add(run.CheckCommands != nil, Commands, "", func(ctx context.Context) Result { return Result{Err: run.CheckCommands(ctx)} })
	add(run.GuessedBase != "" && remote.mayRead(), Base, "the work would start from the wrong branch", remote.checkBase)
	add(len(run.Branches) > 0, Names, "the branches could not be made", remote.checkNames)
	add(run.CheckForge != nil, Forge, "no pull request would open", func(ctx context.Context) Result {
		return Result{Err: run.CheckForge(ctx), Found: "the forge accepts it"}
	})
	add(run.CheckSandbox != nil, Sandbox, "the sandbox cannot be enforced", func(ctx context.Context) Result {
		return Result{Err: run.CheckSandbox(ctx), Found: "it starts"}
	})
	return checks, nil
}

// Make makes the checks, all at once, and returns their results in the same order.
func Make(ctx context.Context, checks []Check) []Result {
	results := make([]Result, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() {
			results[i] = check.make(ctx)
			results[i].Check = check
		})
	}
	running.Wait()
	return results
}

// Refusal returns all the reasons not to start a run, or nil.
func Refusal(results []Result) error {
	var errs []error
	for _, result := range results {
		err := result.Err
		if err != nil && result.Check.otherwise != "" {
			err = fmt.Errorf("%s, so no agent was started: %w", result.Check.otherwise, err)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
