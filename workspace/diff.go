package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Diff writes a patch, fit for git apply, from one commit or tree to another.
func (r *Repo) Diff(ctx context.Context, out io.Writer, from, to string) error {
	return r.git.CopyTo(ctx, out, "diff-tree", "-r", "-p", "--binary", git.AllSubmodules, "--end-of-options", from, to)
}

// Show writes the change of each commit, for reading, to that commit's writer. It
// passes over commits that git does not have.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Show(ctx context.Context, commits map[string]io.Writer) error {
	if len(commits) == 0 {
		return nil
	}
	ids := strings.Join(slices.Sorted(maps.Keys(commits)), "\n") + "\n"
	return r.git.WithInput(ids).Stream(ctx, func(out *bufio.Reader) error {
		to := io.Discard
		// A line that is longer than the buffer comes in several pieces.
		atLineStart := true
		for {
			piece, err := out.ReadSlice('\n')
			// Each commit begins with NUL, its ID and an empty line. No line of a patch
			// is empty or starts with NUL.
			id, startsWithNUL := strings.CutPrefix(string(piece), "\x00")
			isEmptyLine := atLineStart && len(piece) <= 1
			if atLineStart && startsWithNUL {
				to = commits[strings.TrimSpace(id)]
			} else if to != nil && !isEmptyLine {
				if _, err := to.Write(piece); err != nil {
					return err
				}
			}
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
			atLineStart = err == nil
		}
	}, "diff-tree", "--stdin", "-r", "-p", git.AllSubmodules, "--format=%x00%H")
}
