package assign

import (
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/workspace"
)

// RepairPrefix starts the names of the local branches that hold repairs until they
// are pushed. No status goes by them, and a person's copy of the open branch stays
// as it is.
const RepairPrefix = "lump-repair/"

// RepairBranch names the local branch for the repair of an open one at its present tip.
func RepairBranch(lump string, open *workspace.Branch) string {
	return RepairPrefix + lump + "/" + open.Tip.ID[:12]
}

// TrialBranch names the local branch on which a checkout tries out merges.
func TrialBranch(lump string) string { return RepairPrefix + lump + "/trial" }

// Repair is the part of a Job that only the repair of an open branch has.
type Repair struct {
	Standing *upkeep.Standing
	Plan     upkeep.Repair
	// Local is the name of its RepairBranch.
	Local string
	// Resumes is set if the job goes on from commits that an earlier sync made.
	Resumes bool
	// Given has, by a context's name, the lump's variables that its first run was given.
	Given map[string]map[string]any
	// BranchGiven are those for the branch's own hooks, such as verify.
	BranchGiven map[string]any
}

// RepairJob returns the job that carries out a plan for an open branch, or nil if the
// plan needs none. unpushed is its RepairBranch, or nil. withFirstVariables returns
// a context with the variables of its first run.
func RepairJob(lump *status.Lump, standing *upkeep.Standing, plan upkeep.Repair, unpushed *workspace.Branch, withFirstVariables func(*status.Context) *status.Context) *Job {
	open := standing.Facts.Branch
	contexts := lump.ContextsOn(open)
	if len(contexts) == 0 || plan.Method == upkeep.Close {
		return nil
	}
	job := &Job{
		Name:   open.Name,
		Group:  contexts[0].Group,
		From:   open,
		Lease:  open.Tip.ID,
		Repair: &Repair{Standing: standing, Plan: plan, Local: RepairBranch(lump.Name, open)},
	}
	if unpushed != nil {
		job.LocalTip = unpushed.Tip.ID
	}
	for _, c := range contexts {
		job.Has = append(job.Has, withFirstVariables(c))
	}
	switch revision := finishedRevision(open, unpushed); {
	case revision != nil:
		job.Kind = PublishRevision
		job.Keep = append(slices.Clone(open.Commits), *revision)
		job.Repair.Resumes = true
	case plan.Method == upkeep.Rebuild:
		job.Kind = Rebuild
		job.planRebuild(lump, unpushed)
	case plan.Method == upkeep.Revise:
		job.Kind = Revise
		job.Keep = open.Commits
		// The engine picks the context to lead with once it knows their files.
		job.Tasks = []Task{{Context: job.Has[0], Action: Amend}}
		job.Has = job.Has[1:]
	case plan.Method == upkeep.Update:
		job.Kind = Update
		job.Keep = open.Commits
	default:
		return nil
	}
	return job
}

// finishedRevision returns the commit of a revision that lacks only its push, or nil.
func finishedRevision(open, unpushed *workspace.Branch) *workspace.Commit {
	if unpushed == nil || len(unpushed.Commits) == 0 {
		return nil
	}
	last := &unpushed.Commits[len(unpushed.Commits)-1]
	maker := upkeep.MakerOf(*last)
	if maker == "" || maker == upkeep.ByMerge || last.Parents[0] != open.Tip.ID {
		return nil
	}
	return last
}

// planRebuild gives the job a task for each marker. Those that an earlier sync has
// made anew take the place of the pushed ones.
func (j *Job) planRebuild(lump *status.Lump, unpushed *workspace.Branch) {
	byName := map[string]*status.Context{}
	for _, c := range j.Has {
		byName[c.Name] = c
	}
	remade := markersByContext(lump, unpushed)
	j.Has = nil
	for _, commit := range j.From.Commits {
		for _, c := range lump.ContextsOf(commit) {
			marker := commit
			if newer, ok := remade[c]; ok && newer.ID != commit.ID {
				marker = newer
				j.Repair.Resumes = true
			}
			j.Tasks = append(j.Tasks, Task{Context: byName[c.Name], Action: Stack, Marker: &marker})
		}
	}
}

// LedBy returns a revision whose task is that of another of its contexts, which is then its last member.
func (j *Job) LedBy(lead *status.Context) *Job {
	led := *j
	led.Has = slices.DeleteFunc(j.Members(), func(c *status.Context) bool { return c == lead })
	led.Tasks = []Task{{Context: lead, Action: Amend}}
	return &led
}

// LocalBranch returns the name of the branch in this clone that gets the job's commits.
func (j *Job) LocalBranch() string {
	if j.Repair != nil {
		return j.Repair.Local
	}
	return j.Name
}
