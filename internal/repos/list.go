package repos

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
)

// repository is one of a lump's repositories, as its list has it.
type repository struct {
	name string
	// address is a URL or an absolute path.
	address string
	// variables are the columns of its row.
	variables map[string]any
	// skipped says why the lump cannot change it, if the list tells.
	skipped string
	// gitConfig has settings for its clone.
	gitConfig map[string]string
}

// list returns the repositories that the lump names and does not exclude.
func (s *Set) list(ctx context.Context) ([]repository, error) {
	settings := s.loaded.Repos
	read := s.listRows
	if settings.Org != "" {
		read = s.listOrganization
	}
	all, err := read(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(r repository) bool { return matchesAny(settings.Exclude, r.name) })
	return withoutRepeats(all)
}

func (s *Set) listOrganization(ctx context.Context) ([]repository, error) {
	settings := s.loaded.Repos
	s.servers = forge.NewServers(settings.Org)
	organization, err := s.servers.Organization(ctx, settings.Org, s.loaded.Forge.Kind, s.loaded.Forge.URL)
	if err != nil {
		return nil, err
	}
	var all []repository
	for _, found := range organization.Repositories {
		if settings.Topic != "" && !slices.ContainsFunc(found.Topics, func(topic string) bool { return strings.EqualFold(topic, settings.Topic) }) {
			continue
		}
		r := repository{name: found.Name, address: found.Address, gitConfig: organization.GitConfig}
		switch {
		case found.Archived:
			r.skipped = isArchived
		case found.ReadOnly:
			r.skipped = isReadOnly
		}
		all = append(all, r)
	}
	return all, nil
}

func (s *Set) listRows(ctx context.Context) ([]repository, error) {
	lump := s.loaded.Lump
	ctx = rows.WithSubject(ctx, rows.Subject{Key: "repos", Plural: "repositories"})
	listed, err := s.loaded.Repos.Rows(proc.WithLauncher(ctx, proc.Launcher{Timeout: lump.Timeout}), contexts.Input{
		Tree:      noFiles{},
		Root:      s.opts.Home,
		AtBase:    true,
		Lump:      lump.Name,
		LumpDir:   lump.Dir,
		Variables: lump.Variables,
		Shell:     lump.Shell,
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), invalidf("repos: %w", err))
	}
	all := make([]repository, len(listed))
	addresses := make([]string, len(listed))
	for i, row := range listed {
		all[i] = s.fromRow(row)
		addresses[i] = all[i].address
	}
	if server := s.loaded.Forge.URL; server != "" {
		addresses = []string{server}
	}
	s.servers = forge.NewServers(addresses...)
	return all, nil
}

// fromRow takes a row's name as the address, unless it has a column "url" as well.
func (s *Set) fromRow(row contexts.Context) repository {
	name := strings.TrimSpace(row.Name)
	r := repository{address: name, variables: row.Variables}
	if url := row.Variables["URL"]; url != nil && url != "" {
		r.address = strings.TrimSpace(template.Text(url))
	}
	isNamed := r.address != name
	if _, isURL := giturl.Parse(r.address); !isURL {
		r.address = s.folder(r.address)
	}
	r.name = name
	if !isNamed {
		r.name = nameOf(r.address)
		// These would only repeat the address, with any password in it.
		delete(r.variables, "ITEM")
		delete(r.variables, "NAME")
	}
	return r
}

// folder resolves a path from the lump's folder, unless only the project's root has it.
func (s *Set) folder(name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return filepath.Join(home, name[len("~/"):])
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	beside, atRoot := filepath.Join(s.loaded.Lump.Dir, name), filepath.Join(s.opts.Home, name)
	if !exists(beside) && exists(atRoot) {
		return atRoot
	}
	return beside
}

// nameOf returns an address's path below its owner, or the name of a folder.
func nameOf(address string) string {
	u, isURL := giturl.Parse(address)
	if !isURL || u.Host == "" {
		return path.Base(strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(address, "/"), ".git"), "/"))
	}
	whole := strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	_, below, _ := strings.Cut(whole, "/")
	return cmp.Or(below, whole)
}

// withoutRepeats drops a row that an earlier one has said already. It refuses any other
// way for a name or a repository to be listed twice, since its work would be done twice.
func withoutRepeats(all []repository) ([]repository, error) {
	var kept []repository
	byName, byPlace := map[string]repository{}, map[string]repository{}
	for _, r := range all {
		place := giturl.Identity(r.address)
		namesake, nameIsTaken := byName[r.name]
		twin, isListed := byPlace[place]
		switch {
		case r.name == "" || strings.Contains(r.name, separator) || strings.ContainsFunc(r.name, unicode.IsControl):
			return nil, invalidf(`repos: %q cannot name a repository; give its row a "name" of one line with no %q, and a "url"`, r.name, separator)
		case isListed && twin.name == r.name:
			continue
		case isListed:
			return nil, invalidf("repos: %s and %s are the same repository; list it once", twin.name, r.name)
		case nameIsTaken:
			return nil, invalidf(`repos: both %s and %s would be named %q; give their rows a "name" and a "url"`, giturl.Identity(namesake.address), place, r.name)
		}
		byName[r.name] = r
		byPlace[place] = r
		kept = append(kept, r)
	}
	return kept, nil
}

// selectRepositories returns those that the globs of --repo match, or with none, all.
func selectRepositories(all []repository, settings *lumpfile.Repos) ([]repository, error) {
	if len(settings.Only) == 0 {
		return all, nil
	}
	var names []string
	for _, r := range all {
		names = append(names, r.name)
	}
	for _, glob := range settings.Only {
		if !slices.ContainsFunc(names, func(name string) bool { return matches(glob, name) }) {
			return nil, invalidf("no repository matches %q%s", glob, cmp.Or(words.Suggest(glob, names), "; `lump status` with the lump's name shows them"))
		}
	}
	return slices.DeleteFunc(all, func(r repository) bool { return !matchesAny(settings.Only, r.name) }), nil
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, name) })
}

// matches lets a glob with a wildcard and no slash match in any subgroup.
func matches(glob, name string) bool {
	if strings.ContainsAny(glob, "*?[{") && !strings.Contains(glob, "/") {
		name = path.Base(name)
	}
	found, _ := doublestar.Match(glob, name)
	return found || glob == name
}

// noFiles is the tree of the list of repositories, whose rows name no files.
type noFiles struct{}

func (noFiles) Paths() []string { return nil }

func (noFiles) ReadFiles(context.Context, []string, func(string, []byte) error) error { return nil }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func invalidf(format string, args ...any) error {
	return &engine.InvalidError{Err: fmt.Errorf(format, args...)}
}
