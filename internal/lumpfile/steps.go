package lumpfile

import (
	"context"
	"fmt"
	"strings"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

// maxSteps is the most steps that one context may walk.
const maxSteps = 10_000

// bodyKeys say what a step does. A step has one of them.
func bodyKeys() []string {
	return []string{"prompt", "promptFile", "promptFn", "run", "steps", "stepsFn", "retryUntilGreen", "micromanage", "requireArtifact"}
}

// A stepDraft is a step whose keys are being read.
type stepDraft struct{ step steps.Step }

// table lists the bodies first, as each of them makes the step anew.
func (d *stepDraft) table() []key {
	s := &d.step
	return []key{
		bind("prompt", s, promptText(), "A prompt for the step's command."),
		bind("promptFile", s, promptFile(), "A file that holds the prompt."),
		handle("promptFn", function(), "A function that returns the prompt.", func(f *script.Func) { s.Prompt = f.Prompt }),
		bind("run", &s.Run, commandLine(), "A script, or a program and its arguments."),
		bind("steps", &s.Steps, stepList(), "A subtree."),
		bind("stepsFn", &s.StepsFn, convert(function(), func(r *reader, _ *document.Node, f *script.Func) steps.TreeFunc {
			return f.Steps(r.returnedSteps)
		}), "A function that returns a subtree."),
		bind("retryUntilGreen", s, retryUntilGreen(), "Walks steps, then verifies and fixes until the check passes."),
		bind("micromanage", s, micromanage(), "Drives an agent, turn by turn, until a verifier prints DONE."),
		handle("requireArtifact", templated(text()), "Fails unless this file exists.", func(path string) { *s = recipes.RequireArtifact(path) }),

		bind("name", &s.Name, text(), "The step's name in progress and errors."),
		handle("if", expression(), "A JavaScript expression; the step is skipped unless it holds.", func(f *script.Func) { s.If = f.If }),
		bind("command", &s.Command, commandName(), "The command that gets the prompts."),
		handle("commandFn", function(), "A function that returns {executable, args, env}, or nothing.", func(f *script.Func) { s.CommandFn = f }),
		merge("stepVariables", &s.Variables, entries(data()), "Variables of this step and its children."),
		merge("env", &s.Env, environment(), "Environment variables of this step and its children."),
		bind("timeout", &s.Timeout, duration(), "The time-out of each command and function."),
		handle("continueOnError", boolean(), "Lets the walk go on after the command fails.", func(yes bool) { s.ContinueOnError = &yes }),
		bind("check", &s.Check, boolean(), "Whether a repair runs this step again. By default, it does the scripts after the last prompt."),
		bind("save", &s.Save, stateKey(), "The key of the state that gets the result."),
		handle("set", entries(expression()), "Keys of the state, and JavaScript expressions for their values.", func(list []entry[*script.Func]) {
			for _, e := range list {
				s.Set = append(s.Set, e.value.Assignment(e.key.Text))
			}
		}),
		{"postCommandExecFn", "A function that runs after the command, and may return more steps.", function().shape, func(r *reader, n *document.Node) {
			s.PostCommand = function().read(r, n).PostCommand(r.stepsAfterCommand)
		}},
	}
}

func stateKey() value[string] {
	return convert(text(), func(r *reader, n *document.Node, key string) string {
		if rest, ok := strings.CutPrefix(key, "state."); ok {
			r.errs.Addf(n.Pos, "%q takes the key alone: write %q", r.key, rest)
		}
		return key
	})
}

func stepList() value[[]steps.Step] {
	one := &shape{Ref: "#/definitions/step"}
	return value[[]steps.Step]{anyOf(one, arrayOf(one)), func(r *reader, n *document.Node) []steps.Step {
		if len(n.AsList()) == 0 && !r.javascript {
			r.errs.Addf(n.Pos, "%q is empty; add a step", r.key)
		}
		// An empty subtree is still a subtree.
		list := []steps.Step{}
		for _, item := range n.AsList() {
			*r.stepCount++
			if *r.stepCount > maxSteps {
				if *r.stepCount == maxSteps+1 {
					r.errs.Addf(item.Pos, "more than the limit of %d steps in one context; split the lump", maxSteps)
				}
				break
			}
			step := r.step(item)
			step.Source = item.Pos.String()
			if len(present(item, "check")) > 0 && !step.Check && !r.running {
				r.loader.notChecks[step.Source] = true
			}
			list = append(list, step)
		}
		return list
	}}
}

func (r *reader) step(n *document.Node) steps.Step {
	if r.javascript {
		n = r.stepFromLumpcode(n)
	}
	if n.Kind == document.Scalar {
		return promptText().read(r, n)
	}
	if n.Kind != document.Map {
		r.errs.Addf(n.Pos, `a step is a prompt, or a mapping with a key such as "prompt" or "run", not %s`, n.Describe())
		return steps.Step{}
	}
	var names []string
	if variables := n.Get("stepVariables"); variables != nil {
		for _, p := range variables.Pairs {
			names = append(names, p.Key.Text)
		}
	}
	sub := r.defining(names...)
	if n.Get("if") != nil {
		sub.scope.need = someContext
	}
	var d stepDraft
	before := len(*r.errs)
	if len(n.Pairs) == 1 && strings.Contains(n.Pairs[0].Key.Text, " ") {
		r.errs.Addf(n.Pos, `YAML reads the ": " in this prompt as the end of a key; put the whole prompt in quotes`)
		return d.step
	}
	sub.fields(n, "a step", d.table())
	if _, named := d.step.Variables["model"]; named && r.loader.model != "" {
		d.step.Variables = withModel(d.step.Variables, r.loader.model)
	}
	r.atMostOne(n, "command", "commandFn")
	bodies := r.atMostOne(n, bodyKeys()...)
	if bodies == 0 && len(*r.errs) == before && len(present(n, "command", "commandFn", "set", "postCommandExecFn")) == 0 {
		r.errs.Addf(n.Pos, "this step does nothing; give it one of %s", strings.Join(bodyKeys(), ", "))
	}
	if keys := present(n, "command", "commandFn"); len(keys) > 0 && n.Get("run") != nil {
		r.errs.Addf(keys[0].Pos, `%q means nothing beside "run", which is the step's command`, keys[0].Text)
	}
	if keys := present(n, "check"); len(keys) > 0 && d.step.Check && mayPrompt(d.step) {
		r.errs.Addf(keys[0].Pos, `a step with a prompt cannot be a check; put "check" on the script that judges its work`)
	}
	return d.step
}

// returnedSteps is a script.StepReader. It runs with the lump, perhaps in
// several contexts at once.
func (r *reader) returnedSteps(ctx context.Context, n *document.Node) ([]steps.Step, error) {
	sub := *r
	sub.ctx = ctx
	sub.errs = &document.Errors{}
	sub.stepCount = new(0)
	sub.running = true
	sub.javascript = true
	if n.Kind == document.Scalar && n.Plain {
		return nil, n.Pos.Errorf("the function returned %s; it must return a step, a list of steps, or nothing", n.Text)
	}
	list := stepList().read(&sub, n)
	if err := sub.errs.Err(); err != nil {
		return nil, err
	}
	// The engine could not see these steps when it checked the budget before the run.
	if budget := r.loader.lump.Budget; budget.USD > 0 || budget.USDPerContext > 0 || budget.Tokens > 0 {
		if err := guard.CheckMetered(list); err != nil {
			return nil, fmt.Errorf("%w: %w", steps.ErrCannotRun, err)
		}
	}
	return list, nil
}

// promptText is a prompt, as a step.
func promptText() value[steps.Step] {
	return value[steps.Step]{textShape(), func(r *reader, n *document.Node) steps.Step {
		if r.lenient {
			return steps.Step{Source: n.Pos.String(), Prompt: lenientPrompt(anyText().read(r, n))}
		}
		return steps.Step{Source: n.Pos.String(), Prompt: steps.Text(prose(text()).read(r, n))}
	}}
}

func promptFile() value[steps.Step] {
	return convert(text(), func(r *reader, n *document.Node, name string) steps.Step {
		if len(template.Parse(name).Names()) > 0 && !r.lenient {
			return steps.Step{Prompt: r.varyingPrompt(templated(text()).read(r, n))}
		}
		src, err := r.readPrompt(name)
		if err != nil {
			r.errs.Add(n.Pos, err)
			return steps.Step{}
		}
		r.addText(src.Text)
		return promptText().read(r, &document.Node{Kind: document.Scalar, Text: src.Text, Pos: src.At(0)})
	})
}

func (r *reader) readPrompt(name string) (*document.Source, error) {
	const maxPromptSize = 64 << 20
	return document.Read(r.path(name), r.loader.project.display(r.path(name)), maxPromptSize)
}

// varyingPrompt reads a file whose path has placeholders.
func (r *reader) varyingPrompt(path string) steps.PromptFunc {
	r.addVarying(path)
	return func(_ context.Context, call *steps.Call) (string, error) {
		name, err := call.Expand(path)
		if err != nil {
			return "", err
		}
		src, err := r.readPrompt(name)
		if err != nil {
			return "", err
		}
		return call.Expand(src.Text)
	}
}
