package script

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// A StepReader makes steps of what a function returned.
type StepReader func(context.Context, *document.Node) ([]steps.Step, error)

// Text calls a function that must return a string, such as a promptFn.
func (f *Func) Text(ctx context.Context, call *steps.Call, args Args) (string, error) {
	result, err := f.Call(ctx, call, args)
	if err != nil {
		return "", err
	}
	if result.Kind != document.Scalar || result.Plain {
		return "", f.wrong(result, "a string")
	}
	return result.Text, nil
}

// Prompt is the function as a promptFn.
func (f *Func) Prompt(ctx context.Context, call *steps.Call) (string, error) {
	return f.Text(ctx, call, nil)
}

// Branch is the function as a branchFn. It runs before any context has a state.
func (f *Func) Branch(ctx context.Context, call *steps.Call) (string, error) {
	states := make([]any, len(call.Run.Contexts))
	for i := range states {
		states[i] = Args{}
	}
	return f.Text(ctx, call, Args{"contextRunStateList": states})
}

// Steps is the function as a stepsFn.
func (f *Func) Steps(read StepReader) steps.TreeFunc {
	return func(ctx context.Context, call *steps.Call) ([]steps.Step, error) {
		return f.StepsWith(ctx, call, nil, read)
	}
}

// StepsWith calls a function that returns steps.
func (f *Func) StepsWith(ctx context.Context, call *steps.Call, args Args, read StepReader) ([]steps.Step, error) {
	result, err := f.Call(ctx, call, args)
	if err != nil {
		return nil, err
	}
	return read(ctx, result)
}

// PostCommand is the function as a postCommandExecFn.
func (f *Func) PostCommand(read StepReader) func(context.Context, *steps.Call, steps.Result) ([]steps.Step, error) {
	return func(ctx context.Context, call *steps.Call, result steps.Result) ([]steps.Step, error) {
		return f.StepsWith(ctx, call, ResultArgs(result), read)
	}
}

// ResultArgs tells a function how a command went.
func ResultArgs(result steps.Result) Args {
	return Args{"commandResult": cmp.Or(result.Output, result.Stderr), "commandSucceeded": result.OK()}
}

// Run makes the function a steps.Command, as a commandFn.
func (f *Func) Run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	result, _, err := f.RunWith(ctx, call, nil)
	return result, err
}

// ReportsUsage tells a budget that the spend of a commandFn is unknown.
func (*Func) ReportsUsage() bool { return false }

// RunWith calls a commandFn and runs the command that it describes, if any.
func (f *Func) RunWith(ctx context.Context, call *steps.Call, args Args) (steps.Result, *document.Node, error) {
	described, err := f.Call(ctx, call, args)
	if err != nil {
		return steps.Result{ExitCode: -1}, nil, err
	}
	if described.Kind == document.Null {
		return steps.Result{Skipped: true}, described, nil
	}
	p, ok := processOf(described)
	if !ok {
		return steps.Result{ExitCode: -1}, nil, f.wrong(described, "nothing, or {executable, args, env} with a string, a list of strings and a mapping of strings")
	}
	if f.engine.QuietStdin && holdsPrompt(p.Argv[1:], call.Prompt) {
		p.Stdin = new("")
	}
	result, err := call.Exec(ctx, p)
	return result, described, err
}

// holdsPrompt reports whether one of a command's arguments passes the prompt. A short
// prompt may be part of an argument by chance, so it must be all of it, or a flag's value.
func holdsPrompt(args []string, prompt string) bool {
	const tooLongForChance = 20
	prompt = strings.TrimSpace(prompt)
	return prompt != "" && slices.ContainsFunc(args, func(arg string) bool {
		if len(prompt) >= tooLongForChance {
			return strings.Contains(arg, prompt)
		}
		flag, value, _ := strings.Cut(arg, "=")
		return strings.TrimSpace(arg) == prompt || strings.HasPrefix(flag, "-") && strings.TrimSpace(value) == prompt
	})
}

// CommandLine tells a plan what the function, as a commandFn, would start. It is
// stopped at its first write or child.
func (f *Func) CommandLine(ctx context.Context, call *steps.Call) (string, error) {
	return f.CommandLineWith(ctx, call, nil)
}

// CommandLineWith is CommandLine for a function that takes further arguments.
func (f *Func) CommandLineWith(ctx context.Context, call *steps.Call, args Args) (string, error) {
	described, err := f.invoke(ctx, invocation{call: call, args: args, pure: true})
	if err != nil {
		return "", err
	}
	p, _ := processOf(described)
	for i, word := range p.Argv {
		p.Argv[i] = words.Quote(word)
	}
	return strings.Join(p.Argv, " "), nil
}

func processOf(n *document.Node) (p steps.Process, ok bool) {
	executable := n.Get("executable")
	if executable == nil || executable.Text == "" {
		return p, false
	}
	p.Argv = []string{executable.Text}
	for _, pair := range n.Pairs {
		switch key, value := pair.Key.Text, pair.Value; {
		case key == "args" && value.Kind == document.List:
			for _, arg := range value.Items {
				if arg.Kind != document.Scalar {
					return p, false
				}
				p.Argv = append(p.Argv, arg.Text)
			}
		case key == "env" && value.Kind == document.Map:
			for _, entry := range value.Pairs {
				if entry.Value.Kind != document.Scalar && entry.Value.Kind != document.Null {
					return p, false
				}
				p.Env = append(p.Env, entry.Key.Text+"="+entry.Value.Text)
			}
		case key != "executable" && value.Kind != document.Null:
			return p, false
		}
	}
	return p, true
}

