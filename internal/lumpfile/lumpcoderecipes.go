package lumpfile

import (
	"context"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

// roundArgs tells a function of a loop which round it is in.
func roundArgs(call *steps.Call) script.Args {
	round := recipes.RoundOf(call)
	args := script.Args{"currentIteration": round.Number, "prevValidateCommandResult": nil, "prevValidateCommandDescriptor": nil}
	if round.Number > 0 {
		args["prevValidateCommandResult"] = script.ResultArgs(round.Previous)["commandResult"]
		args["prevValidateCommandDescriptor"] = call.Run.Value(lastVerifier{})
	}
	return args
}

// lastVerifier is the key under which a run keeps what its verifier last ran.
type lastVerifier struct{}

// roundSteps is the steps of a loop. In JavaScript they may be a function of the round.
func roundSteps() value[[]steps.Step] {
	return value[[]steps.Step]{stepList().shape, func(r *reader, n *document.Node) []steps.Step {
		f := script.FuncOf(n)
		if f == nil {
			return stepList().read(r, n)
		}
		return []steps.Step{{Source: n.Pos.String(), StepsFn: func(ctx context.Context, call *steps.Call) ([]steps.Step, error) {
			return f.StepsWith(ctx, call, roundArgs(call), r.returnedSteps)
		}}}
	}}
}

// verifier is a command line. In JavaScript it may be a commandFn.
func verifier() value[steps.Command] {
	return value[steps.Command]{commandLine().shape, func(r *reader, n *document.Node) steps.Command {
		f := script.FuncOf(n)
		if f == nil {
			return commandLine().read(r, n)
		}
		return verifierFunc{f}
	}}
}

// A verifierFunc is a commandFn that is also told the round.
type verifierFunc struct{ fn *script.Func }

func (v verifierFunc) Run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	result, described, err := v.fn.RunWith(ctx, call, roundArgs(call))
	if described != nil {
		call.Run.SetValue(lastVerifier{}, described.Value())
	}
	return result, err
}

// CommandLine tells a plan what the check would start.
func (v verifierFunc) CommandLine(ctx context.Context, call *steps.Call) (string, error) {
	return v.fn.CommandLineWith(ctx, call, roundArgs(call))
}

// judgeKey is Lumpcode's way to decide whether a check passed.
func judgeKey(g *recipes.RetryUntilGreen) key {
	return key{name: "isValidationCommandResultOk", read: func(r *reader, n *document.Node) {
		f := function().read(r, n)
		g.Judge = func(ctx context.Context, call *steps.Call, result steps.Result) (bool, error) {
			args := script.ResultArgs(result)
			args["currentIteration"] = recipes.RoundOf(call).Number
			return f.Test(ctx, call, args)
		}
	}}
}
