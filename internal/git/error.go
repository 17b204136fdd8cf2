package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/internal/proc"
)

// commandError is a failed git command, in git's own words.
type commandError struct {
	verb   string
	stderr string
	err    error
}

func (e *commandError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: %v", e.verb, e.err)
	}
	return fmt.Sprintf("git %s: %s", e.verb, e.stderr)
}

func (e *commandError) Unwrap() error { return e.err }

var credentials = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://[^/@\s]+@`) })

// failure turns the error of a git process into one for the user, or nil.
func failure(ctx context.Context, args []string, stderr *proc.Clip, err error) error {
	// ErrWaitDelay means that git succeeded, and left a helper holding its pipes.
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
		line = strings.TrimSpace(line)
		// Git's hints name commands that would be wrong on a branch that lump owns.
		if line != "" && !strings.HasPrefix(line, "hint:") {
			lines = append(lines, strings.TrimPrefix(line, "fatal: "))
		}
	}
	said := credentials().ReplaceAllString(strings.Join(lines, "\n"), "://***@")
	return &commandError{verb: args[0], stderr: said, err: err}
}

// ExitedWith reports whether git ran and gave this exit code.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == code
}

// Stderr returns what git said when it failed with err, or "".
func Stderr(err error) string {
	if failed, ok := errors.AsType[*commandError](err); ok {
		return failed.stderr
	}
	return ""
}

// IsNoRepository reports whether a command failed because its folder is in no repository.
func IsNoRepository(err error) bool {
	return strings.Contains(Stderr(err), "not a git repository (or any")
}
