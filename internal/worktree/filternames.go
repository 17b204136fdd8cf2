package worktree

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

func (f *Files) setupsFilters() []string {
	if !f.HasSetup() {
		return nil
	}
	return f.filters.names
}

// filteredBlobs returns the IDs of head's files that have a filter by head's own attributes.
func (f *Files) filteredBlobs(ctx context.Context) (map[string]bool, error) {
	g := f.gitWithAllAttributes().WithEnv("GIT_INDEX_FILE=" + f.HeadIndex())
	records, err := g.List(ctx, "ls-files", "--stage", "-z")
	if err != nil || len(records) == 0 {
		return nil, err
	}
	var files []string
	for _, record := range records {
		files = append(files, parseEntry(record).Path)
	}
	filters, err := g.Attribute(ctx, "filter", files, "--cached")
	blobs := map[string]bool{}
	for _, record := range records {
		if entry := parseEntry(record); filters[entry.Path] != "" {
			blobs[hex.EncodeToString(entry.Blob)] = true
		}
	}
	return blobs, err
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
	filterOf, err := f.gitWithAllAttributes().Attribute(ctx, "filter", files)
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !slices.Contains(filters, filterOf[file]) }), err
}
