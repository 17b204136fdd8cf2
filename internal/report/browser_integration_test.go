//go:build integration

package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/report"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

const markup = `</script><img src=x onerror="document.title='ran'"><b id=bold>`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// page returns the report of 10,000 contexts, of which 20 have run and 4 failed.
// Markup is in their paths, variables, prompts, output, causes and diffs.
func page(t *testing.T) string {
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
	r, err := report.Gather(e, status, "x")
	must(t, err)
	file, err := os.Create(filepath.Join(top, "report.html"))
	must(t, err)
	must(t, errors.Join(r.WriteHTML(t.Context(), file), file.Close()))
	return file.Name()
}

func browser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

func TestPageInChromium(t *testing.T) {
	url := "file://" + page(t)
	ctx := browser(t)
	must(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	const helpers = `var $ = (q) => document.querySelector(q), all = (q) => [...document.querySelectorAll(q)];
		var type = (text) => { $("#search").value = text; $("#search").dispatchEvent(new Event("input")); };`
	for _, step := range []struct{ script, want string }{
		{`$("#found").textContent + "; " + all("details").length`, "10,000 of 10,000 contexts; 100"},
		{`$("#legend").textContent`, "branchPushed 16failed 4toDo 9,980"},
		{`all("#progress path").length + " areas, " + all(".tile").length + " tiles"`, "2 areas, 10 tiles"},
		{`$("#more").click(); all("details").length + " rows"`, "200 rows"},
		{`type("FILE9999"); $("#list").textContent`, "toDofile9999"},
		{`type("said-3."); $("summary").click(); $("details").innerText`, "Fix file3 " + markup},
		{`$("details .added:last-child").textContent`, "+edit " + markup},
		{`type(""); $(".group button").click(); $("#found").textContent`, "4 of 10,000 contexts (one cause)"},
		{`$("summary").click(); $("details").innerText`, "said-16. error: " + markup},
		{`$(".group button").click(); $(".tile").click(); $("#found").textContent`, "1,000 of 10,000 contexts (in <i>0/)"},
		{`all("#legend button")[0].click(); $("#found").textContent`, "16 of 10,000"},
		{`document.title + "; " + all("img, i, #bold").length + "; " + performance.getEntriesByType("resource").length`, "x · lump report; 0; 0"},
	} {
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string](helpers+step.script))
		if err != nil || !strings.Contains(got, step.want) {
			t.Errorf("%s\n got %q, %v\nwant %q", step.script, got, err, step.want)
		}
	}
}
