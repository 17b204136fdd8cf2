package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	sdkclient "go.temporal.io/sdk/client"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/limits"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/workspace"
)

// client is the user's side of the fleet: a lump in their checkout, and the server
// that its runs are on.
type client struct {
	temporal sdkclient.Client
	project  *project.Project
	loaded   *lumpfile.Loaded
	store    refStore
	display  *ui.Display
	// location is the repository's, as locate gives it.
	location   string
	workflowID string
}

// newClient loads a lump and connects to the server. Close the client when done.
func newClient(ctx context.Context, p *project.Project, ref string, flags lumpfile.Overrides, profile string, display *ui.Display) (*client, error) {
	loaded, err := p.Load(ctx, ref, flags)
	if err != nil {
		return nil, err
	}
	if loaded.Repos != nil {
		return nil, invalidf("a fleet works in one repository, and the lump has \"repos\"; to share it among machines, give each its own `lump run %s --shard I/N`", ref)
	}
	remote := project.RemoteOf(loaded.Lump)
	url := p.Repo.RemoteURL(remote)
	if url == "" {
		return nil, invalidf("workers get their work from a git remote, and there is none named %q; add it and push, or use `lump run`", remote)
	}
	server, err := connect(ctx, profile, slog.DiscardHandler)
	if err != nil {
		return nil, err
	}
	location := locate(url, p.Repo.Root())
	return &client{
		temporal:   server,
		project:    p,
		loaded:     loaded,
		store:      refStore{repo: p.Repo, remote: remote},
		display:    display,
		location:   location,
		workflowID: workflowID(location, loaded.Lump.Name),
	}, nil
}

func (c *client) close() { c.temporal.Close() }

// request is one `lump-fleet run`.
type request struct {
	flags     lumpfile.Overrides
	options   engine.RunOptions
	queue     string
	parallel  int
	lostAfter time.Duration
}

func invalidf(format string, args ...any) error { return project.Invalid(fmt.Errorf(format, args...)) }

func (c *client) emit(event engine.Event) {
	event.Time = time.Now()
	event.Lump = c.loaded.Lump.Name
	c.display.Observe(event)
}

func (c *client) sayf(kind engine.EventKind, format string, args ...any) {
	c.emit(engine.Event{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// engine returns the engine of a changed copy of the client's lump.
func (c *client) engine(l *engine.Lump, observe func(engine.Event)) (*engine.Engine, error) {
	loaded := *c.loaded
	loaded.Lump = l
	return c.project.Engine(&loaded, engine.Options{Observe: observe})
}

// run starts a run, unless one is under way, and follows it.
func (c *client) run(ctx context.Context, req request) error {
	view, err := describe(ctx, c.temporal, c.workflowID)
	if err != nil {
		return err
	}
	if !view.isRunning() {
		if err := c.start(ctx, req); !errors.Is(err, errRunning) {
			return err
		}
		view, err = describe(ctx, c.temporal, c.workflowID)
		if err != nil {
			return err
		}
	}
	c.sayf(engine.Note, "following the run that started at %s, with the flags that it was given", view.state.Started.Local().Format(time.DateTime))
	return newFollower(c, view.state).follow(ctx, view.firstRunID, view.runID)
}

var errRunning = errors.New("someone else has just started a run")

// start plans a run, hands it to the fleet and follows it.
func (c *client) start(ctx context.Context, req request) error {
	m, staleManifests, err := c.prepare(ctx, req)
	if m == nil || err != nil {
		return err
	}
	state := newRunState(c.loaded.Lump, req, m)
	f := newFollower(c, state)
	f.manifests[firstRound] = m
	if !state.hasUnqueued() || state.isHeldBack() {
		c.emit(engine.Event{Kind: engine.RunStarted})
		return f.conclude(ctx, state, false)
	}

	if err := c.checkForWorker(ctx, req.queue); err != nil {
		return err
	}
	name := state.manifestName()
	if err := errors.Join(c.store.pushLedger(ctx, state.Lump), c.store.put(ctx, name, m.Plan.BaseCommit, m)); err != nil {
		return fmt.Errorf("the workers get the plan from %s, which did not take it: %w\nit must accept refs under refs/lump/ and refs/lump-fleet/", c.store.remote, err)
	}
	state.Started = time.Now().UTC()
	run, err := c.temporal.ExecuteWorkflow(ctx, sdkclient.StartWorkflowOptions{
		ID:        c.workflowID,
		TaskQueue: taskQueue(req.queue, c.location),
		Memo:      map[string]any{stateMemo: state},

		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, workflowType, state)
	if _, raced := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); raced {
		c.deleteBlobs(ctx, name)
		return errRunning
	}
	if err != nil {
		return fmt.Errorf("start the workflow: %w", err)
	}
	c.deleteBlobs(ctx, staleManifests...)
	return f.follow(ctx, run.GetRunID(), run.GetRunID())
}

func newRunState(l *engine.Lump, req request, m *manifest) runState {
	state := runState{
		Lump:   l.Name,
		Run:    strings.ToLower(rand.Text()[:12]),
		Limits: runLimits{Budget: runBudget(l.Budget), Parallel: req.parallel, LostAfter: req.lostAfter},
		Round:  m.round(firstRound),
	}
	state.Limits.setFailures(failureLimit(req.options))
	state.setOpenBranches(limits.NewOpenBranches(m.Plan.MaxOpenBranches, m.Plan.OpenBranches, req.options.Sample > 0))
	return state
}

func (c *client) checkForWorker(ctx context.Context, queue string) error {
	alive, err := ping(ctx, c.temporal, taskQueue(queue, c.location))
	if err != nil {
		return fmt.Errorf("look for a worker: %w", err)
	}
	if !alive {
		return fmt.Errorf("no worker serves %s on the queue %q; start one with `lump-fleet worker URL`, with the same server and --queue", c.location, queue)
	}
	return nil
}

// collectNotes makes local branches of the unpushed commits that workers left on
// the remote, and then deletes their notes. It does so for one run or, with "", for
// all, and skips the notes in taken. A note that a local branch has diverged from
// stays, and is an error. It returns the names of the runs' manifests.
func (c *client) collectNotes(ctx context.Context, run string, taken map[string]bool) (manifests []string, err error) {
	names, err := c.store.list(ctx, c.loaded.Lump.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", c.store.remote, err)
	}
	var notes []string
	for _, name := range names {
		switch {
		case !strings.HasPrefix(path.Base(name), run):
		case isNote(name):
			notes = append(notes, name)
		default:
			manifests = append(manifests, name)
		}
	}
	var collected []string
	var conflicts []error
	for _, name := range notes {
		var err error
		if !taken[name] {
			_, err = c.store.takeOver(ctx, name)
		}
		_, diverged := errors.AsType[*divergedError](err)
		switch {
		case diverged:
			conflicts = append(conflicts, err)
		case err == nil || errors.Is(err, workspace.ErrNoPost):
			collected = append(collected, name)
		default:
			return nil, fmt.Errorf("fetch a worker's unpushed commits: %w", err)
		}
	}
	c.deleteBlobs(ctx, collected...)
	return manifests, errors.Join(conflicts...)
}

func (c *client) deleteBlobs(ctx context.Context, names ...string) {
	if err := c.store.delete(ctx, names...); err != nil {
		c.sayf(engine.Warning, "some refs that are no longer needed remain under refs/lump-fleet/ on %s: %v", c.store.remote, err)
	}
}
