package cli

import (
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

// joinActions takes over the streams under GitHub Actions.
func (a *App) joinActions() {
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		a.actions, a.Stdout, a.Stderr = ui.NewActions(a.Stdout, a.Stderr)
	}
}

// writeJobSummary adds the status of the lump, or of its shard, to the job's page.
func (a *App) writeJobSummary(c *cli.Context, e project.Work, sel engine.Selection) error {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if a.actions == nil || path == "" || c.Err() != nil {
		return nil
	}
	// The run has just fetched and recorded its pull requests, so a plan, which asks
	// neither the remote nor the forge, is up to date.
	found, err := planOf(c, e, engine.Selection{Shard: sel.Shard, Shards: sel.Shards}, false)
	if err != nil {
		return err
	}
	// The summary is of more than the run selected, and so are its commands.
	again := a.Again(c)
	again.Selectors = ""
	r, err := found.report(e, again)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(r.WriteMarkdown(file), file.Close())
}
