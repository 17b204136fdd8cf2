package contexts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/template"
)

// List yields the given contexts. The File of one is kept only if the base
// commit has it.
func List(list ...Context) Source {
	return func(_ context.Context, in Input) ([]Context, error) {
		copies := slices.Clone(list)
		for i := range copies {
			copies[i].Variables = maps.Clone(copies[i].Variables)
		}
		return withExistingFiles(in, "list: it has no rows", copies), nil
	}
}

// withExistingFiles clears each File that the base commit lacks. If the list is
// empty, it warns with whenEmpty.
func withExistingFiles(in Input, whenEmpty string, list []Context) []Context {
	if len(list) == 0 {
		in.warnf("%s", whenEmpty)
	}
	for i := range list {
		c := &list[i]
		c.File = strings.TrimSuffix(fromRoot(c.File), "/")
		if c.File != "" && !hasFile(in.Tree.Paths(), c.File) && !hasFolder(in.Tree.Paths(), c.File) {
			c.File = ""
		}
	}
	return list
}

// ListFile yields the rows of a .yaml, .json, .jsonl, .csv, .tsv or .txt file on
// disk. A relative path starts at the project root.
//
// A row is a string, which becomes the variable ITEM; a mapping or table row
// with a name, whose keys become variables; or {name, variables, options}.
func ListFile(path string) Source {
	return func(_ context.Context, in Input) ([]Context, error) {
		format, err := rows.FormatOf(path)
		if err != nil {
			return nil, err
		}
		file, name := path, path
		if !filepath.IsAbs(path) {
			file = filepath.Join(in.Root, path)
		} else if rel, err := filepath.Rel(in.Root, path); err == nil && filepath.IsLocal(rel) {
			name = rel
		}
		src, err := document.Read(file, name, rows.MaxBytes)
		if err != nil {
			return nil, err
		}
		return parseRows(in, src, format, "list: "+name+" has no rows")
	}
}

// NameFrom makes a source from [ListFile] or [Run] take each row's name from this
// column or key, in place of "name".
func (s Source) NameFrom(key string) Source {
	return func(ctx context.Context, in Input) ([]Context, error) {
		in.nameKey = rows.NameKey(strings.TrimSpace(key))
		return s(ctx, in)
	}
}

func parseRows(in Input, src *document.Source, format rows.Format, whenEmpty string) ([]Context, error) {
	parsed, err := rows.Parse(src, format, in.nameKey)
	if err != nil {
		return nil, err
	}
	list := make([]Context, len(parsed))
	for i, row := range parsed {
		list[i] = Context(row)
	}
	return withExistingFiles(in, whenEmpty, list), nil
}

// Run yields the rows that a shell script prints: lines, JSON or JSON Lines.
// The script runs in the project root, and may use the lump's variables.
func Run(script string) Source {
	return func(ctx context.Context, in Input) ([]Context, error) {
		if !in.AtBase {
			in.warnf("run: the script lists contexts from this checkout, which is not at the base commit")
		}
		output, stderr, err := outputOf(ctx, in, script)
		if _, exited := errors.AsType[*proc.ExitError](err); exited {
			err = explainExit(err, stderr)
		}
		subject := rows.SubjectOf(ctx)
		if err != nil {
			return nil, fmt.Errorf("the script that lists the %s failed: %w", subject.Plural, err)
		}
		src, err := document.Decode("the output of "+subject.Key+".run", output)
		if err != nil {
			return nil, err
		}
		return parseRows(in, src, rows.Output, "run: the script printed no rows")
	}
}

func explainExit(err error, stderr []byte) error {
	tail := &proc.Clip{Tail: 2000}
	_, _ = tail.Write(stderr)
	if said := strings.TrimSpace(tail.String()); said != "" {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return fmt.Errorf(`%w; if that only means "nothing found", as for grep, end the script with "|| true"`, err)
}

// outputOf runs a script. With a *proc.ExitError, it still returns what that printed.
func outputOf(ctx context.Context, in Input, script string) (stdout, stderr []byte, err error) {
	parsed, err := template.ParseScript(script)
	if err != nil {
		return nil, nil, err
	}
	script, env, err := parsed.Expand(in.lookup(in.builtIns()))
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out, errOut := &listBuffer{stop: cancel}, &listBuffer{stop: cancel}
	err = in.launcher(ctx).Run(ctx, proc.Cmd{
		Script: script,
		Dir:    in.Root,
		Env:    slices.Concat(env, in.Env),
		Stdout: out,
		Stderr: errOut,
	})
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	return bytes.Join(out.chunks, nil), bytes.Join(errOut.chunks, nil), err
}

// launcher returns the lump's launcher for a script. The engine copies its shell and
// environment into the Input, where a Source around this one may change them.
func (in Input) launcher(ctx context.Context) proc.Launcher {
	launcher := proc.LauncherOf(ctx)
	launcher.Shell = in.Shell
	launcher.Scope = nil
	return launcher
}

// listBuffer collects output and stops the script at the limit. Chunks spare
// it the copies of a growing buffer.
type listBuffer struct {
	chunks [][]byte
	size   int
	stop   context.CancelCauseFunc
}

func (b *listBuffer) Write(p []byte) (int, error) {
	b.size += len(p)
	if b.size > rows.MaxBytes {
		b.stop(fmt.Errorf("it printed more than the limit of %d MiB", rows.MaxBytes>>20))
		return 0, io.ErrShortWrite
	}
	b.chunks = append(b.chunks, bytes.Clone(p))
	return len(p), nil
}
