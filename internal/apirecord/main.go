// Apirecord keeps a record of the exported API of packages, as text that a
// reviewer can read: one promise a line. A change is compatible if every line still holds.
//
// Usage:
//
//	apirecord check|update RECORD PACKAGE...
package main

import (
	"context"
	"errors"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "apirecord:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) < 3 || args[0] != "check" && args[0] != "update" {
		return errors.New("usage: apirecord check|update RECORD PACKAGE [PACKAGE]")
	}
	record := args[1]
	module, packages, err := load(ctx, args[2:])
	if err != nil {
		return err
	}
	now := promises(module, packages)
	if args[0] == "update" {
		return os.WriteFile(record, []byte(strings.Join(now, "\n")+"\n"), 0o666)
	}
	data, err := os.ReadFile(record)
	if err != nil {
		return err
	}
	recorded := strings.FieldsFunc(string(data), func(c rune) bool { return c == '\n' || c == '\r' })
	broken := slices.DeleteFunc(slices.Clone(recorded), func(line string) bool {
		// A method whose receiver changed from a pointer to a value can still be called
		// on the pointer, so that change breaks no one.
		return slices.Contains(now, line) || slices.Contains(now, strings.Replace(line, " method *", " method ", 1))
	})
	added := slices.DeleteFunc(now, func(line string) bool { return slices.Contains(recorded, line) })
	for _, line := range broken {
		_, _ = fmt.Fprintln(out, "-", line)
	}
	for _, line := range added {
		_, _ = fmt.Fprintln(out, "+", line)
	}
	if len(broken) > 0 {
		return fmt.Errorf(`the lines marked "-" in %s no longer hold, which breaks importers; keep them, or, if that is meant, run ".ci/api update"`, record)
	}
	if len(added) > 0 {
		_, _ = fmt.Fprintln(out, `These additions are compatible; ".ci/api update" records them.`)
	}
	return nil
}

// load reads packages from what the compiler exports.
func load(ctx context.Context, patterns []string) (module string, packages []*types.Package, err error) {
	args := []string{"list", "-export", "-f", "{{.Module.Path}} {{.ImportPath}} {{.Export}}"}
	list := exec.CommandContext(ctx, "go", append(args, patterns...)...)
	list.Stderr = os.Stderr
	listed, err := list.Output()
	if err != nil {
		return "", nil, fmt.Errorf("go list: %w", err)
	}
	files := map[string]string{}
	open := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", open)
	for line := range strings.Lines(string(listed)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		module = fields[0]
		path := fields[1]
		files[path] = fields[2]
		p, err := compiled.Import(path)
		if err != nil {
			return "", nil, err
		}
		packages = append(packages, p)
	}
	return module, packages, nil
}
