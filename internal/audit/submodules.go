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
)

// Submodules remembers how a workspace's submodules stood before a context. A
// commit records only which commit each is at.
type Submodules struct {
	git git.Runner
	dir string
	// paths are those of the commit's own. before also has the submodules inside them.
	paths  []string
	before map[string]submodule
	// indexes has what SaveIndexes read, by the submodule's path.
	indexes map[string]savedIndex
}

// WatchSubmodules reads the submodules at paths in the workspace dir.
func WatchSubmodules(ctx context.Context, g git.Runner, dir string, paths []string) *Submodules {
	s := &Submodules{git: g.Thorough(), dir: dir, paths: paths}
	s.before = s.readAll(ctx, paths)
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
		for _, inner := range nested {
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

// Has reports whether a path was a submodule when the context began.
func (s *Submodules) Has(path string) bool {
	_, ok := s.before[path]
	return ok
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
		switch now, before := states[path], s.before[path]; {
		case !now.hasNewEdits(before):
		case now.head == "" && before.head != "":
			return nil, fmt.Errorf("a step broke or replaced the submodule %s; to put ordinary files in its place, remove it in a commit of its own first", path)
		default:
			return nil, fmt.Errorf("a step changed files inside the submodule %s, and a commit here cannot hold them; run a lump in that submodule's own repository", path)
		}
	}
	var links []string
	for _, path := range slices.Concat(s.paths, repositories) {
		head := states[path].head
		if head == "" || head == s.before[path].head {
			continue
		}
		if !s.isPublished(ctx, path, head) {
			return nil, fmt.Errorf("a step moved the submodule %s to %.10s, which its remote does not have, so no one could check the branch out; have the step push that commit, or run a lump in that submodule's own repository", path, head)
		}
		links = append(links, path)
	}
	return links, nil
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

// EmptyChanged removes the files of each submodule that has changed, or holds one that
// has, and reports whether there was any.
func (s *Submodules) EmptyChanged(ctx context.Context) (bool, error) {
	var changed []string
	for path, before := range s.before {
		if !s.read(ctx, path).equal(before) {
			changed = append(changed, path)
		}
	}
	var errs []error
	for _, path := range s.paths {
		if slices.ContainsFunc(changed, func(other string) bool { return isAtOrBelow(other, path) }) {
			errs = append(errs, s.empty(path))
		}
	}
	return len(changed) > 0, errors.Join(errs...)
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
