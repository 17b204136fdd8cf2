package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
)

// checkDeclaredSubmodules refuses an edit to .gitmodules with which no one could check out
// the submodules that the workspace has.
func (w *Workspace) checkDeclaredSubmodules(ctx context.Context, edit Edit) error {
	if !slices.Contains(edit.Touched, git.ModulesFile) {
		return nil
	}
	before, after := w.git.DeclaredSubmodules(ctx, w.head.Tree), w.git.DeclaredSubmodules(ctx, edit.Tree)
	for _, old := range before {
		if !declares(after, old.Path) && w.submoduleIn(ctx, edit.Tree, old.Path) != "" {
			return fmt.Errorf("the commit would have the submodule %s but not its entry in .gitmodules, so no one could check it out; have the steps keep the entry or delete that folder too, or add .gitmodules to \"protect\"", old.Path)
		}
	}
	for _, declared := range after {
		if slices.Contains(before, declared) {
			continue
		}
		path := declared.Path
		hadAddress := slices.ContainsFunc(before, func(old git.Declaration) bool { return old.Name == declared.Name && old.URL == declared.URL })
		switch commit := w.submoduleIn(ctx, edit.Tree, path); {
		case commit == "" && !declares(before, path) && w.hasRepositoryAt(path):
			return fmt.Errorf("the commit would name the new submodule %s but lack it, since that folder was ignored, or was there before the steps or from the setup; have a step add it with `git submodule add --force`, in a place that is free", path)
		case commit != "" && !hadAddress && w.stepsGit.In(w.dir).SubmoduleLacks(ctx, declared.URL, commit):
			return fmt.Errorf("the submodule %s is at %.10s, which its new address %s does not have, so no one could check the branch out; push that commit there, or if it is another repository, give `git submodule add` a new --name, so that git does not use the old clone", path, commit, giturl.WithoutCredentials(declared.URL))
		}
	}
	return nil
}

func declares(declarations []git.Declaration, path string) bool {
	return slices.ContainsFunc(declarations, func(declared git.Declaration) bool { return declared.Path == path })
}

// submoduleIn returns the commit of the submodule that a tree has at a path, or "".
func (w *Workspace) submoduleIn(ctx context.Context, tree, path string) string {
	entry, _ := w.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, "ls-tree", "--format=%(objecttype) %(objectname)", tree, "--", path)
	if commit, isSubmodule := strings.CutPrefix(entry, "commit "); isSubmodule {
		return commit
	}
	return ""
}
