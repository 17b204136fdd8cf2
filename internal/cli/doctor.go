package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/internal/words"
)

func (a *App) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check git, the remote, the agents, the token and the lumps",
		Description: "It starts no agent. The exit code is 1 if something must be fixed.\n\nExample:\n   lump doctor",
		Action: func(c *cli.Context) error {
			if err := NeedArgs(c, 0, 0); err != nil {
				return err
			}
			d := &doctor{App: a}
			if d.examine(c.Context); d.problems > 0 {
				a.printf("%s to fix.\n", words.Count(d.problems, "problem"))
				return shownError{errors.New("doctor found problems")}
			}
			a.printf("All is well.\n")
			return nil
		},
	}
}

type doctor struct {
	*App
	problems int
	// reachable is set once the remote has answered.
	reachable bool
}

func (d *doctor) say(verdict, subject, text string) {
	d.printf("%-4s  %s: %s\n", verdict, subject, strings.ReplaceAll(ui.Printable(text), "\n", "\n      "))
}

// check reports err, which names its own fix, or else that all is well.
func (d *doctor) check(subject string, err error, well string) bool {
	if err != nil {
		d.problems++
		d.say("FAIL", subject, err.Error())
		return false
	}
	d.say("ok", subject, well)
	return true
}

func (d *doctor) examine(ctx context.Context) {
	p, err := d.OpenProject(ctx, ".")
	if p == nil {
		d.check("git", err, "")
		d.agents()
		return
	}
	defer p.Close()
	version, versionErr := p.Repo.Version(ctx)
	var major, minor int
	if _, _ = fmt.Sscanf(version, "%d.%d", &major, &minor); versionErr == nil && slices.Compare([]int{major, minor}, []int{2, 38}) < 0 {
		versionErr = fmt.Errorf("version %s is too old; install 2.38 or later", version)
	}
	d.check("git", versionErr, "version "+version)
	if d.check("settings", err, p.Root) {
		d.remote(ctx, p)
		d.agents()
		d.lumps(ctx, p)
	}
}

func (d *doctor) remote(ctx context.Context, p *Project) {
	if p.Repo.RemoteURL(p.remote()) == "" {
		d.say("note", "remote", fmt.Sprintf("there is none, so branches stay in this clone; to push them, run `git remote add %s URL`", p.remote()))
		return
	}
	d.reachable = d.check("remote", p.Repo.CanPush(ctx, p.remote()), p.remote()+" answers, and takes your credentials for a push")
}

func (d *doctor) agents() {
	var installed []string
	presets := agent.Presets()
	for _, preset := range presets {
		if preset.Installed() {
			installed = append(installed, preset.Name)
		}
	}
	if len(installed) == 0 {
		d.say("note", "agents", fmt.Sprintf("none is installed; to get %s, run: %s", presets[0].Name, presets[0].Install))
		return
	}
	d.say("ok", "agents", strings.Join(installed, ", ")+" installed; whether one is signed in shows only in a run")
}

func (d *doctor) lumps(ctx context.Context, p *Project) {
	files, err := p.List()
	if err != nil {
		d.check("lumps", err, "")
	} else if len(files) == 0 {
		d.say("note", "lumps", "there are none yet; `lump init` starts one")
	}
	for _, file := range files {
		subject := "lump " + file.Name
		loaded, err := p.Load(ctx, file.Name, lumpfile.Overrides{})
		var e *engine.Engine
		if err == nil {
			// The forge gets a check of its own.
			offline := *loaded.Lump
			offline.PullRequest = nil
			e, err = p.Engine(&lumpfile.Loaded{Lump: &offline}, engine.Options{NoFetch: !d.reachable, Observe: func(event engine.Event) { d.say("note", subject, event.Message) }})
		}
		plan := new(engine.Plan)
		if err == nil {
			plan, err = e.Status(ctx, engine.Selection{})
		}
		if err != nil {
			d.check(subject, err, "")
			continue
		}
		d.check(subject, e.CheckCommands(ctx), ui.Counts(plan.Counts))
		if forge := p.forge(loaded); loaded.Lump.PullRequest != nil && forge != nil {
			_, err := forge.PullRequests(ctx, "lump/")
			if err == nil {
				err = forge.CheckOpen(ctx, plan.Base)
			}
			d.check("token for "+file.Name, err, "the forge accepts it")
		}
	}
}
