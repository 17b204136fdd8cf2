// Package lumpfile turns a project's settings and a lump's file, in YAML or as
// Lumpcode writes it, into an engine.Lump.
//
// Every format becomes one tree of nodes, which tables of keys then read. The
// same tables give the JSON Schema. Mistakes come back together, as
// document.Errors. Start at [LoadProject], then [Load].
package lumpfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/steps"
)

// MaxFileSize is the limit of a lump's file, and of a file of settings.
const MaxFileSize = 4 << 20

// Overrides are the flags, which beat every file. A zero field changes nothing.
type Overrides struct {
	Variables map[string]string
	Command   string
	// Model takes the place of every model that the lump names.
	Model      string
	BaseBranch string
	// DiscoveryBranch chooses among those that the lump allows.
	DiscoveryBranch string
	Workspace       engine.WorkspaceKind
	Jobs            int
	BudgetUSD       float64
	// Repos are globs that choose among the lump's.
	Repos []string
}

// Loaded is a lump, and the settings that are not the engine's.
type Loaded struct {
	Lump *engine.Lump
	// Path is the lump's file.
	Path     string
	Lumpcode bool
	Forge    Forge
	Verbose  bool
	// Repos is nil for a lump that works on the project's own repository.
	Repos *Repos
	// DiscoveryBranches are the branches, or globs of them, on which the lump
	// may list its contexts. With none, that is the base branch.
	DiscoveryBranches BranchPatterns

	// texts are those that decide what it does.
	texts []string
}

// Mentions reports whether a word is anywhere in the lump's steps, prompts, commands or variables.
func (l *Loaded) Mentions(word string) bool {
	return slices.ContainsFunc(l.texts, func(text string) bool { return strings.Contains(text, word) })
}

// UsesDefaultCommand reports whether any prompt goes to the lump's "command".
func (l *Loaded) UsesDefaultCommand() bool {
	return slices.Contains(steps.Commands(l.Lump.Steps, steps.Inherited), steps.Inherited)
}

// UsesPreset reports whether any prompt goes to a preset, which reads the variable "model".
func (l *Loaded) UsesPreset() bool {
	return slices.ContainsFunc(steps.Commands(l.Lump.Steps, l.Lump.Command), func(name string) bool {
		def, err := l.Lump.Commands(name)
		return err == nil && agent.IsPreset(def.Command)
	})
}

// Forge says where pull requests go, where the remote does not tell.
type Forge struct{ Kind, URL string }

// Load reads the lump with the given name or path, on top of the project's
// settings. It runs the top level of the lump's modules, and nothing else.
func Load(ctx context.Context, p *Project, nameOrPath string, flags Overrides) (*Loaded, error) {
	file, err := p.Find(nameOrPath)
	if err != nil {
		return nil, err
	}
	return LoadFile(ctx, p, file, flags)
}

// LoadFile is Load for a lump that has been found.
func LoadFile(ctx context.Context, p *Project, file File, flags Overrides) (*Loaded, error) {
	l := p.newLoader(ctx, filepath.Dir(file.Path))
	l.lump.Name = file.Name
	l.model = flags.Model
	l.loaded.Path = file.Path
	l.loaded.Lumpcode = file.Lumpcode
	if file.Lumpcode {
		l.followLumpcode()
	}
	r := l.reader(l.lump.Dir)
	root := r.open(file.Path)
	if root == nil {
		return nil, l.errs.Err()
	}
	if file.Lumpcode {
		r.javascript = true
		r.lenient = true
		r.lumpcode = true
		root = r.fromLumpcode(root)
	}
	if flags.Command != "" {
		root = without(root, "command")
	}
	l.readLayers(append(p.layersFor(root), layer{root: root, reader: r, place: inLump}))
	l.override(flags)
	l.finish(root, flags)
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	l.lump.Version = l.version()
	return &l.loaded, nil
}

