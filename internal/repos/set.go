// Package repos runs one lump in many repositories.
//
// A [Set] has the methods of an engine. It keeps a clone of each repository, gives each
// an engine of its own, and adds up what they say. The rules stay the engine's: what
// holds across repositories, such as the budget, holds because they share an engine.Team.
// A Set names a context or a branch as REPOSITORY:NAME. Start at [Open].
package repos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// The reasons for skipping a repository.
const (
	isArchived = "archived"
	isEmpty    = "empty"
	isReadOnly = "read-only"
)

// Options connect a Set to its caller.
type Options struct {
	// Home is the root of the project that holds the lump, and HomeGitDir its git folder, if it has one.
	Home, HomeGitDir string
	// Engine goes to each repository's engine. Its Observe must not be nil.
	Engine engine.Options
}

// Set is one lump in many repositories. Call its methods from one goroutine at a time.
type Set struct {
	loaded  *lumpfile.Loaded
	opts    Options
	store   store
	servers *forge.Servers
	members []*member
	mask    *record.Mask

	// origins has the repository of each commit and patch that the Set has told of.
	origins map[string]*member

	mu sync.Mutex // guards the fields below, and keeps the calls of the observer apart
	// warned has the warnings so far. A repository is often read twice, and would repeat them.
	warned map[string]bool
	// whyNoContexts is what a source said of a repository in which it found nothing.
	whyNoContexts string
}

// member is a repository of a Set. Only the goroutine that visits it writes its fields.
type member struct {
	clone
	// isWhole is set if it is one context.
	isWhole bool
	// isFetched is set once a survey has read it.
	isFetched bool
	// failure is why it could not be read or run.
	failure error
	// records is an engine that has ended, and can still read this machine's records.
	records *engine.Engine
}

// Open lists a lump's repositories. It clones none yet.
func Open(ctx context.Context, loaded *lumpfile.Loaded, opts Options) (*Set, error) {
	store, err := openStore()
	if err != nil {
		return nil, err
	}
	s := &Set{loaded: loaded, opts: opts, store: store, mask: record.NewMask(os.Environ()), origins: map[string]*member{}, warned: map[string]bool{}}
	all, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		s.warn("", `"repos" lists no repository`)
	}
	selected, err := selectRepositories(all, loaded.Repos)
	for _, r := range selected {
		s.members = append(s.members, &member{clone: store.cloneOf(r), isWhole: loaded.Repos.Whole})
	}
	return s, err
}

// Mask returns text without the secrets of the environment and the lump.
func (s *Set) Mask(text string) string {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.records != nil }); i >= 0 {
		return s.members[i].records.Mask(text)
	}
	return s.mask.String(text)
}

// Err names the repositories that have failed so far, each of which was told of in a
// warning. The methods go on past those, so a caller that ends in order asks this last.
func (s *Set) Err() error {
	var names []string
	for _, m := range s.members {
		if m.failure != nil {
			names = append(names, m.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%s met an error, shown above: %s", words.Count(len(names), "repository"), words.Few(names))
}

// call is how an engine is set up for one visit.
type call struct {
	access access
	team   *engine.Team
	// quiet drops its events.
	quiet bool
	// fetchesOnce leaves out the fetch of a repository that the Set has fetched before.
	fetchesOnce bool
}

// visit calls work with the engine of a repository.
func (s *Set) visit(ctx context.Context, m *member, how call, work func(*engine.Engine) error) error {
	return m.use(ctx, how.access, func(repo *workspace.Repo) error {
		opts := s.opts.Engine
		opts.Team = how.team
		opts.NoFetch = opts.NoFetch || how.fetchesOnce && m.isFetched
		opts.Observe = func(event engine.Event) { s.relay(m, event) }
		if how.quiet {
			opts.Observe = nil
		}
		settings := s.loaded.Forge
		opts.ForgeKind = forge.KindWithoutAsking(m.address, settings.Kind, settings.URL)
		if s.loaded.Lump.PullRequest != nil {
			opts.Forge = forge.New(forge.Config{Dir: repo.Root(), Remote: defaults.Remote, Kind: settings.Kind, URL: settings.URL, Servers: s.servers})
		}
		e, err := engine.New(repo, s.lumpFor(m), opts)
		if err != nil {
			return err
		}
		m.records = e
		err = work(e)
		if _, moved := errors.AsType[*git.DefaultMovedError](err); moved && forgetDefaultBranch(ctx, repo) == nil {
			// Nothing has run yet, and the clone is lump's own to correct.
			return work(e)
		}
		return err
	})
}

// lumpFor returns the lump with a repository's variables.
func (s *Set) lumpFor(m *member) *engine.Lump {
	lump := *s.loaded.Lump
	lump.Sandbox = s.sandbox()
	own := lump.Variables
	lump.Variables = map[string]any{}
	maps.Copy(lump.Variables, own)
	maps.Copy(lump.Variables, m.variables)
	for _, name := range lump.Given {
		lump.Variables[name] = own[name]
	}
	lump.Variables[lumpfile.RepoVariable] = m.name
	lump.Contexts = func(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
		return s.discover(ctx, m, in)
	}
	return &lump
}

// discover lists a repository's contexts. That it has none is no cause for a warning.
func (s *Set) discover(ctx context.Context, m *member, in contexts.Input) (list []contexts.Context, err error) {
	var warnings []string
	warn := in.Warn
	in.Warn = func(message string) { warnings = append(warnings, message) }
	in.AtBase = s.loaded.Repos.NeedsFiles
	read := func() (err error) {
		list, err = s.loaded.Lump.Contexts(ctx, in)
		return err
	}
	if s.loaded.Repos.NeedsFiles {
		err = m.atBase(ctx, in.Root, in.DiscoveryBranch, read)
	} else {
		err = read()
	}
	if len(list) > 0 {
		for _, message := range warnings {
			warn(message)
		}
	} else if len(warnings) > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.whyNoContexts = warnings[0]
	}
	return list, err
}

// relay passes on a repository's event, unless it is one that the Set gives once for all.
func (s *Set) relay(m *member, event engine.Event) {
	switch event.Kind {
	case engine.RunStarted, engine.RunFinished, engine.RepairsStarted, engine.RepairsFinished:
	default:
		event.Repo = m.name
		s.emit(event)
	}
}

func (s *Set) emit(event engine.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Kind == engine.Warning && event.Context == "" && event.Branch == "" {
		key := event.Repo + separator + event.Message
		if s.warned[key] {
			return
		}
		s.warned[key] = true
	}
	event.Lump = s.loaded.Lump.Name
	event.Time = cmp.Or(event.Time, time.Now())
	s.opts.Engine.Observe(event)
}

func (s *Set) warn(repo, message string) {
	s.emit(engine.Event{Kind: engine.Warning, Repo: repo, Message: s.mask.String(message)})
}

// fail takes a repository out of the Set for an error that the others need not share.
func (s *Set) fail(m *member, err error) {
	switch {
	case errors.Is(err, errEmpty):
		m.skipped = isEmpty
	case git.DeniesWriting(err):
		m.skipped = isReadOnly
		if strings.Contains(git.Stderr(err), isArchived) {
			m.skipped = isArchived
		}
	default:
		m.failure = err
		s.warn(m.name, err.Error())
		return
	}
	s.tellSkipped(m)
}

func (s *Set) tellSkipped(m *member) { s.warn(m.name, "skipped, since it is "+m.skipped) }

// isOut reports whether a repository is skipped or has failed.
func (m *member) isOut() bool { return m.skipped != "" || m.failure != nil }
