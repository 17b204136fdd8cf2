package workspace

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
)

// setupFile is a file that the setup made in the user's checkout, as it left it.
type setupFile struct {
	path string
	info fs.FileInfo
	// content is a file's digest, or a link's target. It is "" for a repository.
	content string
}

func readSetupFile(path string) (*setupFile, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	f := &setupFile{path: path, info: info}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		f.content, err = os.Readlink(path)
	case 0:
		f.content, err = digestFile(path)
	}
	return f, err
}

func digestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}

// changed goes by the content, because `git stash -u` and `git stash pop` write a
// file anew. It reads only a file that was written.
func (f *setupFile) changed() bool {
	info, err := os.Lstat(f.path)
	if err == nil && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return false
	}
	now, err := readSetupFile(f.path)
	if err != nil || now.content != f.content {
		return true
	}
	f.info = now.info
	return false
}
