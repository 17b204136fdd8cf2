package scaffold

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/sandbox"
)

// Added is a lump that Add wrote.
type Added struct {
	Lump Lump
	// Path is the lump's file, from the project's root.
	Path string
	// Written has every file that is new or changed, the shared ones first.
	Written []string
	// CouldSandbox is set if the lump has no sandbox, and one works on this machine.
	CouldSandbox bool
}

// Add writes a new lump into a project, and the files that all lumps share. What l
// leaves empty is put to ask, unless that is nil, and is otherwise suggested. If
// it fails after the lump is written, it returns both the lump and the error.
func Add(ctx context.Context, p *project.Project, l Lump, ask AskFunc) (*Added, error) {
	if err := cmp.Or(p.NeedRepo(), checkNewName(p, l.Name)); err != nil {
		return nil, err
	}
	files, err := p.Repo.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	l.Command = cmp.Or(l.Command, p.Settings.Command)
	if ask != nil {
		l = interview(ctx, l, files, ask)
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	l = suggest(l, files)
	if _, err := p.Settings.Commands(l.Command); err != nil {
		return nil, project.Invalid(err)
	}
	own, err := writeLump(p.Repo.Root(), l)
	if err != nil {
		return nil, project.Invalid(err)
	}
	shared, err := Init(p.Repo.Root())
	couldSandbox := !p.Settings.Sandboxed && sandbox.Works(ctx)
	return &Added{Lump: l, Path: own[0], Written: append(shared, own...), CouldSandbox: couldSandbox}, err
}

func checkNewName(p *project.Project, name string) error {
	if err := engine.CheckName(name); err != nil {
		return project.Invalid(err)
	}
	lumps, err := p.List()
	if err != nil {
		return err
	}
	for _, file := range lumps {
		if file.Name == name {
			return project.Invalid(fmt.Errorf("the lump %s exists, in %s; choose another name", name, file.Path))
		}
	}
	return nil
}
