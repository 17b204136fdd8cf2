package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// longestTeardown is how long a worker that is told to stop waits for its branches.
const longestTeardown = time.Hour

// crew is a worker process.
type crew struct {
	projectOptions project.Options
	client         client.Client
	// dir holds its clones, and host names it in notes.
	dir, queue, host string
	jobs             int
	verbose          bool

	showing sync.Mutex
	display *ui.Display
}

func (c *crew) show(event engine.Event) {
	c.showing.Lock()
	defer c.showing.Unlock()
	c.display.Observe(event)
}

func (c *crew) sayf(kind engine.EventKind, format string, args ...any) {
	c.show(engine.Event{Kind: kind, Time: time.Now(), Message: fmt.Sprintf(format, args...)})
}

// serve works for the repositories at urls until ctx ends.
func (c *crew) serve(outer context.Context, urls []string) error {
	ctx, stop := context.WithCancelCause(outer)
	defer stop(nil)
	var stopped sync.WaitGroup
	var err error
	for _, url := range urls {
		var s *station
		if s, err = c.open(ctx, url); err != nil {
			break
		}
		w := worker.New(c.client, taskQueue(c.queue, s.location), worker.Options{
			MaxConcurrentActivityExecutionSize: c.jobs,
			WorkerStopTimeout:                  longestTeardown,
			// Otherwise the worker that runs the workflow takes branches out of turn.
			DisableEagerActivities: true,
			OnFatalError:           stop,
		})
		registerWorkflows(w)
		w.RegisterActivityWithOptions(s.doBranch, activity.RegisterOptions{Name: branchActivity})
		w.RegisterActivityWithOptions(s.replan, activity.RegisterOptions{Name: replanActivity})
		if err = w.Start(); err != nil {
			s.close()
			break
		}
		c.sayf(engine.Note, "serving %s with %s, from %s", s.location, words.Count(c.jobs, "job"), s.repo.Root())
		stopped.Go(func() {
			<-ctx.Done()
			w.Stop()
			s.close()
		})
	}
	if err != nil {
		stop(err)
	}
	if stopped.Wait(); outer.Err() != nil {
		// A signal is how a worker is meant to end.
		return nil
	}
	return context.Cause(ctx)
}

// station is a worker's part in one repository.
type station struct {
	*crew
	mailbox
	location string
	lock     *workspace.Lock
	pool     *workspace.Pool

	mu sync.Mutex
	// sessions are by the name of their manifest.
	sessions map[string]*session
}

// open takes the first of the repository's clones that no other worker has.
func (c *crew) open(ctx context.Context, url string) (*station, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(url); err == nil && !filepath.IsAbs(url) {
		url = filepath.Join(here, url)
	}
	s := &station{crew: c, location: locate(url, here), sessions: map[string]*session{}}
	for n := 1; s.lock == nil; n++ {
		repo, err := workspace.Clone(ctx, url, filepath.Join(c.dir, fmt.Sprintf("%s-%d", key(s.location), n)))
		if err != nil {
			return nil, fmt.Errorf("cannot clone %s: %w\ncheck its URL and this machine's git credentials", s.location, err)
		}
		s.mailbox = mailbox{repo, defaults.Remote}
		if s.lock, err = repo.Lock(ctx, "fleet", "lump-fleet worker"); err != nil {
			if repo.Close(); !isHeld(err) {
				return nil, err
			}
		}
	}
	// Deleting a post that does not exist needs the right to push, and changes nothing.
	if err = s.repo.Withdraw(ctx, s.remote, "none/none"); err != nil {
		err = fmt.Errorf("cannot push to %s: %w\ngive this machine git credentials that can", s.location, err)
	} else {
		s.pool, err = s.repo.Pool(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func isHeld(err error) bool {
	_, held := errors.AsType[*workspace.HeldError](err)
	return held
}

func (s *station) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closeIdle(0); s.pool != nil {
		s.pool.Close()
	}
	s.lock.Release()
	s.repo.Close()
}
