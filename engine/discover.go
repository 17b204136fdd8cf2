package engine

import (
	"cmp"
	"context"
	"maps"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// discover lists the contexts of a lump, in order, from the files of the base commit.
func (e *Engine) discover(ctx context.Context, l *Lump, baseBranch string, base workspace.Commit, tree *workspace.Tree) ([]contexts.Context, error) {
	head, err := e.repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	launcher := l.launcher(e.repo.Root())
	env, err := launcher.Scope.Environment()
	if err != nil {
		return nil, invalid(ctx, err)
	}
	in := contexts.Input{
		Tree:            tree,
		Root:            e.repo.Root(),
		AtBase:          head.ID == base.ID,
		Lump:            l.Name,
		LumpDir:         launcher.Scope.LumpDir,
		Variables:       l.Variables,
		DiscoveryBranch: cmp.Or(l.DiscoveryBranch, baseBranch),
		Shell:           launcher.Shell,
		Env:             env,
		Warn:            func(message string) { e.warnf("%s", message) },
	}
	list, err := l.Contexts(proc.WithLauncher(ctx, launcher), in)
	if err == nil {
		list, err = contexts.Order(list)
	}
	return list, invalid(ctx, err)
}

// launcher returns the launcher of the children that start before there is a
// context. They run in root, the project root.
func (l *Lump) launcher(root string) proc.Launcher {
	run := &steps.Run{Lump: l.Name, LumpDir: cmp.Or(l.Dir, root), ProjectRoot: root, Variables: l.Variables}
	// An entry of "env" such as "{FILE}" has no value without a context, and is left out.
	env := maps.Clone(l.Env)
	maps.DeleteFunc(env, func(_, text string) bool {
		_, err := template.Parse(text).Expand(run.Lookup)
		return err != nil
	})
	return proc.Launcher{
		Shell:   l.Shell,
		Timeout: l.Timeout,
		Scope: &proc.Scope{
			Lump:        l.Name,
			LumpDir:     run.LumpDir,
			ProjectRoot: root,
			Workspace:   root,
			Variables:   []map[string]any{l.Variables},
			Env:         env,
			Lookup:      run.Lookup,
		},
	}
}
