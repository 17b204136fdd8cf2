package audit

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/words"
)

// CheckResolved refuses the files in dir that git has written conflict markers into,
// as after a merge or a `git stash pop`. g must have the steps' index. A file that
// a step has put right passes, even if the step did not stage it.
func CheckResolved(ctx context.Context, g git.Runner, dir string) error {
	entries, err := g.List(ctx, "ls-files", "--unmerged", "-z")
	if err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	unresolved := slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !hasConflictMarkers(dir, path) })
	if len(unresolved) > 0 {
		return fmt.Errorf("a step left a conflict unresolved in %s; have it resolve the conflict, or abort the git command that met it", words.Few(unresolved))
	}
	return nil
}

func hasConflictMarkers(dir, path string) bool {
	if !filescan.IsPlainFile(dir, path) {
		return false
	}
	content, _ := os.ReadFile(filepath.Join(dir, path))
	for line := range bytes.Lines(content) {
		if bytes.HasPrefix(line, []byte("<<<<<<<")) {
			return true
		}
	}
	return false
}