// A loader gathers the settings of all layers.
type loader struct {
	// loaded is the result, and lump is loaded.Lump.
	loaded Loaded
	lump   *engine.Lump

	project  *Project
	ctx      context.Context // It lasts for one Load.
	scripts  *script.Engine
	commands *commands
	errs     document.Errors

	hooks        hooks
	placeholders placeholders
	// named are the names of commands that the lump uses, to be looked up at the end.
	named []*document.Node
	// notChecks has the sources of the steps that say "check: false".
	notChecks map[string]bool
	// model is Overrides.Model.
	model string
	// inputs has those of each of the decidingKeys.
	inputs map[string]*inputs

	// warned has the warnings so far as its keys. Functions add to it during a run.
	warned sync.Map
	// changedEnv has the variables that modules change in process.env while they load.
	changedEnv []string
	// paused is set by a cap of 0 on open branches.
	paused *document.Node

	// These are settings of the project and not of a lump.
	mode     string
	task     Task
	worker   Worker
	branches []string // its discoveryBranches
}

func (p *Project) newLoader(ctx context.Context, dir string) *loader {
	lump := &engine.Lump{Dir: dir}
	l := &loader{loaded: Loaded{Lump: lump}, lump: lump, project: p, ctx: ctx, notChecks: map[string]bool{}, inputs: map[string]*inputs{}}
	l.scripts = &script.Engine{Root: p.Root, Console: p.Console, Warn: l.warn, Host: l.host()}
	l.scripts.EnvChanged = func(name string) { l.changedEnv = append(l.changedEnv, name) }
	l.commands = &commands{root: p.Root, dir: dir, scripts: l.scripts, defined: map[string]definition{}}
	lump.Commands = l.commands.resolve
	return l
}

func (l *loader) warn(message string) {
	if _, again := l.warned.LoadOrStore(message, true); !again && l.project.Warn != nil {
		l.project.Warn(message)
	}
}

// open parses a file of settings, and returns nil if there is nothing to read in it.
func (r *reader) open(path string) *document.Node {
	var root *document.Node
	var err error
	if script.IsModule(path) {
		root, err = r.importConfig(path)
	} else {
		root, err = r.loader.project.parse(path)
	}
	r.errs.Add(document.Pos{}, err)
	if root == nil {
		return nil
	}
	if root.Kind != document.Map {
		r.errs.Addf(root.Pos, `a lump is a mapping with the keys "contexts" and "steps", and this file holds %s`, root.Describe())
		return nil
	}
	return root
}

func (r *reader) importConfig(path string) (*document.Node, error) {
	exports, err := r.loader.scripts.Import(r.ctx, path)
	if err != nil {
		return nil, err
	}
	if config := exports.Get("default"); config != nil {
		return config, nil
	}
	return nil, exports.Pos.Errorf("there is no default export; end the file with: export default defineConfig({…})")
}

// SetVariables gives a lump the values of --var.
func (o Overrides) SetVariables(lump *engine.Lump) {
	if len(o.Variables) == 0 {
		return
	}
	variables := map[string]any{}
	maps.Copy(variables, lump.Variables)
	for name, value := range o.Variables {
		// --var dry=false means what "dry: false" does.
		variables[name] = (&document.Node{Kind: document.Scalar, Text: value, Plain: true}).Value()
	}
	lump.Variables = variables
	lump.Given = slices.Sorted(maps.Keys(o.Variables))
}

func (l *loader) override(flags Overrides) {
	lump := l.lump
	flags.SetVariables(lump)
	if flags.Model != "" {
		lump.Variables = withModel(lump.Variables, flags.Model)
	}
	if flags.Command != "" {
		lump.Command = flags.Command
		l.named = append(l.named, &document.Node{Text: flags.Command})
	}
	if flags.BaseBranch != "" {
		lump.BaseBranch = flags.BaseBranch
		lump.BaseBranchFn = nil
	}
	lump.DiscoveryBranch = l.loaded.DiscoveryBranches.FirstName()
	// If the lump may be read from feature/*, then --base feature/x also picks that branch.
	if flags.BaseBranch != "" && l.loaded.DiscoveryBranches.Match(flags.BaseBranch) {
		lump.DiscoveryBranch = flags.BaseBranch
	}
	lump.DiscoveryBranch = cmp.Or(flags.DiscoveryBranch, lump.DiscoveryBranch)
	lump.Workspace = cmp.Or(flags.Workspace, lump.Workspace)
	lump.Jobs = cmp.Or(flags.Jobs, lump.Jobs)
	lump.Budget.USD = cmp.Or(flags.BudgetUSD, lump.Budget.USD)
}

