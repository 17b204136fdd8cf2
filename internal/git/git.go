// Package git starts every git process of lump, always by argv and never through
// a shell. New git operations belong here rather than in the public package workspace.
//
// Start at New and Runner.
package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lump/lump/internal/proc"
)

// Runner calls the git program. It never changes: In and the With methods return
// copies, so it is safe for concurrent use.
type Runner struct {
	path string
	// prefix, if set, starts the command line.
	prefix   []string
	dir      string
	env      []string
	options  []string
	stdin    string
	terminal bool
}

// New returns a Runner that works in dir.
func New(dir string) (Runner, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return Runner{}, errors.New("git is not installed, or not on PATH; lump needs git 2.38 or later")
	}
	env := append(proc.Environ(),
		proc.Tag(),
		"LANGUAGE=C",           // lump reads some of git's messages, so they must be in English.
		"GIT_OPTIONAL_LOCKS=0", // Looking at a checkout must not rewrite its index.
		"GIT_FLUSH=0",          // Long output is faster when git does not flush each record.
	)
	return Runner{path: path, dir: dir, env: env}, nil
}

// In returns a Runner that works in another folder.
func (g Runner) In(dir string) Runner {
	g.dir = dir
	return g
}

// Through returns a Runner that has another program start git, such as one that
// enters a sandbox.
func (g Runner) Through(prefix []string) Runner {
	g.prefix = prefix
	return g
}

// Prefix returns that of Through, or nil.
func (g Runner) Prefix() []string { return g.prefix }

// WithEnv returns a Runner with more NAME=value entries in its environment.
func (g Runner) WithEnv(env ...string) Runner {
	g.env = slices.Concat(g.env, env)
	return g
}

// WithConfig returns a Runner whose commands go by these key=value settings,
// whatever the user's configuration says.
func (g Runner) WithConfig(settings ...string) Runner {
	g.options = slices.Clip(g.options)
	for _, setting := range settings {
		g.options = append(g.options, "-c", setting)
	}
	return g
}

// WithInput returns a Runner whose commands read stdin.
func (g Runner) WithInput(stdin string) Runner {
	g.stdin = stdin
	return g
}

// WithPaths returns a Runner whose commands read these paths, each ended by NUL.
func (g Runner) WithPaths(paths []string) Runner {
	return g.WithInput(strings.Join(paths, "\x00") + "\x00")
}

// WithTerminal says whether git may ask for a password on the terminal. By default
// it has a session of its own instead, so that it cannot hang on a prompt, and
// Ctrl+C cannot stop it in the middle of a write.
func (g Runner) WithTerminal(allowed bool) Runner {
	g.terminal = allowed
	return g
}

// command returns git's process, not yet started, and what will hold its stderr.
func (g Runner) command(ctx context.Context, args ...string) (*exec.Cmd, *proc.Clip) {
	stderr := &proc.Clip{Head: 2 << 10, Tail: 6 << 10}
	argv := slices.Concat(g.prefix, []string{g.path}, g.options, args)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = g.dir
	cmd.Env = g.env
	cmd.Stderr = stderr
	if g.stdin != "" {
		cmd.Stdin = strings.NewReader(g.stdin)
	}
	// A cancelled git gets TERM and not KILL, because it then removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// A helper such as an ssh master may outlive git and keep its pipes open, so
	// the wait for them has a limit.
	cmd.WaitDelay = 2 * time.Second
	if !g.terminal {
		cmd.Env = slices.Concat(g.env, []string{"GIT_TERMINAL_PROMPT=0"})
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	return cmd, stderr
}

// Run runs a command whose output does not matter.
func (g Runner) Run(ctx context.Context, args ...string) error { return g.CopyTo(ctx, nil, args...) }

// Output returns a command's output without its last newline, also when it fails.
func (g Runner) Output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.CopyTo(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// CopyTo writes a command's output to stdout.
func (g Runner) CopyTo(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd, stderr := g.command(ctx, args...)
	cmd.Stdout = stdout
	return failure(ctx, args, stderr, cmd.Run())
}

// List returns the NUL-terminated fields of a command's output.
func (g Runner) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Output(ctx, args...)
	if err != nil || out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// Stream hands a command's output to read as it comes.
func (g Runner) Stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, stderr := g.command(inner, args...)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return failure(ctx, args, stderr, err)
	}
	readErr := read(bufio.NewReaderSize(stdout, 64<<10))
	// When the output ends early, git has probably failed, and its own error says more.
	endedEarly := errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
	if readErr != nil && !endedEarly {
		cancel()
		_ = cmd.Wait()
		return readErr
	}
	if err := failure(ctx, args, stderr, cmd.Wait()); err != nil {
		return err
	}
	return readErr
}

// Records calls each for every NUL-terminated record of a command's output. The
// bytes are valid only during the call.
func (g Runner) Records(ctx context.Context, each func([]byte), args ...string) error {
	return g.Stream(ctx, func(r *bufio.Reader) error {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 64<<10), 1<<30)
		scanner.Split(splitAtNUL)
		for scanner.Scan() {
			each(scanner.Bytes())
		}
		return scanner.Err()
	}, args...)
}

func splitAtNUL(data []byte, _ bool) (advance int, record []byte, err error) {
	if end := bytes.IndexByte(data, 0); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}
