// Package plainfile reads and writes a file in a folder that steps can write too.
//
// A step may put a link or a pipe in the file's place. Lump would then read or write
// what the step cannot, or wait for ever. The folder itself must be one that no step
// can replace.
package plainfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Read returns the content of path, if that is a regular file.
func Read(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, fmt.Errorf("%s is a link, and not a plain file", path)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return io.ReadAll(file)
}

// Write puts a new regular file in the place of whatever is at path.
func Write(path string, content []byte, mode os.FileMode) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
