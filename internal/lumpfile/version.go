package lumpfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/steps"
)

// inputs are the texts that decide what a part of a lump does to a context. Markers
// record their hash, so what goes in here, and how, is a stored format: a change would
// make all unmerged work look outdated.
type inputs struct {
	texts []string
	// varying read the prompt files whose paths have placeholders.
	varying []func(template.Lookup) string
}

// decidingKeys are those of a lump's top level that have inputs. Its commands and
// variables are added at the end, once it is known which count.
var decidingKeys = []string{"steps", "prompt", "setupFn", "setupCommand", "teardownFn", "teardownCommand"}

// gatheringInputs has the deciding keys of a table gather their inputs as they are read.
func (l *loader) gatheringInputs(table []key) []key {
	for i, k := range table {
		if !slices.Contains(decidingKeys, k.name) {
			continue
		}
		table[i].read = func(r *reader, n *document.Node) {
			sub := r.gathering(n)
			l.inputs[k.name] = sub.inputs
			k.read(sub, n)
		}
	}
	return table
}

// gathering returns a reader of a value that adds the files which it reads to new inputs.
func (r *reader) gathering(n *document.Node) *reader {
	sub := *r
	sub.inputs = &inputs{}
	sub.addNode(n, true)
	return &sub
}

// addNode adds a value, whatever its comments, its layout and the order of its keys.
// Outside of the user's own data, it leaves out the keys that change no edit.
func (r *reader) addNode(n *document.Node, isLumps bool) {
	const mostNodes = 100_000 // Aliases can make a small file stand for a huge tree.
	if len(r.inputs.texts) > mostNodes {
		return
	}
	r.addText(n.Text)
	r.addFunction(script.FuncOf(n))
	for _, item := range n.Items {
		r.addText("-")
		r.addNode(item, isLumps)
	}
	pairs := slices.SortedFunc(slices.Values(n.Pairs), func(a, b document.Pair) int { return cmp.Compare(a.Key.Text, b.Key.Text) })
	for _, p := range pairs {
		if isLumps && slices.Contains([]string{"name", "timeout", "timeoutMillis", "check"}, p.Key.Text) {
			continue
		}
		r.addText(p.Key.Text + ":")
		r.addNode(p.Value, isLumps && !slices.Contains([]string{"stepVariables", "env", "set"}, p.Key.Text))
	}
}

func (r *reader) addText(text string) {
	if r.inputs != nil && !r.running {
		r.inputs.texts = append(r.inputs.texts, text)
	}
}

// settingLine matches a setting in a lump that is written in JavaScript, where one
// file holds both the settings and the functions.
var settingLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*(jobs|verbose|disabled|maxAttempts|maxOpenBranches|contextsPerBranch|maximumNumberOfConcurrentBranches|numberOfContextsPerBranch)\s*:\s*[\w'"]+,?\s*\n`)
})

// addFunction adds the files of a function, which may be nil.
func (r *reader) addFunction(f *script.Func) {
	if f == nil || r.inputs == nil || r.running {
		return
	}
	for _, path := range f.Files() {
		text := r.loader.textOf(path)
		if path == r.loader.loaded.Path {
			text = settingLine().ReplaceAllString(text, "")
		}
		r.addText(text)
	}
}

// textOf returns a file's text, the same however an editor or git has saved it.
func (l *loader) textOf(path string) string {
	content, _ := os.ReadFile(path)
	if src, err := document.Decode(path, content); err == nil {
		return src.Text
	}
	return string(content)
}

// addVarying adds the file that a path with placeholders names for each context.
func (r *reader) addVarying(path string) {
	if r.inputs == nil || r.running {
		return
	}
	parsed := template.Parse(path)
	r.inputs.varying = append(r.inputs.varying, func(lookup template.Lookup) string {
		// A path that only a run can know, as from the state, adds nothing.
		name, err := parsed.Expand(lookup)
		if err != nil {
			return ""
		}
		return r.loader.textOf(r.path(name))
	})
}

// version returns engine.Lump.Version, once all of the lump is read.
func (l *loader) version() func(lookup func(string) (string, bool)) string {
	lump := l.lump
	var all inputs
	add := func(name string, in *inputs) {
		all.texts = append(all.texts, name)
		if in != nil {
			all.texts = append(all.texts, in.texts...)
			all.varying = append(all.varying, in.varying...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.inputs)) {
		add(name, l.inputs[name])
	}
	for _, name := range slices.Concat(steps.Commands(lump.Steps, lump.Command), lump.RegisterCommands) {
		add("command "+name, l.inputsOfCommand(name))
	}
	all.texts = slices.Concat(all.texts, unsecret("variable", lump.Variables), unsecret("state", lump.State), unsecret("env", lump.Env))

	l.loaded.texts = all.texts
	common := digest(all.texts)
	return func(lookup func(string) (string, bool)) string {
		if len(all.varying) == 0 {
			return common
		}
		texts := []string{common}
		for _, read := range all.varying {
			texts = append(texts, read(lookup))
		}
		return digest(texts)
	}
}

func (l *loader) inputsOfCommand(name string) *inputs {
	def := l.commands.defined[name]
	if def.inputs != nil {
		return def.inputs
	}
	r := l.reader("")
	r.inputs = &inputs{}
	if f, isModule := def.command.Command.(*script.Func); isModule {
		r.addFunction(f)
	}
	return r.inputs
}

// unsecret lists values by name. A new token is no new version, and no marker has a hash of one.
func unsecret[V any](kind string, values map[string]V) []string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		entry := name + "=" + template.Text(values[name])
		if len(record.Secrets([]string{entry}, 1)) == 0 {
			texts = append(texts, kind+" "+entry)
		}
	}
	return texts
}

func digest(texts []string) string {
	hash := sha256.New()
	for _, text := range texts {
		fmt.Fprintf(hash, "%d:%s", len(text), text)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
}
