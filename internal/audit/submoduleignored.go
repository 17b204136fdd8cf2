package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// readIgnored returns the files and folders that a submodule ignores. Those that are
// there before a context are not its work, whatever it does to the rules.
func (s *Submodules) readIgnored(ctx context.Context, path string) (ignored []string) {
	// It fails only where the submodule is not checked out.
	entries, _ := s.in(path).List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
	for _, entry := range entries {
		if file, ok := strings.CutPrefix(entry, "!! "); ok {
			ignored = append(ignored, file)
		}
	}
	return ignored
}

// unstageIgnored takes what was ignored before the context out of a submodule's index.
// From there it would get into a patch, and a forced checkout would remove it.
func (s *Submodules) unstageIgnored(ctx context.Context, path string) error {
	if len(s.ignored[path]) == 0 {
		return nil
	}
	return s.in(path).Unstage(ctx, s.before[path].head, s.ignored[path])
}

// clean removes a submodule's untracked files, but none that was ignored before the context.
func (s *Submodules) clean(ctx context.Context, path string) error {
	g := s.in(path)
	stillIgnored, err := g.Ignored(ctx, s.ignored[path])
	if err != nil {
		return err
	}
	slices.Sort(stillIgnored)
	args := []string{"clean", "-ffdq"}
	for _, file := range s.ignored[path] {
		if _, isIgnored := slices.BinarySearch(stillIgnored, file); !isIgnored {
			args = append(args, "--exclude=/"+words.QuoteGlob(file))
		}
	}
	return g.Run(ctx, args...)
}
