package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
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
		Description: "With no --output, Markdown and JSON go to stdout, and so does HTML unless that is a terminal.\n\n" +
			"Example:\n   lump report docs --output docs.html\n   lump report docs --format markdown",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "format", Usage: "write `FORMAT`: html, markdown or json", Value: "html"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`"},
			noFetchFlag(),
		}, SettingFlags()...),
		Action: a.inProject(1, 1, a.report),
	}
}

func (a *App) report(c *cli.Context, p *project.Project) error {
	ref := c.Args().First()
	path := c.String("output")
	format := c.String("format")
	if !c.IsSet("format") {
		format = cmp.Or(map[string]string{".md": "markdown", ".json": "json"}[filepath.Ext(path)], format)
	}
	write, known := map[string]func(*report.Report, io.Writer) error{
		"html":     (*report.Report).WriteHTML,
		"markdown": (*report.Report).WriteMarkdown,
		"json":     (*report.Report).WriteJSON,
	}[format]
	if !known {
		return usagef(c, "there is no format %q, only html, markdown and json", format)
	}
	e, err := engineFor(c, p, ref)
	if err != nil {
		return err
	}
	found, err := statusOf(c, e, engine.Selection{})
	if err != nil {
		return err
	}
	r, err := found.report(e, a.Again(c))
	if err != nil {
		return err
	}
	if format == "html" {
		if err := r.AddTexts(c.Context, e); err != nil {
			return err
		}
	}
	var text bytes.Buffer
	if err := write(r, &text); err != nil {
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
