// Package doctor finds out whether lumps can run here. It puts the checks of
// package project in order, and words their results. Start at [Examine].
package doctor

import (
	"context"
	"fmt"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/ui"
)

// Verdict says whether a finding needs the user to act.
type Verdict string

// The verdicts, as they are printed.
const (
	OK     Verdict = "ok"
	Note   Verdict = "note"
	Failed Verdict = "FAIL"
)

// Finding is the result of one check. The text of a failure names its fix.
type Finding struct {
	Verdict Verdict
	Subject string
	Text    string
}

// Examine checks git, the remote, the agents and each lump of the project that
// holds dir, and reports each finding as it is made. It starts no agent.
func Examine(ctx context.Context, dir string, opts project.Options, report func(Finding)) {
	d := &doctor{report: report}
	repo, err := project.OpenRepo(ctx, dir, opts)
	if err != nil {
		d.fail("git", err)
		d.checkAgents()
		return
	}
	defer repo.Close()
	version, err := project.CheckGit(ctx, repo)
	d.conclude("git", err, "version "+version)
	d.project, err = project.New(repo, opts)
	d.conclude("settings", err, repo.Root())
	if err != nil {
		return
	}
	d.checkRemote(ctx)
	d.checkAgents()
	d.checkLumps(ctx)
}

type doctor struct {
	report         func(Finding)
	project        *project.Project
	remoteAnswered bool
}

func (d *doctor) fail(subject string, err error) {
	d.report(Finding{Verdict: Failed, Subject: subject, Text: err.Error()})
}

func (d *doctor) note(subject, text string) {
	d.report(Finding{Verdict: Note, Subject: subject, Text: text})
}

// conclude reports err, or the text for success if err is nil.
func (d *doctor) conclude(subject string, err error, success string) {
	if err != nil {
		d.fail(subject, err)
		return
	}
	d.report(Finding{Verdict: OK, Subject: subject, Text: success})
}

func (d *doctor) checkRemote(ctx context.Context) {
	remote := d.project.Remote()
	if d.project.Repo.RemoteURL(remote) == "" {
		d.note("remote", fmt.Sprintf("there is none, so branches stay in this clone; to push them, run `git remote add %s URL`", remote))
		return
	}
	err := d.project.Repo.CanPush(ctx, remote)
	d.conclude("remote", err, remote+" answers, and takes your credentials for a push")
	d.remoteAnswered = err == nil
}

func (d *doctor) checkAgents() {
	var installed []string
	presets := agent.Presets()
	for _, preset := range presets {
		if preset.Installed() {
			installed = append(installed, preset.Name)
		}
	}
	if len(installed) == 0 {
		d.note("agents", fmt.Sprintf("none is installed; to get %s, run: %s", presets[0].Name, presets[0].Install))
		return
	}
	d.conclude("agents", nil, strings.Join(installed, ", ")+" installed; whether one is signed in shows only in a run")
}

func (d *doctor) checkLumps(ctx context.Context) {
	files, err := d.project.List()
	if err != nil {
		d.fail("lumps", err)
		return
	}
	if len(files) == 0 {
		d.note("lumps", "there are none yet; `lump init` starts one")
	}
	for _, file := range files {
		if err := d.checkLump(ctx, file.Name); err != nil {
			d.fail("lump "+file.Name, err)
		}
	}
}

// checkLump returns an error if it cannot get as far as the lump's status.
func (d *doctor) checkLump(ctx context.Context, name string) error {
	subject := "lump " + name
	loaded, err := d.project.Load(ctx, name, lumpfile.Overrides{})
	if err != nil {
		return err
	}
	// A bad token should be one finding, and not also fail the status.
	withoutForge := *loaded.Lump
	withoutForge.PullRequest = nil
	e, err := d.project.Engine(&lumpfile.Loaded{Lump: &withoutForge}, engine.Options{
		NoFetch: !d.remoteAnswered,
		Observe: func(event engine.Event) { d.note(subject, event.Message) },
	})
	if err != nil {
		return err
	}
	status, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return err
	}
	d.conclude(subject, e.CheckCommands(ctx), ui.Counts(status.Counts))
	asked, err := project.CheckForge(ctx, d.project.Repo, loaded, status.Base)
	if asked {
		d.conclude("token for "+name, err, "the forge accepts it")
	}
	return nil
}
