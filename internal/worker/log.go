package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (c Control) logPath() string { return c.path("worker.log") }

// logWriter starts each line with the time. It drops errors, since a run is
// worth more than its log. It takes one write at a time.
type logWriter struct {
	file    io.WriteCloser
	echo    io.Writer
	midLine bool
}

func openLog(path string, echo io.Writer) *logWriter {
	return &logWriter{file: &logFile{path: path}, echo: echo}
}

func (l *logWriter) Write(p []byte) (int, error) {
	var text []byte
	for line := range bytes.Lines(p) {
		if !l.midLine {
			text = time.Now().AppendFormat(text, time.DateTime+" ")
		}
		text = append(text, line...)
		l.midLine = line[len(line)-1] != '\n'
	}
	_, _ = l.file.Write(text)
	_, _ = l.echo.Write(text)
	return len(p), nil
}

// printf logs a line of the worker's own.
func (l *logWriter) printf(format string, args ...any) {
	if l.midLine {
		_, _ = io.WriteString(l, "\n")
	}
	_, _ = fmt.Fprintf(l, "worker: "+format+"\n", args...)
}

func (l *logWriter) close() { _ = l.file.Close() }

// Logs writes the log's last lines and then, with follow, all that is added until
// ctx ends. Its error is os.ErrNotExist if no worker has run.
func (c Control) Logs(ctx context.Context, out io.Writer, lines int, follow bool) error {
	file, err := os.Open(c.logPath())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	recent, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	all := slices.Collect(strings.Lines(string(c.olderLog()) + string(recent)))
	if _, err := io.WriteString(out, strings.Join(all[max(0, len(all)-lines):], "")); err != nil {
		return err
	}
	for follow && pause(ctx) {
		// The worker may rotate the log at any time. Looking for a new file before
		// reading the old one to its end means that no line is missed.
		next, err := c.newerLog(file)
		if err == nil {
			_, err = io.Copy(out, file)
		}
		if next != nil {
			_ = file.Close()
			file = next
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// olderLog returns what the last rotation set aside, if anything.
func (c Control) olderLog() []byte {
	paths := olderLogs(filepath.Dir(c.logPath()))
	if len(paths) == 0 {
		return nil
	}
	data, _ := os.ReadFile(paths[len(paths)-1])
	return data
}

// newerLog opens the log if a rotation has put another in the place of file.
func (c Control) newerLog(file *os.File) (*os.File, error) {
	old, err := file.Stat()
	if err != nil {
		return nil, err
	}
	now, err := os.Stat(c.logPath())
	if errors.Is(err, os.ErrNotExist) || err == nil && os.SameFile(old, now) {
		return nil, nil
	}
	return os.Open(c.logPath())
}
