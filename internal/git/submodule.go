package git

import (
	"context"
	"strings"
)

// InSubmodule returns a runner for the submodule at dir. If that lacks its .git, git
// fails, where it would otherwise find the repository around it.
func (g Runner) InSubmodule(dir string) Runner {
	return g.In(dir).WithEnv("GIT_DIR=.git", "GIT_WORK_TREE=.")
}

// SubmoduleName returns the name that .gitmodules gives the submodule at path.
func (g Runner) SubmoduleName(ctx context.Context, path string) (name string, isDeclared bool) {
	key, err := g.Output(ctx, "config", "--file", ".gitmodules", "--name-only", "--fixed-value", "--get-regexp", `^submodule\..*\.path$`, path)
	return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path"), err == nil
}
