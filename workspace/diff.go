package workspace

import (
	"bufio"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
)

// Diff writes a patch, fit for git apply, from one commit or tree to another.
func (r *Repo) Diff(ctx context.Context, out io.Writer, from, to string) error {
	return r.git.copyTo(ctx, out, "diff-tree", "-r", "-p", "--binary", "--end-of-options", from, to)
}

// Show writes the change of each commit, for reading, to that commit's writer. It
// passes over commits that git does not have.
func (r *Repo) Show(ctx context.Context, commits map[string]io.Writer) error {
	if len(commits) == 0 {
		return nil
	}
	ids := strings.Join(slices.Sorted(maps.Keys(commits)), "\n") + "\n"
	return r.git.input(ids).stream(ctx, func(out *bufio.Reader) error {
		to, atStart := io.Discard, true
		for {
			piece, err := out.ReadSlice('\n')
			// No line of a patch is empty or starts with NUL.
			if id, next := strings.CutPrefix(string(piece), "\x00"); atStart && next {
				to = commits[strings.TrimSpace(id)]
			} else if to != nil && (!atStart || len(piece) > 1) {
				if _, err := to.Write(piece); err != nil {
					return err
				}
			}
			if atStart = err == nil; errors.Is(err, io.EOF) {
				return nil
			} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
		}
	}, "diff-tree", "--stdin", "-r", "-p", "--format=%x00%H")
}
