package cli

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/internal/doctor"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

func (a *App) doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "check git, the remote, the agents, the token and the lumps",
		Description: "It starts no agent. The exit code is 1 if something must be fixed.\n\nExample:\n   lump doctor",
		Action:      a.doctor,
	}
}

func (a *App) doctor(c *cli.Context) error {
	if err := NeedArgs(c, 0, 0); err != nil {
		return err
	}
	problems := 0
	doctor.Examine(c.Context, ".", a.ProjectOptions(), func(finding doctor.Finding) {
		if finding.Verdict == doctor.Failed {
			problems++
		}
		text := strings.ReplaceAll(ui.Printable(a.here().WithFolder(finding.Text)), "\n", "\n      ")
		a.printf("%-4s  %s: %s\n", finding.Verdict, finding.Subject, text)
	})
	if problems > 0 {
		a.printf("%s to fix.\n", words.Count(problems, "problem"))
		return Shown(errors.New("doctor found problems"))
	}
	a.printf("All is well.\n")
	return nil
}
