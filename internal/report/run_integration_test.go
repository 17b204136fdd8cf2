//go:build integration

package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/report"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

const markup = `</script><img src=x onerror="document.title='ran'"><b id=bold>`

// realPage returns the report of 10,000 contexts, of which 20 have run and 4 failed.
// Markup is in their paths, variables, prompts, output, causes and diffs.
func realPage(t *testing.T) string {
	top := t.TempDir()
	t.Setenv("HOME", top)
	t.Setenv("XDG_CACHE_HOME", top)
	dir := filepath.Join(top, "project")
	must(t, os.Mkdir(dir, 0o777))
	must(t, os.WriteFile(filepath.Join(dir, "README"), nil, 0o666))
	must(t, workspace.Create(t.Context(), dir, filepath.Join(top, "remote.git")))
	repo, err := workspace.Open(t.Context(), dir)
	must(t, err)
	defer repo.Close()
	e, err := engine.New(repo, &engine.Lump{
		Name: "x",
		Contexts: func(context.Context, contexts.Input) (list []contexts.Context, _ error) {
			for i := range 10_000 {
				file := fmt.Sprintf("<i>%d/part%d/file%d", i/1000, i/100, i)
				list = append(list, contexts.Context{Name: fmt.Sprint("file", i), File: file, Variables: map[string]any{"N": i, "TEXT": markup}})
			}
			return list, nil
		},
		Steps: []steps.Step{{
			Prompt:    steps.Text("Fix {CONTEXT} {TEXT}"),
			CommandFn: steps.Shell(`echo edit {TEXT} >{CONTEXT}; echo said-{N}. error: {TEXT}; test {N} -lt 16`),
		}},
	}, engine.Options{})
	must(t, err)
	if _, err := e.Run(t.Context(), engine.RunOptions{Selection: engine.Selection{Limit: 20}, KeepGoing: true}); !errors.Is(err, engine.ErrFailed) {
		t.Fatalf("Run = %v", err)
	}
	status, err := e.Status(t.Context(), engine.Selection{})
	must(t, err)
	r, err := report.Gather(e, status, ui.Again{Lump: "x"})
	must(t, err)
	must(t, r.AddTexts(t.Context(), e))
	return writePage(t, r)
}

func TestPageOfARunInChromium(t *testing.T) {
	b := openBrowser(t)
	b.visit(realPage(t))
	b.wants(`text("#found") + "; " + all("details").length`, "10,000 of 10,000 contexts; 100")
	b.wants(`text("#key dt")`, "Pushed 16|Failed 4|To do 9,980")
	b.wants(`text("#branches h3")`, "Ready: 16 branches")
	b.wants(`all("#progress path").length + " areas, " + all(".tile").length + " tiles"`, "2 areas, 10 tiles")
	b.click("#more")
	b.wants(`all("details").length + "; " + document.activeElement.textContent`, "200; To dofile100")

	// A run would make a branch for it, but none exists.
	b.click("#search")
	b.press("FILE9999")
	b.click("summary")
	b.wants(`text(".facts dt")`, "N|TEXT")

	b.click("#clear")
	b.click("#search")
	b.press("said-3.")
	b.click("summary")
	b.wants(`text(".facts dt")`, "Pushed|Branch|N|TEXT")
	b.wants(`text("details pre").split("\n")[1]`, "Fix file3 "+markup)
	b.wants(`text("details .added:last-child").trim()`, "+edit "+markup)

	b.wants(`text("#failures h3")`, "exit status 1: said-16. error: "+markup)
	b.click("#failures .title a")
	b.wants(`text("#found")`, "4 of 10,000 contexts")
	b.click("summary")
	b.wants(`text(".facts dt")`, "Failed|Failure|N|TEXT")
	b.click(".tile")
	b.wants(`text("#found")`, "4 of 10,000 contexts in <i>0/part0/")
	b.wants(`document.title + "; " + all("img, i, #bold").length + "; " + performance.getEntriesByType("resource").length`, "x · lump report; 0; 0")
}
