package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/template"
)

// Process is a child for Call.Exec. Nothing in it is scanned for placeholders.
type Process struct {
	// Argv is the program and its arguments. If it is empty, Script runs in the
	// lump's shell.
	Argv   []string
	Script string
	// Env holds NAME=value entries that win over all others.
	Env []string
	// Stdin, if not nil, takes the place of the prompt on standard input.
	Stdin *string
	// Stdout, if not nil, gets the output as it comes, and Result.Output does not.
	Stdout io.Writer
	// InPreview lets the child run in a plan too.
	InPreview bool
}

// What Result keeps of each stream.
const (
	keptHead = 2 << 20
	keptTail = 1 << 20
)

// Exec runs a child in the workspace, with the step's environment, time-outs and
// log, the prompt on stdin and the state in $LUMP_STATE_FILE. An exit code other
// than 0 is an error. In a plan it returns ErrPreview.
func (c *Call) Exec(ctx context.Context, p Process) (Result, error) {
	r := c.Run
	if r.Preview && !p.InPreview {
		return Result{Skipped: true}, ErrPreview
	}
	c.ReadsOutput()
	env, err := c.Environment()
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	files, takeBack, err := c.lendFiles()
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	stdout, stderr := &proc.Clip{Head: keptHead, Tail: keptTail}, &proc.Clip{Head: keptHead, Tail: keptTail}
	cmd := proc.Cmd{
		Argv: p.Argv, Dir: r.Workspace, Env: slices.Concat(env, files, p.Env), Stdin: c.Prompt,
		Stdout: stdout, Stderr: stderr, IdleTimeout: r.IdleTimeout, Group: &r.background,
	}
	if len(p.Argv) == 0 {
		cmd.Argv = proc.Script(r.Shell, p.Script)
	}
	if p.Stdin != nil {
		cmd.Stdin = *p.Stdin
	}
	if p.Stdout != nil {
		cmd.Stdout = p.Stdout
	}
	if r.Log != nil {
		cmd.Stdout, cmd.Stderr = io.MultiWriter(r.Log, cmd.Stdout), io.MultiWriter(r.Log, cmd.Stderr)
	}

	ctx, cancel := c.bounded(ctx)
	defer cancel()
	err = proc.Run(ctx, cmd)
	result := Result{Output: stdout.String(), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		result.ExitCode = exit.Code
	} else if err != nil {
		result.ExitCode = -1
	}
	if stateErr := takeBack(); err == nil {
		err = stateErr
	}
	return result, err
}

// lendFiles writes the state and the prompt for a child.
func (c *Call) lendFiles() (env []string, takeBack func() error, err error) {
	dir, err := c.Run.tempDir()
	if err != nil {
		return nil, nil, err
	}
	stateFile, promptFile := filepath.Join(dir, "state.json"), os.DevNull
	if c.prompted {
		promptFile = filepath.Join(dir, "prompt.md")
		if err := os.WriteFile(promptFile, []byte(c.Prompt), 0o600); err != nil {
			return nil, nil, fmt.Errorf("write $LUMP_PROMPT_FILE: %w", err)
		}
	}
	takeBack, err = c.Run.State.lend(stateFile)
	return []string{"LUMP_STATE_FILE=" + stateFile, "LUMP_PROMPT_FILE=" + promptFile}, takeBack, err
}

// Environment returns what a child of this step gets on top of lump's own
// environment, as NAME=value entries, the prompt and state files aside.
func (c *Call) Environment() ([]string, error) {
	r := c.Run
	env := []string{
		"LUMP_NAME=" + r.Lump, "LUMP_CONTEXT=" + r.Context.Name, "LUMP_BRANCH=" + r.Branch,
		"LUMP_DIR=" + r.LumpDir, "LUMP_WORKSPACE=" + r.Workspace, "LUMP_PROJECT_ROOT=" + r.ProjectRoot,
	}
	for _, variables := range []map[string]any{r.Variables, r.Context.Variables, c.Variables} {
		for name, value := range variables {
			// The system refuses these values, and a step that never reads them must still start.
			const largestEntry = 100 << 10
			if text := template.Text(value); len(text) < largestEntry && !strings.ContainsAny(name, "=\x00") && !strings.Contains(text, "\x00") {
				env = append(env, "LUMP_VAR_"+name+"="+text)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		value, err := c.Expand(c.env[name])
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}
