package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// Job is one lump for the worker to run.
type Job struct {
	Lump string `json:"lump"`
	// Branch is where a dedicated clone found the lump. It is "" in shared mode.
	Branch string `json:"branch,omitempty"`

	// Skip, if not "", says why the job is not to run.
	Skip string `json:"-"`
	// Daemons are those of Lumpcode's files that choose the job, if the project has any.
	Daemons []lumpfile.Daemon `json:"-"`
	// Prepared means that the job does not reset the clone, but relies on Project.Prepare.
	Prepared bool `json:"-"`
	// BesideOthers means that other jobs may be running.
	BesideOthers bool `json:"-"`
}

// JobList is the work of one tick. The jobs of a branch stand together.
type JobList struct {
	Jobs []Job
	// MaxParallel is how many jobs of one branch may run at once.
	MaxParallel int
}

func (j Job) String() string {
	if j.Branch == "" {
		return j.Lump
	}
	return j.Lump + " on " + j.Branch
}

// Jobs lists the lumps for one tick of the worker, and runs none of their code. If
// some branches cannot be read, it returns the jobs of the others with the error.
func (p *Project) Jobs(ctx context.Context, mode string) (JobList, error) {
	dedicated, err := p.IsDedicated(ctx, mode)
	switch {
	case err != nil:
		return JobList{}, err
	case p.Settings.Worker.Disabled:
		return p.pausedJobs()
	case dedicated:
		return p.dedicatedJobs(ctx)
	}
	return p.sharedJobs(ctx)
}

// pausedJobs leaves even a dedicated clone as it is.
func (p *Project) pausedJobs() (JobList, error) {
	jobs, err := p.jobsInCheckout("", nil)
	for i := range jobs {
		jobs[i].Skip = `.lumpcode/local.json pauses the worker with "disabled"`
	}
	return JobList{Jobs: jobs}, err
}

func (p *Project) sharedJobs(ctx context.Context) (JobList, error) {
	if files, err := p.List(); err == nil && len(files) == 0 {
		// A run that crashed may have left the checkout on a branch that lacks the lumps.
		if err := p.restoreCheckout(ctx, ""); err != nil {
			return JobList{}, err
		}
	}
	if p.Settings.Worker.RefreshCommand != "" {
		p.warnf(`"refreshCommand" has no effect, since this clone's mode is not "dedicated"`)
	}
	daemons, err := p.Settings.Daemons(ctx)
	if err != nil {
		return JobList{}, err
	}
	jobs, err := p.jobsInCheckout("", daemons)
	return JobList{Jobs: jobs, MaxParallel: p.maxParallel(daemons)}, err
}

// jobsInCheckout skips the lumps that no daemon takes, if there are daemons.
func (p *Project) jobsInCheckout(branch string, daemons []lumpfile.Daemon) ([]Job, error) {
	files, err := p.List()
	var jobs []Job
	for _, file := range files {
		job := Job{Lump: file.Name, Branch: branch}
		job.Daemons = slices.DeleteFunc(slices.Clone(daemons), func(d lumpfile.Daemon) bool { return !d.Takes(file.Name) })
		if len(daemons) > 0 && len(job.Daemons) == 0 {
			job.Skip = "no file in .lumpcode/daemons includes it"
		}
		jobs = append(jobs, job)
	}
	return jobs, err
}

// maxParallel is the largest maxParallelRun of the daemons, or else that of the settings.
func (p *Project) maxParallel(daemons []lumpfile.Daemon) int {
	most := 0
	for _, daemon := range daemons {
		most = max(most, daemon.MaxParallelRun)
	}
	return cmp.Or(most, p.Settings.Worker.MaxParallelRun, 1)
}

// dedicatedJobs lists the lumps of each allowed branch, the primary one first. The
// worker's settings come from that branch.
func (p *Project) dedicatedJobs(ctx context.Context) (JobList, error) {
	lock, err := p.lockCheckout(ctx, "")
	if err != nil {
		return JobList{}, err
	}
	defer lock.Release()
	clone, err := p.resetToPrimary(ctx)
	if err != nil {
		return JobList{}, err
	}
	daemons, err := clone.primaryDaemons(ctx)
	if err != nil {
		return JobList{}, err
	}
	list := JobList{MaxParallel: p.maxParallel(daemons)}
	prepared := list.MaxParallel > 1 || p.Settings.Worker.RefreshCommand != ""
	list.Jobs, err = clone.jobsOnAllBranches(ctx, daemons)
	for i := range list.Jobs {
		list.Jobs[i].Prepared = prepared
	}
	return list, err
}

// primaryDaemons returns the daemons of the primary branch, which hold on every branch.
func (d *dedicatedClone) primaryDaemons(ctx context.Context) ([]lumpfile.Daemon, error) {
	daemons, err := d.project.Settings.Daemons(ctx)
	return slices.DeleteFunc(daemons, func(daemon lumpfile.Daemon) bool {
		isForAnother := daemon.Branch != "" && daemon.Branch != d.branch
		if isForAnother && !d.allowed.allows(daemon.Branch) {
			d.project.warnf("%s has no effect, since the worker does not read its discoveryBranch, %s", daemon.File, daemon.Branch)
		}
		return isForAnother
	}), err
}

