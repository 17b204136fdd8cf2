package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// console is a lump in the user's checkout, and the server that its runs are on.
type console struct {
	mailbox
	client  client.Client
	project *project.Project
	loaded  *lumpfile.Loaded
	display *ui.Display
	// location is the repository's, and id the workflow's.
	location, id string
}

// request is one `lump-fleet run`.
type request struct {
	flags     lumpfile.Overrides
	options   engine.RunOptions
	queue     string
	parallel  int
	lostAfter time.Duration
}

func invalidf(format string, args ...any) error {
	return &engine.InvalidError{Err: fmt.Errorf(format, args...)}
}

func (c *console) emit(event engine.Event) {
	event.Time, event.Lump = time.Now(), c.loaded.Lump.Name
	c.display.Observe(event)
}

func (c *console) sayf(kind engine.EventKind, format string, args ...any) {
	c.emit(engine.Event{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// run starts a run, unless there is one, and follows it.
func (c *console) run(ctx context.Context, req request) error {
	v, err := describe(ctx, c.client, c.id)
	if err != nil {
		return err
	}
	if v == nil || !v.running {
		if err := c.start(ctx, req); !errors.Is(err, errRunning) {
			return err
		}
		if v, err = describe(ctx, c.client, c.id); err != nil {
			return err
		}
	}
	c.sayf(engine.Note, "following the run that started at %s, with the flags that it was given", v.Started.Local().Format(time.DateTime))
	return c.newFollower(v.state).follow(ctx, v.firstRunID, v.runID)
}

var errRunning = errors.New("someone else has just started a run")

// start plans a run, hands it to the fleet and follows it.
func (c *console) start(ctx context.Context, req request) error {
	l := c.loaded.Lump
	m, stale, err := c.prepare(ctx, req)
	if m == nil || err != nil {
		return err
	}
	opts := req.options
	s := state{
		Lump: l.Name, Run: strings.ToLower(rand.Text()[:12]), Round: m.adopt(m.Plan, 1), Slots: l.MaxOpenBranches - m.Plan.OpenBranches,
		Limits: limits{Budget: l.Budget, MaxFailures: opts.MaxFailures, Capped: l.MaxOpenBranches > 0 && opts.Sample == 0, Parallel: req.parallel, LostAfter: req.lostAfter},
	}
	if !m.KeepGoing {
		s.Limits.MaxFailures = 1
	}
	f := c.newFollower(s)
	f.manifests[1] = m
	if first := (&dispatcher{state: s}); s.Round.Branches == 0 || !first.hasSlot() {
		c.emit(engine.Event{Kind: engine.RunStarted})
		return f.conclude(ctx, s, false)
	}

	queue := taskQueue(req.queue, c.location)
	if alive, err := ping(ctx, c.client, queue); err != nil {
		return fmt.Errorf("look for a worker: %w", err)
	} else if !alive {
		return fmt.Errorf("no worker serves %s on the queue %q; start one with `lump-fleet worker URL`, with the same server and --queue", c.location, req.queue)
	}
	name := assignment{Lump: s.Lump, Run: s.Run, Round: 1}.manifestName()
	if err := errors.Join(c.repo.PushLedger(ctx, c.remote, l.Name), c.send(ctx, name, m.Plan.BaseCommit, m)); err != nil {
		return fmt.Errorf("the workers get the plan from %s, which did not take it: %w\nit must accept refs under refs/lump/ and refs/lump-fleet/", c.remote, err)
	}
	s.Started = time.Now().UTC()
	run, err := c.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: c.id, TaskQueue: queue, WorkflowExecutionErrorWhenAlreadyStarted: true, Memo: map[string]any{stateMemo: s},
	}, workflowType, s)
	if _, raced := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); raced {
		c.withdraw(ctx, name)
		return errRunning
	} else if err != nil {
		return fmt.Errorf("start the workflow: %w", err)
	}
	c.withdraw(ctx, stale...)
	return f.follow(ctx, run.GetRunID(), run.GetRunID())
}

