package git

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/giturl"
)

// InSubmodule returns a runner for the submodule at dir. If that lacks its .git, git
// fails, where it would otherwise find the repository around it.
func (g Runner) InSubmodule(dir string) Runner {
	return g.In(dir).WithEnv("GIT_DIR=.git", "GIT_WORK_TREE=.")
}

// WithAllSubmodules returns a runner for which every submodule is active, as `git submodule init` would make
// them in the user's own checkout too. With submodule.recurse, git would enter a nested one before it has cloned that.
func (g Runner) WithAllSubmodules() Runner {
	return g.WithConfig("submodule.active=.", "submodule.recurse=false")
}

// UpdateSubmodules checks some out as the index has them, with those inside them, and drops their edits.
func (g Runner) UpdateSubmodules(ctx context.Context, paths []string) error {
	update := []string{"submodule", "--quiet", "update", "--recursive", "--force", "--checkout", "--"}
	return g.WithAllSubmodules().Run(ctx, append(update, paths...)...)
}

// AllSubmodules is the option without which even git's plumbing leaves out of a
// diff the submodules that have the setting `ignore = all`.
const AllSubmodules = "--ignore-submodules=none"

// ModulesFile is the file that declares a repository's submodules.
const ModulesFile = ".gitmodules"

// Declaration is what a ModulesFile says of one submodule.
type Declaration struct {
	Name, Path, URL string
}

// DeclaredSubmodules returns those that have a path. It reads the ModulesFile of a
// tree, or with "" the one on disk.
func (g Runner) DeclaredSubmodules(ctx context.Context, tree string) []Declaration {
	source := "--file=" + ModulesFile
	if tree != "" {
		source = "--blob=" + tree + ":" + ModulesFile
	}
	// Git fails if there are none.
	settings, _ := g.List(ctx, "config", "-z", source, "--get-regexp", `^submodule\..*\.(path|url)$`)
	paths, urls := map[string]string{}, map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(strings.TrimPrefix(setting, "submodule."), "\n")
		if name, isURL := strings.CutSuffix(key, ".url"); isURL {
			urls[name] = value
		} else if value != "" {
			paths[strings.TrimSuffix(key, ".path")] = value
		}
	}
	var declared []Declaration
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		declared = append(declared, Declaration{Name: name, Path: paths[name], URL: urls[name]})
	}
	return declared
}

// SubmoduleName returns the name that .gitmodules gives the submodule at path.
func (g Runner) SubmoduleName(ctx context.Context, path string) (name string, isDeclared bool) {
	for _, declared := range g.DeclaredSubmodules(ctx, "") {
		if declared.Path == path {
			return declared.Name, true
		}
	}
	return "", false
}

// SubmoduleLacks reports whether the repository at a submodule's address says that it lacks a
// commit. It is false if git cannot ask, as when that address is not in use yet or does not answer.
func (g Runner) SubmoduleLacks(ctx context.Context, url, commit string) bool {
	// Git asks only for what it does not have, so it takes an empty repository. That
	// lies in the git folder, because git in a sandbox can write there.
	scratch, err := g.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "lump-fetch-"+rand.Text())
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	format, _ := g.Output(ctx, "rev-parse", "--show-object-format")
	origin, _ := g.Output(ctx, "config", "remote.origin.url")
	g = g.WithEnv("GIT_DIR=" + scratch)
	if g.Run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format) != nil {
		return false
	}
	// A refusal comes at once. With an older protocol, it would not say why.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = g.WithConfig("protocol.version=2").Run(ctx, "fetch", "--quiet", "--no-auto-gc", "--depth=1", "--filter=tree:0", "--", giturl.Resolve(origin, url), commit)
	return strings.Contains(Stderr(err), "not our ref")
}