func (d *dedicatedClone) jobsOnAllBranches(ctx context.Context, daemons []lumpfile.Daemon) ([]Job, error) {
	p := d.project
	jobs, err := p.jobsInCheckout(d.allowed.primary, daemons)
	if err != nil || d.allowed.onlyPrimary() {
		return jobs, err
	}
	branches, err := p.Repo.RemoteBranches(ctx, p.Remote())
	if err != nil {
		return jobs, err
	}
	var errs []error
	for _, branch := range branches {
		if branch == d.allowed.primary || !d.allowed.allows(branch) {
			continue
		}
		more, err := d.jobsOn(ctx, branch, daemons)
		if err != nil {
			errs = append(errs, fmt.Errorf("on %s: %w", branch, err))
		}
		jobs = append(jobs, more...)
	}
	return jobs, errors.Join(errs...)
}

// jobsOn lists a branch other than the primary one. Daemons that name it count too.
func (d *dedicatedClone) jobsOn(ctx context.Context, branch string, daemons []lumpfile.Daemon) ([]Job, error) {
	if err := d.moveTo(ctx, branch); err != nil {
		return nil, err
	}
	own, err := d.project.Settings.Daemons(ctx)
	if err != nil {
		return nil, err
	}
	own = slices.DeleteFunc(own, func(daemon lumpfile.Daemon) bool { return daemon.Branch != branch })
	return d.project.jobsInCheckout(branch, slices.Concat(daemons, own))
}

// SkipError says why a job is not the worker's to run. It is no failure.
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return e.Reason }

// ErrNeedsCheckout refuses a job that is BesideOthers and would change the checkout.
var ErrNeedsCheckout = errors.New("it works in the checkout, so it waits until it can run alone")

// LoadJob loads the lump of a job, or returns a *SkipError or ErrNeedsCheckout.
func (p *Project) LoadJob(ctx context.Context, job Job, mode string) (*lumpfile.Loaded, error) {
	dedicated, err := p.IsDedicated(ctx, mode)
	if err != nil {
		return nil, err
	}
	listedAsDedicated := job.Branch != ""
	if dedicated != listedAsDedicated {
		return nil, &SkipError{Reason: "the mode has changed since the tick began"}
	}
	var loaded *lumpfile.Loaded
	if dedicated {
		loaded, err = p.loadDedicatedJob(ctx, job)
	} else {
		loaded, err = p.loadShared(ctx, job.Lump, lumpfile.Overrides{})
	}
	if refused, ok := errors.AsType[*refusedBranchError](err); ok {
		return nil, &SkipError{Reason: refused.Error()}
	}
	if err != nil {
		return nil, err
	}
	if loaded.Lump.Disabled {
		return nil, &SkipError{Reason: "it is disabled"}
	}
	if job.BesideOthers && loaded.Repos == nil && cmp.Or(loaded.Lump.Workspace, engine.WorkspaceWorktree) != engine.WorkspaceWorktree {
		return nil, ErrNeedsCheckout
	}
	return loaded, nil
}

// loadDedicatedJob loads a lump from the job's branch. The worker finds the same
// lump on many branches, and runs it only from those that the lump names, or from
// the primary one if it names none.
func (p *Project) loadDedicatedJob(ctx context.Context, job Job) (*lumpfile.Loaded, error) {
	clone, lock, err := p.cloneFor(ctx, job)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	loaded, err := clone.loadFrom(ctx, job.Branch, job.Lump, lumpfile.Overrides{DiscoveryBranch: job.Branch})
	if err != nil {
		return nil, err
	}
	own := loaded.DiscoveryBranches
	if len(own) == 0 {
		own = lumpfile.BranchPatterns{clone.allowed.primary}
	}
	switch {
	case own.Match(job.Branch):
		return loaded, nil
	case !clone.allowed.mayAllowAny(own):
		return nil, &refusedBranchError{err: clone.allowed.check(job.Lump, own[0])}
	}
	return nil, &SkipError{Reason: "it runs from " + own.String()}
}

// cloneFor returns the clone to load a job from, with the lock that keeps it so.
func (p *Project) cloneFor(ctx context.Context, job Job) (clone *dedicatedClone, lock *workspace.Lock, err error) {
	if job.BesideOthers {
		lock, err = p.Repo.LockCheckout(ctx, false, "lump run "+job.Lump)
	} else {
		lock, err = p.lockCheckout(ctx, job.Lump)
	}
	if err != nil {
		return nil, nil, err
	}
	if job.Prepared {
		clone, err = p.preparedClone(ctx, job.Branch)
	} else {
		clone, err = p.resetToPrimary(ctx)
	}
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	return clone, lock, nil
}
