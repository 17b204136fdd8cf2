package lumpfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/document"
)

// A Daemon is one file of .lumpcode/daemons, which chooses lumps for the worker.
type Daemon struct {
	// File is its path from the project's root.
	File string
	// Branch is the one on which the file counts. "" stands for any.
	Branch string
	// Cron is its schedule, or "" for the worker's own.
	Cron           string
	MaxParallelRun int

	include, exclude []string
	disabled         bool
}

// Takes reports whether the daemon runs a lump.
func (d Daemon) Takes(lump string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, lump) }
	isIncluded := len(d.include) == 0 || slices.ContainsFunc(d.include, matches)
	return !d.disabled && isIncluded && !slices.ContainsFunc(d.exclude, matches)
}

// Daemons reads .lumpcode/daemons. An unknown key is a mistake, since a misspelt
// "exclude" would run the lumps that it is meant to stop.
func (p *Project) Daemons(ctx context.Context) ([]Daemon, error) {
	dir := filepath.Join(p.Root, ".lumpcode", "daemons")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := p.newLoader(ctx, dir)
	var daemons []Daemon
	for _, entry := range entries {
		if entry.IsDir() || !slices.Contains([]string{".json", ".yml", ".yaml"}, filepath.Ext(entry.Name())) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		root, err := p.parse(path)
		l.errs.Add(document.Pos{}, err)
		if root == nil {
			continue
		}
		d := Daemon{File: p.display(path)}
		r := l.reader(dir)
		r.key = entry.Name()
		r.fields(root, "a daemon's file", []key{
			bind("$schema", new(string), anyText(), ""),
			bind("discoveryBranch", &d.Branch, text(), ""),
			bind("include", &d.include, listOf(text()), ""),
			bind("exclude", &d.exclude, listOf(text()), ""),
			bind("disabled", &d.disabled, boolean(), ""),
			bind("cronSetup", &d.Cron, text(), ""),
			bind("maxParallelRun", &d.MaxParallelRun, count(), ""),
		})
		daemons = append(daemons, d)
	}
	return daemons, l.errs.Err()
}
