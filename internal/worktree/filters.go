package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// A command such as `git-crypt unlock` or `git lfs install` defines a filter in the steps'
// git folder alone, and converts files with it. So lump's git borrows such filters, and has
// their commands run as the steps' git would. The user's own filters come first.

// conversion is what the steps' git does to files, and the user's does not.
type conversion struct {
	// filters has the zero Filter for one that the steps have removed.
	filters git.Filters
	// attributes is the path of a file with those that the setup has added, or "".
	attributes string
}

// Git returns a runner with the filters that the files were last read with.
func (f *Files) Git() git.Runner { return f.git }

// gitForStaging also has the stand-ins. With lenient, it goes on if one of those or a borrowed filter fails.
func (f *Files) gitForStaging(ctx context.Context, lenient bool) (git.Runner, error) {
	g := f.git
	standIns, err := f.standInFilters(ctx)
	if len(standIns) > 0 {
		g = g.WithFilters(standIns, f.Steps.Prefix())
	}
	if lenient {
		g = g.WithConfig(standIns.Optional()...).WithConfig(f.borrowed.filters.Optional()...)
	}
	return g, err
}

// FiltersForHooks returns those that the last Stage used, and that the steps' git lacks once it is renewed.
func (f *Files) FiltersForHooks(ctx context.Context) (git.Filters, error) {
	standIns, err := f.standInFilters(ctx)
	filters := git.Filters{}
	maps.Copy(filters, standIns)
	for name, filter := range f.borrowed.filters {
		if setups, isSetups := f.setup.conversion.filters[name]; !isSetups || filter != setups {
			filters[name] = filter
		}
	}
	return filters, err
}

// followFilters borrows the steps' filters, and reports whether they are other than the setup left them.
func (f *Files) followFilters(ctx context.Context) (changed bool, err error) {
	setups := f.setup.conversion
	now := setups
	if f.Steps != nil && f.Steps.WroteSettings() {
		if now.filters, err = f.stepsFilters(ctx, setups.filters); err != nil {
			return false, fmt.Errorf("read the filters of the steps' git: %w", err)
		}
	}
	return !maps.Equal(now.filters, setups.filters), f.borrow(now)
}

// stepsFilters returns the setup's filters, with those that the steps have since added or removed.
func (f *Files) stepsFilters(ctx context.Context, setups git.Filters) (git.Filters, error) {
	users, usersErr := f.usersFilters(ctx)
	steps, err := f.Steps.Filters(ctx)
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
	if err := f.Steps.Keep(ctx); err != nil {
		return c, err
	}
	if f.Steps.WroteSettings() {
		if c.filters, err = f.stepsFilters(ctx, nil); err != nil {
			return c, err
		}
	}
	if added := f.Steps.KeptAttributes(); added != "" {
		c.attributes = filepath.Join(f.gitDir, "lump-attributes")
		if err := os.WriteFile(c.attributes, []byte(f.globalAttributes(ctx)+"\n"+added), 0o666); err != nil {
			return c, err
		}
	}
	return c, f.borrow(c)
}

// globalAttributes returns the user's own. Git takes only one file of attributes from its settings.
func (f *Files) globalAttributes(ctx context.Context) string {
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", "attributes")
	// Most users have no such file.
	path, _ := f.usersGit.Output(ctx, "config", "--type=path", "--default", usual, "core.attributesFile")
	content, _ := os.ReadFile(path)
	return string(content)
}

func (c conversion) exists() bool { return len(c.filters) > 0 || c.attributes != "" }

// borrow has lump's git go by a conversion from now on.
func (f *Files) borrow(c conversion) error {
	f.borrowed = c
	f.git = f.usersGit
	if !c.exists() {
		return nil
	}
	f.git = f.git.WithFilters(c.filters, f.Steps.Prefix())
	if c.attributes != "" {
		f.git = f.git.WithConfig("core.attributesFile=" + c.attributes)
	}
	return f.saveUnconvertedIndex()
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

// saveUnconvertedIndex must come before any index takes a converted file for up to date. No
// reset would touch that file again, and later steps may lack its filter, even in another run.
func (f *Files) saveUnconvertedIndex() error {
	if f.hasUnconvertedIndex() {
		return nil
	}
	return f.useIndex(headIndex, unconvertedIndex)
}

func (f *Files) hasUnconvertedIndex() bool {
	_, err := os.Lstat(filepath.Join(f.gitDir, unconvertedIndex))
	return err == nil
}

func (f *Files) dropUnconvertedIndex() error {
	if err := os.Remove(filepath.Join(f.gitDir, unconvertedIndex)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkOut has git write the files of a commit. Converted ones stay only with the setup that converted them.
func (f *Files) checkOut(ctx context.Context, commit string) error {
	if err := f.borrow(f.setup.conversion); err != nil {
		return err
	}
	readTree := func() error { return f.git.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit) }
	if err := readTree(); err != nil || f.setup.converts() || !f.hasUnconvertedIndex() {
		return err
	}
	// The older index does not know the files that have been added since, so it comes second.
	if err := f.useIndex(unconvertedIndex, stagingIndex); err != nil {
		return err
	}
	if err := readTree(); err != nil {
		return err
	}
	return f.dropUnconvertedIndex()
}
