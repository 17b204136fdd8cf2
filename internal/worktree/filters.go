package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/words"
)

// setupFilters is what a setup has done with git's filters.
//
// A command such as `git-crypt unlock` defines a filter in the steps' git folder alone. Files
// are staged through the user's, so one that needs such a filter would be committed without it.
type setupFilters struct {
	// names are those of the filters that only the steps' git has.
	names []string
	// same are the files that it rewrote, and that git would store as they were.
	same []string
}

// readSetupFilters fails if the setup has changed a file that lump cannot stage.
func (f *Files) readSetupFilters(ctx context.Context) (filters setupFilters, err error) {
	if f.Steps == nil {
		return filters, nil
	}
	filters.names = f.newFilters(ctx)
	rewritten := f.setupPaths(func(change filescan.Change) bool { return change.Is == filescan.Tracked })
	// If git refuses a file, that is for the context to report which stages it.
	if differing, err := f.Steps.Differing(ctx, f.head, f.HeadIndex(), rewritten); err == nil {
		filters.same = without(rewritten, differing)
	}
	unfiltered, err := f.needing(ctx, slices.Concat(filters.names, f.locked), without(rewritten, filters.same))
	if err != nil {
		return filters, err
	}
	return filters, f.checkFiltered(ctx, "postSetupWorkspace", unfiltered)
}

// followFilters takes out of an edit the files that a filter of the steps' own has only converted.
func (f *Files) followFilters(ctx context.Context, e *edit) error {
	setups := f.setupsFilters()
	e.ownFilters = without(f.newFilters(ctx), setups)
	filtered, err := f.needing(ctx, slices.Concat(e.ownFilters, setups, f.locked), e.add)
	if err != nil || len(filtered) == 0 {
		return err
	}
	if e.unfiltered, err = f.Steps.Differing(ctx, f.head, f.HeadIndex(), filtered); err != nil {
		return err
	}
	same := without(filtered, e.unfiltered)
	e.add = without(e.add, same)
	// They must not stay, since the next steps may lack the filter.
	e.isIrregular = true
	e.converted, err = f.needing(ctx, e.ownFilters, same)
	return err
}

// Unconvert undoes what the last Stage found that a step's own filter had converted.
// Commit hooks lack that filter, and may stage any file.
func (f *Files) Unconvert(ctx context.Context) error {
	if f.staged == nil || len(f.staged.converted) == 0 {
		return nil
	}
	return f.git.WithPaths(f.staged.converted).Run(ctx, "checkout-index", "--force", "-z", "--stdin")
}

// checkFiltered refuses files that would be staged without their filter. It passes a link, which no filter reads,
// and a file with just the bytes that the commit has behind a filter, such as an encrypted one that was moved.
func (f *Files) checkFiltered(ctx context.Context, writer string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	stored, err := f.filteredBlobs(ctx)
	if err != nil {
		return err
	}
	return refuseUnfiltered(writer, slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		if _, err := os.Readlink(filepath.Join(f.dir, file)); err == nil {
			return true
		}
		blob, _ := f.git.Output(ctx, "hash-object", "--no-filters", "--", file)
		return stored[blob]
	}))
}

// CheckHooks refuses the commit that hooks have made of a tree, if they have changed a file that needs a filter
// which the user lacks. Git LFS would not upload it, and git-crypt may not have encrypted it.
func (f *Files) CheckHooks(ctx context.Context, tree, commit string) error {
	lacking := slices.Concat(f.setupsFilters(), f.locked)
	if f.staged != nil {
		lacking = append(lacking, f.staged.ownFilters...)
	}
	if len(lacking) == 0 {
		return nil
	}
	changed, err := f.git.ChangedPaths(ctx, tree, commit, "--diff-filter=d")
	if err != nil {
		return err
	}
	unfiltered, err := f.needing(ctx, lacking, changed)
	return errors.Join(err, refuseUnfiltered("a commit hook", unfiltered))
}

func refuseUnfiltered(writer string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	return fmt.Errorf("%s changed %s, which must be committed through a git filter that your repository lacks; set that filter up in your own checkout first, as with `git-crypt unlock` or `git lfs install`",
		writer, words.Few(files))
}
