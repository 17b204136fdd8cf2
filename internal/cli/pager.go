package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/ui"
)

// page shows what write writes in the pager that git would use, if the output is a
// terminal. forTerminal tells write whether it is.
func (a *App) page(ctx context.Context, write func(out io.Writer, forTerminal bool) error) error {
	if !ui.IsTerminal(a.Stdout) {
		return write(a.Stdout, false)
	}
	g, err := git.New(".")
	if err != nil {
		return err
	}
	pager, err := g.Output(ctx, "var", "GIT_PAGER")
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(pager); pager == "cat" || err != nil && (pager == "less" || pager == "pager") {
		return write(a.Stdout, true)
	}

	// The pager deals with Ctrl+C itself, and must be left to put the terminal in order.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", pager)
	cmd.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRX"))
	cmd.Stdout = a.Stdout
	cmd.Stderr = a.Stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = write(input, true)
	if errors.Is(err, syscall.EPIPE) {
		// The reader has seen enough.
		err = nil
	}
	err = errors.Join(err, input.Close())
	if pagerErr := cmd.Wait(); pagerErr != nil {
		return errors.Join(err, fmt.Errorf("the pager %q failed: %w; set GIT_PAGER to another, or to cat", pager, pagerErr))
	}
	return err
}
