package lumpfile

import (
	"context"
	"errors"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/giturl"
)

const (
	// RepoVariable has the name of the repository.
	RepoVariable = "REPO"
	// WholeRepository names the one context of a lump that has "repos" and no "contexts".
	// It is not the repository's name, which may change and would take the markers with it.
	WholeRepository = "repository"
)

// Repos are the repositories of a lump that works on others than its own.
type Repos struct {
	// Org is the web address of an organisation, of whose repositories Topic may choose
	// some. Without it, Rows lists them.
	Org, Topic string
	Rows       contexts.Source
	// Exclude and Only are globs of names. Only is that of the flags.
	Exclude, Only []string
	// Whole is set if each repository is one context.
	Whole bool
	// NeedsFiles is set if a script or a function lists the contexts, from files on disk.
	NeedsFiles bool
}

func (l *loader) reposSettings() value[*Repos] {
	inline := convert(listSource(), func(_ *reader, _ *document.Node, rows found) contexts.Source {
		l.placeholders.ofRepos = append(l.placeholders.ofRepos, rows.variables...)
		return rows.source
	})
	later := func(v value[found]) value[contexts.Source] {
		return convert(v, func(_ *reader, _ *document.Node, rows found) contexts.Source {
			l.placeholders.hasLaterColumns = true
			return rows.source
		})
	}
	table := func(repos *Repos) []key {
		return []key{
			bind("org", &repos.Org, organization(), "The web address of an organisation, a group or a user."),
			bind("topic", &repos.Topic, text(), `Takes only those of "org" that have this topic.`),
			bind("file", &repos.Rows, later(value[found]{typed("string"), listSource().read}), "A .yaml, .json, .jsonl, .csv, .tsv or .txt file of rows."),
			bind("run", &repos.Rows, later(runSource()), "A script that prints rows: lines, JSON or JSON Lines."),
			handle("nameFrom", text(), "The column or key that names each row, in place of name.", func(key string) { repos.Rows = repos.Rows.NameFrom(key) }),
			bind("exclude", &repos.Exclude, listOf(nameGlob()), "Globs of the names of repositories to leave out."),
		}
	}
	return value[*Repos]{anyOf(arrayOf(rowShape()), objectOf(func() []key { return table(new(Repos)) })), func(r *reader, n *document.Node) *Repos {
		repos := new(Repos)
		l.placeholders.ofRepos = []string{RepoVariable}
		before := len(*r.errs)
		switch n.Kind {
		case document.List:
			repos.Rows = inline.read(r, n)
		case document.Map:
			r.fields(n, `"repos"`, table(repos))
			if r.atMostOne(n, "org", "file", "run") == 0 && len(*r.errs) == before {
				r.errs.Addf(n.Pos, `"repos" has no source; give it one of org, file, run, or make it a list of addresses`)
			}
			if keys := present(n, "topic"); len(keys) > 0 && n.Get("org") == nil {
				r.errs.Addf(keys[0].Pos, `"topic" works only with "org"`)
			}
			r.atMostOne(n, "org", "nameFrom")
		default:
			r.wrong(n, `a list of addresses, or a mapping with "org", "file" or "run"`)
		}
		return repos
	}}
}

func organization() value[string] {
	return convert(text(), func(r *reader, n *document.Node, address string) string {
		if u, ok := giturl.Parse(address); !ok || u.Scheme != "http" && u.Scheme != "https" || len(u.Path) < len("/x") {
			r.wrong(n, "the web address of an organisation, a group or a user, such as https://git.example.com/platform")
		}
		return address
	})
}

func nameGlob() value[string] {
	return convert(text(), func(r *reader, n *document.Node, glob string) string {
		if !doublestar.ValidatePattern(glob) {
			r.errs.Addf(n.Pos, "%q is not a valid glob; close its brackets, or escape them with a backslash", glob)
		}
		return glob
	})
}

// ofOwnRepository are the settings of a project that say nothing of any other repository.
var ofOwnRepository = []string{"remote", "baseBranch", "discoveryBranch", "workspace", "forge"}

// layersFor returns the project's layers as a lump's file takes them.
func (p *Project) layersFor(root *document.Node) []layer {
	layers := slices.Clone(p.layers)
	if len(present(root, "repos")) > 0 {
		for i := range layers {
			layers[i].root = without(layers[i].root, ofOwnRepository...)
		}
	}
	return layers
}

// finishRepos checks a lump that may have "repos", and gives it its contexts if it names none.
func (l *loader) finishRepos(root *document.Node, flags Overrides) {
	repos, lump := l.loaded.Repos, l.lump
	if repos == nil {
		if len(flags.Repos) > 0 && len(present(root, "repos")) == 0 {
			l.errs.Add(document.Pos{}, errors.New(`--repo chooses among a lump's "repos", and this lump has none`))
		}
		return
	}
	repos.Only = flags.Repos
	at := root.Get("repos").Pos
	if lump.Workspace != "" && lump.Workspace != engine.WorkspaceWorktree {
		l.errs.Addf(at, `"repos" needs "workspace: worktree", since you have no checkout of those repositories`)
	}
	if lump.Remote != "" && lump.Remote != defaults.Remote {
		l.errs.Addf(at, `"remote" means nothing beside "repos", which gives each repository's address; remove it`)
	}
	if len(present(root, "contexts")) > 0 {
		repos.NeedsFiles = len(present(root.Get("contexts"), "run", "findings", "getContextListFn", "contextMatchFn", "contextOptionsFn")) > 0
		return
	}
	repos.Whole = true
	l.placeholders.foreseen = true
	lump.Contexts = func(context.Context, contexts.Input) ([]contexts.Context, error) {
		return []contexts.Context{{Name: WholeRepository, Variables: map[string]any{}}}, nil
	}
}
