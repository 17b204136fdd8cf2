package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// logMiB is the size of the log, and of the one older file that is kept.
const logMiB = 5

// A full log is renamed to olderLogName. Earlier versions put the time after the
// prefix instead, and those files are read and replaced in the same way.
const (
	olderLogPrefix = "worker-"
	olderLogName   = olderLogPrefix + "older.log"
)

// logFile appends to a file, and sets it aside when it is full.
type logFile struct {
	path string
	// file is nil before the first write, and after a rotation.
	file *os.File
	size int64
}

func (f *logFile) Write(p []byte) (int, error) {
	if err := f.open(); err != nil {
		return 0, err
	}
	if f.size > 0 && f.size+int64(len(p)) > logMiB<<20 {
		if err := f.rotate(); err != nil {
			return 0, err
		}
	}
	n, err := f.file.Write(p)
	f.size += int64(n)
	return n, err
}

func (f *logFile) open() error {
	if f.file != nil {
		return nil
	}
	file, err := appendToLog(f.path)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file = file
	f.size = info.Size()
	return nil
}

func (f *logFile) rotate() error {
	if err := f.Close(); err != nil {
		return err
	}
	dir := filepath.Dir(f.path)
	for _, older := range olderLogs(dir) {
		_ = os.Remove(older) // One that stays costs only space.
	}
	if err := os.Rename(f.path, filepath.Join(dir, olderLogName)); err != nil {
		return err
	}
	return f.open()
}

func (f *logFile) Close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	f.file = nil
	return err
}

func appendToLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// olderLogs returns the paths of the logs that were set aside, the oldest first.
func olderLogs(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), olderLogPrefix) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
