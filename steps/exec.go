package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/plainfile"
	"github.com/lump/lump/internal/proc"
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
	files, readState, err := c.writeFiles()
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	stdout := &proc.Clip{Head: keptHead, Tail: keptTail}
	stderr := &proc.Clip{Head: keptHead, Tail: keptTail}
	cmd := proc.Cmd{
		Argv:        p.Argv,
		Script:      p.Script,
		Dir:         r.Workspace,
		Env:         slices.Concat(files, p.Env),
		Stdin:       c.Prompt,
		Stdout:      stdout,
		Stderr:      stderr,
		IdleTimeout: r.IdleTimeout,
		Group:       &r.background,
	}
	if p.Stdin != nil {
		cmd.Stdin = *p.Stdin
	}
	if p.Stdout != nil {
		cmd.Stdout = p.Stdout
	}
	if r.Log != nil {
		cmd.Stdout = io.MultiWriter(r.Log, cmd.Stdout)
		cmd.Stderr = io.MultiWriter(r.Log, cmd.Stderr)
	}

	err = c.launcher().Run(ctx, cmd)
	result := Result{Output: stdout.String(), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		result.ExitCode = exit.Code
	} else if err != nil {
		result.ExitCode = -1
	}
	stateErr := readState()
	if err != nil {
		return result, err
	}
	return result, stateErr
}

// writeFiles writes the state and the prompt for a child. It returns the variables
// that name the files, and the function that reads the state back afterwards.
func (c *Call) writeFiles() (env []string, readState func() error, err error) {
	dir, err := c.Run.tempDir()
	if err != nil {
		return nil, nil, err
	}
	stateFile, promptFile := filepath.Join(dir, "state.json"), os.DevNull
	if c.prompted {
		promptFile = filepath.Join(dir, "prompt.md")
		if err := plainfile.Write(promptFile, []byte(c.Prompt), 0o600); err != nil {
			return nil, nil, fmt.Errorf("write $LUMP_PROMPT_FILE: %w", err)
		}
	}
	readState, err = c.Run.State.writeFile(stateFile)
	return []string{"LUMP_STATE_FILE=" + stateFile, "LUMP_PROMPT_FILE=" + promptFile}, readState, err
}

// Environment returns what a child of this step gets on top of lump's own
// environment, as NAME=value entries, the prompt and state files aside.
func (c *Call) Environment() ([]string, error) { return c.launcher().Scope.Environment() }

// launcher returns the launcher of every child of this step, whether a command or
// a function starts it.
func (c *Call) launcher() proc.Launcher {
	r := c.Run
	launcher := proc.Launcher{
		Shell:   r.Shell,
		Timeout: c.timeout,
		NoteEnv: r.hideSecrets,
		Scope: &proc.Scope{
			Lump:        r.Lump,
			LumpDir:     r.LumpDir,
			ProjectRoot: r.ProjectRoot,
			Workspace:   r.Workspace,
			Branch:      r.Branch,
			Context:     r.Context.Name,
			Variables:   []map[string]any{r.Variables, r.Context.Variables, c.Variables},
			Env:         c.env,
			Lookup:      c.Lookup,
		},
	}
	if r.Sandbox != nil {
		launcher.Sandbox = r.Sandbox
	}
	return launcher
}
