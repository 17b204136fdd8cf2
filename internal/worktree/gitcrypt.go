package worktree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/plainfile"
)

var cryptFilter = regexp.MustCompile(`\bfilter=(git-crypt\S*)`)

// lockedFilters returns those of git-crypt that a commit's attributes name, and that the user has not unlocked.
// They count even if the steps' git lacks them too, as when it has been locked again.
func (f *Files) lockedFilters(ctx context.Context, entries []filescan.Entry) []string {
	var names []string
	for _, entry := range entries {
		if !isAttributesFile(entry.Path) {
			continue
		}
		rules, _ := plainfile.Read(filepath.Join(f.dir, entry.Path))
		for _, match := range cryptFilter.FindAllSubmatch(rules, -1) {
			names = append(names, string(match[1]))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return without(names, filtersOf(ctx, f.git))
}

// isStoredAsItIs is true of a link, which no filter reads, and of a file that git-crypt has encrypted.
func (f *Files) isStoredAsItIs(path string) bool {
	const header = "\x00GITCRYPT\x00"
	file, err := os.OpenFile(filepath.Join(f.dir, path), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return errors.Is(err, unix.ELOOP)
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header
}
