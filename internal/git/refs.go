package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/lump/lump/internal/proc"
)

// WaitForRefLocks returns args with options before them that make git wait for
// locked refs. Another process, such as a person's git gc, may hold one for a
// moment, and by default git soon gives up.
func WaitForRefLocks(args ...string) []string {
	return slices.Concat([]string{"-c", "core.packedRefsTimeout=10000", "-c", "core.filesRefLockTimeout=2000"}, args)
}

// RefUpdate moves a ref from one commit to another. An empty From means that the
// ref must not exist yet, and an empty To deletes it.
type RefUpdate struct {
	Ref, From, To string
	// Force moves the ref from wherever it is.
	Force bool
}

// instruction returns the update as a line for `git update-ref --stdin`.
func (u RefUpdate) instruction() string {
	switch {
	case u.To == "":
		return strings.TrimSpace("delete "+u.Ref+" "+u.From) + "\n"
	case u.Force:
		return fmt.Sprintf("update %s %s\n", u.Ref, u.To)
	case u.From == "":
		return fmt.Sprintf("create %s %s\n", u.Ref, u.To)
	default:
		return fmt.Sprintf("update %s %s %s\n", u.Ref, u.To, u.From)
	}
}

// RefUpdater moves refs through one long-lived `git update-ref --stdin`, which
// saves a process for each update. Use it from one goroutine at a time.
type RefUpdater struct {
	git  Runner
	args []string

	// These are set while the process runs.
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr *proc.Clip
}

// RefUpdater returns an updater that writes reason in the reflogs. Its process
// starts at the first Apply.
func (g Runner) RefUpdater(reason string) *RefUpdater {
	return &RefUpdater{git: g, args: WaitForRefLocks("update-ref", "-m", reason, "--no-deref", "--stdin")}
}

// Apply makes all of the updates or none. The process serves later calls too, so
// cancelling ctx does not stop it.
func (u *RefUpdater) Apply(ctx context.Context, updates ...RefUpdate) error {
	ctx = context.WithoutCancel(ctx)
	if u.cmd == nil {
		if err := u.start(ctx); err != nil {
			return err
		}
	}
	var script strings.Builder
	script.WriteString("start\n")
	for _, update := range updates {
		script.WriteString(update.instruction())
	}
	script.WriteString("commit\n")

	_, err := io.WriteString(u.in, script.String())
	for answer := ""; err == nil && answer != "commit: ok\n"; {
		answer, err = u.out.ReadString('\n')
	}
	if err != nil {
		// Git exits when a transaction fails, so the next one needs a new process.
		u.Close()
	}
	return failure(ctx, u.args, u.stderr, err)
}

func (u *RefUpdater) start(ctx context.Context) error {
	cmd, stderr := u.git.command(ctx, u.args...)
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return failure(ctx, u.args, stderr, err)
	}
	u.cmd = cmd
	u.in = in
	u.out = bufio.NewReader(out)
	u.stderr = stderr
	return nil
}

// Close ends the process, if there is one. A later Apply starts another.
func (u *RefUpdater) Close() {
	if u.cmd != nil {
		_ = u.in.Close()
		_ = u.cmd.Wait()
		u.cmd = nil
	}
}
