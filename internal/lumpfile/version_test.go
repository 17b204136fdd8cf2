package lumpfile

import (
	"strings"
	"testing"
)

// versioned is a lump that has one of each kind of input, as pairs of a path and its text.
var versioned = []string{
	".lump/lumps/l.yaml", `contexts: [a]
jobs: 2
commands:
  mine: {agent: claude, model: small}
  idle: {run: idle}
command: mine
lumpVariables: {TONE: dry, API_TOKEN: first-secret-value}
steps:
  - {promptFile: ../p.md, name: write, timeout: 5m}
  - promptFile: "../for-{TONE}.md"
  - promptFn: ../f.ts
  - run: make test # slow
`,
	".lump/p.md", "Be brief.\n",
	".lump/for-dry.md", "No jokes.\n",
	".lump/f.ts", "import {word} from './g'\nexport default () => word\n",
	".lump/g.ts", "export const word = 'please'\n",
}

func versionAfter(t *testing.T, from, to string) string {
	t.Helper()
	files := make([]string, len(versioned))
	for i, text := range versioned {
		files[i] = text
		if i%2 == 1 {
			files[i] = strings.ReplaceAll(text, from, to)
		}
	}
	loaded, err := load(t, Overrides{}, files...)
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Lump.Version(func(string) (string, bool) { return "dry", true })
}

// Markers store the version, so another hash would make all unmerged work look outdated.
func TestVersionIsStable(t *testing.T) {
	if got, want := versionAfter(t, "", ""), "903b46ad126b"; got != want {
		t.Errorf("version %s, want %s", got, want)
	}
}

func TestVersionChangesOnlyWithWhatDecidesTheResult(t *testing.T) {
	original := versionAfter(t, "", "")
	for _, c := range []struct {
		from, to string
		changes  bool
	}{
		{"Be brief", "Be thorough", true},
		{"No jokes", "Two jokes", true},
		{"'please'", "'now'", true},
		{"make test", "make all", true},
		{"model: small", "model: large", true},
		{"command: mine", "command: codex", true},
		{"TONE: dry", "TONE: dry, MORE: 1", true},
		{"jobs: 2", "jobs: 8\nbudget: {usd: 5}", false},
		{"[a]", "[a, b]", false},
		{"# slow", "# quick", false},
		{"name: write, timeout: 5m", "timeout: 9m", false},
		{"agent: claude, model: small", "model: 'small', agent: claude", false},
		{"run: idle", "run: other", false},
		{"first-secret", "second-secret", false},
		{"\n", "\r\n", false},
	} {
		if changed := versionAfter(t, c.from, c.to) != original; changed != c.changes {
			t.Errorf("%q to %q: changed is %v", c.from, c.to, changed)
		}
	}
}
