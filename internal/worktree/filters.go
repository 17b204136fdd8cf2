package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/words"
)

// A command such as `git-crypt unlock` or `git lfs install` defines a filter in the steps'
// git folder alone, and converts files with it. So lump's git borrows such filters, and has
// their commands run as the steps' git would. The user's own filters come first.

// conversion is what the steps' git does to files, and the user's does not.
type conversion struct {
	// filters has the zero Filter for one that the steps have removed.
	filters git.Filters
	// settings have the setup's attributes, and what it has said of line endings and modes.
	settings []string
}

// Git returns a runner with the filters that the files were last read with.
func (f *Files) Git() git.Runner { return f.git }

// FiltersForHooks returns those that the last Stage used, and that the steps' git lacks once it is renewed.
func (f *Files) FiltersForHooks() git.Filters {
	filters := git.Filters{}
	for name, filter := range f.borrowed.filters {
		if setups, isSetups := f.setup.conversion.filters[name]; !isSetups || filter != setups {
			filters[name] = filter
		}
	}
	return filters
}

// followFilters borrows the steps' filters, and reports whether they are other than the setup left them.
func (f *Files) followFilters(ctx context.Context) (changed bool, err error) {
	setups := f.setup.conversion
	now := setups
	if f.Steps != nil && f.Steps.WroteSettings() {
		if now.filters, err = f.stepsFilters(ctx, f.Steps, setups.filters); err != nil {
			return false, fmt.Errorf("read the filters of the steps' git: %w", err)
		}
	}
	return !maps.Equal(now.filters, setups.filters), f.borrow(now)
}

// stepsFilters returns the setup's filters, with those that the steps have since added or removed.
func (f *Files) stepsFilters(ctx context.Context, folder *stepgit.Folder, setups git.Filters) (git.Filters, error) {
	users, usersErr := f.usersFilters(ctx)
	steps, err := folder.Filters(ctx)
	filters := git.Filters{}
	for name, filter := range steps {
		if _, isUsers := users[name]; !isUsers {
			filters[name] = cmp.Or(setups[name], filter)
		}
	}
	for _, earlier := range []git.Filters{users, setups} {
		for name := range earlier {
			if _, isLeft := steps[name]; !isLeft {
				filters[name] = git.Filter{}
			}
		}
	}
	return filters, errors.Join(usersErr, err)
}

func (f *Files) usersFilters(ctx context.Context) (_ git.Filters, err error) {
	if f.users == nil {
		f.users, err = f.usersGit.Filters(ctx)
	}
	return f.users, err
}

// keepStepsGit keeps the steps' git folder as a setup has just left it, and borrows its conversion.
func (f *Files) keepStepsGit(ctx context.Context) (c conversion, err error) {
	if f.Steps == nil {
		return c, nil
	}
	if err := errors.Join(f.Steps.Keep(ctx), os.RemoveAll(f.attributesFile())); err != nil {
		return c, err
	}
	if added := f.Steps.KeptAttributes(); added != "" {
		if err := os.WriteFile(f.attributesFile(), []byte(f.globalAttributes(ctx)+"\n"+added), 0o666); err != nil {
			return c, err
		}
	} else if !f.Steps.WroteSettings() {
		return c, f.borrow(c)
	}
	if c, err = f.readConversion(ctx, f.Steps); err != nil {
		return c, err
	}
	return c, f.borrow(c)
}

// attributesFile has the user's and the setup's, from that setup until its files are unconverted.
func (f *Files) attributesFile() string { return filepath.Join(f.gitDir, "lump-attributes") }

func (f *Files) readConversion(ctx context.Context, steps *stepgit.Folder) (c conversion, err error) {
	if c.filters, err = f.stepsFilters(ctx, steps, nil); err != nil {
		return c, err
	}
	if own := textSettings(ctx, steps.GitWithGlobal()); !slices.Equal(own, textSettings(ctx, f.usersGit)) {
		c.settings = own
	}
	if _, err := os.Lstat(f.attributesFile()); err == nil {
		c.settings = append(c.settings, "core.attributesFile="+f.attributesFile())
	}
	return c, nil
}

// textSettings returns, as key=value, what a git goes by for line endings and modes.
func textSettings(ctx context.Context, g git.Runner) []string {
	// Git fails if there are none.
	entries, _ := g.List(ctx, "config", "-z", "--get-regexp", `^core\.(autocrlf|eol|filemode)$`)
	for i, entry := range entries {
		entries[i] = strings.Replace(entry, "\n", "=", 1)
	}
	return entries
}

// globalAttributes returns the user's own. Git takes only one file of attributes from its settings.
func (f *Files) globalAttributes(ctx context.Context) string {
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", "attributes")
	// Most users have no such file.
	path, _ := f.usersGit.Output(ctx, "config", "--type=path", "--default", usual, "core.attributesFile")
	content, _ := os.ReadFile(path)
	return string(content)
}

func (c conversion) exists() bool { return len(c.filters) > 0 || len(c.settings) > 0 }

// borrow has lump's git go by a conversion from now on.
func (f *Files) borrow(c conversion) error {
	f.borrowed = c
	f.git = f.usersGit
	if !c.exists() {
		return nil
	}
	f.git = c.addTo(f.git, f.Steps)
	return f.saveUnconvertedIndex()
}

func (c conversion) addTo(g git.Runner, steps *stepgit.Folder) git.Runner {
	if _, hasLFS := c.filters[lfsFilter]; hasLFS {
		g = g.WithConfig(stepgit.OwnLFSStorage)
	}
	return g.WithFilters(c.filters, steps.Prefix()).WithConfig(c.settings...)
}

// GitAfterKill returns the git of Options with the conversion in the git folder that a killed run's
// steps have left. Without those, every file that they had converted would look like an edit.
func (f *Files) GitAfterKill(ctx context.Context, steps *stepgit.Folder) git.Runner {
	c, err := f.readConversion(ctx, steps)
	if err != nil || !c.exists() || f.saveUnconvertedIndex() != nil {
		return f.plainGit
	}
	return c.addTo(f.plainGit.Thorough(), steps).WithConfig(c.filters.Optional()...)
}

// withoutPrefix takes out of git's error how lump has wrapped the command of a filter.
func (f *Files) withoutPrefix(err error) error {
	if err == nil || f.Steps == nil {
		return err
	}
	wrapper := words.CommandLine(f.Steps.Prefix()) + " "
	if !strings.Contains(err.Error(), wrapper) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), wrapper, ""))
}
