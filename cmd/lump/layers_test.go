package main

import (
	"os/exec"
	"strings"
	"testing"
)

// layers orders the module's packages from the top down. A package may import
// only those in later rows.
var layers = [][]string{
	{"cmd/lump", "cmd/lump-plan", "cmd/lump-fleet", "internal/bench", "internal/apirecord"},
	{"internal/fleet"},
	{"internal/cli"},
	{"internal/report", "internal/scaffold", "internal/doctor"},
	{"internal/worker", "internal/task", "internal/ui"},
	{"internal/project"},
	{"internal/repos"},
	{"internal/lumpfile"},
	{"internal/script"},
	{"internal/agent", "internal/forge"},
	{"recipes"},
	{"engine"},
	{"internal/assign", "internal/pulltext"},
	{"internal/upkeep"},
	{"internal/status", "internal/limits"},
	{"internal/guard", "internal/preflight", "internal/record"},
	{"contexts"},
	{"steps"},
	{"workspace"},
	{"internal/worktree"},
	{"internal/audit"},
	{"internal/stepgit", "internal/merging"},
	{"internal/githooks", "internal/filescan"},
	{"internal/git", "internal/rows", "internal/findings", "internal/codeowners"},
	{"internal/sandbox"},
	{"internal/spawner", "internal/bwrap", "internal/proxy"},
	{"internal/proc"},
	{"internal/patch", "internal/compare", "internal/errorline", "internal/pulls", "internal/template", "internal/document", "internal/markdown"},
	{"internal/words", "internal/defaults", "internal/giturl", "internal/wait", "internal/outage", "internal/atomicfile", "internal/plainfile"},
}

func TestImportsPointDownTheLayers(t *testing.T) {
	const prefix = "github.com/lump/lump/"
	rows := map[string]int{}
	for row, names := range layers {
		for _, name := range names {
			rows[prefix+name] = row
		}
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, prefix+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer, imports := paths[0], paths[1:]
		if servesOnlyTests(importer) {
			continue
		}
		row, listed := rows[importer]
		if !listed {
			t.Errorf("%s is in no layer; add it to layers in cmd/lump/layers_test.go, in a row above all that it imports", importer)
			continue
		}
		for _, imported := range imports {
			importedRow, listed := rows[imported]
			switch {
			case listed && importedRow <= row:
				t.Errorf("%s imports %s, which is not below it in layers in cmd/lump/layers_test.go", importer, imported)
			case strings.HasPrefix(imported, prefix) && servesOnlyTests(imported):
				t.Errorf("%s imports %s, which only tests may use", importer, imported)
			}
		}
	}
}

func servesOnlyTests(path string) bool { return strings.HasSuffix(path, "test") }
