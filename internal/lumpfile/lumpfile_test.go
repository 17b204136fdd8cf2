package lumpfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/steps"
)

// project writes pairs of path and content into a new project, and returns its root.
func project(t testing.TB, files ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// load loads the lump "l" of a new project.
func load(t testing.TB, flags Overrides, files ...string) (*Loaded, error) {
	t.Helper()
	p, err := LoadProject(project(t, files...))
	if err != nil {
		return nil, err
	}
	return Load(t.Context(), p, "l", flags)
}

func loadYAML(t testing.TB, text string) (*Loaded, error) {
	t.Helper()
	return load(t, Overrides{}, ".lump/lumps/l.yaml", text)
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := loadYAML(t, `contexts: {files: "*.go"}
jobs: 0
command: cluade
steps:
  - promt: Fix it.
  - run: |
      true
      gofmt -w {FIEL}
  - run: ! grep x
`)
	const want = `.lump/lumps/l.yaml:2:7: "jobs" is "0"; it must be a whole number, 1 or more
    2 | jobs: 0
      |       ^
.lump/lumps/l.yaml:3:10: there is no command named "cluade"; did you mean "claude"?
    3 | command: cluade
      |          ^
.lump/lumps/l.yaml:5:5: unknown key "promt" in a step; did you mean "prompt"?
    5 |   - promt: Fix it.
      |     ^
.lump/lumps/l.yaml:8:16: unknown placeholder {FIEL}; did you mean "FILE"?
    8 |       gofmt -w {FIEL}
      |                ^
.lump/lumps/l.yaml:9:10: YAML reads "!" as a tag and drops it; put the whole value in quotes
    9 |   - run: ! grep x
      |          ^`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

func TestEachMistakeIsOneError(t *testing.T) {
	const start, whole = "contexts: [a]\n", "contexts: [a]\nprompt: x\n"
	for text, want := range map[string]string{
		"":                        "a lump is a mapping",
		"prompt: x":               `has no "contexts"`,
		"contxts: [a]\nprompt: x": `did you mean "contexts"?`,
		start:                     `has no "steps"`,
		start + "promt: x":        `did you mean "prompt"?`,
		start + `steps: {run: x, if: "'{ITEM}' == 'a'"}`: "write vars.ITEM in place of {ITEM}",
		start + "steps: []":                                        `"steps" is empty`,
		start + "prompt: see #todo":                                "drops what follows the #",
		start + `prompt: "{ITEM|kebap}"`:                           `unknown case "kebap"`,
		start + "steps:\n- Do this: now":                           "put the whole prompt in quotes",
		start + "steps: [{name: x}]":                               "this step does nothing",
		start + "steps: [{prompt: x, run: y}]":                     `"run" cannot stand beside "prompt"`,
		start + "steps: [{promptFile: no.md}]":                     "cannot read .lump/lumps/no.md",
		start + "steps: [{promptFn: no.ts}]":                       ".lump/lumps/no.ts does not exist",
		start + "steps: [{promptFn: '() => {'}]":                   "Unexpected end of file",
		start + "steps: [{run: x, if: 'a ==='}]":                   "not a JavaScript expression",
		start + "steps: [{run: 'echo \"{ITEM}'}]":                  "does not parse",
		start + "steps: [{retryUntilGreen: {steps: x}}]":           `"retryUntilGreen" needs "verify"`,
		start + "steps: [{retryUntilGreen: {steps: x, verfy: y}}]": `did you mean "verify"?`,
		start + "steps: [" + strings.Repeat("x,", 10_001) + "]":    "limit of 10000 steps",
		whole + "steps: [y]":                                       `both "prompt" and "steps"`,
		whole + "name: a b":                                        "cannot name a lump",
		whole + "timeout: 30":                                      "a time with its unit",
		whole + "receipts: yes":                                    "true or false",
		whole + "contextsPerBranch: every":                         `1 or more, or "all"`,
		whole + "workspace: worktre":                               `did you mean "worktree"?`,
		whole + "workspace: branch\njobs: 2":                       `needs "workspace: worktree"`,
		whole + "mode: dedicated":                                  "only .lump/local.yaml or --mode",
		whole + "task: {}":                                         "belongs in .lump/project.yaml",
		whole + "branch: a\nbranchFn: () => 'b'":                   `"branchFn" cannot stand beside "branch"`,
		whole + "sandbox: {network: off}":                          `write "all", "none" or a list`,
		whole + "sandbox: {network: [none]}":                       `write "network: none"`,
		whole + "sandbox: {network: ['https://a.example']}":        "is no host",
		whole + "sandbox: {hide: '~/*.pem'}":                       "takes plain paths",
		whole + "sandbox: {env: A=1}":                              "cannot name a variable",
		whole + "commands: {m: {agent: claude, wrap: docker run}}": "a list of a program and its arguments",
		whole + "scope: ['[a']":                                    "not a valid glob",
		whole + "commands: {m: {run: x, model: y}}":                `"model" is a setting of "agent"`,
		whole + "command: m\ncommands: {m: 'x {PROMPT} {N}'}":      "unknown placeholder {N}",
		whole + "#" + strings.Repeat("x", MaxFileSize):             "limit of 4 MiB",
		"prompt: x\ncontexts: [a, a]":                              `duplicate context name "a"`,
		"prompt: x\ncontexts: {files: a, dirs: b}":                 `"dirs" cannot stand beside "files"`,
		"prompt: x\ncontexts: {exclude: a}":                        "has no source",
		"prompt: x\ncontexts: {files: '{PKG}/*'}":                  "unknown placeholder {PKG}",
		"prompt: x\ncontexts: {files: a, contains: 'f('}":          "regular expression",
		"prompt: x\ncontexts: {list: no.csv}":                      "does not exist",
		"prompt: x\ncontexts: {files: a, missing: {T: '{N}'}}":     "unknown placeholder {N}",
	} {
		_, err := loadYAML(t, text)
		if errs, _ := errors.AsType[document.Errors](err); len(errs) != 1 || !strings.Contains(errs[0].Message, want) {
			t.Errorf("%.80q\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestLayers(t *testing.T) {
	got, err := load(t, Overrides{Jobs: 4, Variables: map[string]string{"C": "false"}},
		".lumpcode/project.json", `{"projectName": "p", "primaryBranches": ["feature/*", "dev"], "refreshCommand": "x"}`,
		".lump/project.yaml", "jobs: 1\nremote: project\ntimeout: 1m\nmaxAttempts: 9\nlumpVariables: {A: project, B: project}\ncommands: {p: x}\nverify: echo {GONE}",
		".lump/local.yaml", "jobs: 2\nremote: local\ntimeout: 2m\nmode: dedicated",
		".lump/lumps/l/lump.yaml", "jobs: 3\nremote: lump\nlumpVariables: {B: 1.10, C: lump}\ncontexts: [a]\ncommand: p\nprompt: x\nverify: 'true'")
	if err != nil {
		t.Fatal(err)
	}
	l := got.Lump
	want := []any{"l", 4, "lump", 2 * time.Minute, 9, "dev", map[string]any{"A": "project", "B": "1.10", "C": false}}
	if diff := cmp.Diff(want, []any{l.Name, l.Jobs, l.Remote, l.Timeout, l.MaxAttempts, l.BaseBranch, l.Variables}); diff != "" {
		t.Error(diff)
	}
}

func TestFind(t *testing.T) {
	root := project(t, ".lump/lumps/a.yml", "name: other", ".lump/lumps/a/lump.yaml", "", ".lump/lumps/folder/lump.yaml", "",
		".lumpcode/lumps/c/config.json", "", ".lumpcode/lumps/c/config.ts", "", "sub/x.yaml", "", "lump.yaml", "")
	t.Chdir(filepath.Join(root, "sub"))
	p := &Project{Root: root}
	for arg, want := range map[string]string{
		"a": "a .lump/lumps/a.yml", "other": "a .lump/lumps/a.yml", "c": "c .lumpcode/lumps/c/config.ts", "x.yaml": "x sub/x.yaml",
		"../.lump/lumps/folder": "folder .lump/lumps/folder/lump.yaml", "../lump.yaml": "lump lump.yaml",
		"foldr": `there is no lump "foldr"; did you mean "folder"?`, "zzzzzz": `there is no lump "zzzzzz"; the project has a, c, folder`,
	} {
		file, err := p.Find(arg)
		got := file.Name + " " + p.display(file.Path)
		if errors.Is(err, ErrNotFound) {
			got = err.Error()
		}
		if got != want {
			t.Errorf("Find(%q) gives %s, want %s", arg, got, want)
		}
	}
}

type tree []string

func (t tree) Paths() []string { return t }
func (tree) ReadFiles(context.Context, []string, func(string, []byte) error) error {
	return errors.ErrUnsupported
}

func discover(t *testing.T, l *engine.Lump, files ...string) ([]contexts.Context, error) {
	t.Helper()
	return l.Contexts(t.Context(), contexts.Input{Tree: tree(files), Variables: l.Variables})
}

func TestPlaceholdersOfAListAreCheckedAfterDiscovery(t *testing.T) {
	files := []string{".lump/lumps/rows.json", `[{"name": "a", "team": "x"}, {"name": "b"}]`, ".lump/lumps/l.yaml"}
	check := func(rest string) error {
		loaded, err := load(t, Overrides{}, append(files, "contexts: {list: rows.json}\n"+rest)...)
		if err != nil {
			t.Fatal(err)
		}
		list, err := discover(t, loaded.Lump)
		for _, c := range list {
			err = errors.Join(err, loaded.Lump.Check(&steps.Run{Context: steps.Context{Name: c.Name, Variables: c.Variables}}, false))
		}
		return errors.Join(err, loaded.Lump.Check(&steps.Run{}, true))
	}
	for rest, want := range map[string]string{
		"prompt: to {TAEM}":                          `l.yaml:2:12: unknown placeholder {TAEM}; did you mean "TEAM"?`,
		"prompt: to {TEAM}":                          `l.yaml:2:12: context "b" has no variable TEAM`,
		"prompt: x\nverify: echo {NAME}":             "l.yaml:3:14: {NAME} is not the same for all contexts of a branch",
		"steps: [{prompt: '{TEAM}', if: vars.TEAM}]": "<nil>",
	} {
		if got := fmt.Sprint(check(rest)); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", rest, got, want)
		}
	}
}

func TestLumpcodePathTemplates(t *testing.T) {
	files := []string{"c/Btn/Btn.tsx", "c/Btn/btn.css", "c/MyCard/MyCard.tsx", "c/MyCard/my-card.css", "c/MyCard/other.css", "c/Odd/Other.tsx"}
	for templates, want := range map[string]string{
		`{"F": "./c/{N}/{N}.tsx", "S": "c/{N}/$kebabCase{N}.css", "T": "t/{N}.ts"}`: "Btn map[F:c/Btn/Btn.tsx S:c/Btn/btn.css];MyCard map[F:c/MyCard/MyCard.tsx S:c/MyCard/my-card.css];",
		`{"S": "c/{N}/$lower{N}.css"}`:                                              "Btn map[S:c/Btn/btn.css];",
		`{"D": "c/O{X}/"}`:                                                          "dd map[D:c/Odd/];",
		`{"F": "c/{A}/O{B}.tsx"}`:                                                   "Odd-ther map[F:c/Odd/Other.tsx];",
		`{"F": "c/{N}.tsx"}`:                                                        `gives c/Btn/Btn.tsx the name "Btn/Btn"`,
		`"templates.json"`:                                                          "ther map[F:c/Odd/Other.tsx];",
		`"rows.json"`:                                                               "x map[n:1];",
	} {
		loaded, err := load(t, Overrides{}, ".lumpcode/lumps/l/config.json", `{"$schema": "x", "prompt": "p", "contextListJson": `+templates+"}",
			".lumpcode/templates.json", `{"F": "c/Odd/O{N}.tsx"}`, ".lumpcode/lumps/l/rows.json", `[{"name": "x", "variables": {"n": 1}}]`)
		if err != nil {
			t.Fatal(err)
		}
		list, err := discover(t, loaded.Lump, files...)
		got := ""
		for _, c := range list {
			got += fmt.Sprint(c.Name, " ", c.Variables, ";")
		}
		if got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s\ngives %s, %v\n want %s", templates, got, err, want)
		}
	}
}

func FuzzLumpFile(f *testing.F) {
	for _, text := range documentedLumps(f) {
		f.Add(text)
	}
	p := &Project{Root: f.TempDir()}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "Fn") {
			t.Skip("a mutated function could do anything")
		}
		path := filepath.Join(p.Root, "l.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(t.Context(), p, path, Overrides{})
		if err != nil && !strings.Contains(err.Error(), "l.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if err == nil && len(loaded.Lump.Steps) == 0 {
			t.Error("a lump with no steps was accepted")
		}
	})
}

func TestPromptOrStepsWithNoValueIsAbsent(t *testing.T) {
	for keys, refusal := range map[string]string{
		"prompt:":           `the lump has no "steps"`,
		"prompt:\nsteps: p": "",
		"prompt: p\nsteps:": "",
	} {
		p, err := LoadProject(project(t, ".lump/lumps/l.yaml", "contexts: [a]\ncommand: claude\n"+keys+"\n"))
		if err != nil {
			t.Fatal(err)
		}
		_, err = Load(t.Context(), p, "l", Overrides{})
		checkSaid(t, keys, nil, err, "", refusal)
	}
}
