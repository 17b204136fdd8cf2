// Package atomicfile replaces a file in one step.
package atomicfile

import (
	"crypto/rand"
	"os"
)

// Write gives path new content. A reader sees either the old content or the new,
// even if lump is killed meanwhile. Write does not wait for the disk.
func Write(path string, content []byte) error {
	draft := path + "." + rand.Text()
	err := os.WriteFile(draft, content, 0o666)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}
