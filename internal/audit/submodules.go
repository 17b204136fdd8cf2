package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// Submodules remembers how a workspace's submodules stood before a context. A
// commit records only which commit each is at.
type Submodules struct {
	git git.Runner
	dir string
	// paths are those of the commit's own. before also has the submodules inside them.
	paths  []string
	before map[string]submodule
	// users has those of them that are checked out in the user's own checkout.
	users      map[string]*usersSubmodule
	stepAction string
	// refs has, from NoteRefs on, how the refs stood in those that are checked out.
	refs map[string]submoduleRefs
}

// WatchSubmodules reads the submodules at paths in the workspace dir.
func WatchSubmodules(ctx context.Context, g git.Runner, dir string, paths []string) *Submodules {
	s := &Submodules{git: g.Thorough(), dir: dir, paths: paths}
	s.before = s.readAll(ctx, paths)
	for path, state := range s.before {
		s.before[path] = state.asStart()
	}
	return s
}

// readAll reads some submodules and all of those inside them, by their paths in the workspace.
func (s *Submodules) readAll(ctx context.Context, paths []string) map[string]submodule {
	states := map[string]submodule{}
	for todo := slices.Clone(paths); len(todo) > 0; todo = todo[1:] {
		path := todo[0]
		if _, isRead := states[path]; isRead {
			continue
		}
		state := s.read(ctx, path)
		states[path] = state
		if _, err := os.Lstat(filepath.Join(s.dir, path, ".gitmodules")); state.head == "" || err != nil && state.isClean() {
			continue
		}
		// Git has just read that index, so this does not fail.
		nested, _ := s.in(path).Submodules(ctx)
		for _, inner := range slices.DeleteFunc(nested, s.before[path].ignores) {
			todo = append(todo, path+"/"+inner)
		}
	}
	return states
}

// readAgain is readAll for those that were there before the context, and any others.
func (s *Submodules) readAgain(ctx context.Context, others ...string) map[string]submodule {
	return s.readAll(ctx, slices.AppendSeq(slices.Clone(others), maps.Keys(s.before)))
}

// Paths returns those of the commit's own submodules.
func (s *Submodules) Paths() []string { return s.paths }

func (s *Submodules) in(path string) git.Runner {
	return s.git.InSubmodule(filepath.Join(s.dir, path))
}

func (s *Submodules) hasObject(ctx context.Context, path, object string) bool {
	return s.in(path).Run(ctx, "cat-file", "-e", object) == nil
}

// Has reports whether a path was a submodule when the context began.
func (s *Submodules) Has(path string) bool {
	_, ok := s.before[path]
	return ok
}

// Holds reports whether a path lies in what was a submodule then.
func (s *Submodules) Holds(path string) bool {
	return slices.ContainsFunc(s.paths, func(folder string) bool { return strings.HasPrefix(path, folder+"/") })
}

// IgnoredPaths returns the files and folders that they ignored then, from the top of the workspace.
func (s *Submodules) IgnoredPaths() []string {
	var paths []string
	for folder, before := range s.before {
		for _, ignored := range before.ignored {
			paths = append(paths, folder+"/"+strings.TrimSuffix(ignored, "/"))
		}
	}
	return paths
}

// Links returns the submodules that the steps moved to another commit or added, if
// a commit can carry that. repositories are the new ones in the workspace.
func (s *Submodules) Links(ctx context.Context, repositories []string) ([]string, error) {
	for _, path := range repositories {
		if _, isDeclared := s.git.In(s.dir).SubmoduleName(ctx, path); !isDeclared {
			return nil, fmt.Errorf("a step left a git repository at %s, and a commit cannot hold its files; have the step remove it, ignore it in .gitignore, or add it with `git submodule add`", path)
		}
	}
	states := s.readAgain(ctx, repositories...)
	for _, path := range slices.Sorted(maps.Keys(states)) {
		if err := s.checkFiles(path, states[path]); err != nil {
			return nil, err
		}
	}
	links := s.atNewCommits(states, repositories)
	for _, path := range links {
		if head := states[path].head; !s.isPublished(ctx, path, head) {
			return nil, fmt.Errorf("a step moved the submodule %s to %.10s, which its remote does not have, so no one could check the branch out; have the step push that commit, or run a lump in that submodule's own repository", path, head)
		}
	}
	return links, nil
}

