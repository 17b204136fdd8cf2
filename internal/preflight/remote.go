package preflight

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/git"
)

// remote makes the checks that ask the git remote.
type remote struct {
	git git.Runner
	run Run
	// folders are those that the run's branches are in, such as "lump" and "lump/docs".
	folders []string

	// terminal is held while git may ask for a password, so that two prompts never mix.
	terminal sync.Mutex

	// Two checks share one listing, to save a connection.
	listOnce sync.Once
	listing  git.Listing
	listErr  error
}

func newRemote(g git.Runner, run Run) *remote {
	folders := map[string]bool{}
	for _, branch := range run.Branches {
		for folder := path.Dir(branch); folder != "."; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	// The planner sees the branches under the prefix and names its own around them, so
	// only the top folders matter. With custom names, the rest could be thousands.
	const mostFolders = 100
	sorted := slices.SortedFunc(maps.Keys(folders), func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return &remote{git: g.WithTerminal(run.Repo.Interactive), run: run, folders: sorted[:min(len(sorted), mostFolders)]}
}

func (r *remote) mayRead() bool { return r.run.Remote != "" && !r.run.NoFetch }

// takeTerminal waits until this check may use the terminal, if there is one.
func (r *remote) takeTerminal() (release func()) {
	if !r.run.Repo.Interactive {
		return func() {}
	}
	r.terminal.Lock()
	return r.terminal.Unlock
}

// list asks the address that git fetches from.
func (r *remote) list(ctx context.Context) (git.Listing, error) {
	r.listOnce.Do(func() {
		defer r.takeTerminal()()
		r.listing, r.listErr = r.git.ListRemote(ctx, r.run.Remote, r.folders...)
	})
	return r.listing, r.listErr
}

// listWherePushed asks the address that the branches go to.
func (r *remote) listWherePushed(ctx context.Context) (git.Listing, error) {
	addresses, err := r.git.Remote(ctx, r.run.Remote)
	if err != nil {
		return git.Listing{}, err
	}
	if !addresses.PushesElsewhere() {
		return r.list(ctx)
	}
	defer r.takeTerminal()()
	g, name := r.git.Reach(addresses.Home().Used)
	return g.ListRemote(ctx, name, r.folders...)
}

// checkBase notices a new default branch. A clone learns the default one when it is
// made, and no fetch corrects that.
func (r *remote) checkBase(ctx context.Context) Result {
	listing, err := r.list(ctx)
	if err == nil && listing.Default != "" && listing.Default != r.run.GuessedBase {
		err = &git.DefaultMovedError{Remote: r.run.Remote, Remembered: r.run.GuessedBase, Now: listing.Default}
	}
	return Result{Err: err}
}

// checkNames looks for a branch that has the name of a folder of the run's branches.
// Git cannot hold both "lump" and "lump/docs/a".
func (r *remote) checkNames(ctx context.Context) Result {
	if len(r.folders) == 0 {
		return Result{}
	}
	inTheWay := func(place, branch string) Result {
		return Result{Err: fmt.Errorf(`%s has a branch named %q, so git can make none under %s/; rename it, or set another "branchPrefix"`, place, branch, branch)}
	}
	local, err := r.existing(ctx, "refs/heads/")
	if err != nil {
		return Result{Err: err}
	}
	if len(local) > 0 {
		return inTheWay("this clone", local[0])
	}

	// The remote counts also for a run that does not push, since a later one will.
	var listing git.Listing
	switch {
	case r.mayRead():
		listing, err = r.listWherePushed(ctx)
	case r.run.Remote != "":
		listing.Branches, err = r.existing(ctx, "refs/remotes/"+r.run.Remote+"/")
	}
	if len(listing.Branches) > 0 {
		return inTheWay(r.run.Remote, listing.Branches[0])
	}
	return Result{Err: err}
}

// existing returns the folders that are refs of this clone under a prefix.
func (r *remote) existing(ctx context.Context, prefix string) ([]string, error) {
	var refs strings.Builder
	for _, folder := range r.folders {
		refs.WriteString(prefix + folder + "\n")
	}
	// Git answers each line with "commit", or with the name and "missing".
	out, err := r.git.WithInput(refs.String()).Output(ctx, "cat-file", "--batch-check=%(objecttype)")
	var found []string
	for i, answer := range strings.Split(out, "\n") {
		if answer == "commit" {
			found = append(found, r.folders[i])
		}
	}
	return found, err
}
