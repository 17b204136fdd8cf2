package merging

import (
	"context"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Outlook is what would come of merging a branch into the base.
type Outlook struct {
	Conflicts []string
	// ChangesNothing is set if the base has all of the branch's changes already.
	ChangesNothing bool
}

// Outlooks returns that of each branch, which is given as the span from its fork to
// its tip. From is "" for a branch that shares no commit with the base.
//
// A merge costs a process. So it merges only the branches that change a path which
// the base has changed too, and two processes find those.
func (m *Merger) Outlooks(ctx context.Context, base, baseTree string, branches []Span) ([]Outlook, error) {
	related := slices.Clone(branches)
	for i := range related {
		if related[i].From == "" {
			related[i].From = related[i].To
		}
	}
	changes, err := m.Changes(ctx, related...)
	if err != nil {
		return nil, err
	}
	var contested []Change
	for i, branch := range branches {
		if branch.From != base {
			contested = append(contested, changes[i]...)
		}
	}
	onBase, err := m.look(ctx, baseTree, contested)
	if err != nil {
		return nil, err
	}

	outlooks := make([]Outlook, len(branches))
	group, merging := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, branch := range branches {
		isUntouched := branch.From == base || branch.From != "" && !slices.ContainsFunc(changes[i], onBase.overlaps)
		if isUntouched {
			outlooks[i].ChangesNothing = len(changes[i]) == 0
			continue
		}
		group.Go(func() error {
			result, err := m.Merge(merging, branch.To, base)
			outlooks[i] = Outlook{Conflicts: result.Conflicts, ChangesNothing: result.Tree == baseTree && len(result.Conflicts) == 0}
			return err
		})
	}
	return outlooks, group.Wait()
}

// entries is what a tree has at some paths. One that it lacks has the zero entry.
type entries map[string]entry

type entry struct {
	object   string
	isFolder bool
}

// look returns a tree's entries at the paths of changes, and at the folders above new files.
func (m *Merger) look(ctx context.Context, tree string, changes []Change) (entries, error) {
	found := entries{}
	for _, change := range changes {
		// Git reads the paths by lines, so one with a line break cannot be asked about.
		if strings.ContainsAny(change.Path, "\r\n") {
			continue
		}
		found[change.Path] = entry{}
		for _, folder := range foldersOfNewFile(change) {
			found[folder] = entry{}
		}
	}
	if len(found) == 0 {
		return found, nil
	}
	paths := slices.Sorted(maps.Keys(found))
	var input strings.Builder
	for _, file := range paths {
		input.WriteString(tree + ":" + file + "\n")
	}
	out, err := m.git.WithInput(input.String()).Output(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)", "--buffer")
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(out, "\n") {
		if !strings.HasSuffix(line, " missing") {
			object, kind, _ := strings.Cut(line, " ")
			found[paths[i]] = entry{object: object, isFolder: kind == "tree"}
		}
	}
	return found, nil
}

func foldersOfNewFile(change Change) []string {
	var folders []string
	for folder := path.Dir(change.Path); folder != "." && isAbsent(change.From); folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

// overlaps reports whether the tree may no longer be as a change found it.
func (e entries) overlaps(change Change) bool {
	now, known := e[change.Path]
	if !known {
		return true
	}
	if !isAbsent(change.From) {
		return now.object != change.From
	}
	isFile := func(folder string) bool { return e[folder].object != "" && !e[folder].isFolder }
	return now.object != "" || slices.ContainsFunc(foldersOfNewFile(change), isFile)
}
