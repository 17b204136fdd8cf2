package engine

import (
	"cmp"
	"context"

	"github.com/lump/lump/contexts"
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
	dir := cmp.Or(l.Dir, e.repo.Root())
	in := contexts.Input{
		Tree: tree, Root: e.repo.Root(), AtBase: head.ID == base.ID, Variables: l.Variables,
		DiscoveryBranch: cmp.Or(l.DiscoveryBranch, baseBranch),
		Shell:           l.Shell,
		Env:             []string{"LUMP_NAME=" + l.Name, "LUMP_DIR=" + dir, "LUMP_PROJECT_ROOT=" + e.repo.Root()},
		Warn:            func(message string) { e.warnf("%s", message) },
	}
	run := steps.Run{Lump: l.Name, LumpDir: dir, ProjectRoot: in.Root, Variables: l.Variables}
	for name, value := range l.Variables {
		in.Env = append(in.Env, "LUMP_VAR_"+name+"="+template.Text(value))
	}
	for name, text := range l.Env {
		// A value that needs a context's variables cannot exist yet.
		if value, err := template.Parse(text).Expand(run.Lookup); err == nil {
			in.Env = append(in.Env, name+"="+value)
		}
	}
	list, err := l.Contexts(ctx, in)
	if err == nil {
		list, err = contexts.Order(list)
	}
	return list, invalid(ctx, err)
}
