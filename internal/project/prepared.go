package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/proc"
)

// A preparation is a dedicated clone as Prepare has left it. It is kept in a file, for
// the processes of the jobs. Any reset of the clone removes that file.
type preparation struct {
	Branch      string                  `json:"branch"`
	Commit      string                  `json:"commit"`
	Primary     string                  `json:"primary"`
	Patterns    lumpfile.BranchPatterns `json:"patterns"`
	OwnPrefixes []string                `json:"ownPrefixes"`
}

func (p *Project) preparationFile() string {
	return filepath.Join(p.Repo.DataDir(), "prepared-checkout.json")
}

// Prepare resets a dedicated clone to a branch and runs refreshCommand there, once
// for all the jobs on that branch that are Prepared. If each reset the clone itself, it
// would remove what the command made, or change the files under a job that still runs.
func (p *Project) Prepare(ctx context.Context, branch string) error {
	lock, err := p.lockCheckout(ctx, "")
	if err != nil {
		return err
	}
	defer lock.Release()
	clone, err := p.resetToPrimary(ctx)
	if err != nil {
		return err
	}
	refresh := p.Settings.Worker.RefreshCommand
	if err := clone.allowed.check("the lump", branch); err != nil {
		return err
	}
	if err := clone.moveTo(ctx, branch); err != nil {
		return err
	}
	if refresh != "" {
		cmd := proc.Cmd{Script: refresh, Dir: p.Root, Stdout: p.opts.Console, Stderr: p.opts.Console}
		if err := (proc.Launcher{}).Run(ctx, cmd); err != nil {
			return fmt.Errorf("refreshCommand failed: %w; `lump worker logs` has its output", err)
		}
	}
	head, err := p.Repo.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	allowed := clone.allowed
	data, err := json.Marshal(preparation{branch, head.ID, allowed.primary, allowed.patterns, allowed.ownPrefixes})
	if err != nil {
		return err
	}
	return atomicfile.Write(p.preparationFile(), data)
}

// preparedClone returns the clone as Prepare left it on a branch, or a *SkipError.
func (p *Project) preparedClone(ctx context.Context, branch string) (*dedicatedClone, error) {
	changed := &SkipError{Reason: "the clone has been changed since the worker prepared it"}
	data, err := os.ReadFile(p.preparationFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed
	}
	if err != nil {
		return nil, err
	}
	var prepared preparation
	if err := json.Unmarshal(data, &prepared); err != nil {
		return nil, err
	}
	head, err := p.Repo.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	if prepared.Branch != branch || prepared.Commit != head.ID {
		return nil, changed
	}
	allowed := allowlist{primary: prepared.Primary, patterns: prepared.Patterns, ownPrefixes: prepared.OwnPrefixes}
	return &dedicatedClone{project: p, allowed: allowed, branch: branch}, nil
}

func (p *Project) forgetPreparation() error {
	if err := os.Remove(p.preparationFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
