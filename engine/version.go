package engine

import (
	"context"
	"encoding/json"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// versionOf returns that of the lump for one context, or "" if the lump has none.
func (e *Engine) versionOf(c *status.Context) string {
	if e.lump.Version == nil {
		return ""
	}
	run := steps.Run{
		Lump:        e.lump.Name,
		LumpDir:     e.lump.Dir,
		ProjectRoot: e.repo.Root(),
		Variables:   e.lump.Variables,
		Context:     steps.Context{Name: c.Name, Variables: c.Variables},
		Group:       c.Group,
		Owner:       c.Owner,
	}
	return e.lump.Version(run.Lookup)
}

// isOutdated reports whether an earlier version of the lump made a context's unmerged edits.
func (e *Engine) isOutdated(s *snapshot, c *status.Context) bool {
	made := s.lump.VersionOf(c)
	if made == "" || made == status.ByHand || !c.Listed {
		return false
	}
	now := e.versionOf(c)
	return now != "" && now != made
}

// confirmVersions records that a redo has left the pushed markers of a branch as they
// are. They would otherwise stay outdated, and be paid for again and again.
func confirmVersions(ctx context.Context, p *pipeline) error {
	lump := p.snapshot.lump
	changes := map[string]status.VersionChange{}
	for _, commit := range p.stack.state().commits {
		for _, c := range lump.ContextsOf(commit) {
			if pushed := c.Evidence.Pushed; pushed != nil && pushed.Commit.Version != "" && pushed.Commit.Version != commit.Version {
				changes[c.Name] = status.VersionChange{From: pushed.Commit.Version, To: commit.Version}
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	data, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	return p.scheduler.publisher.appendLedger(ctx, p.snapshot, workspace.Entry{Outcome: status.Confirmed, Data: string(data)})
}
