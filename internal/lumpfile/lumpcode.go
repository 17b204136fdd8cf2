package lumpfile

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/rows"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// A spelling maps one of Lumpcode's keys onto lump's.
type spelling struct {
	theirs string
	// ours is the key in lump. One with a dot is a key of "contexts". It is ""
	// for a key that is dropped, because lump always does what it asks for.
	ours string
	// adapt, if set, may change the key and the value.
	adapt func(r *reader, ours string, n *document.Node) (string, *document.Node)
}

// only returns the key in lump of a setting that only Lumpcode has. No file can spell it.
func only(theirs string) string { return "\x00" + theirs }

// spellings is the one table of Lumpcode's keys, for configs, steps and settings.
func spellings() (config, step, settings []spelling) {
	common := []spelling{
		{theirs: "$schema"},
		{theirs: "maximumNumberOfConcurrentBranches", ours: "maxOpenBranches"},
		{theirs: "keepHistory"},
		{"writeTranscripts", "", func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
			if n.Value() == false {
				return only("writeTranscripts"), n
			}
			return ours, n
		}},
	}
	timeout := spelling{"timeoutMillis", "timeout", func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
		return ours, scalar(n.Text+"ms", n.Pos)
	}}
	workflow := spelling{"workflow", "", func(r *reader, ours string, n *document.Node) (string, *document.Node) {
		r.errs.Addf(n.Pos, `"workflow" belongs to an interface that Lumpcode 0.10 lacks, and lump does not implement it; write the work as "steps"`)
		return ours, n
	}}
	config = append([]spelling{
		timeout,
		workflow,
		{"contextListJson", "contexts.list", contextListJSON},
		{theirs: "getContextListFn", ours: "contexts.getContextListFn"},
		{theirs: "contextMatchFn", ours: "contexts.contextMatchFn"},
		{theirs: "contextOptionsFn", ours: "contexts.contextOptionsFn"},
		{"prompt", "steps", func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
			if n.Kind == document.Func {
				n = mapping("promptFn", n)
			}
			return ours, n
		}},
		{"command", "command", configCommand},
		{theirs: "numberOfContextsPerBranch", ours: "contextsPerBranch"},
		{theirs: "discoveryBranches", ours: "discoveryBranch"},
		{theirs: "skipCommitAndPush", ours: only("skipCommitAndPush")},
	}, common...)
	step = []spelling{
		{"promptTemplate", "prompt", promptTemplate},
		{"command", "command", func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
			if n.Kind == document.Func {
				return "commandFn", n
			}
			return ours, n
		}},
		timeout,
		workflow,
	}
	settings = append([]spelling{
		{theirs: "projectName"},
		{theirs: "primaryBranch", ours: "baseBranch"},
		{theirs: "projectBaseBranch", ours: "baseBranch"},
		{theirs: "primaryBranches", ours: "discoveryBranches"},
		{"workspaceStrategy", "workspace", func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
			return ours, scalar(strings.Replace(n.Text, "checkout", "branch", 1), n.Pos)
		}},
		{theirs: "refreshCommand", ours: only("refreshCommand")},
		{theirs: "disabled", ours: only("disabled")},
		{theirs: "maxParallelRun", ours: only("maxParallelRun")},
		{"logRetention", only("logRetention"), func(_ *reader, ours string, n *document.Node) (string, *document.Node) {
			if keepsAll := n.Value() == false || textOf(n, "maxAgeDays") == "0"; keepsAll {
				return "", n
			}
			return ours, n
		}},
	}, common...)
	return config, step, settings
}

func scalar(text string, pos document.Pos) *document.Node {
	return &document.Node{Kind: document.Scalar, Text: text, Pos: pos}
}

func mapping(key string, value *document.Node) *document.Node {
	return &document.Node{Kind: document.Map, Pos: value.Pos, Pairs: []document.Pair{{Key: scalar(key, value.Pos), Value: value}}}
}

