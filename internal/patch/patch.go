// Package patch reads the patches that git writes: how large one is, and whether two
// make the same edit. It is pure.
package patch

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// File is the size of the change to one file.
type File struct {
	Path           string
	Added, Deleted int
	Binary         bool
}

// Stat returns the files that a patch changes.
func Stat(text string) ([]File, error) {
	parsed, _, err := gitdiff.Parse(strings.NewReader(text))
	files := make([]File, len(parsed))
	for i, file := range parsed {
		files[i] = File{Path: cmp.Or(file.NewName, file.OldName), Binary: file.IsBinary}
		for _, hunk := range file.TextFragments {
			files[i].Added += int(hunk.LinesAdded)
			files[i].Deleted += int(hunk.LinesDeleted)
		}
	}
	return files, err
}

// Lines counts the lines that a change to files adds and deletes.
func Lines(files []File) (count int) {
	for _, file := range files {
		count += file.Added + file.Deleted
	}
	return count
}

// ID is equal for two patches that read the same, white space included, even if
// their lines have moved because the file has changed elsewhere. The ledger stores it.
func ID(text string) (string, error) {
	parsed, _, err := gitdiff.Parse(strings.NewReader(text))
	hash := sha256.New()
	for _, file := range parsed {
		fmt.Fprintf(hash, "%q %q %o\n", file.OldName, file.NewName, file.NewMode)
		if file.IsBinary {
			// Git shortens the ID of the new content, to a length that grows with the repository.
			fmt.Fprintf(hash, "%.7s\n", file.NewOIDPrefix)
		}
		for _, hunk := range file.TextFragments {
			fmt.Fprintln(hash, "@@")
			for _, line := range hunk.Lines {
				fmt.Fprintf(hash, "%q\n", line.String())
			}
		}
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil)), err
}
