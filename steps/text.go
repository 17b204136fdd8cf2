package steps

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/template"
)

// Lookup returns the value of a placeholder: a variable of the step, the context
// or the lump, a built-in name such as CONTEXT, or "state.key".
func (c *Call) Lookup(name string) (string, bool) {
	if value, ok := c.Variables[name]; ok {
		return template.Text(value), true
	}
	return c.Run.Lookup(name)
}

// Lookup is Call.Lookup outside any step.
func (r *Run) Lookup(name string) (string, bool) {
	if key, ok := strings.CutPrefix(name, "state."); ok {
		value, ok := r.State.lookup(key)
		if !ok {
			// A plan shows the placeholder where an earlier step is yet to fill it.
			return "{" + name + "}", r.Preview && r.stale
		}
		return template.Text(value), true
	}
	if value, ok := r.Context.Variables[name]; ok {
		return template.Text(value), true
	}
	if value, ok := r.Variables[name]; ok {
		return template.Text(value), true
	}
	switch name {
	case "CONTEXT":
		return r.Context.Name, r.Context.Name != ""

	case "GROUP":
		return r.Group, true
	case "OWNER":
		return r.Owner, true
	}
	return template.BuiltIns{Lump: r.Lump, LumpDir: r.LumpDir, ProjectRoot: r.ProjectRoot}.Lookup(name)
}

// Expand fills in the placeholders of text.
func (c *Call) Expand(text string) (string, error) { return template.Parse(text).Expand(c.Lookup) }

// Text returns a prompt that is text with its placeholders filled in.
func Text(text string) PromptFunc {
	t := template.Parse(text)
	return func(_ context.Context, c *Call) (string, error) { return t.Expand(c.Lookup) }
}

// lookupWithPrompt serves command lines, which may also use {PROMPT}.
func (c *Call) lookupWithPrompt(name string) (string, bool) {
	if name == "PROMPT" && c.prompted {
		return c.Prompt, true
	}
	return c.Lookup(name)
}

// Shell returns a command that runs a script in the lump's shell. The value of a
// placeholder reaches the script as data, however it is quoted.
func Shell(script string) Command {
	parsed, err := template.ParseScript(script)
	return shellCommand{script, parsed, err}
}

type shellCommand struct {
	text   string
	script *template.Script
	err    error
}

func (s shellCommand) String() string { return s.text }

// ReportsUsage tells a budget that a script's spend is unknown.
func (shellCommand) ReportsUsage() bool { return false }

func (s shellCommand) Run(ctx context.Context, c *Call) (Result, error) {
	if c.Run.Preview {
		return Result{Skipped: true}, ErrPreview
	}
	if s.err != nil {
		return Result{ExitCode: -1}, s.err
	}
	script, env, err := s.script.Expand(c.lookupWithPrompt)
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	return c.Exec(ctx, Process{Script: script, Env: env})
}

// Program returns a command that runs argv with no shell. Each argument may hold
// placeholders.
func Program(argv ...string) Command { return programCommand(argv) }

type programCommand []string

func (p programCommand) String() string { return strings.Join(p, " ") }

// ReportsUsage tells a budget that a program's spend is unknown.
func (programCommand) ReportsUsage() bool { return false }

func (p programCommand) Run(ctx context.Context, c *Call) (Result, error) {
	if c.Run.Preview {
		return Result{Skipped: true}, ErrPreview
	}
	argv := make([]string, len(p))
	for i, arg := range p {
		value, err := template.Parse(arg).Expand(c.lookupWithPrompt)
		if err != nil {
			return Result{ExitCode: -1}, err
		}
		// A placeholder may name a file such as -x.go, which the program would take
		// for an option. Written as ./-x.go, it stays a path.
		looksLikeOption := strings.HasPrefix(value, "-") && !slices.Contains(p[:i], "--")
		if looksLikeOption && strings.HasPrefix(arg, "{") {
			if _, err := os.Lstat(filepath.Join(c.Run.Workspace, value)); err == nil {
				value = "./" + value
			}
		}
		argv[i] = value
	}
	return c.Exec(ctx, Process{Argv: argv})
}

// AsHook returns a hook that runs a command, and whose error shows the end of
// the command's output.
func AsHook(command Command) Hook {
	return func(ctx context.Context, c *Call) error {
		result, err := command.Run(ctx, c)
		if err != nil {
			return c.fail(err, result)
		}
		return nil
	}
}
