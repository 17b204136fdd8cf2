package filescan

import (
	_ "crypto/sha1" // Options.Hash is one of these two.
	_ "crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const errNotFolder = unix.ENOTDIR

// fileState is what the baseline knows of a file.
type fileState struct {
	info fileInfo
	// sum is the start of the ID that the file's bytes would have as a blob.
	sum [20]byte
	// racy is set if the file was written in the very tick of the file system's clock
	// in which it was looked at. Another write in that tick would leave info as it is.
	racy bool
}

// fileInfo is the part of a file's status that any change to it alters.
type fileInfo struct {
	// changed is the ctime, which no program can set back.
	changed, modified int64
	size              int64
	inode             uint64
	mode              uint32
}

func infoOf(stat *unix.Stat_t) fileInfo {
	return fileInfo{
		changed:  stat.Ctim.Nano(),
		modified: stat.Mtim.Nano(),
		size:     stat.Size,
		inode:    stat.Ino,
		mode:     uint32(stat.Mode), //nolint:unconvert // It has 16 bits on macOS.
	}
}

func lstat(path string) (fileInfo, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return fileInfo{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return infoOf(&stat), nil
}

func (i fileInfo) isFolder() bool { return i.mode&unix.S_IFMT == unix.S_IFDIR }

func (i fileInfo) isLink() bool { return i.mode&unix.S_IFMT == unix.S_IFLNK }

// isFile is false for a socket or a pipe, which git passes over.
func (i fileInfo) isFile() bool { return i.mode&unix.S_IFMT == unix.S_IFREG || i.isLink() }

// gitMode is as much of the mode as a commit holds.
func (i fileInfo) gitMode() uint32 { return i.mode & (unix.S_IFMT | unix.S_IXUSR) }

// WrittenAfter reports whether a file was written after a time from Now.
func WrittenAfter(path string, since int64) bool {
	info, err := lstat(path)
	return err == nil && info.changed > since
}

// Now returns the time that a file changed now would get, by touching
// one. It may differ from this process's clock, and tick more slowly.
func Now(path string) (int64, error) {
	if err := os.Chtimes(path, time.Now(), time.Now()); err != nil {
		return 0, err
	}
	info, err := lstat(path)
	return info.changed, err
}

// readFile sums a file whose status was read at the time now.
func (b *Baseline) readFile(path string, info fileInfo, now int64) (fileState, error) {
	state := fileState{info: info, racy: info.changed >= now}
	hash := b.options.Hash.New()
	_, _ = fmt.Fprintf(hash, "blob %d\x00", info.size)
	err := copyContent(hash, b.full(path), info)
	copy(state.sum[:], hash.Sum(nil))
	return state, err
}

func copyContent(to io.Writer, path string, info fileInfo) error {
	if info.isLink() {
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		_, err = io.WriteString(to, target)
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
