package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/words"
)

// reviewSample returns how each context of a pilot's sample has fared, in this run or in
// an earlier one. s is from after the run.
func (e *Engine) reviewSample(ctx context.Context, s *snapshot, sample []string, ran []ContextResult) []ContextResult {
	var results []ContextResult
	var edits []merging.Span
	for _, name := range sample {
		c := s.lump.Named(name)
		if c == nil {
			continue
		}
		if c.Status == status.Committed {
			marker := c.Evidence.Unpushed()
			edits = append(edits, merging.Span{From: marker.Parents[0], To: marker.ID})
		}
		if i := slices.IndexFunc(ran, func(result ContextResult) bool { return result.Name == name }); i >= 0 {
			results = append(results, ran[i])
		} else if c.Status != status.ToDo && c.Status != status.Blocked {
			results = append(results, e.earlierResult(c))
		}
	}
	e.warnOfSharedFiles(ctx, edits)
	return results
}

// earlierResult goes by this clone's records for the cost, and has none if those are gone.
func (e *Engine) earlierResult(c *status.Context) ContextResult {
	result := ContextResult{Name: c.Name, Status: Status(c.Status)}
	attempts, _ := e.records.Attempts(c.Name)
	for _, attempt := range attempts {
		if len(attempt.Steps) > 0 && !attempt.Ended.IsZero() {
			result.Usage = attempt.Usage()
			result.Seconds = attempt.Ended.Sub(attempt.Started).Seconds()
		}
	}
	return result
}

// warnOfSharedFiles tells of files that most of some edits change. In a whole run, each
// merge would put the other branches in conflict there.
func (e *Engine) warnOfSharedFiles(ctx context.Context, edits []merging.Span) {
	// Without the changes there is only no advice.
	changes, _ := e.merger.Changes(ctx, edits...)
	counts := map[string]int{}
	for _, change := range slices.Concat(changes...) {
		counts[change.Path]++
	}
	maps.DeleteFunc(counts, func(path string, count int) bool {
		return count < 2 || 2*count <= len(edits) || len(e.lump.generated([]string{path})) > 0
	})
	if len(counts) > 0 {
		e.warnf(`most of the sample's %d edits change %s, so their branches will conflict there; if a script can write that, name it under "regenerate"`,
			len(edits), words.Few(slices.Sorted(maps.Keys(counts))))
	}
}
