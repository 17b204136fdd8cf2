package lumpfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// A definition is an entry of "commands".
type definition struct {
	command steps.Definition
	// uses are its placeholders, which matter only to a lump that names it.
	uses []use
	// inputs is nil for a preset or a module that no entry defines.
	inputs *inputs
}

type commandDraft struct {
	run             steps.Command
	agent           agent.Config
	setup, teardown steps.Hook
}

func (d *commandDraft) table() []key {
	var presets []string
	for _, p := range agent.Presets() {
		presets = append(presets, p.Name)
		presets = append(presets, p.Aliases...)
	}
	return []key{
		bind("run", &d.run, commandLine(), "A script, or a program and its arguments. The prompt comes on stdin."),
		bind("agent", &d.agent.Agent, oneOf(presets...), "A preset."),
		bind("model", &d.agent.Model, text(), "The preset's model."),
		bind("args", &d.agent.Args, listOf(templated(anyText())), "More arguments for the preset's program."),
		bind("endpoint", &d.agent.Endpoint, text(), "Another server for the preset's model."),
		bind("wrap", &d.agent.Wrap, programAndArguments(), "A program and its arguments, such as a container's, that the preset's command line is added to."),
		bind("setupCommand", &d.setup, hookCommand(), "Runs before each context that uses the command."),
		bind("teardownCommand", &d.teardown, hookCommand(), "Runs after each context that uses the command."),
	}
}

func commandDefinition() value[definition] {
	full := object((*commandDraft).table)
	line := commandLine()
	return value[definition]{anyOf(line.shape, full.shape), func(r *reader, n *document.Node) (def definition) {
		sub := *r.gathering(n)
		def.inputs = sub.inputs
		sub.scope.into = &def.uses
		if n.Kind != document.Map {
			def.command.Command = line.read(&sub, n)
			return def
		}
		before := len(*r.errs)
		d := full.read(&sub, n)
		given := r.atMostOne(n, "run", "agent")
		switch {
		case len(*r.errs) > before:
		case given == 0:
			r.errs.Addf(n.Pos, `the command %q needs "run" or "agent"`, r.key)
		case d.run != nil:
			for _, k := range present(n, "model", "args", "endpoint", "wrap") {
				r.errs.Addf(k.Pos, `%q is a setting of "agent", and means nothing beside "run"`, k.Text)
			}
			def.command.Command = d.run
		default:
			var err error
			d.agent.Model = cmp.Or(r.loader.model, d.agent.Model)
			d.agent.Lumpcode = r.loader.commands.lumpcode
			def.command, err = agent.New(d.agent)
			r.errs.Add(n.Pos, err)
		}
		def.command.Setup = inTurn(def.command.Setup, d.setup, false)
		def.command.Teardown = inTurn(d.teardown, def.command.Teardown, true)
		return def
	}}
}

// commandName names a command, which must exist once all layers are read.
func commandName() value[string] {
	return convert(text(), func(r *reader, n *document.Node, name string) string {
		if !r.running {
			r.loader.named = append(r.loader.named, n)
		}
		return name
	})
}

// commands finds a command by its name.
type commands struct {
	root, dir string
	scripts   *script.Engine
	// lumpcode is nil unless the lump is Lumpcode's.
	lumpcode *agent.Lumpcode

	// mu guards defined once the lump is loaded, when its jobs add to it at once.
	mu      sync.Mutex
	defined map[string]definition
}

func (c *commands) define(list []entry[definition]) {
	for _, e := range list {
		c.defined[e.key.Text] = e.value
	}
}

// resolve is a steps.Resolver, which gets no context.Context for importing a module.
// That rarely matters: Load has already found every command that the lump names,
// which leaves only those that a function names during a run.
func (c *commands) resolve(name string) (steps.Definition, error) {
	return c.find(context.Background(), name)
}

func (c *commands) find(ctx context.Context, name string) (def steps.Definition, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.defined[name]; ok {
		return known.command, nil
	}
	if path := c.moduleOf(name); path != "" {
		def, err = c.fromModule(ctx, name, path)
	} else if _, ok := agent.Find(name); ok {
		def, err = agent.New(agent.Config{Agent: name, Lumpcode: c.lumpcode})
	} else {
		err = c.unknown(name)
	}
	if err == nil {
		c.defined[name] = definition{command: def}
	}
	return def, err
}

func (c *commands) folders() []string {
	folders := []string{filepath.Join(c.root, ".lump", "commands"), filepath.Join(c.root, ".lumpcode", "commands")}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, ".lumpcode", "commands"))
	}
	return folders
}

func (c *commands) moduleOf(name string) string {
	if path := filepath.Join(c.dir, name); script.IsModule(name) && isFile(path) {
		return path
	}
	for _, folder := range c.folders() {
		for _, ext := range []string{".ts", ".js"} {
			if path := filepath.Join(folder, name+ext); isFile(path) {
				return path
			}
		}
	}
	return ""
}

func (c *commands) fromModule(ctx context.Context, name, path string) (def steps.Definition, err error) {
	exports, err := c.scripts.Import(ctx, path)
	if err != nil {
		return def, err
	}
	if whole := exports.Get("default"); exports.Get("command") == nil && whole != nil {
		exports = whole
	}
	command := script.FuncOf(exports.Get("command"))
	if command == nil {
		return def, exports.Pos.Errorf(`a command's module must export a function named "command"`)
	}
	def.Command = command
	stateKeys := []string{strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + "Setup"}
	if c.lumpcode != nil {
		// Lumpcode goes by the name as it is written, which may be a path.
		stateKeys = append(stateKeys, name+"Setup")
		for _, unused := range present(exports, "createSession", "presentOutput") {
			c.lumpcode.Warn(fmt.Sprintf("%s: lump does not call the export %q", unused.Pos, unused.Text))
		}
	}
	if setup := script.FuncOf(exports.Get("setup")); setup != nil {
		def.Setup = setup.Setup(stateKeys...)
	}
	if teardown := script.FuncOf(exports.Get("teardown")); teardown != nil {
		def.Teardown = teardown.Teardown
	}
	return def, nil
}

func (c *commands) unknown(name string) error {
	names := slices.Collect(maps.Keys(c.defined))
	for _, p := range agent.Presets() {
		names = append(names, p.Name)
	}
	for _, folder := range c.folders() {
		entries, _ := os.ReadDir(folder) // It only serves a suggestion.
		for _, e := range entries {
			if script.IsModule(e.Name()) {
				names = append(names, strings.TrimSuffix(e.Name(), filepath.Ext(e.Name())))
			}
		}
	}
	slices.Sort(names)
	hint := words.Suggest(name, names)
	if hint == "" {
		hint = fmt.Sprintf("; use one of %s, or define it, as in: commands: {mine: {run: %q}}", strings.Join(slices.Compact(names), ", "), name)
	}
	return fmt.Errorf("there is no command named %q%s", name, hint)
}
