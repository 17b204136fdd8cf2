//go:build integration

package report_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lump/lump/internal/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writePage returns the address of a report's page.
func writePage(t *testing.T, r *report.Report) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "report.html"))
	must(t, err)
	must(t, errors.Join(r.WriteHTML(file), file.Close()))
	return "file://" + file.Name()
}

// browser is a tab of Chromium, worked with the mouse and the keyboard.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Env("TZ=UTC"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, actions...))
}

// visit loads a page anew, even if only its fragment differs from the present one.
func (b browser) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// click fails if something else covers the first element that a selector matches.
func (b browser) click(selector string) {
	b.t.Helper()
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(`{
		const node = document.querySelector(%q);
		node.scrollIntoView({block: "center"});
		const box = node.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
		if (!node.contains(document.elementFromPoint(...at))) throw new Error("it is covered");
		at }`, selector)))
	must(b.t, err)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// eval returns the value of an expression as text. It may call all(selector) for
// elements, and text(selector) for their texts with bars between.
func (b browser) eval(expression string) string {
	b.t.Helper()
	const helpers = `const all = (q) => [...document.querySelectorAll(q)];
		const text = (q) => all(q).map((node) => node.textContent).join("|").replaceAll("\u202f", " ");`
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
	must(b.t, err)
	return value
}

// wants waits for an expression to have a value, since Back and the clipboard take their time.
func (b browser) wants(expression, want string) {
	b.t.Helper()
	deadline := time.Now().Add(5 * time.Second)
	for got := b.eval(expression); got != want; got = b.eval(expression) {
		if time.Now().After(deadline) {
			b.t.Errorf("%s\n got %q\nwant %q", expression, got, want)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
