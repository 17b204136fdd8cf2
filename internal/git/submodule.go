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

// AllSubmodules is the option without which even git's plumbing leaves out of a
// diff the submodules that have the setting `ignore = all`.
const AllSubmodules = "--ignore-submodules=none"

// SubmoduleNames returns all the names in .gitmodules.
func (g Runner) SubmoduleNames(ctx context.Context) []string {
	// Git fails if there are none.
	keys, _ := g.List(ctx, "config", "-z", "--file", ".gitmodules", "--name-only", "--get-regexp", submodulePathKey)
	for i, key := range keys {
		keys[i] = submoduleOfKey(key)
	}
	return keys
}

const submodulePathKey = `^submodule\..*\.path$`

func submoduleOfKey(key string) string {
	return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
}

// SubmoduleName returns the name that .gitmodules gives the submodule at path.
func (g Runner) SubmoduleName(ctx context.Context, path string) (name string, isDeclared bool) {
	key, err := g.Output(ctx, "config", "--file", ".gitmodules", "--name-only", "--fixed-value", "--get-regexp", submodulePathKey, path)
	return submoduleOfKey(key), err == nil
}