func withModel(variables map[string]any, model string) map[string]any {
	all := map[string]any{}
	maps.Copy(all, variables)
	all["model"] = model
	return all
}

// finish checks what no single key can tell.
func (l *loader) finish(root *document.Node, flags Overrides) {
	lump := l.lump
	start := document.Pos{Source: root.Pos.Source}
	if !regexp.MustCompile(namePattern).MatchString(lump.Name) || strings.Contains(lump.Name, "..") {
		if name := root.Get("name"); name != nil {
			start = name.Pos
		}
		l.errs.Addf(start, `%q cannot name a lump; set "name" to letters, digits, "_", "-" and "."`, lump.Name)
	}
	l.finishRepos(root, flags)
	if len(present(root, "repos")) == 0 {
		l.require(root, "contexts", `the lump has no "contexts"; add them, as in: contexts: {files: "src/**/*.go"}`)
	}
	if len(present(root, "prompt")) == 0 {
		l.require(root, "steps", `the lump has no "steps"; add them, or a "prompt"`)
	} else if steps := root.Get("steps"); steps != nil && steps.Kind != document.Null {
		l.errs.Addf(steps.Pos, `the lump has both "prompt" and "steps"; make the prompt one of the steps`)
	}
	inCheckout := lump.Workspace != "" && lump.Workspace != engine.WorkspaceWorktree
	if jobs := root.Get("jobs"); jobs != nil && lump.Jobs > 1 && inCheckout {
		l.errs.Addf(jobs.Pos, `"jobs" above 1 needs "workspace: worktree", and the workspace is %q`, lump.Workspace)
	}
	l.reader("").atMostOne(root, "branch", "branchFn")
	l.hooks.install(lump)
	if mayPrompt(lump.Steps...) {
		l.markTrailingChecks(lump.Steps)
	}
	for _, name := range l.named {
		_, err := l.commands.find(l.ctx, name.Text)
		l.errs.Add(name.Pos, err)
	}
	l.checkPlaceholders()
	lump.Contexts = withDiscovery(lump.Contexts)
	l.watchProcessEnv()
	l.scripts.Timeout = lump.Timeout
	// Lumpcode runs all contexts in one process, so its modules may keep state from
	// one context to the next. With one job, they get one interpreter here too.
	l.scripts.Shared = l.loaded.Lumpcode && lump.Jobs <= 1
	if l.paused != nil {
		lump.Disabled = true
		l.reader("").warnf(l.paused.Pos, `"maximumNumberOfConcurrentBranches" is 0, which disables the lump; raise it or remove it`)
	}
	if l.loaded.Lumpcode {
		l.finishLumpcode(root, flags)
	}
}

// require reports a missing key, unless a misspelling of it is reported already.
func (l *loader) require(root *document.Node, key, message string) {
	misspelt := func(e *document.Error) bool {
		// A lump with a prompt needs no steps.
		meantPrompt := key == "steps" && strings.HasSuffix(e.Message, `lump; did you mean "prompt"?`)
		return meantPrompt || strings.HasSuffix(e.Message, fmt.Sprintf("did you mean %q?", key))
	}
	if n := root.Get(key); (n == nil || n.Kind == document.Null) && !slices.ContainsFunc(l.errs, misspelt) {
		l.errs.Addf(root.Pos, "%s", message)
	}
}

// without returns a mapping less some keys.
func without(n *document.Node, keys ...string) *document.Node {
	rest := *n
	rest.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(p document.Pair) bool { return slices.Contains(keys, p.Key.Text) })
	return &rest
}
