//go:build integration

package script

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lump/lump/internal/document"
)

var update = flag.Bool("update", false, "write Node's answers to "+callsFile)

func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestNodeAnswersAsRecorded(t *testing.T) {
	calls, module := readCalls(t)
	dir := t.TempDir()
	writeProgram(t, filepath.Join(dir, "calls.mjs"), module+"\nconsole.log(await answers())\nprocess.exit()")
	node := exec.CommandContext(t.Context(), "node", "calls.mjs")
	node.Dir = dir
	node.Env = append(os.Environ(), "LC_ALL=en_US.UTF-8")
	node.Stderr = os.Stderr
	out, err := node.Output()
	answers := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if err != nil || len(answers) != len(calls) {
		t.Fatalf("%d answers to %d calls: %v", len(answers), len(calls), err)
	}
	updated := regexp.MustCompile(`(?m)^\t.*\n`).ReplaceAllString(readText(t, callsFile), "")
	for i, c := range calls {
		if c.isRefused() {
			continue
		}
		updated = strings.Replace(updated, "\n"+c.code+"\n", "\n"+c.code+"\n\t"+answers[i]+"\n", 1)
		if answers[i] != c.answer && !*update {
			t.Errorf("%s\ngives %s\n want %s", c.code, answers[i], c.answer)
		}
	}
	if *update {
		writeProgram(t, callsFile, updated)
	}
}

// TestNodeRunsWhatTheErrorShows follows the advice of the error about a missing module.
func TestNodeRunsWhatTheErrorShows(t *testing.T) {
	e, _, err := load(t, "work.mjs", `import { isIP } from 'node:net'; export default ({ context }) => context.name + isIP('::1')`)
	if err == nil {
		t.Fatal("lump has node:net")
	}
	var program strings.Builder
	for line := range strings.Lines(regexp.MustCompile(`(?s)#!.*?\n\n`).FindString(err.Error())) {
		program.WriteString(strings.TrimLeft(line, " "))
	}
	path := filepath.Join(e.Root, "work-node.mjs")
	writeProgram(t, path, program.String())
	fn := &document.Node{Kind: document.Func, Ref: e.Executable(path)}
	if got, err := prompt(t.Context(), newRun(t, e), fn); got != "a6" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
