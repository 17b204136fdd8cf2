package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// submodule is the state of one. It is zero for an empty folder.
type submodule struct {
	head, branch string
	// gitFolder is a checksum of its .git file, or "" if that is no file.
	gitFolder string
	// dirt describes what differs from head, or is "".
	dirt string
}

func (now submodule) hasNewDirt(before submodule) bool {
	return now.dirt != "" && now.dirt != before.dirt
}

func (s *Submodules) read(ctx context.Context, path string) submodule {
	dir := filepath.Join(s.dir, path)
	entries, _ := os.ReadDir(dir)
	if len(entries) == 0 {
		return submodule{}
	}
	g := s.in(path)
	lines, err := g.List(ctx, "status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=all", "--ignore-submodules=none", "-z")
	if err != nil {
		// It is not checked out, and has files all the same.
		return submodule{dirt: fmt.Sprint(len(entries), " files")}
	}
	state := submodule{gitFolder: sumOf(dir, ".git")}
	for _, line := range lines {
		if head, ok := strings.CutPrefix(line, "# branch.oid "); ok {
			state.head = head
		} else if branch, ok := strings.CutPrefix(line, "# branch.head "); ok && branch != "(detached)" {
			state.branch = branch
		} else if !strings.HasPrefix(line, "#") {
			state.dirt += line + "\n"
		}
	}

	// The status tells nothing of a file that git was told not to look at, and stays the
	// same when a changed file changes again. If a listing fails, the status must do.
	files := hiddenEdits(ctx, g, dir)
	if state.dirt != "" {
		changed, _ := g.List(ctx, "ls-files", "--modified", "--others", "--exclude-standard", "-z")
		files = slices.Concat(files, changed)
	}
	for _, file := range files {
		target, _ := os.Readlink(filepath.Join(dir, file))
		state.dirt += file + " " + sumOf(dir, file) + target + "\n"
	}
	return state
}

// hiddenEdits returns the files that git was told not to look at, and that may differ from
// its index. One that is no ordinary file is taken to, unless a sparse checkout leaves it out.
func hiddenEdits(ctx context.Context, g git.Runner, dir string) []string {
	hidden, _ := g.HiddenPaths(ctx)
	if len(hidden) == 0 {
		return nil
	}
	sparse, _ := g.Output(ctx, "config", "--type=bool", "core.sparseCheckout")
	var ordinary, edited []string
	for _, file := range hidden {
		if isOrdinaryFile(dir, file) {
			ordinary = append(ordinary, file)
		} else if sparse != "true" || filescan.IsPlainFile(dir, file) {
			edited = append(edited, file)
		}
	}
	entries, _ := g.List(ctx, "ls-files", "--format=%(objectname) %(path)", "-z")
	inIndex := make(map[string]bool, len(entries))
	for _, entry := range entries {
		inIndex[entry] = true
	}
	// The batches keep a command line within every system's limit.
	for batch := range slices.Chunk(ordinary, 200) {
		out, _ := g.Output(ctx, append([]string{"hash-object", "--"}, batch...)...)
		ids := strings.Fields(out)
		for i, file := range batch {
			if i >= len(ids) || !inIndex[ids[i]+" "+file] {
				edited = append(edited, file)
			}
		}
	}
	return edited
}

func isOrdinaryFile(dir, file string) bool {
	info, err := os.Lstat(filepath.Join(dir, file))
	return err == nil && info.Mode().IsRegular() && filescan.IsInPlainFolder(dir, file)
}

// sumOf returns a checksum of an ordinary file below dir, or "" for anything else.
func sumOf(dir, file string) string {
	if !isOrdinaryFile(dir, file) {
		return ""
	}
	content, err := os.Open(filepath.Join(dir, file))
	if err != nil {
		return ""
	}
	defer content.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, content)
	return fmt.Sprintf("%x", sum.Sum(nil))
}