// Moved returns the submodules that the steps moved or added, of those that match. Unlike Links, it refuses none.
func (s *Submodules) Moved(ctx context.Context, repositories []string, match func(path string) bool) []string {
	states := map[string]submodule{}
	for _, path := range slices.Concat(s.paths, repositories) {
		if !match(path) {
			continue
		}
		if state := s.read(ctx, path); state.hasCommit() {
			states[path] = state
		}
	}
	return s.atNewCommits(states, repositories)
}

func (s *Submodules) atNewCommits(states map[string]submodule, repositories []string) []string {
	return slices.DeleteFunc(slices.Concat(s.paths, repositories), func(path string) bool {
		head := states[path].head
		return head == "" || head == s.before[path].head
	})
}

// checkFiles refuses new edits in a submodule.
func (s *Submodules) checkFiles(path string, now submodule) error {
	before := s.before[path]
	isOwnFile := func(edit merging.Change) bool { return !s.Has(path + "/" + edit.Path) }
	switch {
	case s.IsUsers(path) && now.isClean() && !before.isClean():
		return fmt.Errorf("a step dropped or committed the edits that the submodule %s had before it, so lump puts them back; have the steps leave them alone, or use `workspace: worktree`", path)
	case !now.hasNewEdits(before):
		return nil
	case now.head == "" && before.head != "":
		return fmt.Errorf("a step broke or replaced the submodule %s; to put ordinary files in its place, remove it in a commit of its own first", path)
	case now.head != before.head && len(now.edits) > 0 && !slices.ContainsFunc(now.edits, isOwnFile):
		return fmt.Errorf("a step moved the submodule %s, but not %s/%s inside it, so the checks saw other files than the commit would have; have the step give `git submodule update` the option --recursive",
			path, path, now.edits[0].Path)
	}
	return fmt.Errorf("a step changed files inside the submodule %s, and a commit here cannot hold them; run a lump in that submodule's own repository", path)
}

// isPublished goes by the last fetch, and asks the remote if that is not enough.
func (s *Submodules) isPublished(ctx context.Context, path, commit string) bool {
	g := s.in(path)
	fetched, err := g.Refs(ctx, "refs/remotes")
	if err != nil {
		return false
	}
	tips := slices.Collect(maps.Values(fetched))
	if count, err := countCommits(ctx, g, commit, tips); count == 0 && err == nil {
		return true
	}
	listed, _ := g.Network(ctx, "ls-remote")
	for line := range strings.Lines(listed) {
		id, _, _ := strings.Cut(line, "\t")
		tips = append(tips, id)
	}
	count, err := countCommits(ctx, g, commit, tips)
	return count == 0 && err == nil
}

// Changed returns those of the commit's own that are no longer as they were, or hold one that is not.
func (s *Submodules) Changed(ctx context.Context) []string {
	var changed []string
	for path, before := range s.before {
		if !s.read(ctx, path).equal(before) {
			changed = append(changed, path)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.paths), func(path string) bool {
		return !slices.ContainsFunc(changed, func(other string) bool { return isAtOrBelow(other, path) })
	})
}

// EmptyChanged removes the files of the Changed ones, and returns those.
func (s *Submodules) EmptyChanged(ctx context.Context) ([]string, error) {
	changed := s.Changed(ctx)
	var errs []error
	for _, path := range changed {
		errs = append(errs, s.empty(path))
	}
	return changed, errors.Join(errs...)
}

func isAtOrBelow(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// empty leaves an empty folder in a submodule's place, unless a step has put a file or
// a link in the place of a folder above it.
func (s *Submodules) empty(path string) error {
	if !s.isFolder(filepath.Dir(path)) {
		return nil
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(path); err != nil {
		return err
	}
	return root.Mkdir(path, 0o777)
}
