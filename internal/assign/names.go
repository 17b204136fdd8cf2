package assign

import (
	"fmt"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// nameBranches gives each new job its branch, and each job its LocalTip.
func nameBranches(lump *status.Lump, settings Settings, jobs []*Job) error {
	taken := []string{settings.BaseBranch}
	local := map[string]*workspace.Branch{}
	for i := range lump.Facts.Branches {
		branch := &lump.Facts.Branches[i]
		if !branch.Remote {
			local[branch.Name] = branch
		}
		// Without a prefix, any branch may be a person's.
		if settings.Unprefixed || !isReusable(branch) {
			taken = append(taken, branch.Name)
		}
	}
	names := workspace.NewNames(settings.BranchPrefix, lump.Name, status.Names(lump.Contexts), taken)

	for _, job := range jobs {
		switch {
		case job.From != nil:
		case job.Kind == InPlace:
			job.Name = settings.BaseBranch
			job.LocalTip = settings.Base.ID
		case settings.CustomName == nil:
			job.Name = names.Default(status.Names(job.Adds()))
		default:
			custom, err := settings.CustomName(job)
			if err != nil {
				return err
			}
			job.Name = names.Custom(custom, status.Names(job.Adds()), !settings.Unprefixed)
		}

		branch := local[job.Name]
		if branch == nil {
			continue
		}
		job.LocalTip = branch.Tip.ID
		if job.reruns() && InPersonsHands(branch) {
			return fmt.Errorf("cannot redo on %s: your local branch of that name is checked out or has commits of yours; switch away from it, or rename it", job.Name)
		}
	}
	return nil
}

// isReusable reports whether a branch is an empty one that a run left in this clone.
func isReusable(branch *workspace.Branch) bool {
	return !branch.Remote && len(branch.Commits) == 0 && !branch.CheckedOut && !branch.Foreign
}

// InPersonsHands reports whether rewriting a local branch would take something from a person.
func InPersonsHands(branch *workspace.Branch) bool {
	return branch.CheckedOut || ForeignCommit(branch) != nil
}
