package merging

import (
	"context"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Change is a path that differs between two trees.
type Change struct {
	Path string
	// From and To are its objects, and FromMode and Mode their modes. Where a tree
	// lacks the path, they are all zeros.
	From, To, FromMode, Mode string
}

func isAbsent(object string) bool { return strings.Trim(object, "0") == "" }

// IsRemoval reports whether the path is gone afterwards.
func (c Change) IsRemoval() bool { return isAbsent(c.To) }

// IsPlainFile reports whether the path is a file afterwards, and no link.
func (c Change) IsPlainFile() bool { return strings.HasPrefix(c.Mode, "100") }

// WasPlainFile reports whether it was one before.
func (c Change) WasPlainFile() bool { return strings.HasPrefix(c.FromMode, "100") }

// IsExecutable reports whether the path is a program afterwards.
func (c Change) IsExecutable() bool { return c.Mode == executableMode }

// ChangesExecutable reports whether the path is a file that has become a program, or is one no more.
func (c Change) ChangesExecutable() bool {
	return c.IsPlainFile() && c.IsExecutable() != (c.FromMode == executableMode)
}

// IsSubmodule reports whether the path is one afterwards.
func (c Change) IsSubmodule() bool { return c.Mode == submoduleMode }

// WasSubmodule reports whether it was one before.
func (c Change) WasSubmodule() bool { return c.FromMode == submoduleMode }

const (
	submoduleMode  = "160000"
	executableMode = "100755"
)

// Paths returns the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Span is two commits to compare.
type Span struct{ From, To string }

// Changes returns what differs in each span, from one git process. A rename is two changes.
func (m *Merger) Changes(ctx context.Context, spans ...Span) ([][]Change, error) {
	if len(spans) == 0 {
		return nil, nil
	}
	var input strings.Builder
	for _, span := range spans {
		input.WriteString(span.To + " " + span.From + "\n")
	}
	var all [][]Change
	var reader changeReader
	err := m.git.WithInput(input.String()).Records(ctx, func(record []byte) {
		switch change, kind := reader.read(string(record)); kind {
		case heading:
			all = append(all, nil)
		case lastOfChange:
			all[len(all)-1] = append(all[len(all)-1], change)
		}
	}, "diff-tree", "--stdin", "--always", git.AllSubmodules, "-r", "-z", "--no-renames", "--no-abbrev")
	return all, err
}

// Differences returns what differs between two trees.
func (m *Merger) Differences(ctx context.Context, from, to string) ([]Change, error) {
	return ListChanges(ctx, m.git, "diff-tree", git.AllSubmodules, from, to)
}

// ListChanges returns what diff-tree, diff-index or diff-files finds. A rename is two changes.
func ListChanges(ctx context.Context, g git.Runner, command string, args ...string) ([]Change, error) {
	var changes []Change
	var reader changeReader
	err := g.Records(ctx, func(record []byte) {
		if change, kind := reader.read(string(record)); kind == lastOfChange {
			changes = append(changes, change)
		}
	}, append([]string{command, "-r", "-z", "--no-renames", "--no-abbrev"}, args...)...)
	return changes, err
}

// changeReader reads git's raw diff, in which a change is two records:
// ":mode mode object object status", and then the path.
type changeReader struct{ fields []string }

type recordKind int

const (
	heading recordKind = iota
	firstOfChange
	lastOfChange
)

func (r *changeReader) read(record string) (Change, recordKind) {
	switch {
	case r.fields != nil:
		change := Change{Path: record, FromMode: r.fields[0], Mode: r.fields[1], From: r.fields[2], To: r.fields[3]}
		r.fields = nil
		return change, lastOfChange
	case strings.HasPrefix(record, ":"):
		r.fields = strings.Fields(record[1:])
		return Change{}, firstOfChange
	}
	return Change{}, heading
}

// Renames returns the new path of each file that was renamed between two commits.
func (m *Merger) Renames(ctx context.Context, span Span) (map[string]string, error) {
	fields, err := m.git.List(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", span.From, span.To)
	renames := map[string]string{}
	for ; len(fields) >= 3; fields = fields[3:] {
		renames[fields[1]] = fields[2]
	}
	return renames, err
}