// respell returns a mapping with lump's keys in place of Lumpcode's.
func (r *reader) respell(n *document.Node, table []spelling) *document.Node {
	out := &document.Node{Kind: document.Map, Pos: n.Pos}
	givenBy := map[string]string{}
	for _, p := range n.Pairs {
		ours, value := p.Key.Text, p.Value
		if value.Kind == document.Null {
			continue
		}
		if i := slices.IndexFunc(table, func(s spelling) bool { return s.theirs == ours }); i >= 0 {
			ours = table[i].ours
			if table[i].adapt != nil {
				ours, value = table[i].adapt(r, ours, value)
			}
		}
		if ours == "" {
			continue
		}
		if other, ok := givenBy[ours]; ok {
			if other != "primaryBranch" && other != "projectBaseBranch" {
				r.errs.Addf(p.Key.Pos, "%q cannot stand beside %q; keep one of them", p.Key.Text, other)
			}
			continue
		}
		givenBy[ours] = p.Key.Text
		into := out
		if outer, inner, nested := strings.Cut(ours, "."); nested && ours != p.Key.Text {
			into = out.Get(outer)
			ours = inner
			if into == nil || givenBy[outer] != "" {
				into = &document.Node{Kind: document.Map, Pos: p.Key.Pos}
				out.Pairs = append(out.Pairs, document.Pair{Key: scalar(outer, p.Key.Pos), Value: into})
			}
		}
		into.Pairs = append(into.Pairs, document.Pair{Key: scalar(ours, p.Key.Pos), Value: value})
	}
	return out
}

// settingsFromLumpcode respells project.json or local.json.
func (r *reader) settingsFromLumpcode(n *document.Node) *document.Node {
	_, _, table := spellings()
	n = r.respell(n, table)
	if branches := n.Get("discoveryBranches"); branches != nil {
		if i := slices.IndexFunc(branches.Items, func(b *document.Node) bool { return !IsGlob(b.Text) }); i >= 0 {
			n = without(n, "baseBranch")
			n.Pairs = append(n.Pairs, mapping("baseBranch", branches.Items[i]).Pairs...)
		}
	}
	return n
}

// fromLumpcode respells a config.
func (r *reader) fromLumpcode(n *document.Node) *document.Node {
	table, _, _ := spellings()
	hasWorkflow := n.Get("workflow") != nil
	n = r.respell(n, table)
	if hasWorkflow && n.Get("steps") == nil {
		// The workflow is refused, and that steps are missing would be no news.
		n.Pairs = append(n.Pairs, mapping("steps", &document.Node{Kind: document.List}).Pairs...)
	}
	if own := n.Get("contexts"); own != nil && own.Get("contextOptionsFn") != nil && own.Get("paths") == nil {
		r.warnf(own.Get("contextOptionsFn").Pos, `"contextOptionsFn" has no effect, since it is only for the path templates of "contextListJson"`)
		*own = *without(own, "contextOptionsFn")
	}
	if n.Get("contexts") == nil {
		r.errs.Addf(n.Pos, `the config needs "contextListJson", "getContextListFn" or "contextMatchFn"`)
		n.Pairs = append(n.Pairs, mapping("contexts", &document.Node{Kind: document.List}).Pairs...)
	}
	return n
}

// lumpcodeKeys is the table of the settings that only Lumpcode has.
func (l *loader) lumpcodeKeys(at place) []key {
	noEffect := func(name, why string) key {
		return key{name: only(name), read: func(r *reader, n *document.Node) {
			// The settings are read for YAML lumps too, which make no such promise.
			if l.loaded.Lumpcode {
				r.warnf(n.Pos, "%q has no effect, since %s", name, why)
			}
		}}
	}
	disabled := lumpcodeKey("disabled", boolean(), func(paused bool) { l.worker.Disabled = paused })
	if at != inLocal {
		// A paused worker does not fetch, so it would never see the pause lifted.
		disabled = noEffect("disabled", "only local.json can pause the worker")
	}
	return []key{
		lumpcodeKey("skipCommitAndPush", boolean(), func(skip bool) {
			// Lumpcode then records nothing, so a context runs again each time.
			l.lump.NoPush = skip
			l.lump.Repeat = l.lump.Repeat || skip
		}),
		disabled,
		lumpcodeKey("refreshCommand", anyText(), func(script string) { l.worker.RefreshCommand = script }),
		lumpcodeKey("maxParallelRun", count(), func(most int) { l.worker.MaxParallelRun = most }),
		noEffect("logRetention", "lump does not delete logs by their age"),
		noEffect("writeTranscripts", "lump always keeps logs, in the git folder"),
	}
}

func lumpcodeKey[V any](name string, v value[V], use func(V)) key {
	return key{name: only(name), read: func(r *reader, n *document.Node) {
		// Whatever its type, a setting may be switched off with false.
		if n.Value() == false {
			return
		}
		r.key = name
		use(v.read(r, n))
	}}
}

// branchCap is the most open branches. In Lumpcode's files, 0 pauses the lump.
func branchCap() value[int] {
	return value[int]{count().shape, func(r *reader, n *document.Node) int {
		if r.lumpcode && n.Text == "0" {
			r.loader.paused = n
			return 0
		}
		return count().read(r, n)
	}}
}

