package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/worker"
)

// unattended is an App with no one to ask, which prints everything to log.
func unattended(log io.Writer) *App {
	return &App{Stdin: strings.NewReader(""), Stdout: log, Stderr: log}
}

// listJobs reads the settings and lists the lumps for one tick. It runs none of their code.
func listJobs(ctx context.Context, root, mode string, log io.Writer) (jobs []worker.Job, err error) {
	p, err := unattended(log).OpenProject(ctx, root)
	if p != nil {
		defer p.Close()
	}
	if err != nil {
		return nil, err
	}
	add := func(branch string) error {
		files, err := p.List()
		for _, file := range files {
			jobs = append(jobs, worker.Job{Lump: file.Name, Branch: branch})
		}
		return err
	}
	dedicated, err := p.dedicated(ctx, mode)
	if err != nil {
		return nil, err
	}
	if dedicated {
		err = p.withCheckout(ctx, "", func() error { return p.eachDiscoveryBranch(ctx, add) })
	} else if err = add(""); err == nil && len(jobs) == 0 {
		// A crash may have left the checkout on a branch that lacks the lumps.
		err = p.withCheckout(ctx, "", func() error { return add("") })
	}
	return jobs, err
}

// jobVerb is how the worker runs one lump.
const jobVerb = "__job"

func (a *App) jobCommand() *cli.Command {
	return &cli.Command{
		Name: jobVerb, Hidden: true,
		Flags: []cli.Flag{modeFlag(), boolFlag("keep-going", ""), &cli.StringFlag{Name: "discovery-branch"}},
		Action: func(c *cli.Context) error {
			return worker.Serve(a.Stdin, a.Stdout, func() (worker.Outcome, string) {
				log := unattended(a.Stderr)
				err := log.inProject(1, 1, runJob)(c)
				if reason, skip := errors.AsType[skipError](err); skip {
					return worker.Skipped, string(reason)
				}
				switch code := log.exit(c.Context, err); code {
				case exitOK:
					return worker.OK, ""
				case exitInterrupted:
					return worker.Interrupted, ""
				case exitHeld:
					return worker.Held, err.Error()
				}
				return worker.Failed, err.Error()
			})
		},
	}
}

// skipError says why a lump is not the worker's to run.
type skipError string

func (e skipError) Error() string { return string(e) }

func runJob(c *cli.Context, p *Project) error {
	req := runRequest{
		ref: c.Args().First(), mode: c.String("mode"),
		flags:   lumpfile.Overrides{DiscoveryBranch: c.String("discovery-branch")},
		options: engine.RunOptions{KeepGoing: c.Bool("keep-going")},
	}
	loaded, err := p.loadJob(c.Context, req)
	if err != nil {
		return err
	}
	if loaded.Lump.Disabled {
		return skipError("it is disabled")
	}
	return p.runLoaded(c.Context, loaded, req)
}

// loadJob loads a lump. A dedicated clone finds one lump on many branches, and
// runs it from those that it names, or else from the primary one.
func (p *Project) loadJob(ctx context.Context, req runRequest) (loaded *lumpfile.Loaded, err error) {
	branch := req.flags.DiscoveryBranch
	dedicated, err := p.dedicated(ctx, req.mode)
	switch {
	case err != nil:
		return nil, err
	case dedicated != (branch != ""):
		return nil, skipError("the mode has changed since the tick began")
	case !dedicated:
		return p.loadForRun(ctx, req.ref, req.mode, req.flags)
	}
	err = p.withCheckout(ctx, req.ref, func() error {
		primary, allowed, err := p.resetToPrimary(ctx)
		if err != nil {
			return err
		}
		if branch != primary && !matchesAny(allowed, branch) {
			return skipError(notAllowed(req.ref, branch, allowed).Error())
		}
		if branch != primary {
			if err := p.leavePrimary(ctx, primary, branch); err != nil {
				return err
			}
		}
		if loaded, err = p.loadOwned(ctx, req.ref, req.flags); err != nil {
			return err
		}
		own := loaded.DiscoveryBranches
		switch {
		case matchesAny(own, branch) || len(own) == 0 && branch == primary:
			return nil
		case len(own) == 0:
			own = []string{primary}
		case !slices.ContainsFunc(own, func(name string) bool { return isGlob(name) || matchesAny(allowed, name) }):
			return skipError(notAllowed(req.ref, own[0], allowed).Error())
		}
		return skipError("it runs from " + strings.Join(own, ", "))
	})
	return loaded, err
}