// discard ignores a result, which may be anything.
func discard(*vm, goja.Value) goja.Value { return goja.Undefined() }

// Teardown is the function as a hook whose result does not matter.
func (f *Func) Teardown(ctx context.Context, call *steps.Call) error {
	_, err := f.invoke(ctx, invocation{call: call, keep: discard})
	return err
}

// Workspace is the function as a hook around a branch. It may return
// {command}, a script to run.
func (f *Func) Workspace(ctx context.Context, call *steps.Call) error {
	strategy := "checkout"
	if call.Run.WorkspaceKind == "worktree" {
		strategy = "worktree"
	}
	result, err := f.Call(ctx, call, Args{"executionWorkspacePath": call.Run.ProjectRoot, "workspaceStrategy": strategy})
	if err != nil {
		return err
	}
	for _, p := range result.Pairs {
		if p.Key.Text != "command" {
			f.engine.warn(fmt.Sprintf("%s: the function returned the key %q, which has no effect; it may return {command: SCRIPT}", f.pos, p.Key.Text))
		}
	}
	script := result.Get("command")
	if script == nil || script.Text == "" {
		return nil
	}
	return steps.AsHook(steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
		return call.Exec(ctx, steps.Process{Script: script.Text})
	}))(ctx, call)
}

// Setup is the function as a setup. The contextRunState that it returns becomes
// the state, or with keys, each of those keys of the state.
func (f *Func) Setup(keys ...string) steps.Hook {
	const want = "nothing, or {contextRunState: {…}}"
	keep := func(v *vm, result goja.Value) goja.Value {
		s := v.now.session
		object, ok := result.(*goja.Object)
		if !ok || object.Get("contextRunState") == nil {
			return result
		}
		value := object.Get("contextRunState")
		state, isObject := value.(*goja.Object)
		switch {
		case len(keys) > 0:
			for _, key := range keys {
				v.define(s.state(), key, value)
			}
		case isObject && state.ClassName() == "Object":
			s.adopt(state)
		default:
			return result
		}
		return goja.Undefined()
	}
	return func(ctx context.Context, call *steps.Call) error {
		result, err := f.invoke(ctx, invocation{call: call, pure: true, keep: keep})
		if err != nil {
			return err
		}
		// keep has taken a JavaScript function's state. A result that remains is
		// an executable's JSON, or has the wrong shape.
		switch state := result.Get("contextRunState"); {
		case result.Kind == document.Null, result.Kind == document.Map && len(result.Pairs) == 0:
		case state != nil && len(keys) > 0:
			for _, key := range keys {
				call.Run.State.Set(key, state.Value())
			}
		case state != nil && (state.Kind == document.Map || state.Kind == document.Null):
			for _, p := range state.Pairs {
				call.Run.State.Set(p.Key.Text, p.Value.Value())
			}
		default:
			return f.wrong(result, want)
		}
		return nil
	}
}

// Test calls a function and tells whether its result is truthy.
func (f *Func) Test(ctx context.Context, call *steps.Call, args Args) (bool, error) {
	result, err := f.invoke(ctx, invocation{call: call, args: args, keep: f.truthOf})
	return err == nil && isTrue(result), err
}

// truthOf turns a function's result into a boolean, by JavaScript's rules.
func (f *Func) truthOf(v *vm, result goja.Value) goja.Value {
	if _, callable := goja.AssertFunction(result); callable {
		panic(abort{f.pos.Errorf("this gives a function, which always counts as true; write the condition itself, such as: state.ready")})
	}
	return v.rt.ToValue(result.ToBoolean())
}

// isTrue reads what truthOf made, or what an executable printed as JSON.
func isTrue(result *document.Node) bool { return result.Text == "true" }

// If is an expression as a step's condition.
func (f *Func) If(ctx context.Context, call *steps.Call) (bool, error) {
	return f.Test(ctx, call, Args{"vars": merged(call.Run.Variables, call.Run.Context.Variables, call.Variables)})
}

// Assignment is an expression as the new value of a key of the state.
func (f *Func) Assignment(key string) steps.Assignment {
	return steps.Assignment{Key: key, Value: func(ctx context.Context, call *steps.Call, result steps.Result) (any, error) {
		args := Args{
			"vars":   merged(call.Run.Variables, call.Run.Context.Variables, call.Variables),
			"result": strings.TrimSuffix(result.Output, "\n"), "ok": result.OK(),
		}
		_, err := f.invoke(ctx, invocation{call: call, args: args, keep: func(v *vm, value goja.Value) goja.Value {
			v.define(v.now.session.state(), key, value)
			return goja.Undefined()
		}})
		value, _ := call.Run.State.Get(key)
		return value, err
	}}
}

func merged(layers ...map[string]any) Args {
	all := Args{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
