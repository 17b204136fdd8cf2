package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/wait"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// outcomeSpent is that of a ledger entry whose data is a spendReport.
const outcomeSpent workspace.Outcome = "spent"

// spendInterval is how often a long run reports its spend. A CI job may be killed, and its clone thrown away.
const spendInterval = 10 * time.Minute

// spendReport is all that one source, such as a clone, has spent so far. Since a later
// one replaces it, a report that was lost in a kill is made good by the next.
type spendReport struct {
	Source string      `json:"source"`
	Usage  steps.Usage `json:"usage"`
}

// Spend is what all clones had spent on a lump by some time.
type Spend struct {
	Time  time.Time   `json:"time"`
	Usage steps.Usage `json:"usage"`
}

// spendOf reads the ledger. It returns the latest report of each source, and the totals over time.
func spendOf(s *snapshot) (bySource map[string]steps.Usage, history []Spend) {
	bySource = map[string]steps.Usage{}
	var total steps.Usage
	for _, entry := range s.lump.Facts.Ledger {
		var report spendReport
		if entry.Lump != s.lump.Name || entry.Outcome != outcomeSpent || json.Unmarshal([]byte(entry.Data), &report) != nil {
			continue
		}
		before, now := bySource[report.Source], report.Usage
		if !exceeds(now, before) {
			// Two shards of one clone may report in either order.
			continue
		}
		bySource[report.Source] = now
		total = total.Add(steps.Usage{InputTokens: now.InputTokens - before.InputTokens, OutputTokens: now.OutputTokens - before.OutputTokens, USD: now.USD - before.USD})
		history = append(history, Spend{Time: entry.Time, Usage: total})
	}
	return bySource, history
}

func exceeds(a, b steps.Usage) bool {
	const rounding = 1e-9
	return a.Tokens() > b.Tokens() || a.USD > b.USD+rounding
}

// reportSpend puts in the ledger what the attempts of a store have spent, if that is news.
func (e *Engine) reportSpend(ctx context.Context, s *snapshot, store *record.Store) error {
	total, err := store.Total()
	if err != nil || total == (steps.Usage{}) {
		return err
	}
	id, err := store.ID()
	if err != nil {
		return err
	}
	return e.appendSpend(ctx, s, spendReport{Source: id, Usage: total})
}

func (e *Engine) appendSpend(ctx context.Context, s *snapshot, report spendReport) error {
	if known, _ := spendOf(s); !exceeds(report.Usage, known[report.Source]) {
		return nil
	}
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return e.appendLedger(ctx, s, workspace.Entry{Outcome: outcomeSpent, Data: string(data)})
}

// reportSpend reads all of the records, so it does that only if they may hold news: after
// this run has spent something, after a crash, and for records from before such reports.
func (r *runner) reportSpend(ctx context.Context, s *snapshot) {
	store := r.steps.records
	mayHaveNews := r.limits.totalSpent() != steps.Usage{} || r.lumpLock.Crashed || !store.HasID() && r.engine.stepsMayPrompt()
	if r.dryRun || !mayHaveNews {
		return
	}
	if err := r.engine.reportSpend(ctx, s, store); err != nil {
		r.engine.warnf("other clones will not see what this run spent: %v", err)
	}
}

// reportSpendRegularly does so until the function that it returns is called.
func (r *runner) reportSpendRegularly(ctx context.Context, s *snapshot, p *publisher) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for wait.Sleep(ctx, spendInterval) == nil {
			r.reportSpend(context.WithoutCancel(ctx), s)
			p.noteLedgerGrew()
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// reportSpendOfOthers records the spend of a run whose branches were done on other machines.
func (e *Engine) reportSpendOfOthers(ctx context.Context, s *snapshot, summary *Summary) error {
	if summary.Usage == (steps.Usage{}) {
		return nil
	}
	// The same run may be summarized twice, and must count once.
	results, err := json.Marshal(summary.Contexts)
	if err != nil {
		return err
	}
	return e.appendSpend(ctx, s, spendReport{Source: fmt.Sprintf("%.13x", sha256.Sum256(results)), Usage: summary.Usage})
}
