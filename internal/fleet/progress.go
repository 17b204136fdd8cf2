package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// progress is what has been shown of a branch.
type progress struct {
	// outcomes are as in a report.
	outcomes []byte
	usage    steps.Usage
	attempt  int
	ended    bool
}

// advance shows what is new in a report. attempt is 0 if it is not known.
func (f *follower) advance(ctx context.Context, a assignment, r report, attempt int, ended bool) error {
	m, err := f.plan(ctx, a.Round)
	if err != nil {
		return err
	}
	branch, p := m.Plan.Branches[a.Index], f.branches[a]
	if p == nil {
		p = &progress{outcomes: slices.Repeat([]byte{notRun}, len(branch.Contexts)), attempt: 1}
		f.branches[a] = p
	} else if p.ended {
		return nil
	}
	if p.ended = ended; attempt > p.attempt {
		p.attempt = attempt
		f.emit(engine.Event{Kind: engine.Note, Branch: branch.Name, Message: fmt.Sprintf("its worker was lost or stopped; attempt %d goes on from what it left", attempt)})
	}
	if r.Usage.USD > p.usage.USD || r.Usage.Tokens() > p.usage.Tokens() {
		more := steps.Usage{InputTokens: r.Usage.InputTokens - p.usage.InputTokens, OutputTokens: r.Usage.OutputTokens - p.usage.OutputTokens, USD: r.Usage.USD - p.usage.USD}
		p.usage = r.Usage
		f.emit(engine.Event{Kind: engine.StepFinished, Branch: branch.Name, Usage: more})
	}

	// A failure is shown once the note that explains it is there.
	explained := ended || r.Explained >= r.count(failed)
	var n note
	if r.Posted && (ended || explained && r.count(failed) > (report{Outcomes: string(p.outcomes)}).count(failed)) {
		n = f.read(ctx, a, ended)
	}
	for i, shown := range p.outcomes {
		now := byte(notRun)
		if i < len(r.Outcomes) {
			now = r.Outcomes[i]
		}
		if now == shown || statusOf[shown] != "" || now == failed && !explained || now == notRun && !ended {
			continue
		}
		p.outcomes[i] = now
		event := engine.Event{Kind: engine.ContextStarted, Context: branch.Contexts[i], Branch: branch.Name}
		if shown == notRun {
			f.emit(event)
		}
		if now != running {
			f.contextEnded(event, cmp.Or(statusOf[now], engine.ToDo), r.cost(i), n)
		}
	}
	if ended {
		f.branchEnded(branch.Name, r, n)
	}
	return nil
}

// read returns a branch's note, or none if another follower has withdrawn it. The
// commits of a branch that has ended become a local branch.
func (f *follower) read(ctx context.Context, a assignment, ended bool) (n note) {
	if !ended {
		_, _ = f.receive(ctx, a.noteName(), &n)
		return n
	}
	n, err := f.takeOver(ctx, a.noteName())
	f.taken[a.noteName()] = err == nil
	return n
}

func (r report) cost(index int) cost {
	for _, c := range slices.Backward(r.Costs) {
		if c.Index == index {
			return c
		}
	}
	return cost{}
}

// failure returns the event of a kind about a context, or about the branch for "".
func (n note) failure(kind engine.EventKind, context, otherwise string) engine.Event {
	if i := slices.IndexFunc(n.Failures, func(e engine.Event) bool { return e.Kind == kind && e.Context == context }); i >= 0 {
		return n.Failures[i]
	}
	return engine.Event{Message: otherwise}
}

func (f *follower) contextEnded(about engine.Event, status engine.Status, c cost, n note) {
	var event engine.Event
	switch status {
	case engine.Failed:
		event = n.failure(engine.ContextFinished, about.Context, "`lump status --failures` has the cause")
	case engine.ToDo:
		event.Message = "interrupted"
	default:
	}
	event.Kind, event.Context, event.Branch, event.Status, event.Seconds, event.Usage = engine.ContextFinished, about.Context, about.Branch, status, c.Seconds, c.Usage
	if f.emit(event); status != engine.ToDo {
		f.summary.Contexts = append(f.summary.Contexts, engine.ContextResult{Name: about.Context, Status: status, Usage: c.Usage, Seconds: c.Seconds})
	}
}

func (f *follower) branchEnded(name string, r report, n note) {
	if r.Fatal {
		f.warnOnce(n.failure(engine.Warning, "", "a worker could not go on; its log says why").Message)
	}
	if r.Status == "" && !r.Broken {
		return
	}
	var event engine.Event
	if r.Broken {
		event = n.failure(engine.BranchFinished, "", "no worker could finish it; their logs say why")
	}
	if r.URL != "" {
		f.emit(engine.Event{Kind: engine.PullRequestOpened, Branch: name, URL: r.URL})
	}
	event.Kind, event.Branch, event.Status, event.URL = engine.BranchFinished, name, cmp.Or(r.Status, engine.ToDo), r.URL
	f.emit(event)
	f.summary.Branches = append(f.summary.Branches, engine.BranchResult{Name: name, Status: event.Status, Error: event.Message, URL: r.URL})
}
