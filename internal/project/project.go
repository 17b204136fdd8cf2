// Package project opens a repository with its settings, loads a lump from it and
// builds the lump's engine. It also owns the rules of dedicated mode, in which lump
// resets a clone and reads lumps from the branches that the project allows.
//
// It knows no flags and prints nothing: what it has to say goes to
// [Options.Observe]. Start at [Open], then [Project.Load] and [Project.Engine].
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// Options connect a project to its caller. All may be zero.
type Options struct {
	// Interactive lets git ask a person for credentials.
	Interactive bool
	// Console gets what a lump's functions print outside a context.
	Console io.Writer
	// Observe gets the project's warnings, and the events of each engine that has
	// no observer of its own.
	Observe func(engine.Event)
}

// Project is a repository with its settings.
type Project struct {
	Root string
	// Repo is nil only after OpenAnywhere, and notRepo then says why.
	Repo    *workspace.Repo
	notRepo error
	// Settings are replaced whenever dedicated mode resets the clone.
	Settings *lumpfile.Project

	opts Options
	// sets are the lumps with "repos" that Work has readied.
	sets []*repos.Set
}

// Open opens the repository that holds dir, and reads its settings. Close the
// project when done.
func Open(ctx context.Context, dir string, opts Options) (*Project, error) {
	repo, err := OpenRepo(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	p, err := New(repo, opts)
	if err != nil {
		repo.Close()
		return nil, err
	}
	return p, nil
}

// OpenRepo opens the repository that holds dir, for a caller that must work even
// if the settings are broken.
func OpenRepo(ctx context.Context, dir string, opts Options) (*workspace.Repo, error) {
	repo, err := workspace.Open(ctx, dir)
	if err != nil {
		return nil, Invalid(err)
	}
	repo.Interactive = opts.Interactive
	return repo, nil
}

// New reads the settings of a repository that is already open.
func New(repo *workspace.Repo, opts Options) (*Project, error) {
	return start(&Project{Root: repo.Root(), Repo: repo}, opts)
}

func start(p *Project, opts Options) (*Project, error) {
	if opts.Console == nil {
		opts.Console = io.Discard
	}
	if opts.Observe == nil {
		opts.Observe = func(engine.Event) {}
	}
	p.opts = opts
	if err := p.readSettings(); err != nil {
		return nil, err
	}
	return p, nil
}

// readSettings keeps the settings as they were if the new ones are broken.
func (p *Project) readSettings() error {
	settings, err := lumpfile.LoadProject(p.Root)
	if err != nil {
		return Invalid(err)
	}
	settings.Console = p.opts.Console
	settings.Warn = func(message string) { p.warnf("%s", message) }
	if p.Repo != nil {
		settings.Statuses = StatusesIn(p.Repo)
	}
	p.Settings = settings
	return nil
}

// Close closes the repository.
func (p *Project) Close() {
	if p.Repo != nil {
		p.Repo.Close()
	}
}

// Remote returns the name of the project's remote, which need not exist.
func (p *Project) Remote() string { return cmp.Or(p.Settings.Remote, defaults.Remote) }

// RemoteOf returns the name of a lump's remote, which need not exist.
func RemoteOf(lump *engine.Lump) string { return cmp.Or(lump.Remote, defaults.Remote) }

// RemoteIn returns the name of a lump's remote if its repository has it, or else "".
func (p *Project) RemoteIn(loaded *lumpfile.Loaded) string {
	if loaded.Repos == nil && p.Repo.RemoteURL(RemoteOf(loaded.Lump)) == "" {
		return ""
	}
	return RemoteOf(loaded.Lump)
}

// List returns the files of the project's lumps, sorted by name.
func (p *Project) List() ([]lumpfile.File, error) {
	files, err := p.Settings.List()
	if err == nil && len(files) == 0 && p.notRepo != nil {
		return nil, p.notRepo
	}
	return files, Invalid(err)
}

// Load reads a lump by its name or path, from the checkout as it is.
func (p *Project) Load(ctx context.Context, ref string, overrides lumpfile.Overrides) (*lumpfile.Loaded, error) {
	loaded, err := lumpfile.Load(ctx, p.Settings, ref, overrides)
	if p.notRepo != nil && (errors.Is(err, lumpfile.ErrNotFound) && !p.hasLumps() || err == nil && loaded.Repos == nil) {
		return nil, p.notRepo
	}
	if err != nil {
		return nil, Invalid(err)
	}
	// Markers know a lump only by its name. Two files may share one on purpose,
	// such as to finish a lump with another prompt, so this is no error.
	others, err := p.Settings.Namesakes(loaded)
	if err != nil {
		return nil, Invalid(err)
	}
	if len(others) > 0 {
		p.warnf(`the name %q is also that of %s, so a context that one of them did counts as done for all; if they are different lumps, give each its own "name"`,
			loaded.Lump.Name, words.Few(others))
	}
	return loaded, nil
}

func (p *Project) hasLumps() bool {
	files, _ := p.Settings.List()
	return len(files) > 0
}

func (p *Project) warnf(format string, args ...any) {
	p.opts.Observe(engine.Event{Kind: engine.Warning, Time: time.Now(), Message: fmt.Sprintf(format, args...)})
}

// Invalid marks err as the user's to fix, in a file or on the command line. It
// returns nil for nil.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return &engine.InvalidError{Err: err}
}

func invalidf(format string, args ...any) error { return Invalid(fmt.Errorf(format, args...)) }