// followLumpcode has the lump's commands behave as they do in Lumpcode.
func (l *loader) followLumpcode() {
	l.scripts.QuietStdin = true
	l.commands.lumpcode = &agent.Lumpcode{Warn: l.warn}
}

// stepsAfterCommand reads what a postCommandExecFn returned. Lumpcode passes over a
// number or a boolean, which an arrow function that only assigns gives by accident.
func (r *reader) stepsAfterCommand(ctx context.Context, n *document.Node) ([]steps.Step, error) {
	if !r.lumpcode || n.Kind != document.Scalar || !n.Plain {
		return r.returnedSteps(ctx, n)
	}
	if n.Value() != false {
		r.warnf(n.Pos, "postCommandExecFn returned a value that is no step, which has no effect")
	}
	return nil, nil
}

func (l *loader) finishLumpcode(root *document.Node, flags Overrides) {
	lump := l.lump
	lump.UnlistedDependencies = true
	lump.HandmadeBranches = true
	lump.UnprefixedBranches = root.Get("branchFn") != nil
	if root.Get("baseBranch") == nil && flags.BaseBranch == "" {
		lump.BaseBranch = cmp.Or(lump.DiscoveryBranch, lump.BaseBranch)
	}
}

// stepFromLumpcode respells a step that JavaScript wrote.
func (r *reader) stepFromLumpcode(n *document.Node) *document.Node {
	switch n.Kind {
	case document.Func:
		return mapping("stepsFn", n)
	case document.List:
		return mapping("steps", n)
	case document.Scalar:
		return mapping(promptTemplate(r, "prompt", n))
	case document.Map:
		_, table, _ := spellings()
		step := r.respell(n, table)
		if r.lumpcode && r.loader.lump.Command != "" && len(present(step, append(bodyKeys(), "command", "commandFn", "set")...)) == 0 {
			// In Lumpcode every step runs a command, with an empty prompt if it has none.
			step.Pairs = append(step.Pairs, mapping("prompt", scalar("", n.Pos)).Pairs...)
		}
		return step
	default:
		return n
	}
}

func promptTemplate(_ *reader, ours string, n *document.Node) (string, *document.Node) {
	if len(strings.Fields(n.Text)) == 1 && slices.Contains([]string{".md", ".txt", ".template", ".prompt"}, filepath.Ext(n.Text)) {
		return "promptFile", n
	}
	return ours, n
}

// lenientPrompt replaces the context's variables, and leaves all else as text.
func lenientPrompt(text string) steps.PromptFunc {
	t := template.ParseLenient(text)
	return func(_ context.Context, call *steps.Call) (string, error) {
		return t.Expand(func(name string) (string, bool) {
			value, ok := call.Run.Context.Variables[name]
			return template.Text(value), ok
		})
	}
}

// verbatim is a script with no placeholders.
func verbatim(script string) steps.Command {
	return steps.CommandFunc(func(ctx context.Context, call *steps.Call) (steps.Result, error) {
		return call.Exec(ctx, steps.Process{Script: script})
	})
}

// configCommand gives a name to a default command that is a function.
func configCommand(r *reader, ours string, n *document.Node) (string, *document.Node) {
	if f := script.FuncOf(n); f != nil {
		r.loader.commands.defined["config"] = definition{command: steps.Definition{Command: f}}
		return ours, scalar("config", n.Pos)
	}
	return ours, n
}

// contextListJSON tells path templates from a list, either of which may be in a file.
func contextListJSON(r *reader, ours string, n *document.Node) (string, *document.Node) {
	if n.Kind == document.Scalar {
		path := r.path(n.Text)
		if old := filepath.Join(r.loader.project.Root, ".lumpcode", n.Text); !isFile(path) && isFile(old) {
			path = old
		}
		src, err := document.Read(path, r.loader.project.display(path), rows.MaxBytes)
		if err != nil || !strings.HasPrefix(strings.TrimSpace(src.Text), "{") {
			return ours, scalar(path, n.Pos)
		}
		templates, err := document.ParseJSON(src)
		if err != nil {
			r.errs.Add(n.Pos, err)
			return ours, &document.Node{Kind: document.List}
		}
		n = templates
	}
	if n.Kind == document.Map && len(n.Pairs) == 0 {
		return ours, &document.Node{Kind: document.List, Pos: n.Pos}
	}
	if n.Kind == document.Map {
		return "contexts.paths", n
	}
	return ours, n
}
