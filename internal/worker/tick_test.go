package worker

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lump/lump/internal/project"
)

func TestDueLumpRunsOnceAfterATickThatCouldNotListIt(t *testing.T) {
	c := newControl(t)
	write := func(name, text string) {
		path := filepath.Join(c.Repo.Root(), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	w := &Worker{
		Root:    c.Repo.Root(),
		Command: func(project.Job) []string { return []string{"echo", `{"outcome": "ok"}`} },
		control: c,
		state:   State{Started: time.Now().AddDate(-10, 0, 0)},
		log:     openLog(c.logPath(), io.Discard),
	}
	defer w.log.close()
	write(".lump/lumps/rare.yaml", "{contexts: [a], steps: [{run: 'true'}]}")

	write(".lumpcode/daemons/rare.yaml", "{misspelt: true}")
	w.tick(t.Context())
	if w.state.Last.Error == "" {
		t.Fatal("the first tick listed the lumps")
	}

	write(".lumpcode/daemons/rare.yaml", "{discoveryBranch: main, cronSetup: '0 0 29 2 *'}")
	for _, want := range []Outcome{OK, Skipped} {
		w.tick(t.Context())
		if last := w.state.Last; len(last.Results) != 1 || last.Results[0].Outcome != want {
			t.Fatalf("got %v %s, want %s", last.Results, last.Error, want)
		}
	}
}
