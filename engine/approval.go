package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/patch"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// PushPolicy says which branches a run pushes.
type PushPolicy string

// The policies.
const (
	// PushAlways, the default, pushes each branch that has passed.
	PushAlways PushPolicy = "always"
	// PushApproved holds a branch back until Approve has been called for each of its
	// edits. The repairs of a branch that is pushed need no approval.
	PushApproved PushPolicy = "approved"
)

// checkApprovable refuses to pay for work that no one could approve.
func (e *Engine) checkApprovable() error {
	if e.lump.Push == PushApproved && os.Getenv("CI") != "" {
		return invalidf("`push: approved` keeps work in this clone until someone approves it, and CI throws its clones away; run the lump on your own machine, or remove that key")
	}
	return nil
}

// Approve lets runs push the edits of those of a plan's contexts that are Committed,
// and returns their names. It goes by each one's Commit, so edits that have been
// made since the plan are not approved.
func (e *Engine) Approve(ctx context.Context, seen ...Context) ([]string, error) {
	seen = slices.DeleteFunc(slices.Clone(seen), func(c Context) bool { return c.Status != Committed })
	names := []string{}
	var commits []string
	for _, c := range seen {
		names = append(names, c.Name)
		commits = append(commits, c.Commit)
	}
	ids, err := e.patchIDs(ctx, commits)
	if err != nil || len(seen) == 0 {
		return names, err
	}
	approvals := map[string]string{}
	for _, c := range seen {
		approvals[c.Name] = ids[c.Commit]
	}
	return names, e.recordApprovals(ctx, approvals)
}

// recordApprovals dates its entry by this machine's clock alone. Approvals are about edits
// that only this clone has, so they need not be ordered with the entries of other clones.
func (e *Engine) recordApprovals(ctx context.Context, approvals map[string]string) error {
	if len(approvals) == 0 {
		return nil
	}
	data, err := json.Marshal(approvals)
	if err != nil {
		return err
	}
	return e.repo.Record(ctx, workspace.Entry{Lump: e.lump.Name, Outcome: status.Approved, Time: time.Now(), Data: string(data)})
}

// Reject declines the committed and failed contexts that names or globs mean, and
// returns their names. Their edits are kept as patches. Of a context that has
// pushed or merged work too, it only drops the redo.
func (e *Engine) Reject(ctx context.Context, patterns ...string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, invalidf("name the contexts to reject")
	}
	return e.changeStatuses(ctx, "review", patterns, func(s *snapshot, matched []*status.Context) ([]string, error) {
		matched = slices.DeleteFunc(matched, func(c *status.Context) bool { return c.Status != status.Committed && c.Status != status.Failed })
		if err := e.dropUnpushed(ctx, s, matched); err != nil {
			return nil, err
		}
		declined := workspace.Entry{Outcome: workspace.Declined}
		withdrawn := map[string]string{}
		for _, c := range matched {
			ev := c.Evidence
			isDone := !e.lump.Repeat && (ev.Landed || ev.LedgerSays(workspace.Done, workspace.Merged))
			if ev.Pushed == nil && !isDone {
				declined.Contexts = append(declined.Contexts, c.Name)
			}
			if ev.Approved != "" {
				withdrawn[c.Name] = ""
			}
		}
		if err := e.recordApprovals(ctx, withdrawn); err != nil {
			return nil, err
		}
		e.warnOfDependents(s, declined.Contexts)
		return status.Names(matched), e.appendLedger(ctx, s, declined)
	})
}

// warnOfDependents names the committed contexts that cannot be pushed once some others are declined.
func (e *Engine) warnOfDependents(s *snapshot, declined []string) {
	isDeclined := func(name string) bool { return slices.Contains(declined, name) }
	var stuck []string
	for _, c := range s.lump.Contexts {
		if c.Status == status.Committed && !isDeclined(c.Name) && slices.ContainsFunc(c.DependsOn, isDeclined) {
			stuck = append(stuck, c.Name)
		}
	}
	if len(stuck) > 0 {
		e.warnf("no run will push %s while a context that it depends on is declined; reject that work too, or `lump reset` the dependency", words.Few(stuck))
	}
}

// patchIDs returns the patch.ID of each commit's change.
func (e *Engine) patchIDs(ctx context.Context, commits []string) (map[string]string, error) {
	texts := map[string]*strings.Builder{}
	writers := map[string]io.Writer{}
	for _, commit := range commits {
		texts[commit] = new(strings.Builder)
		writers[commit] = texts[commit]
	}
	if err := e.repo.Show(ctx, writers); err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for commit, text := range texts {
		id, err := patch.ID(text.String())
		if err != nil {
			return nil, fmt.Errorf("read the change of %.10s: %w", commit, err)
		}
		ids[commit] = id
	}
	return ids, nil
}

// approvedAmong returns those of the committed contexts whose edits are as they were approved.
func (e *Engine) approvedAmong(ctx context.Context, list []*status.Context) (map[*status.Context]bool, error) {
	list = slices.DeleteFunc(slices.Clone(list), func(c *status.Context) bool { return c.Status != status.Committed || c.Evidence.Approved == "" })
	var commits []string
	for _, c := range list {
		commits = append(commits, c.Evidence.Unpushed().ID)
	}
	ids, err := e.patchIDs(ctx, commits)
	approved := map[*status.Context]bool{}
	for _, c := range list {
		if ids[c.Evidence.Unpushed().ID] == c.Evidence.Approved {
			approved[c] = true
		}
	}
	return approved, err
}

// countUnapproved counts the contexts that wait for an approval.
func (e *Engine) countUnapproved(ctx context.Context, s *snapshot) int {
	if e.lump.Push != PushApproved {
		return 0
	}
	// What cannot be read is not approved.
	approved, _ := e.approvedAmong(ctx, s.lump.Contexts)
	return countStatuses(s.lump.Contexts)[Committed] - len(approved)
}

// isApproved reports whether the policy lets the branch be pushed as it now is.
func (p *pipeline) isApproved(ctx context.Context) (bool, error) {
	if p.engine.lump.Push != PushApproved || p.job.Repair != nil {
		return true, nil
	}
	wanted := map[string]string{}
	var commits []string
	for _, commit := range p.stack.state().commits {
		for _, c := range p.snapshot.lump.ContextsOf(commit) {
			isCopyOfPushed := c.Status == status.BranchPushed && !slices.Contains(p.job.Adds(), c)
			if !commit.Empty && !isCopyOfPushed {
				wanted[commit.ID] = c.Evidence.Approved
				commits = append(commits, commit.ID)
			}
		}
	}
	ids, err := p.engine.patchIDs(ctx, commits)
	differs := func(commit string) bool { return ids[commit] != wanted[commit] }
	return err == nil && !slices.ContainsFunc(commits, differs), err
}
