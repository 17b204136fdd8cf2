package engine

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/workspace"
)

// relativizePaths rewrites the absolute paths into the user's checkout that a source
// has listed, as `find "$PWD"` prints them. Steps would otherwise edit the checkout
// and not their workspace. A file that git ignores is in no workspace, so a path to
// one that exists stays as it is. Names stay too, since markers hold them.
func (e *Engine) relativizePaths(ctx context.Context, tree *workspace.Tree, list []contexts.Context) error {
	root := e.repo.Root() + "/"
	inCheckout := checkoutPaths{root: e.repo.Root(), isTop: map[string]bool{}}
	var onlyInCheckout []string
	for _, c := range list {
		for _, value := range c.Variables {
			if file, ok := inCheckout.relative(value); ok && !tree.Has(file) && exists(root+file) {
				onlyInCheckout = append(onlyInCheckout, file)
			}
		}
	}
	ignored, err := e.git.Ignored(ctx, onlyInCheckout)
	if err != nil {
		return err
	}
	slices.Sort(ignored)
	for i := range list {
		c := &list[i]
		if file, ok := inCheckout.relative(c.File); ok {
			c.File = file
		}
		isOwnMap := false
		for name, value := range c.Variables {
			file, ok := inCheckout.relative(value)
			if _, isIgnored := slices.BinarySearch(ignored, file); !ok || isIgnored {
				continue
			}
			if !isOwnMap {
				// The source may use the same map again.
				c.Variables = maps.Clone(c.Variables)
				isOwnMap = true
			}
			c.Variables[name] = file
		}
	}
	return nil
}

// checkoutPaths knows the paths into the user's checkout, also those that lead there
// through a link, as /tmp does on macOS.
type checkoutPaths struct {
	// root has no links in it.
	root string
	// isTop has the folders seen so far, and whether each is another name for root.
	isTop map[string]bool
}

func (c checkoutPaths) relative(value any) (string, bool) {
	text, _ := value.(string)
	if !filepath.IsAbs(text) || strings.Contains(text, "\n") {
		return "", false
	}
	if file, ok := pathBelow(c.root+"/", text); ok {
		return file, true
	}
	for folder := filepath.Dir(text); folder != "/"; folder = filepath.Dir(folder) {
		if _, seen := c.isTop[folder]; !seen {
			resolved, _ := filepath.EvalSymlinks(folder)
			c.isTop[folder] = resolved == c.root
		}
		if c.isTop[folder] {
			return pathBelow(folder+"/", text)
		}
	}
	return "", false
}

// pathBelow returns a path as seen from root, which ends in a slash, if it lies inside that.
func pathBelow(root, text string) (string, bool) {
	file, ok := strings.CutPrefix(text, root)
	return file, ok && filepath.IsLocal(file) && !strings.Contains(file, "\n")
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// sparseFolders returns Lump.Sparse as a worktree needs it. lump's own folders come
// along, since a context's bookkeeping may move files in them.
func (l *Lump) sparseFolders() []string {
	folders := make([]string, len(l.Sparse))
	for i, folder := range l.Sparse {
		folders[i] = path.Clean(strings.TrimPrefix(folder, "/"))
	}
	if len(folders) == 0 || slices.Contains(folders, ".") {
		return nil
	}
	return append(folders, ".lump", ".lumpcode")
}

// checkSparse refuses a folder that the commit lacks. A misspelt one would give
// every agent a workspace without the code.
func (l *Lump) checkSparse(tree *workspace.Tree) error {
	folders := l.sparseFolders()
	for _, folder := range folders[:min(len(folders), len(l.Sparse))] {
		if !tree.HasFolder(folder) {
			return fmt.Errorf(`"sparse" names %q, and the base branch has no such folder; give folders from the top of the repository, without wildcards`, folder)
		}
	}
	return nil
}
