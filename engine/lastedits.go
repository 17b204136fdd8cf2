package engine

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/lump/lump/internal/record"
)

// applyLastEdits reports false if there are some, and they cannot be applied.
func (h *handFix) applyLastEdits(ctx context.Context, bench *Bench) (bool, error) {
	a := h.attempt
	head := a.space.Head().Tree
	patch, version, err := h.lastEdits(ctx)
	var patched string
	var edited []string
	if err == nil && patch != "" {
		patched, edited, err = a.engine.merger.Apply(ctx, head, patch, ".lump/done/*")
	}
	if err != nil {
		a.log.warn(fmt.Errorf("the last edits no longer apply, so you start without them; `lump logs` shows them: %w", err))
		return false, nil
	}
	if len(edited) > 0 {
		if a.files.Exempt, err = h.bookkeepingAmong(ctx, edited); err != nil {
			return false, err
		}
		if err := a.space.Write(ctx, head, patched, edited); err != nil {
			return false, err
		}
	}
	a.completed = len(a.files.Exempt) > 0
	a.log.version = version
	bench.Edited = without(edited, a.files.Exempt)
	return true, nil
}

// bookkeepingAmong returns those of some edited paths that Lump.Complete has changed. Edits that
// come from a marker have such, and those of a failure may not. To tell, it runs that hook and undoes it.
func (h *handFix) bookkeepingAmong(ctx context.Context, edited []string) ([]string, error) {
	a := h.attempt
	if a.engine.lump.Complete == nil {
		return nil, nil
	}
	before, err := a.space.Changed(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.run.Hook(ctx, "complete", a.engine.lump.Complete); err != nil {
		return nil, err
	}
	own, err := a.space.Restore(ctx, func(file string) bool { return !slices.Contains(before, file) })
	if err != nil || len(without(own, edited)) > 0 {
		return nil, err
	}
	// A folder that is moved takes along the files that the steps have put in it.
	return slices.DeleteFunc(slices.Clone(edited), func(file string) bool {
		return !slices.ContainsFunc(own, func(other string) bool { return file == other || strings.HasPrefix(file, path.Dir(other)+"/") })
	}), nil
}

// lastEdits returns the patch of the last attempt, or else of the marker, and the version that made it.
func (h *handFix) lastEdits(ctx context.Context) (patch, version string, err error) {
	marker := unmergedMarker(h.context)
	kept, found := lastKept(h.earlier)
	switch {
	case found && (marker == nil || marker.Authored <= kept.Ended.Unix()):
		content, err := os.ReadFile(kept.Patch)
		return string(content), kept.Version, err
	case marker == nil:
		return "", "", nil
	}
	var text strings.Builder
	err = h.attempt.engine.repo.Diff(ctx, &text, marker.Parents[0], marker.ID)
	return text.String(), marker.Version, err
}

// lastKept returns the newest of the records that has a patch, unless an attempt has
// since made a marker, or failed with no edits.
func lastKept(newestFirst []record.Attempt) (record.Attempt, bool) {
	for _, attempt := range newestFirst {
		failedAtWork := attempt.Outcome == string(Failed) && attempt.Version != ""
		if attempt.Patch != "" || attempt.Commit != "" || failedAtWork {
			return attempt, attempt.Patch != ""
		}
	}
	return record.Attempt{}, false
}
