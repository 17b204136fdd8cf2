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

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// Submodules remembers how a workspace's submodules stood before a context. A
// commit records only which commit each is at.
type Submodules struct {
	// AreLumps is set in a worktree, where no person has work of their own in them.
	AreLumps bool

	git git.Runner
	dir string
	// paths are those of the commit's own. before also has the submodules inside them.
	paths  []string
	before map[string]submodule
	// ignored has, by a submodule's path, what it ignored then.
	ignored map[string][]string
}

// WatchSubmodules reads the submodules at paths in the workspace dir.
func WatchSubmodules(ctx context.Context, g git.Runner, dir string, paths []string) *Submodules {
	s := &Submodules{git: g, dir: dir, paths: paths, before: map[string]submodule{}, ignored: map[string][]string{}}
	for _, path := range paths {
		s.watch(ctx, path)
	}
	return s
}

func (s *Submodules) watch(ctx context.Context, path string) {
	s.before[path] = s.read(ctx, path)
	if s.before[path].head == "" {
		return
	}
	s.ignored[path] = s.readIgnored(ctx, path)
	if _, err := os.Lstat(filepath.Join(s.dir, path, ".gitmodules")); err != nil {
		return
	}
	// If git cannot list them, the dirt of the one that holds them still tells of their edits.
	nested, _ := s.in(path).Submodules(ctx)
	for _, inner := range nested {
		s.watch(ctx, path+"/"+inner)
	}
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

// NestedError is a repository that a step made inside the workspace.
type NestedError struct{ Path string }

func (e *NestedError) Error() string {
	return fmt.Sprintf("a step left a git repository at %s, and a commit cannot hold its files; have the step remove it, ignore it in .gitignore, or add it with `git submodule add`", e.Path)
}

// Links returns the submodules that the steps moved to another commit or added, if
// a commit can carry that. repositories are the new ones in the workspace.
func (s *Submodules) Links(ctx context.Context, repositories []string) ([]string, error) {
	for _, path := range repositories {
		if _, isDeclared := s.git.In(s.dir).SubmoduleName(ctx, path); !isDeclared {
			return nil, &NestedError{Path: path}
		}
	}
	var links []string
	for _, path := range slices.Concat(s.paths, repositories) {
		now, before := s.read(ctx, path), s.before[path]
		hasNewDirt := now.hasNewDirt(before)
		switch {
		case hasNewDirt && now.head == "" && before.head != "":
			return nil, fmt.Errorf("a step broke or replaced the submodule %s; to put ordinary files in its place, remove it in a commit of its own first", path)
		case hasNewDirt || now.head == before.head && s.hasNewDirtBelow(ctx, path):
			return nil, fmt.Errorf("a step changed files inside the submodule %s, and a commit here cannot hold them; run a lump in that submodule's own repository", path)
		case now.head == "" || now.head == before.head:
		case !s.isPublished(ctx, path, now.head):
			return nil, fmt.Errorf("a step moved the submodule %s to %.10s, which its remote does not have, so no one could check the branch out; have the step push that commit, or run a lump in that submodule's own repository", path, now.head)
		default:
			links = append(links, path)
		}
	}
	return links, nil
}

// hasNewDirtBelow looks at the submodules inside one, whose edits its own state may not show.
func (s *Submodules) hasNewDirtBelow(ctx context.Context, path string) bool {
	for inner, before := range s.before {
		if strings.HasPrefix(inner, path+"/") && s.read(ctx, inner).hasNewDirt(before) {
			return true
		}
	}
	return false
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

// changed returns the submodules that are no longer as they were, each before those
// inside it. It leaves out one in which a person had changes of their own.
func (s *Submodules) changed(ctx context.Context) []string {
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(s.before)) {
		if before := s.before[path]; (s.AreLumps || before.dirt == "") && s.read(ctx, path) != before {
			paths = append(paths, path)
		}
	}
	return paths
}

// EmptyChanged removes the files of each submodule that has changed, or holds one that
// has, and reports whether there was any.
func (s *Submodules) EmptyChanged(ctx context.Context) (bool, error) {
	changed := s.changed(ctx)
	var errs []error
	for _, path := range s.paths {
		hasChanged := slices.ContainsFunc(changed, func(other string) bool { return strings.HasPrefix(other+"/", path+"/") })
		// A step may have put a file or a link in the place of a folder above it.
		if hasChanged && filescan.IsInPlainFolder(s.dir, path) {
			errs = append(errs, emptyFolder(s.dir, path))
		}
	}
	return len(changed) > 0, errors.Join(errs...)
}

// Revert puts the submodules back as they were. One that had changes of its own is left alone.
func (s *Submodules) Revert(ctx context.Context) error {
	var errs []error
	for _, path := range s.changed(ctx) {
		switch before := s.before[path]; {
		case before.head == "":
			errs = append(errs, emptyFolder(s.dir, path))
		case s.read(ctx, path).head != "":
			errs = append(errs, s.checkOut(ctx, path, before))
		}
	}
	return errors.Join(errs...)
}

// checkOut goes back to a submodule's branch, unless that has moved since.
func (s *Submodules) checkOut(ctx context.Context, path string, before submodule) error {
	if err := s.unstageIgnored(ctx, path); err != nil {
		return err
	}
	g := s.in(path).WithConfig("core.hooksPath=" + os.DevNull)
	target := []string{"--detach", before.head}
	if before.branch != "" {
		if tip, _ := g.Output(ctx, "rev-parse", "--verify", "refs/heads/"+before.branch); tip == before.head {
			target = []string{before.branch}
		}
	}
	checkout := slices.Concat([]string{"checkout", "--quiet", "--force", "--no-recurse-submodules"}, target, []string{"--"})
	return errors.Join(g.Run(ctx, checkout...), s.clean(ctx, path))
}

// emptyFolder leaves an empty folder at a path of the workspace dir. It follows no link
// out of that, which a step may have put in the place of a folder above.
func emptyFolder(dir, path string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(path); err != nil {
		return err
	}
	return root.MkdirAll(path, 0o777)
}
