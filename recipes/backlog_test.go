package recipes_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/recipes"
	"github.com/lump/lump/steps"
)

type files map[string]string

func (f files) Paths() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) ReadFiles(_ context.Context, paths []string, each func(string, []byte) error) error {
	for _, path := range paths {
		if err := each(path, []byte(f[path])); err != nil {
			return err
		}
	}
	return nil
}

func TestBacklogList(t *testing.T) {
	list, err := recipes.Backlog("./work/").List(t.Context(), contexts.Input{Tree: files{
		"work/todo/b/desc.yml":                    "\uFEFFtask: 1.10\r\npriority: 2\r\ndependsOn: [old, big]\r\n",
		"work/todo/b/notes/desc.yml":              "not an item",
		"work/todo/a/desc.yml":                    "task: A\npriority: 2",
		"work/todo/big/desc.yml":                  "priority: 1\ndependsOn: a",
		"work/todo/big/tickets/x/desc.yml":        "task: X",
		"work/todo/big/tickets/y/desc.yml":        "task: Y\npriority: 3\ndependsOn: [x]",
		"work/todo/spent/desc.yml":                "task: Its tickets are done",
		"work/completed/spent/tickets/z/desc.yml": "task: Z",
		"work/completed/old/desc.yml":             "task: Old",
	}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range list {
		got = append(got, fmt.Sprint(c.Name, " ", c.Variables["TASK"], " ", c.DependsOn))
	}
	equal(t, "contexts", strings.Join(got, "; "), "big-x X [a]; a A []; b 1.10 [big-x big-y]; big-y Y [a big-x]")
}

func TestBacklogReportsAllMistakes(t *testing.T) {
	_, err := recipes.Backlog("w").List(t.Context(), contexts.Input{Tree: files{
		"w/todo/a/desc.yml": "task: A\npriority: high\n",
		"w/todo/b/desc.yml": "tsak: B\n",
		"w/todo/c/desc.yml": "",
	}})
	for _, want := range []string{`w/todo/a/desc.yml:2:11: "priority" must be a number`, `w/todo/b/desc.yml:1:1: the item needs a "task"`, "w/todo/c/desc.yml"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("no %q in: %v", want, err)
		}
	}
}

func TestBacklogComplete(t *testing.T) {
	for desc, want := range map[string]string{
		"# why\r\ntask: A": `^# why\r\ntask: A\r\ncompletedAt: "\d{4}-[^"]+Z"\r\n$`,
		"{task: A}\n":      `^\{task: A\}\n$`,
	} {
		run := &steps.Run{Workspace: t.TempDir(), Variables: map[string]any{"BACKLOG_ITEM_DIR": "w/todo/a"}}
		err := os.CopyFS(run.Workspace, fstest.MapFS{
			"w/todo/a/desc.yml": {Data: []byte(desc)}, "w/todo/a/more/notes.md": {}, "w/completed/a/tickets/t/desc.yml": {},
		})
		if err != nil {
			t.Fatal(err)
		}
		if err := run.Hook(t.Context(), "complete", recipes.Backlog("w").Complete); err != nil {
			t.Fatal(err)
		}
		if err := fstest.TestFS(os.DirFS(run.Workspace), "w/completed/a/more/notes.md", "w/completed/a/tickets/t/desc.yml"); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(filepath.Join(run.Workspace, "w/todo/a")); err == nil {
			t.Error("the item is still to do")
		}
		if got, _ := os.ReadFile(filepath.Join(run.Workspace, "w/completed/a/desc.yml")); !regexp.MustCompile(want).Match(got) {
			t.Errorf("desc.yml is %q", got)
		}
	}
}
