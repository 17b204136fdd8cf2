package preflight

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/proc"
)

// The oldest git that lump works with.
const (
	oldestGitMajor = 2
	oldestGitMinor = 38
)

func checkGit(ctx context.Context, g git.Runner) Result {
	out, err := g.Output(ctx, "version")
	if err != nil {
		return Result{Err: err}
	}
	version, _, _ := strings.Cut(strings.TrimPrefix(out, "git version "), " ")
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What cannot be read stays 0, which is too old.
	if slices.Compare([]int{major, minor}, []int{oldestGitMajor, oldestGitMinor}) < 0 {
		return Result{Err: fmt.Errorf("version %s is too old; install %d.%d or later", version, oldestGitMajor, oldestGitMinor)}
	}
	return Result{Found: "version " + version}
}

// shellTrial prints only its first word in a shell that stops at a failed command
// but not at a failed [[ ]]. One that was told to stop at neither prints both.
const shellTrial = `[[ a = b ]]
echo lenient
false
echo throughout`

// checkShell tries the shell out, since its name does not tell: on macOS both bash and
// sh are bash 3.2. Any other program may be slow to start, or have effects, so it is left alone.
func checkShell(ctx context.Context, shell []string) Result {
	if len(shell) > 0 && !slices.Contains([]string{"bash", "sh"}, filepath.Base(shell[0])) {
		return Result{}
	}
	var out strings.Builder
	launcher := proc.Launcher{Shell: shell, Timeout: 10 * time.Second}
	_ = launcher.Run(ctx, proc.Cmd{Script: shellTrial, Stdout: &out}) // The script is meant to fail.
	if strings.TrimSpace(out.String()) != "lenient" {
		return Result{}
	}
	return Result{Warning: "this bash, like the 3.2 of macOS, goes on after a [[ ]] or (( )) that fails, so such a check can pass unnoticed; " +
		`write "|| exit 1" after each, or put bash 4.1 or later first on PATH or in "shell"`}
}
