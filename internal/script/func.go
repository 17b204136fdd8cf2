package script

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/steps"
)

// A Func is one of the user's functions. One that a module exports is safe for
// concurrent use; one that a function returned belongs to that context's run.
type Func struct {
	engine *Engine
	pos    document.Pos

	executable string

	program *program
	path    []string // from the program's exports

	// A function that was made at run time lives in one runtime.
	home         *vm
	value, owner *goja.Object
}

// Files returns the paths of the user's own files that hold the function's code.
func (f *Func) Files() []string {
	switch {
	case f.executable != "":
		return []string{f.executable}
	case f.program != nil:
		return f.program.files
	}
	return nil
}

func (f *Func) isModule() bool { return f.home == nil && f.path == nil && f.program.sourceMap != nil }

// resolve returns the function in a runtime, and the object that it is a method of.
func (f *Func) resolve(v *vm) (this, fn goja.Value) {
	this = goja.Undefined()
	if f.home != nil {
		if f.home.isLost() {
			panic(abort{errLost})
		}
		if f.home != v {
			panic(abort{f.pos.Errorf("a function that was made while listing contexts cannot be called in one")})
		}
		if f.owner != nil {
			this = f.owner
		}
		return this, f.value
	}
	fn = v.module(f.program)
	for _, key := range f.path {
		object, ok := fn.(*goja.Object)
		if !ok {
			return this, goja.Undefined()
		}
		this, fn = object, object.Get(key)
	}
	return this, fn
}

// An invocation is a request to call a function.
type invocation struct {
	call *steps.Call // nil outside a run
	args Args
	pure bool // as in activation
	// keep, if set, takes the result in JavaScript, where it may become part of
	// the state, and returns what is left for Go.
	keep func(v *vm, result goja.Value) goja.Value
}

// Call calls the function with the given arguments. With a steps.Call, it also
// gets all that is known at that step.
func (f *Func) Call(ctx context.Context, call *steps.Call, args Args) (*document.Node, error) {
	return f.invoke(ctx, invocation{call: call, args: args})
}

func (f *Func) invoke(ctx context.Context, in invocation) (*document.Node, error) {
	a := &activation{fn: f, call: in.call, pure: in.pure}
	if in.call == nil {
		var cancel context.CancelFunc
		ctx, cancel = f.engine.bounded(ctx)
		defer cancel()
	} else {
		in.args = argsOf(in.call, in.args)
	}
	if f.executable != "" {
		return f.exec(ctx, in)
	}
	var v *vm
	if in.call == nil {
		v = f.engine.mainVM()
	} else {
		a.session = f.engine.sessionOf(in.call.Run)
		v = a.session.vm
	}
	var result *document.Node
	err := v.enter(ctx, a, func() { result = f.run(v, a, in) })
	if a.session != nil && ctx.Err() == nil {
		// The state is copied even if the function threw, so that teardowns see its changes.
		stateErr := v.enter(ctx, a, func() { v.outside(a.session.copyToGo) })
		if err == nil {
			err = stateErr
		}
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// run makes one call in a runtime that the caller has entered.
func (f *Func) run(v *vm, a *activation, in invocation) *document.Node {
	this, fn := f.resolve(v)
	if a.session != nil {
		in.args["contextRunState"] = a.session.stateArg(f)
	}
	value := v.applyOn(this, fn, v.toJS(in.args))
	for v.loop.awaited > 0 {
		v.turn(a.ctx)
	}
	if in.keep != nil {
		value = in.keep(v, value)
	}
	return v.toNode(value, f)
}

// exec calls a function that is a program.
func (f *Func) exec(ctx context.Context, in invocation) (*document.Node, error) {
	if in.call != nil {
		in.args["contextRunState"] = &in.call.Run.State
	}
	input, err := json.Marshal(in.args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.pos, err)
	}
	var stdout bytes.Buffer
	stdin, argv := string(input)+"\n", []string{f.executable}
	var stderr string
	if in.call != nil {
		var result steps.Result
		result, err = in.call.Exec(ctx, steps.Process{Argv: argv, Stdin: &stdin, Stdout: &capped{to: &stdout}, InPreview: !in.pure})
		stderr = result.Stderr
	} else {
		clip := &proc.Clip{Tail: 2000}
		cmd := proc.Cmd{Argv: argv, Dir: f.engine.Root, Stdin: stdin, Stdout: &capped{to: &stdout}, Stderr: clip}
		err = proc.LauncherOf(ctx).Run(ctx, cmd)
		stderr = clip.String()
	}
	if err != nil {
		tail := stderr[max(0, len(stderr)-2000):]
		return nil, fmt.Errorf("%s: %w%s", f.pos, err, strings.TrimRight("\n"+tail, "\n"))
	}
	if len(bytes.TrimSpace(stdout.Bytes())) == 0 {
		return &document.Node{Pos: f.pos}, nil
	}
	src, err := document.Decode("the output of "+f.pos.String(), stdout.Bytes())
	if err != nil {
		return nil, err
	}
	return document.ParseJSON(src)
}

// maxOutput is the most that is kept of what a function's child prints, or a server sends it.
const maxOutput = 256 << 20

// capped keeps memory bounded when there is output without end.
type capped struct {
	to      io.Writer
	written int
}

func (c *capped) Write(p []byte) (int, error) {
	c.written += len(p)
	if c.written > maxOutput {
		return 0, fmt.Errorf("the output is past the limit of %d MiB", maxOutput>>20)
	}
	return c.to.Write(p)
}

// wrong reports a result of the wrong shape.
func (f *Func) wrong(result *document.Node, want string) error {
	return f.pos.Errorf("the function returned %s; it must return %s", result.Describe(), want)
}

// argsOf adds all that is known at a step to args.
func argsOf(c *steps.Call, more Args) Args {
	r := c.Run
	args := Args{
		"context":             contextArg(r.Context),
		"currentContextIndex": r.Index,
		"contextList": lazy(func() any {
			list := make([]any, len(r.Contexts))
			for i, c := range r.Contexts {
				list[i] = contextArg(c)
			}
			return list
		}),
		"lumpVariables": object(r.Variables),
		"stepVariables": object(c.Variables),
		"prompt":        c.Prompt,
		"projectRoot":   r.ProjectRoot,
		"workspacePath": r.Workspace,
		"branchName":    r.Branch,
		"baseBranch":    r.BaseBranch,
		"stepIndex": lazy(func() any {
			if index := c.Index(); len(index) != 1 {
				return index
			}
			return c.Index()[0]
		}),
	}
	for key, value := range more {
		args[key] = value
	}
	return args
}

func contextArg(c steps.Context) Args { return Args{"name": c.Name, "variables": object(c.Variables)} }

// object keeps a nil map from becoming null.
func object(m map[string]any) Args {
	if m == nil {
		return Args{}
	}
	return m
}
