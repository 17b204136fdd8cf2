package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// RefWatch notices what steps do to the stash and the branches of a git folder that
// is the user's own. It undoes nothing, because the user may be at work there too.
type RefWatch struct {
	options  RefOptions
	branches map[string]string
	stashes  []stash
	moves    []move
}

// RefOptions say what to watch.
type RefOptions struct {
	Git git.Runner
	// Submodule is the path of the one that Git runs in, or "".
	Submodule string
	// Own is the ref that the steps work on, which lump puts back by itself. Home is the one
	// that the user was on. Outside a submodule, the caller takes that back to BeforeSteps.
	Own, Home string
	// StepAction starts the reflog lines of the steps' git commands.
	StepAction string
	// Trace is a file for the steps' git to list its commands in.
	Trace string
}

type stash struct{ commit, message string }

// WatchRefs reads the refs before steps run.
func WatchRefs(ctx context.Context, options RefOptions) (*RefWatch, error) {
	if err := os.WriteFile(options.Trace, nil, 0o600); err != nil {
		return nil, err
	}
	w := &RefWatch{options: options, moves: MarkOf(ctx, options.Git, "HEAD")}
	var err error
	w.branches, w.stashes, err = w.read(ctx)
	return w, err
}

// Env returns what the steps' environment must have.
func (w *RefWatch) Env() map[string]string { return TraceEnv(w.options.Trace) }

// Home returns the commit that RefOptions.Home was at, or "".
func (w *RefWatch) Home() string { return w.branches[w.options.Home] }

// HeadMoved reports whether HEAD's reflog has gained an entry.
func (w *RefWatch) HeadMoved(ctx context.Context) bool {
	return !slices.Equal(MarkOf(ctx, w.options.Git, "HEAD"), w.moves)
}

// MayHaveWipedFiles reports whether the steps ran a git command that can drop uncommitted work.
func (w *RefWatch) MayHaveWipedFiles() bool { return readTrace(w.options.Trace).mayWipeFiles() }

// NewStashes returns the commits of the entries that the stash has gained.
func (w *RefWatch) NewStashes(ctx context.Context) (commits []string, err error) {
	_, stashes, err := w.read(ctx)
	for _, entry := range stashes {
		if !slices.Contains(w.stashes, entry) {
			commits = append(commits, entry.commit)
		}
	}
	return commits, err
}

// History returns what it knows of the steps' History. made is from Check.
func (w *RefWatch) History(made map[string]string) *History {
	return &History{Git: w.options.Git, Refs: made, Before: slices.Collect(maps.Values(w.branches)), earlier: w.moves}
}

func (w *RefWatch) read(ctx context.Context) (map[string]string, []stash, error) {
	branches, err := w.options.Git.Refs(ctx, "refs/heads", stashRef)
	if err != nil || branches[stashRef] == "" {
		return branches, nil, err
	}
	delete(branches, stashRef)
	out, err := w.options.Git.Output(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", stashRef, "--")
	var stashes []stash
	for line := range strings.Lines(out) {
		commit, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		stashes = append(stashes, stash{commit, message})
	}
	return branches, stashes, err
}

// Check returns the branches that the steps made. Its error lists their changes to
// the stash and to the branches that were there, whose old commits it keeps under refs.
func (w *RefWatch) Check(ctx context.Context) (made map[string]string, err error) {
	branches, stashes, err := w.read(ctx)
	if err != nil {
		return nil, err
	}
	trace := readTrace(w.options.Trace)
	made = map[string]string{}
	for ref, commit := range branches {
		if w.branches[ref] == "" && w.isStepsMove(ctx, ref, trace) {
			made[ref] = commit
		}
	}

	var errs []error
	for _, ref := range slices.Sorted(maps.Keys(w.branches)) {
		if ref != w.options.Own && branches[ref] != w.branches[ref] {
			errs = append(errs, w.checkBranch(ctx, ref, branches[ref], trace))
		}
	}
	if trace.mayChangeStash() {
		errs = append(errs, w.checkStash(ctx, stashes)...)
	}
	return made, errors.Join(errs...)
}

// checkBranch is for one that is now at another commit, or with "" is gone.
func (w *RefWatch) checkBranch(ctx context.Context, ref, now string, trace trace) error {
	branch := w.branch(ref)
	inSubmodule := branch.Submodule != ""
	if branch.IsHome && inSubmodule && branch.IsHeldBy(ctx, now) {
		// Steps may add to this one, as a pull does.
		return nil
	}
	by := branch.MoversTo(ctx, now)
	if !by.MayBeSteps() {
		return nil
	}
	// Someone else may have moved it after them.
	if byStepsToo := by.Steps && trace.mentions(ref); !byStepsToo && !w.isStepsMove(ctx, ref, trace) {
		return nil
	}
	if branch.IsHome && !inSubmodule {
		if end := branch.BeforeSteps(ctx); end == branch.Was || !branch.MoversTo(ctx, end).MayBeSteps() {
			return fmt.Errorf("a step moved your branch %s, which lump has put back", branch.Name())
		}
	}
	return fmt.Errorf("a step moved or deleted your branch %s; %s", branch.Name(), branch.Keep(ctx, by))
}

func (w *RefWatch) branch(ref string) Branch {
	o := w.options
	return Branch{Git: o.Git, Ref: ref, Was: w.branches[ref], StepAction: o.StepAction, Trace: o.Trace, IsHome: ref == o.Home, Submodule: o.Submodule}
}

func (w *RefWatch) checkStash(ctx context.Context, now []stash) (errs []error) {
	command := gitCommand(w.options.Submodule)
	// In this order, each command leaves the places of the next as they are, and the old entries get their old order.
	for i, entry := range slices.Backward(now) {
		if !slices.Contains(w.stashes, entry) {
			errs = append(errs, fmt.Errorf("a step left edits in your stash, unless %q is yours; `%s stash apply %.10s` brings them back, and `%[2]s stash drop %[4]d` removes them while that is their place",
				entry.message, command, entry.commit, i))
		}
	}
	for _, entry := range slices.Backward(w.stashes) {
		if !slices.Contains(now, entry) {
			errs = append(errs, fmt.Errorf("a step took an entry from your stash; `%s stash store -m %s %s` restores it",
				command, words.Quote(entry.message), Keep(ctx, w.options.Git, entry.commit)))
		}
	}
	return errs
}

// isStepsMove reports whether the last change to a branch came from the steps, and
// not from a person or another run.
func (w *RefWatch) isStepsMove(ctx context.Context, ref string, trace trace) bool {
	// A branch that is deleted has no reflog.
	subject, _ := w.options.Git.Output(ctx, "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%gs", ref, "--")
	if strings.HasPrefix(subject, w.options.StepAction) {
		return true
	}
	return !saysWho(subject) && trace.mentions(ref)
}
