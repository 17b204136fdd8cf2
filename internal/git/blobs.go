package git

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
)

// MissingBlobError is the error of ReadBlobs for an object that git lacks.
type MissingBlobError struct {
	// Index is its place among the IDs.
	Index int
}

func (MissingBlobError) Error() string {
	return "git does not have the content of a file; fetch it, or run git fsck"
}

// WithIDs returns a Runner whose commands read these objects' IDs, one a line.
func (g Runner) WithIDs(ids []string) Runner {
	if len(ids) == 0 {
		return g
	}
	return g.WithInput(strings.Join(ids, "\n") + "\n")
}

// ReadBlobs calls each with the content of every blob, in order, from one git
// process. The content is valid only during the call.
func (g Runner) ReadBlobs(ctx context.Context, ids []string, each func(i int, content []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	return g.WithIDs(ids).Stream(ctx, func(out *bufio.Reader) error {
		var content []byte
		for i := range ids {
			header, err := out.ReadString('\n')
			if err != nil {
				return err
			}
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil {
				return MissingBlobError{i}
			}
			content = slices.Grow(content[:0], size+1)[:size+1]
			if _, err := io.ReadFull(out, content); err != nil {
				return err
			}
			if err := each(i, content[:size]); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch=%(objectsize)", "--buffer")
}
