package fleet

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/workspace"
)

// check refuses what a fleet cannot do, and returns the path of the lump's file
// from the project root.
func (c *console) check(flags lumpfile.Overrides) (string, error) {
	if c.loaded.Lump.Workspace == engine.WorkspaceInPlace {
		return "", invalidf("`workspace: inplace` commits in this checkout, which no worker has; use `lump run`, or pass --workspace worktree")
	}
	for name, value := range flags.Variables {
		if record.NewMask([]string{name + "=" + value}).String(value) != value {
			return "", invalidf("--var %s looks like a secret, and would be pushed to %s with the plan; set it in the workers' environment instead", name, c.remote)
		}
	}
	for _, local := range workspace.LocalSettings() {
		if _, err := os.Stat(filepath.Join(c.repo.Root(), local)); err == nil {
			c.sayf(engine.Warning, "%s shapes the plan, but the workers do not have it", local)
		}
	}
	file, err := filepath.Rel(c.repo.Root(), c.loaded.Path)
	if err != nil || !filepath.IsLocal(file) {
		return "", invalidf("the workers cannot see %s, which is outside the repository; move it to .lump/lumps, commit and push", c.loaded.Path)
	}
	return file, nil
}

// checkPushed refuses a lump that the workers would not read as it is here.
func (c *console) checkPushed(ctx context.Context, m *manifest) error {
	const home = ".lump/lumps"
	dir, paths := path.Dir(m.File), append(lumpfile.SharedSettings(), m.File, ".lump/commands", ".lumpcode/commands")
	if dir == home || path.Base(path.Dir(dir)) == path.Base(home) {
		paths = append(paths, dir)
	}
	differing, err := c.repo.Differing(ctx, m.Plan.BaseCommit, paths...)
	if err != nil {
		return err
	}
	others, err := c.project.List()
	if err != nil {
		return err
	}
	differing = slices.DeleteFunc(differing, func(file string) bool {
		file = filepath.Join(c.repo.Root(), file)
		return slices.ContainsFunc(others, func(other lumpfile.File) bool {
			folder := filepath.Dir(other.Path)
			return other.Path != c.loaded.Path && (file == other.Path || filepath.Base(folder) == other.Name && strings.HasPrefix(file, folder+"/"))
		})
	})
	base, err := c.repo.Resolve(ctx, m.Plan.BaseCommit)
	if err != nil {
		return err
	}
	tree, err := c.repo.Tree(ctx, base)
	switch where := c.remote + "/" + m.Plan.Base; {
	case err != nil:
		return err
	case !tree.Has(m.File):
		return invalidf("%s is not pushed to %s, where the workers read the lump; commit and push it", m.File, where)
	case len(differing) > 0:
		return invalidf("%s here is not as on %s, where the workers read the lump; commit and push your change, or pull theirs", strings.Join(differing[:min(len(differing), 5)], ", "), where)
	}
	return nil
}
