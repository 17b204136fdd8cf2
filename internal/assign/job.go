// Package assign is lump's planner. From where a lump stands and what the user
// selected, it makes the list of branch jobs that a plan shows and a run does.
//
// It is pure: it starts no process and moves no ref. Start at Job, then Jobs.
package assign

import (
	"slices"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// Kind says what a job does to its branch.
type Kind string

// The kinds of job.
const (
	// Create makes a new branch from the base commit.
	Create Kind = "create"
	// Extend adds contexts to a branch that is not pushed yet.
	Extend Kind = "extend"
	// Publish takes such a branch as it is.
	Publish Kind = "publish"
	// Withhold is for such a branch that must not be pushed as it is, and that lump
	// may not take apart, as when a person has added to it.
	Withhold Kind = "withhold"
	// Redo runs some of a branch's contexts again, and keeps the edits of the rest.
	Redo Kind = "redo"
	// PublishRedo finishes the redo of a pushed branch that an earlier run began.
	PublishRedo Kind = "publishRedo"
	// InPlace commits on the base branch itself.
	InPlace Kind = "inPlace"
	// OpenPull is for a branch that is pushed and may lack its pull request.
	OpenPull Kind = "openPull"

	// Trial does one context from the base commit, and keeps no branch.
	Trial Kind = "trial"

	// Rebuild puts the markers of an open branch on the base commit, and settles or
	// runs again those that conflict.
	Rebuild Kind = "rebuild"
	// Revise adds one commit to an open branch.
	Revise Kind = "revise"
	// PublishRevision pushes the commit of a Revise that was cut off.
	PublishRevision Kind = "publishRevision"
	// Update merges the base into an open branch that has no conflict with it.
	Update Kind = "update"
)

// Job is the work on one branch.
type Job struct {
	Kind        Kind
	Name, Group string
	// From is the branch that the job continues or replaces, or nil.
	From *workspace.Branch
	// Has are the contexts on From that stay, and Keep the commits that do.
	Has  []*status.Context
	Keep []workspace.Commit
	// Tasks are the contexts to add, in order.
	Tasks []Task
	// Lease is the tip of the remote branch that the push replaces, or "".
	Lease string
	// LocalTip is where the local branch of this name is now, or "".
	LocalTip string
	// Outdated says why From must not be pushed as it is, or is "".
	Outdated string
	// Waits is set if the cap on open branches holds the job back, unless one
	// before it ends with nothing to merge.
	Waits bool
	// Repair is set for the kinds from Rebuild on.
	Repair *Repair
}

// Action says how a task comes by its marker.
type Action string

// The actions.
const (
	// Run walks the steps of a context that has no result.
	Run Action = "run"
	// Rerun walks those of one that has.
	Rerun Action = "rerun"
	// Stack takes the marker that an earlier run made.
	Stack Action = "stack"
	// Amend makes the one commit of a revision, with this context's hooks and variables.
	Amend Action = "amend"
)

// Task is one context that a job adds.
type Task struct {
	Context *status.Context
	Action  Action
	// After names the contexts whose edits it needs.
	After []string
	// Replaces is the marker that a rerun takes off an unpushed branch. It is the
	// only copy of that work, so it must be kept until the new marker exists.
	Replaces *workspace.Commit
	// Marker is the one to stack.
	Marker *workspace.Commit
	// ByHand is set if a person takes the place of the steps.
	ByHand bool
}

func newTask(c *status.Context, redo bool) Task {
	task := Task{Context: c, Action: Run, After: c.WaitsFor}
	if redo {
		task.Action = Rerun
	} else if c.IsPending() {
		task.Action = Stack
		task.Marker = c.Evidence.Pending
	}
	return task
}

// Walks reports whether the task runs the context's steps.
func (t Task) Walks() bool { return t.Action != Stack }

// Adds returns the contexts of the tasks.
func (j *Job) Adds() []*status.Context {
	list := make([]*status.Context, len(j.Tasks))
	for i, task := range j.Tasks {
		list[i] = task.Context
	}
	return list
}

// Members returns all contexts that the branch is to hold.
func (j *Job) Members() []*status.Context { return slices.Concat(j.Has, j.Adds()) }

// OpensBranch reports whether the job counts against the cap on open branches.
func (j *Job) OpensBranch() bool {
	return j.Lease == "" && j.Kind != InPlace && j.Kind != Trial
}

// RedoTrailer returns workspace.Message.Redo for the marker of a task.
func (j *Job) RedoTrailer(task Task) string {
	if j.Repair != nil {
		// The new marker stands for the same work as the one that it replaces.
		return task.Marker.Redo
	}
	if j.Lease == "" && task.Action == Rerun {
		return workspace.RedoNew
	}
	return j.Lease
}

// WithoutTasks returns the job as it is when its branch can take no more contexts.
func (j *Job) WithoutTasks() *Job {
	job := *j
	job.Tasks = nil
	return &job
}

// Walks counts the contexts that jobs run.
func Walks(jobs []*Job) int {
	count := 0
	for _, job := range jobs {
		for _, task := range job.Tasks {
			if task.Walks() {
				count++
			}
		}
	}
	return count
}

func (j *Job) reruns() bool {
	return slices.ContainsFunc(j.Tasks, func(task Task) bool { return task.Action == Rerun })
}

// rerun moves a context from those that stay to those that are added.
func (j *Job) rerun(task Task) {
	j.Has = slices.DeleteFunc(j.Has, func(c *status.Context) bool { return c == task.Context })
	j.Tasks = append(j.Tasks, task)
}

// classify sets what follows from the job's other fields, once those are final.
func (j *Job) classify(lump *status.Lump) {
	switch {
	case j.From == nil:
		j.Kind = Create
		return
	case j.reruns():
		j.Kind = Redo
	case j.Outdated != "":
		j.Kind = Withhold
	case j.Lease != "":
		j.Kind = PublishRedo
	case len(j.Tasks) > 0:
		j.Kind = Extend
	default:
		j.Kind = Publish
	}
	redone := map[*status.Context]bool{}
	for i := range j.Tasks {
		task := &j.Tasks[i]
		if task.Action != Rerun {
			continue
		}
		redone[task.Context] = true
		if local := task.Context.Evidence.Local; local != nil && j.Lease == "" {
			task.Replaces = local.Commit
		}
	}
	j.Keep = slices.DeleteFunc(slices.Clone(j.From.Commits), func(c workspace.Commit) bool {
		return c.Purged || lump.Owns(c) && redone[lump.Find(c.Markers[0].Context)]
	})
}

// ForeignCommit returns a commit of the branch that is not as lump made it, or nil.
func ForeignCommit(branch *workspace.Branch) *workspace.Commit {
	for i := range branch.Commits {
		if commit := &branch.Commits[i]; !commit.Own && !commit.Purged {
			return commit
		}
	}
	return nil
}

// HasEdits reports whether any of the commits changes a file.
func HasEdits(commits []workspace.Commit) bool {
	return slices.ContainsFunc(commits, func(c workspace.Commit) bool { return !c.Empty })
}
