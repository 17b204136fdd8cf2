package fleet

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// check refuses what a fleet cannot do, and returns the path of the lump's file
// from the project root.
func (c *client) check(flags lumpfile.Overrides) (string, error) {
	if c.loaded.Lump.Workspace == engine.WorkspaceInPlace {
		return "", invalidf("`workspace: inplace` commits in this checkout, which no worker has; use `lump run`, or pass --workspace worktree")
	}
	for name, value := range flags.Variables {
		if record.NewMask([]string{name + "=" + value}).String(value) != value {
			return "", invalidf("--var %s looks like a secret, and would be pushed to %s with the plan; set it in the workers' environment instead", name, c.store.remote)
		}
	}
	root := c.project.Repo.Root()
	for _, local := range workspace.LocalSettings() {
		if exists(filepath.Join(root, local)) {
			c.sayf(engine.Warning, "%s shapes the plan, but the workers do not have it", local)
		}
	}
	file, err := filepath.Rel(root, c.loaded.Path)
	if err != nil || !filepath.IsLocal(file) {
		return "", invalidf("the workers cannot see %s, which is outside the repository; move it to .lump/lumps, commit and push", c.loaded.Path)
	}
	return file, nil
}

// checkPushed refuses a lump that the workers would not read as it is here.
func (c *client) checkPushed(ctx context.Context, file string, plan *engine.Plan) error {
	repo := c.project.Repo
	where := c.store.remote + "/" + plan.Base
	base, err := repo.Resolve(ctx, plan.BaseCommit)
	if err != nil {
		return err
	}
	tree, err := repo.Tree(ctx, base)
	if err != nil {
		return err
	}
	if !tree.Has(file) {
		return invalidf("%s is not pushed to %s, where the workers read the lump; commit and push it", file, where)
	}

	differing, err := repo.Differing(ctx, plan.BaseCommit, pathsOfLump(file)...)
	if err != nil {
		return err
	}
	lumps, err := c.project.List()
	if err != nil {
		return err
	}
	differing = slices.DeleteFunc(differing, func(changed string) bool {
		return slices.ContainsFunc(lumps, func(other lumpfile.File) bool {
			return other.Path != c.loaded.Path && belongsTo(other, filepath.Join(repo.Root(), changed))
		})
	})
	if len(differing) > 0 {
		return invalidf("%s here is not as on %s, where the workers read the lump; commit and push your change, or pull theirs", words.Few(differing), where)
	}
	return nil
}

// pathsOfLump returns the files and folders that a lump may be read from. Its own
// folder is among them if that is a folder for lumps, where its prompts are kept.
func pathsOfLump(file string) []string {
	const home = ".lump/lumps"
	paths := append(lumpfile.SharedSettings(), file, ".lump/commands", ".lumpcode/commands")
	dir := path.Dir(file)
	if dir == home || path.Base(path.Dir(dir)) == path.Base(home) {
		paths = append(paths, dir)
	}
	return paths
}

// belongsTo reports whether a file is a lump's own, or is in the folder named for it.
func belongsTo(lump lumpfile.File, file string) bool {
	folder := filepath.Dir(lump.Path)
	return file == lump.Path || filepath.Base(folder) == lump.Name && strings.HasPrefix(file, folder+"/")
}
