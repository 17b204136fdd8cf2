// Package script runs a lump's functions: JavaScript and TypeScript in an
// embedded engine, and any other executable as a child process.
//
// An [Engine] turns modules, inline code and expressions into a [Func], whose
// methods adapt it to the function types of steps and contexts. What a function
// returns comes back as a document.Node, the tree that YAML gives too.
package script

import (
	"cmp"
	"context"
	_ "embed" // for the type declarations
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/steps"
)

// Types is the TypeScript declarations of a lump's functions and of the built-in
// Lumpcode packages, to be saved as lump.d.ts.
//
//go:embed lump.d.ts
var Types string

// An Engine holds the functions of one lump. Set its fields before the first
// call of a function; from then on it is safe for concurrent use.
type Engine struct {
	// Root is the project root, where relative paths start.
	Root string
	// Console gets what functions print where no context has a log.
	Console io.Writer
	// Timeout bounds a function that belongs to no step: 30 minutes by default.
	Timeout time.Duration
	// Shared gives all contexts one JavaScript runtime, so that a module's
	// variables last from one to the next. Otherwise each has its own.
	Shared bool
	// QuietStdin leaves a command's stdin empty if one of its arguments holds the prompt.
	QuietStdin bool
	// Warn, if not nil, hears of what a function asks for and does not get.
	Warn func(message string)
	// EnvChanged, if not nil, hears of each variable that a function changes in process.env.
	EnvChanged func(name string)
	// Host holds further functions for the built-in packages. Each takes and
	// returns JSON data.
	Host map[string]HostFunc

	// memoryLimit, if not 0, takes the place of defaultMemoryLimit.
	memoryLimit float64

	// mu guards the fields below.
	mu       sync.Mutex
	main     *vm                 // loads modules and runs discovery
	programs map[string]*program // by the name that stack traces show
	modules  map[string]*program // by path
}

// A HostFunc is a Go function that a built-in package calls. Outside a run, call is nil.
type HostFunc func(ctx context.Context, call *steps.Call, args *document.Node) (any, error)

// IsModule reports whether a path names JavaScript or TypeScript.
func IsModule(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}, filepath.Ext(path))
}

// Import runs a module and returns its exports, as a mapping.
func (e *Engine) Import(ctx context.Context, path string) (*document.Node, error) {
	e.mu.Lock()
	p := e.modules[path]
	e.mu.Unlock()
	if p == nil {
		var err error
		p, err = e.compile(entry{path: path})
		if err != nil {
			return nil, err
		}
	}
	return e.exports(ctx, p)
}

// Inline compiles the text of a node: a function, or a module with a default
// export. Its imports start at dir.
func (e *Engine) Inline(ctx context.Context, code *document.Node, dir string) (*Func, error) {
	p, err := e.compile(entry{path: filepath.Join(dir, "inline.ts"), inline: code})
	if err != nil {
		return nil, err
	}
	exports, err := e.exports(ctx, p)
	if err != nil {
		return nil, err
	}
	if f := FuncOf(exports.Get("default")); f != nil {
		return f, nil
	}
	return nil, code.Pos.Errorf("inline JavaScript must be a function, such as ({context}) => context.name")
}

// Expression compiles a JavaScript expression, which sees state, context, vars,
// result and ok.
func (e *Engine) Expression(code *document.Node) (*Func, error) {
	names := "context, vars, result, ok"
	if strings.Contains(code.Text, "state") {
		// A plan marks a step as uncertain if its expression takes the state, so an
		// expression that never mentions the state does not take it.
		names += ", contextRunState: state"
	}
	p := &program{entry: entry{inline: code}}
	if err := e.link(p, fmt.Sprintf("(() => ({%s}) => (%s\n))", names, code.Text)); err != nil {
		return nil, code.Pos.Errorf("this is not a JavaScript expression: %v", err)
	}
	return &Func{engine: e, program: p, pos: code.Pos}, nil
}

// Executable returns a function that runs a program, with its arguments as JSON
// on stdin and its result as JSON on stdout.
func (e *Engine) Executable(path string) *Func {
	return &Func{engine: e, executable: path, pos: document.Pos{Source: &document.Source{Name: e.display(path)}}}
}

// FuncOf returns the function that a node stands for, or nil.
func FuncOf(n *document.Node) *Func {
	if n == nil || n.Kind != document.Func {
		return nil
	}
	f, _ := n.Ref.(*Func)
	return f
}

func (e *Engine) exports(ctx context.Context, p *program) (*document.Node, error) {
	ctx, cancel := e.bounded(ctx)
	defer cancel()
	whole := &Func{engine: e, program: p, pos: p.start(e)}
	v := e.mainVM()
	var n *document.Node
	err := v.enter(ctx, &activation{fn: whole}, func() {
		n = v.toNode(v.module(p), whole)
	})
	if err != nil {
		return nil, err
	}
	return n, nil
}

func (e *Engine) warn(message string) {
	if e.Warn != nil {
		e.Warn(message)
	}
}

func (e *Engine) maxMemory() float64 { return cmp.Or(e.memoryLimit, defaultMemoryLimit) }

func (e *Engine) mainVM() *vm {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.main == nil || e.main.isLost() {
		e.main = newVM(e)
	}
	return e.main
}

// bounded returns the context of a function that belongs to no step. While a lump
// is being loaded there is no launcher yet, and the engine's own Timeout holds.
func (e *Engine) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	launcher := proc.LauncherOf(ctx)
	launcher.Timeout = cmp.Or(launcher.Timeout, e.Timeout)
	return proc.WithTimeout(proc.WithLauncher(ctx, launcher), launcher.Timeout)
}

// abs resolves a path from the project root.
func (e *Engine) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(e.Root, path)
}

// display names a file for messages.
func (e *Engine) display(path string) string {
	if rel, ok := inside(e.Root, path); ok {
		return rel
	}
	return path
}

func inside(dir, path string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}
