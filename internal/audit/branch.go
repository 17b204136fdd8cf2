package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// Branch is a ref that steps and people can both move. Only its reflog tells them apart.
type Branch struct {
	Git git.Runner
	Ref string
	// Was is the commit that it was at before the steps.
	Was string
	// StepAction and Trace are those of RefOptions.
	StepAction, Trace string
	// TraceIsLost is set if nothing says which commands the steps ran.
	TraceIsLost bool
	// IsHome is set if the user is on it, or will be again. Submodule is the path of its repository, or "".
	IsHome    bool
	Submodule string
}

// Movers says who has moved a branch.
type Movers struct {
	Steps, Others bool
	// Unknown is set for a move that the reflog lacks or does not label, if a step may have made it.
	Unknown bool
}

// MayBeSteps is false only if no step had a part in it.
func (m Movers) MayBeSteps() bool { return m.Steps || m.Unknown }

// Name returns the branch's short name.
func (b Branch) Name() string { return strings.TrimPrefix(b.Ref, "refs/heads/") }

// BeforeSteps returns where the branch was before its latest moves, as far as those are
// labelled as the steps', but nothing from before Was. It returns "" if there is no reflog.
func (b Branch) BeforeSteps(ctx context.Context) string {
	moves := movesOf(ctx, b.Git, b.Ref)
	for _, m := range moves {
		if m.to == b.Was || !strings.HasPrefix(m.message, b.StepAction) {
			return m.to
		}
	}
	return b.before(ctx, moves)
}

// before returns where the oldest of the latest moves started from, which git knows even
// if it has expired all earlier ones.
func (b Branch) before(ctx context.Context, latest []move) string {
	if len(latest) == 0 {
		return ""
	}
	commit, _ := b.Git.Output(ctx, "rev-parse", "--quiet", "--verify", fmt.Sprintf("%s@{%d}", b.Ref, len(latest)))
	return commit
}

// MoversTo says who took the branch from Was to another commit, which it is at or has been at
// since. With "" it says who deleted it.
func (b Branch) MoversTo(ctx context.Context, commit string) Movers {
	by := b.loggedMoversTo(ctx, commit)
	if !by.Unknown || b.TraceIsLost {
		return by
	}
	trace := readTrace(b.Trace)
	if !trace.mayMoveBranches() || commit == "" && !trace.mentions(b.Ref) {
		return Movers{Steps: by.Steps, Others: true}
	}
	return by
}

func (b Branch) loggedMoversTo(ctx context.Context, commit string) Movers {
	moves := movesSince(ctx, b.Git, b.Ref, b.Was)
	at := slices.IndexFunc(moves, func(m move) bool { return m.to == commit })
	if at < 0 {
		return Movers{Unknown: true}
	}
	by := Movers{Unknown: b.before(ctx, moves) != b.Was}
	for _, m := range moves[at:] {
		switch {
		case strings.HasPrefix(m.message, b.StepAction):
			by.Steps = true
		case saysWho(m.message):
			by.Others = true
		default:
			by.Unknown = true
		}
	}
	return by
}

// IsHeldBy reports whether a commit has all that the branch had.
func (b Branch) IsHeldBy(ctx context.Context, commit string) bool {
	return commit != "" && b.Git.Run(ctx, "merge-base", "--is-ancestor", b.Was, commit) == nil
}

// Keep puts Was under a ref, and returns the way back there, as advice for the user.
func (b Branch) Keep(ctx context.Context, by Movers) string {
	name := words.Quote(b.Name())
	kept := Keep(ctx, b.Git, b.Was)
	command := gitCommand(b.Submodule)
	switch {
	case by.Others:
		// To restore it would take their work off.
		return fmt.Sprintf("someone else has moved it too, so see `%s reflog %s`; it was at %s", command, name, kept)
	case b.IsHome:
		// Git refuses to force the branch that the user is on.
		return fmt.Sprintf("`%s switch --force-create %s %s` restores it", command, name, kept)
	}
	return fmt.Sprintf("`%s branch --force %s %s` restores it", command, name, kept)
}

// Keep puts a commit under a ref and returns that. If it cannot, it returns the
// commit's ID, which serves until git collects it.
func Keep(ctx context.Context, g git.Runner, commit string) string {
	ref, err := setKeptRef(ctx, g, commit)
	if err != nil {
		return commit
	}
	return ref
}

func setKeptRef(ctx context.Context, g git.Runner, commit string) (string, error) {
	ref := KeptRef(commit)
	return ref, g.Run(ctx, git.WaitForRefLocks("update-ref", ref, commit)...)
}

// gitCommand returns how the user runs git in a submodule, or with "" in the checkout.
func gitCommand(submodule string) string {
	if submodule == "" {
		return "git"
	}
	return "git -C " + words.Quote(submodule)
}
