package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	sdkclient "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

// longestTeardown is how long a worker that is told to stop waits for its branches.
const longestTeardown = time.Hour

// worker is a worker process.
type worker struct {
	projectOptions project.Options
	temporal       sdkclient.Client
	// dir holds its clones, and host names it in notes.
	dir, queue, host string
	jobs             int
	verbose          bool

	mu      sync.Mutex // guards display
	display *ui.Display
}

func (w *worker) show(event engine.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.display.Observe(event)
}

func (w *worker) sayf(kind engine.EventKind, format string, args ...any) {
	w.show(engine.Event{Kind: kind, Time: time.Now(), Message: fmt.Sprintf(format, args...)})
}

// serve works for the repositories at urls until ctx ends, or one cannot be served.
func (w *worker) serve(ctx context.Context, urls []string) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stopped sync.WaitGroup
	for _, url := range urls {
		shutDown, err := w.startServing(serving, url, stop)
		if err != nil {
			stop(err)
			break
		}
		stopped.Go(func() {
			<-serving.Done()
			shutDown()
		})
	}
	stopped.Wait()
	if ctx.Err() != nil {
		// A worker runs until it gets a signal, so that is no error.
		return nil
	}
	return context.Cause(serving)
}

// startServing takes work from one repository's task queue until shutDown is called.
func (w *worker) startServing(ctx context.Context, url string, onFatal func(error)) (shutDown func(), err error) {
	rw, err := w.openRepo(ctx, url)
	if err != nil {
		return nil, err
	}
	poller := sdkworker.New(w.temporal, taskQueue(w.queue, rw.location), sdkworker.Options{
		MaxConcurrentActivityExecutionSize: w.jobs,
		WorkerStopTimeout:                  longestTeardown,
		// By default the worker that runs the workflow gets new activities directly,
		// ahead of those in the queue. That would start branches out of order.
		DisableEagerActivities: true,
		OnFatalError:           onFatal,
	})
	registerWorkflows(poller)
	poller.RegisterActivityWithOptions(rw.doBranch, activity.RegisterOptions{Name: branchType})
	poller.RegisterActivityWithOptions(rw.replan, activity.RegisterOptions{Name: replanType})
	if err := poller.Start(); err != nil {
		rw.close()
		return nil, err
	}
	w.sayf(engine.Note, "serving %s with %s, from %s", rw.location, words.Count(w.jobs, "job"), rw.store.repo.Root())
	return func() {
		poller.Stop()
		rw.close()
	}, nil
}

// remoteOfCheckout returns the URL that a worker serves when it is given none.
func remoteOfCheckout(ctx context.Context, opts project.Options) (string, error) {
	const hint = "name the repositories to serve, as in `lump-fleet worker URL`, or start in a checkout that has a remote"
	repo, err := project.OpenRepo(ctx, ".", opts)
	if err != nil {
		return "", invalidf(hint)
	}
	defer repo.Close()
	here, err := project.New(repo, opts)
	if err != nil {
		return "", err
	}
	url := repo.RemoteURL(here.Remote())
	if url == "" {
		return "", invalidf(hint)
	}
	if fromRoot := filepath.Join(repo.Root(), url); exists(fromRoot) {
		return fromRoot, nil
	}
	return url, nil
}

func defaultCloneFolder() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", invalidf("find a folder for clones: %w; pass --dir", err)
	}
	return filepath.Join(cache, "lump", "fleet"), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
