package project

import (
	"context"
	"errors"
	"fmt"

	"github.com/lump/lump/internal/lumpfile"
)

// Job is one lump for the worker to run.
type Job struct {
	Lump string `json:"lump"`
	// Branch is where a dedicated clone found the lump. It is "" in shared mode.
	Branch string `json:"branch,omitempty"`
}

func (j Job) String() string {
	if j.Branch == "" {
		return j.Lump
	}
	return j.Lump + " on " + j.Branch
}

// Jobs lists the lumps for one tick of the worker, and runs none of their code. If
// some branches cannot be read, it returns the jobs of the others with the error.
func (p *Project) Jobs(ctx context.Context, mode string) ([]Job, error) {
	dedicated, err := p.IsDedicated(ctx, mode)
	if err != nil {
		return nil, err
	}
	if dedicated {
		return p.dedicatedJobs(ctx)
	}
	jobs, err := p.jobsInCheckout("")
	if err != nil || len(jobs) > 0 {
		return jobs, err
	}
	// A run that crashed may have left the checkout on a branch that lacks the lumps.
	if err := p.restoreCheckout(ctx, ""); err != nil {
		return nil, err
	}
	return p.jobsInCheckout("")
}

func (p *Project) jobsInCheckout(branch string) ([]Job, error) {
	files, err := p.List()
	var jobs []Job
	for _, file := range files {
		jobs = append(jobs, Job{Lump: file.Name, Branch: branch})
	}
	return jobs, err
}

// dedicatedJobs lists the lumps of each allowed branch, the primary one first.
func (p *Project) dedicatedJobs(ctx context.Context) ([]Job, error) {
	lock, err := p.lockCheckout(ctx, "")
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	clone, err := p.resetToPrimary(ctx)
	if err != nil {
		return nil, err
	}
	jobs, err := clone.jobsOn(ctx, clone.allowed.primary)
	if err != nil || clone.allowed.onlyPrimary() {
		return jobs, err
	}
	branches, err := p.Repo.RemoteBranches(ctx, p.Remote())
	if err != nil {
		return jobs, err
	}
	var errs []error
	for _, branch := range branches {
		if branch == clone.allowed.primary || !clone.allowed.allows(branch) {
			continue
		}
		more, err := clone.jobsOn(ctx, branch)
		if err != nil {
			errs = append(errs, fmt.Errorf("on %s: %w", branch, err))
		}
		jobs = append(jobs, more...)
	}
	return jobs, errors.Join(errs...)
}

func (d *dedicatedClone) jobsOn(ctx context.Context, branch string) ([]Job, error) {
	if err := d.moveTo(ctx, branch); err != nil {
		return nil, err
	}
	return d.project.jobsInCheckout(branch)
}

// SkipError says why a job is not the worker's to run. It is no failure.
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return e.Reason }

// LoadJob loads the lump of a job, or returns a *SkipError.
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
	return loaded, nil
}

// loadDedicatedJob loads a lump from the job's branch. The worker finds the same
// lump on many branches, and runs it only from those that the lump names, or from
// the primary one if it names none.
func (p *Project) loadDedicatedJob(ctx context.Context, job Job) (*lumpfile.Loaded, error) {
	lock, err := p.lockCheckout(ctx, job.Lump)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	clone, err := p.resetToPrimary(ctx)
	if err != nil {
		return nil, err
	}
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
