package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// branchNews is the latest word on a branch, from a heartbeat or from its end.
type branchNews struct {
	assignment assignment
	report     report
	// attempt is 0 if it is not known.
	attempt int
	ended   bool
}

// explainsFailures reports whether the branch's failures may be shown. A worker
// reports a failure at once and writes its cause into the note a little later.
func (news branchNews) explainsFailures() bool {
	return news.ended || news.report.Explained >= news.report.count(failed)
}

// progress is what has been shown of a branch.
type progress struct {
	branch engine.Branch
	// outcomes are as in a report.
	outcomes []byte
	usage    steps.Usage
	attempt  int
	ended    bool
}

// show emits the events for whatever in the news has not been shown yet.
func (f *follower) show(ctx context.Context, news branchNews) error {
	shown, err := f.progressOf(ctx, news.assignment)
	if err != nil || shown.ended {
		return err
	}
	shown.ended = news.ended
	if news.attempt > shown.attempt {
		shown.attempt = news.attempt
		message := fmt.Sprintf("its worker was lost or stopped; attempt %d goes on from what it left", news.attempt)
		f.client.emit(engine.Event{Kind: engine.Note, Branch: shown.branch.Name, Message: message})
	}
	f.showUsage(shown, news.report.Usage)
	n := f.readNote(ctx, shown, news)
	f.showContexts(shown, news, n)
	if news.ended {
		f.showBranchEnd(shown.branch.Name, news.report, n)
	}
	return nil
}

func (f *follower) progressOf(ctx context.Context, a assignment) (*progress, error) {
	if shown := f.branches[a]; shown != nil {
		return shown, nil
	}
	m, err := f.manifest(ctx, a.Round)
	if err != nil {
		return nil, err
	}
	branch := m.Plan.Branches[a.Index]
	f.branches[a] = &progress{branch: branch, outcomes: bytes.Repeat([]byte{notRun}, len(branch.Contexts)), attempt: 1}
	return f.branches[a], nil
}

func (f *follower) showUsage(shown *progress, total steps.Usage) {
	if total.USD <= shown.usage.USD && total.Tokens() <= shown.usage.Tokens() {
		return
	}
	more := steps.Usage{
		InputTokens:  total.InputTokens - shown.usage.InputTokens,
		OutputTokens: total.OutputTokens - shown.usage.OutputTokens,
		USD:          total.USD - shown.usage.USD,
	}
	shown.usage = total
	f.client.emit(engine.Event{Kind: engine.StepFinished, Branch: shown.branch.Name, Usage: more})
}

// readNote fetches a branch's note if that has something new. The commits of a
// branch that has ended become a local branch.
//
// Someone else may follow the same run and delete the note first. The note is then
// empty here, and failures are shown without their causes.
func (f *follower) readNote(ctx context.Context, shown *progress, news branchNews) (n note) {
	name := news.assignment.noteName()
	hasNewFailure := news.report.count(failed) > bytes.Count(shown.outcomes, []byte{failed})
	switch {
	case !news.report.HasNote:
	case news.ended:
		var err error
		n, err = f.client.store.takeOver(ctx, name)
		f.taken[name] = err == nil
	case hasNewFailure && news.explainsFailures():
		_, _ = f.client.store.get(ctx, name, &n)
	}
	return n
}

func (f *follower) showContexts(shown *progress, news branchNews, n note) {
	for i, before := range shown.outcomes {
		now := news.report.outcome(i)
		_, hadEnded := statusOf[before]
		awaitsCause := now == failed && !news.explainsFailures()
		// When another worker takes the branch, the context that was running goes
		// back to notRun. It was interrupted only if the branch ends that way.
		mayRestart := now == notRun && !news.ended
		if now == before || hadEnded || awaitsCause || mayRestart {
			continue
		}
		shown.outcomes[i] = now
		name := shown.branch.Contexts[i]
		if before == notRun {
			f.client.emit(engine.Event{Kind: engine.ContextStarted, Context: name, Branch: shown.branch.Name})
		}
		if now != running {
			spent := news.report.cost(i)
			result := engine.ContextResult{Name: name, Status: cmp.Or(statusOf[now], engine.ToDo), Usage: spent.Usage, Seconds: spent.Seconds}
			f.showContextEnd(shown.branch.Name, result, n)
		}
	}
}

func (f *follower) showContextEnd(branch string, result engine.ContextResult, n note) {
	var event engine.Event
	switch result.Status {
	case engine.Failed:
		event = n.failure(engine.ContextFinished, result.Name, "`lump status --failures` has the cause")
	case engine.ToDo:
		event.Message = "interrupted"
	default:
	}
	event.Kind = engine.ContextFinished
	event.Context = result.Name
	event.Branch = branch
	event.Status = result.Status
	event.Seconds = result.Seconds
	event.Usage = result.Usage
	f.client.emit(event)
	if result.Status != engine.ToDo {
		f.summary.Contexts = append(f.summary.Contexts, result)
	}
}

func (f *follower) showBranchEnd(name string, r report, n note) {
	if r.Fatal {
		f.warnOnce(n.failure(engine.Warning, "", "a worker could not go on; its log says why").Message)
	}
	if r.Status == "" && !r.Broken {
		return
	}
	if r.URL != "" {
		f.client.emit(engine.Event{Kind: engine.PullRequestOpened, Branch: name, URL: r.URL})
	}
	var event engine.Event
	if r.Broken {
		event = n.failure(engine.BranchFinished, "", "no worker could finish it; their logs say why")
	}
	if r.StrandedOn != "" {
		event.Message = r.StrandedOn + " could not hand it over, so some of its work stays in that worker's clone; its log says why"
	}
	event.Kind = engine.BranchFinished
	event.Branch = name
	event.Status = cmp.Or(r.Status, engine.ToDo)
	event.URL = r.URL
	f.client.emit(event)
	f.summary.Branches = append(f.summary.Branches, engine.BranchResult{Name: name, Status: event.Status, Error: event.Message, URL: r.URL})
}
