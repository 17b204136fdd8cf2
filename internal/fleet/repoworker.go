package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/temporal"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/workspace"
)

// repoWorker is a worker's part in one repository. Its methods doBranch and replan
// are the activities. Its fields never change.
type repoWorker struct {
	worker *worker
	// location is the repository's, as locate gives it.
	location  string
	store     refStore
	cloneLock *workspace.Lock
	rounds    *roundCache
}

func (w *worker) openRepo(ctx context.Context, url string) (*repoWorker, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if exists(url) && !filepath.IsAbs(url) {
		url = filepath.Join(here, url)
	}
	location := locate(url, here)
	repo, lock, err := w.takeClone(ctx, url, location)
	if err != nil {
		return nil, err
	}
	rw := &repoWorker{worker: w, location: location, store: refStore{repo: repo, remote: defaults.Remote}, cloneLock: lock}

	// A worker that cannot push would pay for work and lose it. Deleting a blob that
	// does not exist needs the right to push, and changes nothing.
	if err := rw.store.delete(ctx, "none/none"); err != nil {
		rw.close()
		return nil, fmt.Errorf("cannot push to %s: %w\ngive this machine git credentials that can", location, err)
	}
	rw.rounds, err = newRoundCache(ctx, w, rw.store)
	if err != nil {
		rw.close()
		return nil, err
	}
	return rw, nil
}

// takeClone locks the first of the repository's clones that no other worker has.
func (w *worker) takeClone(ctx context.Context, url, location string) (*workspace.Repo, *workspace.Lock, error) {
	for n := 1; ; n++ {
		repo, err := workspace.Clone(ctx, url, filepath.Join(w.dir, fmt.Sprintf("%s-%d", repoKey(location), n)))
		if err != nil {
			return nil, nil, fmt.Errorf("cannot clone %s: %w\ncheck its URL and this machine's git credentials", location, err)
		}
		lock, err := repo.Lock(ctx, "fleet", "lump-fleet worker")
		if err == nil {
			return repo, lock, nil
		}
		repo.Close()
		if !isHeld(err) {
			return nil, nil, err
		}
	}
}

func isHeld(err error) bool {
	_, held := errors.AsType[*workspace.HeldError](err)
	return held
}

func (w *repoWorker) close() {
	if w.rounds != nil {
		w.rounds.close()
	}
	w.cloneLock.Release()
	w.store.repo.Close()
}

// replan is the activity that plans the contexts whose dependencies the round of a has met.
func (w *repoWorker) replan(ctx context.Context, a assignment) (round, error) {
	ctx, stop := w.worker.keepAlive(ctx, nil, func() any { return nil })
	defer stop()
	next, err := w.planAfter(ctx, a)
	if err != nil {
		w.worker.sayf(engine.Warning, "%s: cannot plan the contexts that were waiting: %v", a.Lump, err)
		return round{}, temporal.NewApplicationError(fmt.Sprintf("no plan was made; see the log of %s", w.worker.host), "replan")
	}
	return next, nil
}

func (w *repoWorker) planAfter(ctx context.Context, a assignment) (round, error) {
	ended, err := w.rounds.acquire(ctx, a)
	if err != nil {
		return round{}, err
	}
	defer w.rounds.release(ended)
	next := *ended.manifest
	next.Selection, _ = ended.manifest.nextSelection()
	plan, err := ended.engine.Status(ctx, next.Selection)
	if err != nil {
		return round{}, err
	}
	next.setPlan(plan)
	a.Round++
	return next.round(a.Round), w.store.put(ctx, a.manifestName(), plan.BaseCommit, &next)
}
