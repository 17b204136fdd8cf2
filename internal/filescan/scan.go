package filescan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// scan is one pass over the folder. It first compares the folders that the
// baseline has, several at a time, and then explores the paths that are new.
type scan struct {
	baseline *Baseline
	// isFirst is set in Take, where the commit's files have no status yet.
	isFirst bool
	// started is the file system's time.
	started int64
	group   errgroup.Group

	mu      sync.Mutex // guards the fields below
	changes []Change
	// unknown are new paths, which git has not been asked about yet.
	unknown []newPath
	// ignoredFolders are those of the baseline that are still there.
	ignoredFolders []newPath
}

// newPath is a path that the baseline does not have as what it is now.
type newPath struct {
	path string
	info fileInfo
	// wasIgnored is set in and below a folder that was ignored at the baseline.
	wasIgnored bool
}

func (s *scan) run(ctx context.Context) (_ []Change, err error) {
	s.started, err = Now(s.baseline.full(".git"))
	if err != nil {
		return nil, err
	}
	// With no more goroutines than cores, a core would idle until the others reach their next folder.
	s.group.SetLimit(4 * runtime.GOMAXPROCS(0))
	s.group.Go(func() error { return s.compareFolder("", s.baseline.top) })
	if err := s.group.Wait(); err != nil {
		return nil, err
	}

	if s.touchesIgnoreRules() {
		// A step may have stopped ignoring a folder in order to add files to it.
		s.unknown = append(s.unknown, s.ignoredFolders...)
	}
	// A level at a time, so that no ignored folder, however large, is entered.
	for len(s.unknown) > 0 {
		if err := s.exploreLevel(ctx); err != nil {
			return nil, err
		}
	}
	// What is gone comes first, since a new path may take its place. Absent is the kind 0.
	slices.SortFunc(s.changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(min(a.Is, 1), min(b.Is, 1)), cmp.Compare(a.Path, b.Path))
	})
	return s.changes, nil
}

// IsIgnoreFile reports whether a path holds rules for what git ignores.
func IsIgnoreFile(file string) bool { return path.Base(file) == ".gitignore" }

func (s *scan) touchesIgnoreRules() bool {
	return slices.ContainsFunc(s.changes, func(c Change) bool { return IsIgnoreFile(c.Path) }) ||
		slices.ContainsFunc(s.unknown, func(p newPath) bool { return IsIgnoreFile(p.path) })
}

func (s *scan) compareFolder(name string, known *node) error {
	dir, err := openFolder(s.baseline.full(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	listing, err := dir.list(known.listing, s.started)
	if err != nil {
		return err
	}
	known.listing = listing
	present := 0
	vanished, err := dir.each(listing.names, func(child string, info fileInfo) error {
		switch n := known.children[child]; {
		case n != nil:
			present++
			if n.file.info == info && !n.file.racy {
				return nil
			}
			return s.compare(path.Join(name, child), n, info)
		case child != ".git":
			s.addUnknown(newPath{path: path.Join(name, child), info: info})
		case name != "":
			s.add(Change{Path: path.Join(name, child), Is: Repository})
		}
		return nil
	})
	if err != nil || present == len(known.children) {
		return err
	}
	for child, n := range known.children {
		if _, isListed := slices.BinarySearch(listing.names, child); !isListed || slices.Contains(vanished, child) {
			s.addGone(path.Join(name, child), n)
		}
	}
	return nil
}

// compare looks at a path that the baseline has too.
func (s *scan) compare(file string, known *node, info fileInfo) error {
	switch {
	case known.kind == Folder && info.isFolder():
		compare := func() error { return s.compareFolder(file, known) }
		if !s.group.TryGo(compare) {
			return compare()
		}
	case known.kind == Ignored && known.file.info.isFolder() != info.isFolder():
		// A rule such as "build/" holds only for a folder, so git must be asked again.
		s.addGone(file, known)
		s.addUnknown(newPath{path: file, info: info})
	case known.kind == Ignored && info.isFolder():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ignoredFolders = append(s.ignoredFolders, newPath{path: file, info: info, wasIgnored: true})
	case known.kind == Ignored, known.kind == Repository:
	case known.kind == Submodule && info.isFolder():
	case (known.kind == Tracked || known.kind == Untracked) && info.isFile():
		return s.compareFile(file, known, info)
	default:
		s.addGone(file, known)
		s.addUnknown(newPath{path: file, info: info})
	}
	return nil
}

// compareFile reads a file whose status has changed, or cannot be relied on.
func (s *scan) compareFile(file string, known *node, info fileInfo) error {
	if s.isFirst && info.changed < s.started {
		known.file.info = info
		return nil
	}
	now, err := s.baseline.readFile(file, info, s.started)
	if err != nil {
		return err
	}
	if s.isFirst || now.sum == known.file.sum && info.gitMode() == known.file.info.gitMode() {
		known.file = now
		return nil
	}
	s.add(Change{Path: file, Was: known.kind, Is: known.kind, file: now})
	return nil
}

// exploreLevel asks git about the unknown paths, and makes what is in the folders
// among them the next level.
func (s *scan) exploreLevel(ctx context.Context) error {
	level := s.unknown
	s.unknown = nil
	paths := make([]string, len(level))
	for i, p := range level {
		paths[i] = p.path
	}
	ignored, err := s.baseline.options.Ignored(ctx, paths)
	if err != nil {
		return err
	}
	slices.Sort(ignored)
	for _, p := range level {
		_, isIgnored := slices.BinarySearch(ignored, p.path)
		if err := s.explore(p, isIgnored); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) explore(p newPath, isIgnored bool) error {
	switch {
	case p.info.isFolder() && !isIgnored:
		return s.exploreFolder(p)
	case isIgnored || !p.info.isFile():
	case p.wasIgnored && p.info.changed <= s.baseline.updated:
		// It was there, ignored, before any step ran.
	default:
		file, err := s.baseline.readFile(p.path, p.info, s.started)
		s.add(Change{Path: p.path, Is: Untracked, file: file})
		return err
	}
	s.addIgnored(p)
	return nil
}

func (s *scan) exploreFolder(folder newPath) error {
	var inside []newPath
	isRepository := false
	err := readFolder(s.baseline.full(folder.path), func(name string, info fileInfo) error {
		isRepository = isRepository || name == ".git"
		inside = append(inside, newPath{path.Join(folder.path, name), info, folder.wasIgnored})
		return nil
	})
	switch {
	case errors.Is(err, fs.ErrPermission), isRepository && folder.wasIgnored:
		// Git passes over a folder that it may not read, such as a container's data.
		s.addIgnored(folder)
	case err != nil:
		return err
	case isRepository:
		s.add(Change{Path: folder.path, Is: Repository})
	default:
		s.add(Change{Path: folder.path, Is: Folder})
		s.unknown = append(s.unknown, inside...)
	}
	return nil
}

func (s *scan) add(change Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, change)
}

// addIgnored remembers only whether the path is a folder, so that it is never taken for unchanged.
func (s *scan) addIgnored(p newPath) {
	s.add(Change{Path: p.path, Is: Ignored, file: fileState{info: fileInfo{mode: p.info.mode}}})
}

func (s *scan) addUnknown(p newPath) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unknown = append(s.unknown, p)
}

// addGone reports a path that is no longer there, and all that was below it.
func (s *scan) addGone(file string, known *node) {
	s.add(Change{Path: file, Was: known.kind})
	for name, child := range known.children {
		s.addGone(path.Join(file, name), child)
	}
}
