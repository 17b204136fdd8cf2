package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lump/lump/internal/proc"
)

// git is a way to call the git program. Its methods return changed copies.
type git struct {
	path, dir string
	env       []string
	stdin     string
	// terminal lets git ask for a password. Otherwise it has a session of its
	// own: it cannot freeze on a prompt, and Ctrl+C cannot cut a commit in half.
	terminal bool
}

func newGit(dir string) (git, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return git{}, errors.New("git is not installed, or not on PATH; lump needs git 2.38 or later")
	}
	// lump reads some of git's messages, so they must be in English. With
	// optional locks off, looking at a checkout never rewrites its index.
	return git{path: path, dir: dir, env: proc.Environ()}.with(proc.Tag(), "LANGUAGE=C", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=0"), nil
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) input(stdin string) git {
	g.stdin = stdin
	return g
}

func (g git) command(ctx context.Context, args ...string) (*exec.Cmd, *proc.Clip) {
	cmd := exec.CommandContext(ctx, g.path, args...)
	stderr := &proc.Clip{Head: 2 << 10, Tail: 6 << 10}
	cmd.Dir, cmd.Env, cmd.Stderr = g.dir, g.env, stderr
	if g.stdin != "" {
		cmd.Stdin = strings.NewReader(g.stdin)
	}
	// On TERM, git removes its lock files. The delay also frees lump from a
	// helper, such as an ssh master, that keeps git's pipes open.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	if !g.terminal {
		cmd.Env = slices.Concat(g.env, []string{"GIT_TERMINAL_PROMPT=0"})
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	return cmd, stderr
}

// run returns git's output less its last newline, also when git fails.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.copyTo(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// do is run for a command whose output does not matter.
func (g git) do(ctx context.Context, args ...string) error { return g.copyTo(ctx, nil, args...) }

func (g git) copyTo(ctx context.Context, stdout io.Writer, args ...string) error {
	cmd, stderr := g.command(ctx, args...)
	cmd.Stdout = stdout
	return failure(ctx, args, stderr, cmd.Run())
}

// list returns the NUL-terminated fields of git's output.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	if err != nil || out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// stream hands git's output to read as it comes.
func (g git) stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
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
	if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		cancel()
		_ = cmd.Wait()
		return readErr
	}
	if err := failure(ctx, args, stderr, cmd.Wait()); err != nil {
		return err
	}
	return readErr
}

// records calls each for every NUL-terminated record of git's output. The bytes
// are valid only during the call.
func (g git) records(ctx context.Context, each func([]byte), args ...string) error {
	return g.stream(ctx, func(r *bufio.Reader) error {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 64<<10), 1<<30)
		scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
			if end := bytes.IndexByte(data, 0); end >= 0 {
				return end + 1, data[:end], nil
			}
			return 0, nil, nil
		})
		for scanner.Scan() {
			each(scanner.Bytes())
		}
		return scanner.Err()
	}, args...)
}

// gitError is a failed git command, in git's own words.
type gitError struct {
	verb, stderr string
	err          error
}

func (e *gitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: %v", e.verb, e.err)
	}
	return fmt.Sprintf("git %s: %s", e.verb, e.stderr)
}

func (e *gitError) Unwrap() error { return e.err }

var credentials = regexp.MustCompile(`://[^/@\s]+@`)

func failure(ctx context.Context, args []string, stderr *proc.Clip, err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for args[0] == "-c" {
		args = args[2:]
	}
	var lines []string
	for line := range strings.Lines(stderr.String()) {
		// Git's hints name commands that would be wrong on a branch that lump owns.
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "hint:") {
			lines = append(lines, strings.TrimPrefix(line, "fatal: "))
		}
	}
	return &gitError{args[0], credentials.ReplaceAllString(strings.Join(lines, "\n"), "://***@"), err}
}

// exitedWith reports whether git ran and gave this exit code.
func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

func nulJoined(fields []string) string { return strings.Join(fields, "\x00") + "\x00" }
