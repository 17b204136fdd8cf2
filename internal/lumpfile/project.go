package lumpfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

// The modes of a clone.
const (
	ModeShared    = "shared"
	ModeDedicated = "dedicated"
)

// Project is the settings that hold with no lump loaded.
type Project struct {
	Root string
	// Console gets what functions print where no context has a log: stderr at first.
	Console io.Writer

	// Mode is ModeShared or ModeDedicated.
	Mode string
	// DiscoveryBranches may be globs.
	DiscoveryBranches []string
	// BaseBranch, Remote and Command are empty unless a file sets them.
	BaseBranch, Remote, Command string
	Forge                       Forge
	// Commands finds the project's commands, its modules, and the presets.
	Commands steps.Resolver
	Task     Task

	layers []layer
}

// Task is the settings of "lump task". A zero field is not set.
type Task struct {
	MaxTurns, LoopThreshold int
	// Preamble is nil if it is not set, as an empty one means none.
	Preamble          *string
	Command, Escalate string
	Timeout           time.Duration
}

// A layer is one file's settings.
type layer struct {
	root *document.Node
	// reader says how its values are read; it belongs to the loader that opened it.
	reader *reader
	place  place
}

// LoadProject reads project.yaml and local.yaml in .lump, on top of Lumpcode's
// project.json and local.json. None of them has to exist.
func LoadProject(root string) (*Project, error) {
	p := &Project{Root: root, Console: os.Stderr}
	l := p.newLoader(context.Background(), filepath.Join(root, ".lump"))
	for _, file := range []struct {
		path  string
		place place
	}{
		{".lumpcode/project.json", inProject}, {".lump/project.yaml", inProject},
		{".lumpcode/local.json", inLocal}, {".lump/local.yaml", inLocal},
	} {
		path := filepath.Join(root, file.path)
		settings, err := p.parse(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if l.errs.Add(document.Pos{}, err); settings == nil || settings.Kind == document.Null {
			continue
		}
		if settings.Kind != document.Map {
			l.errs.Addf(settings.Pos, "settings are a mapping of keys to values, and this file holds %s", settings.Describe())
			continue
		}
		r := l.reader(filepath.Dir(path))
		if strings.HasSuffix(path, ".json") {
			settings = r.settingsFromLumpcode(settings)
		}
		p.layers = append(p.layers, layer{settings, r, file.place})
	}
	// Functions wait for a lump, so that reading the project runs no code.
	l.scripts = nil
	l.readLayers(p.layers)
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	p.Mode, p.DiscoveryBranches, p.Task, p.Forge = ModeShared, l.branches, l.task, l.Forge
	p.BaseBranch, p.Remote, p.Command, p.Commands = l.Lump.BaseBranch, l.Lump.Remote, l.Lump.Command, l.Lump.Commands
	if l.mode != "" {
		p.Mode = l.mode
	}
	return p, nil
}

func (p *Project) parse(path string) (*document.Node, error) {
	src, err := document.Read(path, p.display(path), maxFileSize)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, ".json") {
		return document.ParseJSON(src)
	}
	return document.ParseYAML(src)
}

// display names a file for messages.
func (p *Project) display(path string) string {
	if rel, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// readLayers reads each key from the last layer that has it. The entries of
// commands, variables, state and env add up.
func (l *loader) readLayers(layers []layer) {
	for i, current := range layers {
		var beaten []string
		for _, above := range layers[i+1:] {
			for _, p := range above.root.Pairs {
				if p.Value.Kind != document.Null && !slices.Contains([]string{"commands", "lumpVariables", "state", "env"}, p.Key.Text) {
					beaten = append(beaten, p.Key.Text)
				}
			}
		}
		r := *current.reader
		r.loader, r.errs, r.ctx = l, &l.errs, l.ctx
		r.fields(without(current.root, beaten...), current.place.String(), r.settings(current.place))
	}
}
