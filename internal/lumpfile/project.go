package lumpfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Warn hears, once for each loading of a lump, of each setting that has no effect.
	// At first it prints to Console. Any goroutine may call it.
	Warn func(message string)
	// Statuses answers functions that ask for a context's status. It is nil at first.
	Statuses StatusFunc

	// Mode is ModeShared or ModeDedicated.
	Mode string
	// DiscoveryBranches are those whose lumps a dedicated clone runs.
	DiscoveryBranches BranchPatterns
	// BaseBranch, Remote, BranchPrefix and Command are empty unless a file sets them.
	BaseBranch   string
	Remote       string
	BranchPrefix string
	Command      string

	Forge Forge
	// Sandboxed is set if the settings put lumps in a sandbox.
	Sandboxed bool
	// Commands finds the project's commands, its modules, and the presets.
	Commands steps.Resolver
	Task     Task
	Worker   Worker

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

// Worker is those of Lumpcode's settings that concern only the worker.
type Worker struct {
	// Disabled pauses it.
	Disabled bool
	// RefreshCommand is a script that prepares a dedicated clone's checkout.
	RefreshCommand string
	// MaxParallelRun is how many lumps may run at once, or 0.
	MaxParallelRun int
}

// A layer is one file's settings.
type layer struct {
	root *document.Node
	// reader says how its values are read; it belongs to the loader that opened it.
	reader *reader
	place  place
}

// SharedSettings returns the files, from the project's root, that may hold the
// settings which every clone has. A later one beats an earlier one.
func SharedSettings() []string {
	return []string{".lumpcode/project.json", ".lump/project.yaml", ".lump/project.yml"}
}

// LoadProject reads project.yaml and local.yaml in .lump, on top of Lumpcode's
// project.json and local.json. None of them has to exist, and ".yml" does as well as ".yaml".
func LoadProject(root string) (*Project, error) {
	if err := checkSettingsNames(root); err != nil {
		return nil, err
	}
	p := &Project{Root: root, Console: os.Stderr}
	p.Warn = func(message string) { _, _ = fmt.Fprintln(p.Console, "warning:", message) }
	l := p.newLoader(context.Background(), filepath.Join(root, ".lump"))
	for _, name := range SharedSettings() {
		l.addLayer(name, inProject)
	}
	l.addLayer(".lumpcode/local.json", inLocal)
	l.addLayer(".lump/local.yaml", inLocal)
	l.addLayer(".lump/local.yml", inLocal)
	// The settings may name functions. With no script engine their modules are not
	// imported until a lump is loaded, so reading the project runs no code.
	l.scripts = nil
	l.readLayers(p.layers)
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	p.Mode = cmp.Or(l.mode, ModeShared)
	p.DiscoveryBranches = l.branches
	p.Task = l.task
	p.Worker = l.worker
	p.Sandboxed = l.lump.Sandbox != nil
	p.Forge = l.loaded.Forge
	p.BaseBranch = l.lump.BaseBranch
	p.Remote = l.lump.Remote
	p.BranchPrefix = l.lump.BranchPrefix
	p.Command = l.lump.Command
	p.Commands = l.lump.Commands
	return p, nil
}

// checkSettingsNames refuses the same settings under both spellings, since nothing
// would tell a reader which of them holds.
func checkSettingsNames(root string) error {
	has := func(name string) bool { return isFile(filepath.Join(root, ".lump", name)) }
	for _, name := range []string{"project", "local"} {
		if has(name+".yaml") && has(name+".yml") {
			return fmt.Errorf("both .lump/%s.yaml and .lump/%[1]s.yml hold settings; merge them into one", name)
		}
	}
	return nil
}

// addLayer parses a file of settings, if it exists, and adds it to the project's layers.
func (l *loader) addLayer(name string, at place) {
	path := filepath.Join(l.project.Root, name)
	settings, err := l.project.parse(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	l.errs.Add(document.Pos{}, err)
	if settings == nil || settings.Kind == document.Null {
		return
	}
	if settings.Kind != document.Map {
		l.errs.Addf(settings.Pos, "settings are a mapping of keys to values, and this file holds %s", settings.Describe())
		return
	}
	r := l.reader(filepath.Dir(path))
	if strings.HasSuffix(path, ".json") {
		r.lumpcode = true
		settings = r.settingsFromLumpcode(settings)
	}
	l.project.layers = append(l.project.layers, layer{root: settings, reader: r, place: at})
}

func (p *Project) parse(path string) (*document.Node, error) {
	src, err := document.Read(path, p.display(path), MaxFileSize)
	if err != nil {
		return nil, err
	}
	return parseSource(path, src)
}

func parseSource(path string, src *document.Source) (*document.Node, error) {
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

// readLayers reads each key from the last layer that has it.
func (l *loader) readLayers(layers []layer) {
	for i, current := range layers {
		r := *current.reader
		r.loader = l
		r.errs = &l.errs
		r.ctx = l.ctx
		remaining := without(current.root, keysReplacedBy(layers[i+1:])...)
		r.fields(remaining, current.place.String(), l.settings(current.place))
	}
}

// additiveKeys are those whose entries add up over the layers.
var additiveKeys = []string{"commands", "lumpVariables", "state", "env"}

// keysReplacedBy returns the keys for which layers hide the values of earlier ones.
func keysReplacedBy(layers []layer) []string {
	var keys []string
	for _, layer := range layers {
		for _, pair := range layer.root.Pairs {
			if pair.Value.Kind != document.Null && !slices.Contains(additiveKeys, pair.Key.Text) {
				keys = append(keys, pair.Key.Text)
			}
		}
	}
	return keys
}
