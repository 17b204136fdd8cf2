package lumpfile

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
)

func manual(t testing.TB, pages ...string) string {
	t.Helper()
	var text []byte
	for _, page := range pages {
		content, err := os.ReadFile(filepath.Join("../../docs", page))
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, content...)
	}
	return string(text)
}

// documentedLumps returns the manual's lumps, and one for each example of a top-level key.
func documentedLumps(t testing.TB) []string {
	t.Helper()
	var lumps []string
	for _, m := range regexp.MustCompile("(?s)```yaml\n([^#].*?)```").FindAllStringSubmatch(manual(t, "lump-file.md", "contexts.md", "functions.md"), -1) {
		lumps = append(lumps, m[1])
	}
	topLevel, _, _ := strings.Cut(manual(t, "lump-file.md"), "\n## Steps")
	for _, m := range regexp.MustCompile("(?m)^\\| `(\\S+)` .*\\| `(\\S+: .*)` \\|$").FindAllStringSubmatch(topLevel, -1) {
		lump := m[2] + "\n"
		if m[1] != "contexts" {
			lump += "contexts: {files: a}\n"
		}
		if m[1] != "steps" && m[1] != "prompt" {
			lump += "prompt: x\n"
		}
		lumps = append(lumps, lump)
	}
	return lumps
}

// validator returns a function that checks a lump's text against the schema.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("lump.json", parsed); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("lump.json")
	return func(text string) error {
		root, err := document.ParseYAML(&document.Source{Text: text})
		if err != nil {
			return err
		}
		return schema.Validate(root.Value())
	}
}

func TestTheManualsLumpsLoadAndFitTheSchema(t *testing.T) {
	validate := validator(t)
	lumps := documentedLumps(t)
	if len(lumps) < 50 {
		t.Errorf("found only %d examples", len(lumps))
	}
	for _, text := range lumps {
		if _, err := loadYAML(t, text); err != nil {
			t.Error(err)
		}
		if err := validate(text); err != nil {
			t.Errorf("%s%v", text, err)
		}
	}
}

// tables returns the keys of each mapping of a lump, by a lump with %s in place of that mapping's entries.
func tables() map[string][]key {
	top := (&Project{}).newLoader(context.Background(), "").settings(inLump)
	inner := func(table []key, name string) []key {
		s := table[slices.IndexFunc(table, func(k key) bool { return k.name == name })].shape
		if s.table == nil {
			s = s.AnyOf[1]
		}
		return s.table()
	}
	const whole = "contexts: [a]\nprompt: x\n"
	step := new(stepDraft).table()
	return map[string][]key{
		"{%s}":                                          top,
		whole + "pullRequest: {%s}":                     inner(top, "pullRequest"),
		whole + "forge: {%s}":                           inner(top, "forge"),
		whole + "budget: {%s}":                          inner(top, "budget"),
		whole + "sandbox: {%s}":                         inner(top, "sandbox"),
		whole + "commands: {c: {%s}}":                   new(commandDraft).table(),
		"prompt: x\ncontexts: {%s}":                     new(found).table(),
		"contexts: [a]\nsteps: {%s}":                    step,
		"contexts: [a]\nsteps: {retryUntilGreen: {%s}}": inner(step, "retryUntilGreen"),
		"contexts: [a]\nsteps: {micromanage: {%s}}":     inner(step, "micromanage"),
	}
}

// The schema and the loader must agree on the type of each key. Beyond types,
// the loader knows more: which files exist, and which keys exclude each other.
func TestSchemaAgreesWithLoader(t *testing.T) {
	validate := validator(t)
	p := &Project{Root: t.TempDir()}
	wrongType := regexp.MustCompile(`it must be|unknown key|a step is a prompt|a row is text`)
	for lump, table := range tables() {
		for _, k := range append(table, key{name: "bogus", shape: &shape{}}) {
			if k.shape == nil || k.name == "$schema" {
				continue
			}
			for _, sample := range []string{"word", "0", "3", "2.5", "true", "5m", "all", "[word]", "[[word]]", "{K: word}", "{K: [word]}"} {
				text := strings.Replace(lump, "%s", k.name+": "+sample, 1)
				path := filepath.Join(p.Root, "l.yaml")
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
				_, loadErr := Load(t.Context(), p, path, Overrides{})
				schemaErr := validate(text)
				schemaRefuses := schemaErr != nil && regexp.MustCompile(`/`+k.name+`['/]|'bogus' not allowed`).MatchString(schemaErr.Error())
				onlySchemaRefuses := loadErr == nil && schemaErr != nil
				onlyLoaderRefuses := loadErr != nil && wrongType.MatchString(loadErr.Error()) && !schemaRefuses
				if onlySchemaRefuses || onlyLoaderRefuses {
					t.Errorf("%s\nthe loader: %v\nthe schema: %v", text, loadErr, schemaErr)
				}
			}
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	pages := manual(t, "lump-file.md", "contexts.md")
	all := tables()
	all["project"] = (&Project{}).newLoader(context.Background(), "").projectKeys()
	for where, table := range all {
		for _, k := range table {
			if k.shape != nil && (k.doc == "" || !strings.Contains(pages, "`"+k.name+"`")) {
				t.Errorf("%q lacks a description, or its place in the manual", k.name)
			}
			declared := regexp.MustCompile(`\b` + k.name + `\??:`).MatchString(script.Types)
			if k.shape != nil && !declared && (where == "{%s}" || strings.Contains(where, "steps:")) && k.name != "$schema" {
				t.Errorf("%q is not in the type declarations", k.name)
			}
		}
	}
	config, step, settings := spellings()
	for _, s := range slices.Concat(config, step, settings) {
		if !strings.Contains(manual(t, "lumpcode.md"), "`"+s.theirs+"`") {
			t.Errorf("Lumpcode's %q is not in the manual", s.theirs)
		}
	}
}
