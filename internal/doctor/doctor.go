// Package doctor finds out whether lumps can run here. It makes the checks of
// package preflight for every lump, and words their results. Start at [Examine].
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/preflight"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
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
	d := &doctor{report: report, passed: map[string]bool{}}
	repo, err := project.OpenRepo(ctx, dir, opts)
	if err != nil {
		d.examineFolder(ctx, dir, opts, err)
		return
	}
	defer repo.Close()
	d.check(ctx, preflight.Run{Repo: repo}, "", "")
	d.project, err = project.New(repo, opts)
	d.conclude("settings", err, repo.Root())
	if err != nil {
		return
	}
	d.checkRemote(ctx)
	d.checkAgents()
	d.checkLumps(ctx)
	d.suggestSandbox(ctx)
}

// examineFolder is for a folder that is no repository, which is in order if it has lumps with "repos".
func (d *doctor) examineFolder(ctx context.Context, dir string, opts project.Options, notRepo error) {
	isOpen := d.openFolder(ctx, dir, opts, notRepo)
	d.checkAgents()
	if isOpen {
		d.checkLumps(ctx)
	}
}

// openFolder opens the project of such a folder, or reports why there is none.
func (d *doctor) openFolder(ctx context.Context, dir string, opts project.Options, notRepo error) bool {
	if !git.IsNoRepository(notRepo) {
		d.fail("git", notRepo)
		return false
	}
	p, err := project.OpenAnywhere(ctx, dir, opts)
	if err != nil {
		d.fail("settings", err)
		return false
	}
	if _, err := p.List(); git.IsNoRepository(err) {
		d.fail("git", err)
		return false
	}
	d.project = p
	return true
}

// checkRepos reads each of a lump's repositories. Whether one takes a push shows when a run gets to it.
func (d *doctor) checkRepos(ctx context.Context, name string, loaded *lumpfile.Loaded) error {
	set, err := repos.Open(ctx, loaded, repos.Options{Home: d.project.Root, Engine: engine.Options{
		Observe: func(event engine.Event) {
			d.note("lump "+name, strings.TrimPrefix(event.Repo+": "+event.Message, ": "))
		},
	}})
	if err != nil {
		return err
	}
	overview, err := set.Statuses(ctx, engine.Selection{})
	if err != nil {
		return err
	}
	found := words.Count(len(overview.All.Contexts), "context") + " in " + words.Count(len(overview.Repos), "repository")
	d.conclude("lump "+name, set.Err(), found)
	return nil
}

type doctor struct {
	report  func(Finding)
	project *project.Project
	// passed has the checks that were made, by their titles.
	passed map[string]bool
	// uncontained are the lumps that could have a sandbox and have none.
	uncontained []string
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
	d.check(ctx, preflight.Run{Repo: d.project.Repo, Remote: remote, Pushes: true}, "", "")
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
	loaded, err := d.project.Load(ctx, name, lumpfile.Overrides{})
	if err != nil {
		return err
	}
	if loaded.Repos != nil {
		return d.checkRepos(ctx, name, loaded)
	}
	// A remote that does not answer, or a bad token, should be one finding, and not
	// also fail the status.
	noFetch := !d.passed[string(preflight.Push)]
	lump := *loaded.Lump
	lump.PullRequest = nil
	e, err := d.project.Engine(&lumpfile.Loaded{Lump: &lump}, engine.Options{
		NoFetch: noFetch,
		Observe: func(event engine.Event) { d.note("lump "+name, event.Message) },
	})
	if err != nil {
		return err
	}
	status, err := e.Status(ctx, engine.Selection{})
	if err != nil {
		return err
	}

	run := preflight.Run{Repo: d.project.Repo, NoFetch: noFetch, Shell: lump.Shell, CheckCommands: e.CheckCommands}
	if remote := project.RemoteOf(&lump); run.Repo.RemoteURL(remote) != "" {
		run.Remote = remote
	}
	if lump.Workspace != engine.WorkspaceInPlace {
		run.Pushes = run.Remote != ""
		run.Branches = []string{cmp.Or(lump.BranchPrefix, defaults.BranchPrefix) + "any"}
		if lump.BaseBranch == "" && lump.BaseBranchFn == nil {
			run.GuessedBase = status.Base
		}
	}
	if forge := project.ForgeOf(run.Repo, loaded); forge != nil {
		run.CheckForge = func(ctx context.Context) error {
			// A run has listed the pull requests by the time that it makes this check.
			if _, err := forge.PullRequests(ctx, cmp.Or(lump.BranchPrefix, defaults.BranchPrefix)); err != nil {
				return err
			}
			return forge.CheckOpen(ctx, status.Base)
		}
	}
	if lump.Sandbox != nil {
		run.CheckSandbox = e.CheckSandbox
	} else if cmp.Or(lump.Workspace, engine.WorkspaceWorktree) == engine.WorkspaceWorktree {
		d.uncontained = append(d.uncontained, name)
	}
	d.check(ctx, run, name, ui.Counts(status.Counts))
	return nil
}

func (d *doctor) suggestSandbox(ctx context.Context) {
	if len(d.uncontained) > 0 && sandbox.Works(ctx) {
		d.note("sandbox", "it works here; add `sandbox: true` to "+words.Few(d.uncontained)+" to keep agents from your credentials and files")
	}
}

// check makes those of a run's checks that were not made for an earlier lump, and
// reports them. counts stands beside the lump's name if its commands are in order.
func (d *doctor) check(ctx context.Context, run preflight.Run, lump, counts string) {
	checks, err := preflight.Checks(run)
	if err != nil {
		d.fail("git", err)
		return
	}
	checks = slices.DeleteFunc(checks, func(check preflight.Check) bool {
		_, made := d.passed[d.title(check.Subject, run, lump)]
		return made
	})
	for _, result := range preflight.Make(ctx, checks) {
		title := d.title(result.Check.Subject, run, lump)
		d.passed[title] = result.Err == nil
		if result.Check.Subject == preflight.Commands {
			result.Found = counts
		}
		switch {
		case result.Warning != "":
			d.note(title, result.Warning)
		case result.Err != nil || result.Found != "":
			d.conclude(title, result.Err, result.Found)
		}
	}
}

// title names a check. It is the same for lumps that would get the same answer.
func (d *doctor) title(subject preflight.Subject, run preflight.Run, lump string) string {
	switch {
	case subject == preflight.Commands:
		return "lump " + lump
	case subject == preflight.Push && run.Remote != d.project.Remote():
		return "remote " + run.Remote
	case subject == preflight.Git, subject == preflight.Push, subject == preflight.Shell && run.Shell == nil:
		return string(subject)
	}
	return string(subject) + " for " + lump
}
