package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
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
	var setups []string
	if f.HasSetup() {
		setups = f.filters.names
	}
	own := without(f.newFilters(ctx), setups)
	filtered, err := f.needing(ctx, slices.Concat(own, setups, f.locked), e.add)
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
	e.converted, err = f.needing(ctx, own, same)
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

// checkFiltered refuses files that would be staged without their filter. It passes a link, which no filter
// reads, and a file with just the bytes of one in the commit, such as an encrypted one that was moved.
func (f *Files) checkFiltered(ctx context.Context, writer string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	stored, err := f.git.Output(ctx, "ls-tree", "-r", "--object-only", f.head)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		if _, err := os.Readlink(filepath.Join(f.dir, file)); err == nil {
			return true
		}
		blob, err := f.git.Output(ctx, "hash-object", "--no-filters", "--", file)
		return err == nil && strings.Contains(stored, blob)
	})
	if len(files) == 0 {
		return nil
	}
	return fmt.Errorf("%s changed %s, which must be committed through a git filter that your repository lacks; set that filter up in your own checkout first, as with `git-crypt unlock` or `git lfs install`",
		writer, words.Few(files))
}

// lockedFilters returns those of git-crypt that head's attributes name, and that the user has not unlocked.
// They count even if the steps' git lacks them too, as when it has been locked again.
func (f *Files) lockedFilters(ctx context.Context, entries []filescan.Entry) []string {
	var rules []string
	for _, entry := range entries {
		if isAttributesFile(entry.Path) {
			rules = append(rules, entry.Path)
		}
	}
	for _, entry := range f.leftOut {
		if isAttributesFile(entry.path) {
			rules = append(rules, entry.path)
		}
	}
	if len(rules) == 0 {
		return nil
	}
	search := []string{"grep", "-ahoE", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "filter=git-crypt[^[:space:]]*", f.head, "--"}
	// Git fails if it finds none.
	found, _ := f.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, append(search, rules...)...)
	if found == "" {
		return nil
	}
	return without(strings.Fields(strings.ReplaceAll(found, "filter=", "")), filtersOf(ctx, f.git))
}

// newFilters returns those that the steps have defined since their git folder was made, and that the user lacks.
func (f *Files) newFilters(ctx context.Context) []string {
	if !f.Steps.WroteSettings() {
		return nil
	}
	return without(filtersOf(ctx, f.Steps.GitWithGlobal()), filtersOf(ctx, f.git))
}

func filtersOf(ctx context.Context, g git.Runner) []string {
	// Git fails if there are none.
	keys, _ := g.List(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..*\.(clean|process)$`)
	var names []string
	for _, key := range keys {
		names = append(names, key[len("filter."):strings.LastIndexByte(key, '.')])
	}
	return names
}

// needing returns those of some files whose attributes name one of some filters.
func (f *Files) needing(ctx context.Context, filters, files []string) ([]string, error) {
	if len(filters) == 0 || len(files) == 0 {
		return nil, nil
	}
	fields, err := f.gitWithAllAttributes().WithPaths(files).List(ctx, "check-attr", "-z", "--stdin", "filter")
	var found []string
	// The fields are a path, the attribute and its value.
	for ; len(fields) >= 3; fields = fields[3:] {
		if slices.Contains(filters, fields[2]) {
			found = append(found, fields[0])
		}
	}
	return found, err
}
