package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
)

// applyLastEdits reports false if there are some, and they cannot be applied.
func (h *handFix) applyLastEdits(ctx context.Context, bench *Bench) (bool, error) {
	a := h.attempt
	head := a.space.Head().Tree
	patch, version, err := h.lastEdits(ctx)
	var patched string
	var edited []string
	if err == nil && patch != "" {
		patched, edited, err = h.apply(ctx, patch)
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

// apply returns the workspace's tree with a patch. Writing files can neither add a submodule,
// nor move or edit one. If the patch does that, all that it does to submodules is left out, with a warning.
func (h *handFix) apply(ctx context.Context, patch string) (patched string, edited []string, err error) {
	a := h.attempt
	merger := a.engine.merger
	head, except := a.space.Head().Tree, []string{".lump/done/*"}
	submodules, err := merger.Submodules(ctx, head)
	if err != nil {
		return "", nil, err
	}
	patched, edited, err = merger.Apply(ctx, head, patch, except...)
	if err == nil {
		after, err := merger.Submodules(ctx, patched)
		isAddedOrMoved := func(path string) bool { return !slices.Contains(submodules, path) || slices.Contains(edited, path) }
		if err != nil || !slices.ContainsFunc(after, isAddedOrMoved) {
			return patched, edited, err
		}
		submodules = append(submodules, after...)
	}
	if len(submodules) == 0 {
		return "", nil, err
	}
	except = append(except, ".gitmodules")
	for _, submodule := range submodules {
		except = append(except, words.QuoteGlob(submodule), words.QuoteGlob(submodule)+"/*")
	}
	patched, edited, err = merger.Apply(ctx, head, patch, except...)
	if err == nil {
		a.log.warn(errors.New("you start without what the last attempt did to a submodule or to .gitmodules; `lump logs` shows that"))
	}
	return patched, edited, err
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
