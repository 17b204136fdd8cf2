package assign

import (
	"slices"
	"time"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Planned is a job as a plan recorded it, perhaps in another clone.
type Planned struct {
	Name, Group, Lease string
	Contexts           []PlannedContext
	// AsOf is the time of the latest ledger entry that the plan went by.
	AsOf time.Time
}

// PlannedContext is a context that a planned job adds, as it stood in the plan.
type PlannedContext struct {
	Name     string
	Status   status.Status
	WaitsFor []string
}

// Remainder is what is left of a planned job that may have been begun before.
type Remainder struct {
	// Job is nil if there is nothing to do.
	Job *Job
	// Results are those of the planned contexts that have run since the plan.
	Results []Result
	// Overtaken is set if someone else has changed the remote branch since the plan.
	Overtaken bool
}

// Result is a context that ended Committed, Unchanged or Failed.
type Result struct {
	Name   string
	Status status.Status
}

// Resume returns what is left of a planned job. lump has the job's contexts, and
// no branches but the local and the remote one of the job's name.
func Resume(lump *status.Lump, planned Planned) Remainder {
	job := &Job{Name: planned.Name, Group: planned.Group, Lease: planned.Lease}
	remote, local := branchesOf(lump)
	pushedSince := remote != nil && remote.Tip.ID != planned.Lease
	job.From = remote
	if local != nil {
		job.LocalTip = local.Tip.ID
		isUnpushed := func(c workspace.Commit) bool { return !lump.OnRemote(c) }
		if !pushedSince && slices.ContainsFunc(local.Commits, isUnpushed) {
			job.From = local
		}
	}
	if job.From != nil {
		job.Has = lump.ContextsOn(job.From)
	}
	results, hasNewMarker := addUnfinished(lump, job, planned)

	rest := Remainder{Results: results}
	deletedSince := remote == nil && planned.Lease != ""
	switch {
	case pushedSince && hasNewMarker:
		rest.Job = job.WithoutTasks()
		rest.Job.Kind = OpenPull
		rest.Job.Keep = remote.Commits
	case pushedSince || deletedSince:
		rest.Overtaken = true
	case len(job.Has)+len(job.Tasks) > 0:
		job.classify(lump)
		rest.Job = job
	}
	return rest
}

func branchesOf(lump *status.Lump) (remote, local *workspace.Branch) {
	for i := range lump.Facts.Branches {
		if branch := &lump.Facts.Branches[i]; branch.Remote {
			remote = branch
		} else {
			local = branch
		}
	}
	return remote, local
}

// addUnfinished gives the job a task for each planned context that nothing has
// become of, and returns the results of the others.
func addUnfinished(lump *status.Lump, job *Job, planned Planned) (results []Result, hasNewMarker bool) {
	markers := markersByContext(lump, job.From)
	leftOut := map[string]bool{}
	for _, p := range planned.Contexts {
		c := lump.Named(p.Name)
		task := newTask(c, !p.Status.Undone())
		// lump holds too little to tell what its contexts wait for.
		task.After = p.WaitsFor

		marker, marked := markers[c]
		if task.Action == Rerun && marker.Redo != job.RedoTrailer(task) {
			// This is the marker that the redo is to replace.
			marked = false
		}
		hasNewMarker = hasNewMarker || marked
		outcome := outcomeSince(c, planned.AsOf)

		switch {
		case marked && !marker.Empty:
			results = append(results, Result{p.Name, status.Committed})
		case marked || outcome == workspace.Unchanged:
			results = append(results, Result{p.Name, status.Unchanged})
		case outcome == workspace.Failed:
			results = append(results, Result{p.Name, status.Failed})
			leftOut[p.Name] = true
		case outcome != "" && outcome != workspace.Reset:
			leftOut[p.Name] = true
		case slices.ContainsFunc(task.After, func(name string) bool { return leftOut[name] }):
			leftOut[p.Name] = true
		case task.Action == Rerun:
			job.rerun(task)
		default:
			job.Tasks = append(job.Tasks, task)
		}
	}
	return results, hasNewMarker
}

func markersByContext(lump *status.Lump, branch *workspace.Branch) map[*status.Context]workspace.Commit {
	if branch == nil {
		return nil
	}
	markers := map[*status.Context]workspace.Commit{}
	for _, commit := range branch.Commits {
		for _, c := range lump.ContextsOf(commit) {
			markers[c] = commit
		}
	}
	return markers
}

// outcomeSince returns what the ledger has come to say of a context after a time, or "".
func outcomeSince(c *status.Context, since time.Time) workspace.Outcome {
	if entry := c.Evidence.Entry; entry != nil && entry.Time.After(since) {
		return entry.Outcome
	}
	return ""
}
