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
	"sync"
	"time"
)

func (c Control) logPath() string { return c.path("worker.log") }

// logWriter starts each line with the time. It drops errors, since a run is
// worth more than its log.
type logWriter struct {
	mu      sync.Mutex
	file    io.WriteCloser
	echo    io.Writer
	midLine bool
}

func openLog(path string, echo io.Writer) *logWriter {
	return &logWriter{file: &logFile{path: path}, echo: echo}
}

func (l *logWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(p)
	return len(p), nil
}

func (l *logWriter) write(p []byte) {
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
}

// printf logs a line of the worker's own.
func (l *logWriter) printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.midLine {
		l.write([]byte("\n"))
	}
	l.write(fmt.Appendf(nil, "worker: "+format+"\n", args...))
}

func (l *logWriter) close() { _ = l.file.Close() }

// labelledLines passes on whole lines with a label, so that several jobs can share the log.
type labelledLines struct {
	to      io.Writer
	label   string
	pending []byte
}

func (l *labelledLines) Write(p []byte) (int, error) {
	const longestLine = 64 << 10
	for part := range bytes.Lines(p) {
		l.pending = append(l.pending, part...)
		if bytes.HasSuffix(part, []byte("\n")) || len(l.pending) > longestLine {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *labelledLines) flush() {
	if len(l.pending) > 0 {
		_, _ = fmt.Fprintf(l.to, "%s%s\n", l.label, bytes.TrimSuffix(l.pending, []byte("\n")))
		l.pending = l.pending[:0]
	}
}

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
