// Package atomicfile replaces a file in one step.
package atomicfile

import (
	"crypto/rand"
	"os"
)

// Write gives path new content. A reader sees either the old content or the new,
// even if lump is killed meanwhile. Write does not wait for the disk.
func Write(path string, content []byte) error { return write(path, content, 0o666) }

// WritePrivate is Write for a file that only its owner may read.
func WritePrivate(path string, content []byte) error { return write(path, content, 0o600) }

func write(path string, content []byte, mode os.FileMode) error {
	draft := path + "." + rand.Text()
	err := os.WriteFile(draft, content, mode)
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}
