// Package githooks finds the repository's hooks for a workspace, wherever
// core.hooksPath puts them.
package githooks

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Dir returns the folder in which a runner's git looks for hooks. It may not exist.
func Dir(ctx context.Context, g git.Runner) (string, error) {
	return g.Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
}

// DirFor returns the folder of the hooks for a workspace. Tools such as husky point
// core.hooksPath at a folder that git ignores, which only the user's checkout has.
func DirFor(ctx context.Context, workspace, checkout git.Runner) (string, error) {
	dir, err := Dir(ctx, workspace)
	if _, statErr := os.Stat(dir); err != nil || statErr == nil {
		return dir, err
	}
	return Dir(ctx, checkout)
}

// IsHook reports whether git would run a file as a hook.
func IsHook(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// PrePush returns the pre-push hook in a folder, or "" if there is none that may
// look at the files. The one that Git LFS installs only uploads objects, and does
// that best for many branches at once, as part of the push.
func PrePush(dir string) string {
	hook := filepath.Join(dir, "pre-push")
	if !IsHook(hook) {
		return ""
	}
	script, err := os.ReadFile(hook)
	if err != nil {
		return hook
	}
	for line := range strings.Lines(string(script)) {
		line = strings.TrimSpace(line)
		isLFS := strings.HasPrefix(line, "command -v git-lfs ") || line == `git lfs pre-push "$@"`
		if line != "" && !strings.HasPrefix(line, "#") && !isLFS {
			return hook
		}
	}
	return ""
}

// UploadsLFS reports whether the pre-push hook in a folder is known to call that of Git LFS.
func UploadsLFS(dir string) bool {
	hook := filepath.Join(dir, "pre-push")
	script, _ := os.ReadFile(hook)
	for line := range strings.Lines(string(script)) {
		if strings.HasPrefix(strings.TrimSpace(line), "git lfs pre-push ") {
			return IsHook(hook)
		}
	}
	return false
}