// prepare returns the manifest of a new run, or nil if there is to be none, and the
// manifests that earlier runs left on the remote.
func (c *console) prepare(ctx context.Context, req request) (m *manifest, stale []string, err error) {
	opts, l := req.options, *c.loaded.Lump
	m = &manifest{Format: manifestFormat, Flags: req.flags, Selection: opts.Selection, KeepGoing: opts.KeepGoing || opts.MaxFailures > 0 || opts.Sample > 0}
	if m.File, err = c.check(req.flags); err != nil {
		return nil, nil, err
	}
	if stale, err = c.collect(ctx, "", nil); err != nil {
		return nil, nil, err
	}
	l.Workspace, l.Commands = engine.WorkspaceWorktree, elsewhere(l.Commands)
	l.Contexts = func(ctx context.Context, in contexts.Input) (_ []contexts.Context, err error) {
		if m.Contexts == nil {
			m.Contexts, err = c.loaded.Lump.Contexts(ctx, in)
		}
		return slices.Clone(m.Contexts), err
	}
	e, err := c.engine(&l, func(event engine.Event) {
		// What is tidied up here is part of a larger run, which has its own start and end.
		if event.Kind != engine.RunStarted && (event.Kind != engine.RunFinished || l.Disabled) {
			c.display.Observe(event)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	// A run that is called off has made every check, and recorded merged pull requests.
	dry := engine.RunOptions{Selection: opts.Selection, Confirm: func(plan *engine.Plan) bool {
		m.Plan = plan
		return false
	}}
	if _, err := e.Run(ctx, dry); err != nil || m.Plan == nil {
		return nil, nil, err
	}
	if err := c.checkPushed(ctx, m); err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(m.Plan.Contexts, func(c engine.Context) bool { return c.Runs && c.Status == engine.Committed }); i >= 0 {
		return nil, nil, invalidf("%s is only committed in this clone, so no worker can redo it; drop it with `lump reset %s`, and run with no --redo", m.Plan.Contexts[i].Name, l.Name)
	}
	if opts.Confirm != nil && !opts.Confirm(m.Plan) {
		return nil, nil, nil
	}
	if names := leftovers(m.Plan, l.PullRequest != nil); len(names) > 0 && opts.Sample == 0 {
		if _, err := e.Run(ctx, engine.RunOptions{Selection: engine.Selection{Contexts: names}}); err != nil {
			return nil, nil, fmt.Errorf("%w\nthe fleet starts once this clone's branches are pushed; fix them, or drop them with `lump reset %s`", err, l.Name)
		}
		if _, err := e.Run(ctx, dry); err != nil {
			return nil, nil, err
		}
	}
	// Workers cannot add to a branch that only this clone has.
	m.Plan.Branches = slices.DeleteFunc(m.Plan.Branches, func(b engine.Branch) bool { return len(b.Contexts) == 0 })
	if i := slices.IndexFunc(m.Plan.Branches, isLocal); i >= 0 {
		return nil, nil, invalidf("%s is only in this clone, so no worker can continue it; push it with `lump-fleet run %s`, or drop it with `lump reset %[2]s`", m.Plan.Branches[i].Name, l.Name)
	}
	return m, stale, nil
}

func (c *console) engine(l *engine.Lump, observe func(engine.Event)) (*engine.Engine, error) {
	loaded := *c.loaded
	loaded.Lump = l
	return c.project.Engine(&loaded, engine.Options{Observe: observe})
}

// elsewhere returns commands that need not be installed on this machine.
func elsewhere(commands steps.Resolver) steps.Resolver {
	return func(name string) (steps.Definition, error) {
		def, err := commands(name)
		def.Check = nil
		return def, err
	}
}

func isLocal(b engine.Branch) bool { return len(b.Has) > 0 && b.Replaces == "" }

// leftovers returns the contexts that need no agent, only a push or a pull request.
func leftovers(plan *engine.Plan, pullRequests bool) (names []string) {
	for _, b := range plan.Branches {
		if isLocal(b) || len(b.Contexts) == 0 {
			names = append(names, b.Has...)
		}
	}
	for _, c := range plan.Contexts {
		if !c.Runs && c.Status == engine.Committed || pullRequests && c.Status == engine.BranchPushed && c.PullRequest == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// collect takes over the unpushed branches that workers left on the remote, of one
// run or, with "", of all. It passes over the notes in taken, withdraws all notes,
// and returns the manifests.
func (c *console) collect(ctx context.Context, run string, taken map[string]bool) (manifests []string, err error) {
	names, err := c.repo.Posts(ctx, c.remote, c.loaded.Lump.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", c.remote, err)
	}
	var notes []string
	for _, name := range names {
		switch {
		case !strings.HasPrefix(path.Base(name), run):
		case !isNote(name):
			manifests = append(manifests, name)
		default:
			if notes = append(notes, name); taken[name] {
				continue
			}
			if _, err := c.takeOver(ctx, name); err != nil && !errors.Is(err, workspace.ErrNoPost) {
				return nil, fmt.Errorf("fetch a worker's unpushed commits: %w", err)
			}
		}
	}
	c.withdraw(ctx, notes...)
	return manifests, nil
}

func (c *console) withdraw(ctx context.Context, names ...string) {
	if err := c.repo.Withdraw(ctx, c.remote, names...); err != nil {
		c.sayf(engine.Warning, "some refs that are no longer needed remain under refs/lump-fleet/ on %s: %v", c.remote, err)
	}
}
