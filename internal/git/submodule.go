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

// ModulesFile is the file that declares a repository's submodules.
const ModulesFile = ".gitmodules"

// DeclaredSubmodules returns the path of each, by its name. It reads the ModulesFile
// of a tree, or with "" the one on disk.
func (g Runner) DeclaredSubmodules(ctx context.Context, tree string) map[string]string {
	source := "--file=" + ModulesFile
	if tree != "" {
		source = "--blob=" + tree + ":" + ModulesFile
	}
	// Git fails if there are none.
	settings, _ := g.List(ctx, "config", "-z", source, "--get-regexp", submodulePathKey)
	paths := map[string]string{}
	for _, setting := range settings {
		key, path, _ := strings.Cut(setting, "\n")
		paths[submoduleOfKey(key)] = path
	}
	return paths
}

const submodulePathKey = `^submodule\..*\.path$`

func submoduleOfKey(key string) string {
	return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
}

// SubmoduleName returns the name that .gitmodules gives the submodule at path.
func (g Runner) SubmoduleName(ctx context.Context, path string) (name string, isDeclared bool) {
	key, err := g.Output(ctx, "config", "--file", ModulesFile, "--name-only", "--fixed-value", "--get-regexp", submodulePathKey, path)
	return submoduleOfKey(key), err == nil
}
