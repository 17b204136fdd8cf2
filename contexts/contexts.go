// Package contexts finds the units of a lump's work and puts them in order.
// It knows no git: a [Tree] stands for the base commit.
//
// A [Source] such as [Files], [Paths] or [ListFile] yields contexts, filters
// such as [Source.Exclude] wrap it, and [Order] checks and sorts the result.
package contexts

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/template"
)

// maxContexts is the most contexts that one lump may have.
const maxContexts = 1_000_000

var errTooMany = fmt.Errorf("more than the limit of %d contexts; narrow the source or split the lump", maxContexts)

// A Context is one unit of a lump: a file, a module, a ticket.
type Context struct {
	Name string
	// Variables are strings, numbers and booleans.
	Variables map[string]any
	// Priority orders contexts, lowest first.
	Priority float64
	// DependsOn names contexts, or "otherLump/context", that come first.
	DependsOn []string
	// File is the context's first file or folder, if it has one.
	File string
	// FormerName, if set, is another name under which its markers count. A line that
	// a tool printed in colour, or in git's quotes, once had those in its name.
	FormerName string
}

// A Tree is the files of the base commit.
type Tree interface {
	// Paths lists every file, sorted. The caller does not change the slice.
	Paths() []string
	// ReadFiles calls each for the given files. The content is valid only
	// during the call.
	ReadFiles(ctx context.Context, paths []string, each func(path string, content []byte) error) error
}

// Input is what a [Source] works from.
type Input struct {
	Tree Tree
	// Root is the project root, and AtBase whether the base commit is checked
	// out there.
	Root   string
	AtBase bool
	// Lump and LumpDir are the values of {LUMP} and {LUMP_DIR}.
	Lump    string
	LumpDir string
	// Variables are the lump's.
	Variables       map[string]any
	DiscoveryBranch string
	// Shell is the argv that a script is appended to, and Env what it adds to
	// the environment.
	Shell []string
	Env   []string
	// Warn, if set, is told of what deserves a look, such as the template or
	// filter that came up empty.
	Warn func(string)

	// nameKey is set by [Source.NameFrom].
	nameKey rows.NameKey
}

// A Source yields contexts with their names as they were found; [Order]
// encodes them. The caller may change the list and its maps of variables.
type Source func(ctx context.Context, in Input) ([]Context, error)

func (in Input) warnf(format string, args ...any) {
	if in.Warn != nil {
		in.Warn(fmt.Sprintf(format, args...))
	}
}

// lookup finds a placeholder among the lump's variables, and then among builtIns.
func (in Input) lookup(builtIns template.BuiltIns) template.Lookup {
	return func(name string) (string, bool) {
		if value, ok := in.Variables[name]; ok {
			return template.Text(value), true
		}
		return builtIns.Lookup(name)
	}
}

// builtIns returns the built-in placeholders as a script sees them.
func (in Input) builtIns() template.BuiltIns {
	return template.BuiltIns{Lump: in.Lump, LumpDir: in.LumpDir, ProjectRoot: in.Root}
}

// treeBuiltIns returns them for a glob or a path template. The paths of a Tree
// start at the project root, so the two folders are given from there.
func (in Input) treeBuiltIns() template.BuiltIns {
	builtIns := in.builtIns()
	builtIns.ProjectRoot = "."
	if dir, err := filepath.Rel(in.Root, in.LumpDir); err == nil {
		builtIns.LumpDir = dir
	}
	return builtIns
}

// EncodeName gives the name under which a context is recorded. ASCII letters,
// digits and _ . / @ + - stay, and any other byte is percent-encoded.
func EncodeName(raw string) string {
	i := 0
	for i < len(raw) && staysInName(raw[i]) {
		i++
	}
	if i == len(raw) {
		return raw
	}
	const hex = "0123456789ABCDEF"
	name := []byte(raw[:i])
	for _, c := range []byte(raw[i:]) {
		if staysInName(c) {
			name = append(name, c)
		} else {
			name = append(name, '%', hex[c>>4], hex[c&15])
		}
	}
	return string(name)
}

func staysInName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("_./@+-", c) >= 0
}
