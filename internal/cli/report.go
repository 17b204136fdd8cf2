package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/report"
	"github.com/lump/lump/internal/ui"
)

func (a *App) reportCommand() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "write a page on a lump's progress, failures and spend",
		ArgsUsage: "LUMP",
		Description: "With no --output, Markdown goes to stdout, and so does HTML unless that is a terminal.\n\n" +
			"Example:\n   lump report docs --output docs.html\n   lump report docs --format markdown",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: html or markdown", Value: "html"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`"},
			noFetchFlag(),
		}, SettingFlags()...),
		Action: a.inProject(1, 1, a.report),
	}
}

func (a *App) report(c *cli.Context, p *project.Project) error {
	ref := c.Args().First()
	format := c.String("format")
	path := c.String("output")
	if !c.IsSet("format") && filepath.Ext(path) == ".md" {
		format = "markdown"
	}
	if format != "html" && format != "markdown" {
		return usagef(c, "there is no format %q, only html and markdown", format)
	}
	e, err := engineFor(c, p, ref)
	if err != nil {
		return err
	}
	status, err := e.Status(c.Context, engine.Selection{})
	if err != nil {
		return err
	}
	r, err := report.Gather(e, status, ref)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if format == "markdown" {
		err = r.WriteMarkdown(&text)
	} else {
		err = r.WriteHTML(c.Context, &text)
	}
	if err != nil {
		return err
	}
	// HTML is of no use on a terminal, so it goes to a file even if none was named.
	if format == "html" && path == "" && ui.IsTerminal(a.Stdout) {
		if path, err = p.DataDir(); err == nil {
			path, err = r.DefaultPath(path)
		}
		if err != nil {
			return err
		}
	}
	if path == "" || path == "-" {
		_, err = text.WriteTo(a.Stdout)
		return err
	}
	if err := os.WriteFile(path, text.Bytes(), 0o666); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	a.wrote([]string{path})
	return nil
}
