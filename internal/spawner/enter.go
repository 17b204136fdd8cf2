package spawner

import (
	"os"
	"slices"
	"strings"

	"github.com/lump/lump/internal/proc"
)

// Prefix returns the start of a command line that runs the rest of it in the sandbox,
// for what git starts and for git itself. program is the path of this one. The rest
// gets its caller's environment after the changes: NAME removes a variable, and
// NAME=value sets one.
func (s *Spawner) Prefix(program string, changes []string) []string {
	return slices.Concat([]string{program, enterArg, s.socket}, changes, []string{"--"})
}

// enter stands in for a process that it starts in the sandbox, and returns its exit code.
func enter(socket string, args []string) (int, error) {
	end := slices.Index(args, "--")
	for _, change := range args[:end] {
		if name, value, sets := strings.Cut(change, "="); sets {
			_ = os.Setenv(name, value)
		} else {
			_ = os.Unsetenv(name)
		}
	}
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	r := request{Argv: args[end+1:], Env: os.Environ(), Dir: dir, Tied: true}
	process, err := start(socket, r, [3]*os.File{os.Stdin, os.Stdout, os.Stderr})
	if err != nil {
		return cannotStart, err
	}
	status, err := process.Wait()
	if err != nil {
		return cannotStart, err
	}
	return proc.ExitCode(status), nil
}

// cannotStart is a code that no caller takes for an answer of the program, as git's 1 often is.
const cannotStart = 126
