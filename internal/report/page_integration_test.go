//go:build integration

package report_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/report"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/ui"
	"github.com/lump/lump/steps"
)

// migration returns the report of 37 folders, whose contexts have every status.
func migration() *report.Report {
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	statuses := engine.Statuses()
	states := []engine.BranchState{engine.BranchReady, engine.BranchConflicted, engine.BranchChecksFailed, engine.BranchChangesRequested, engine.BranchWaiting, engine.BranchNeedsPerson, engine.BranchObsolete}
	causes := []string{"exit status 1: TypeError: user.name is undefined", "the agent changed nothing; exit status 2: 3 imports of moment remain"}
	plan := &engine.Plan{Lump: "dates", Base: "main", Counts: map[engine.Status]int{}}
	for i := range 37 * 10 {
		file := fmt.Sprintf("packages/customer-notification-service-%d/%sfile%d.ts", i%37, []string{"", "my café/"}[i%2], i)
		c := engine.Context{Name: contexts.EncodeName(file), File: file, Status: statuses[i%len(statuses)], Variables: map[string]string{"FILE": file}}
		branch := fmt.Sprint("lump/dates/file", i)
		switch c.Status {
		case engine.Failed:
			c.Failure = &engine.Failure{Step: "step 2 (test)", Cause: causes[i%2], ID: fmt.Sprint("cause", i%2)}
			fallthrough
		case engine.ToDo:
			c.Branch = branch
			plan.Branches = append(plan.Branches, engine.Branch{Name: branch, Contexts: []string{c.Name}})
		case engine.BranchPushed:
			c.Branch = branch
			plan.Open = append(plan.Open, engine.OpenBranch{
				Branch: branch, Contexts: []string{c.Name}, State: states[len(plan.Open)%len(states)],
				Number: i, PullRequest: fmt.Sprint("https://forge.example/pull/", i),
			})
		default:
		}
		if c.Status != engine.ToDo && c.Status != engine.Blocked {
			c.Since = start.Add(time.Duration(i) * time.Hour).Unix()
		}
		plan.Counts[c.Status]++
		plan.Contexts = append(plan.Contexts, c)
	}
	for week := range 2 {
		plan.Usage = steps.Usage{USD: 60 * float64(week+1)}
		plan.Spend = append(plan.Spend, engine.Spend{Time: start.AddDate(0, 0, 7*week), Usage: plan.Usage})
	}
	r := report.New(plan, ui.Again{Lump: "dates --base main"}, start.AddDate(0, 1, 0))
	r.LeftOut = []repos.Row{{Repo: "billing", Skipped: "archived"}, {Repo: "search", Error: "cannot clone it"}}
	return r
}

func TestPageInChromium(t *testing.T) {
	url := writePage(t, migration())
	tab := openBrowser(t)
	for _, screen := range []struct {
		name          string
		width, height int64
	}{{"desktop", 1280, 800}, {"phone", 360, 740}} {
		tab.do(chromedp.EmulateViewport(screen.width, screen.height))
		for name, test := range map[string]func(browser){
			"address": viewsAreInTheAddress, "words": wordsArePlain, "charts": chartsGoByTime, "branches": branchesAreByState,
			"map": mapAgreesWithTheList, "fit": nothingIsCut, "filters": filtersKeepTheFocus, "copy": commandsAreCopied,
		} {
			t.Run(screen.name+"/"+name, func(t *testing.T) {
				b := browser{t, tab.ctx}
				b.visit(url)
				test(b)
			})
		}
	}
}

const (
	found    = `text("#found")`
	openRow  = `text("details[open] summary .name")`
	focused  = `document.activeElement.id || document.activeElement.textContent`
	failedAt = `#key a[href="#status=failed"]`
)

// inWindow is an expression for whether the first element that a selector matches can be seen.
func inWindow(selector string) string {
	return fmt.Sprintf(`((box) => box.top >= 0 && box.bottom <= innerHeight)(all(%q)[0].getBoundingClientRect())`, selector)
}

func viewsAreInTheAddress(b browser) {
	const row = "packages/customer-notification-service-11/my café/file11.ts"
	b.click(failedAt)
	b.click("#search")
	b.press("café")
	b.click("summary")
	b.wants(found, "20 of 370 contexts")
	b.wants(openRow, row)

	b.do(chromedp.Reload())
	b.wants(found, "20 of 370 contexts")
	b.wants(openRow, row)
	b.wants(`all("#search, #status").map((control) => control.value)`, "café,failed")

	b.eval(`history.back()`)
	b.wants(openRow, "")
	b.eval(`history.back()`)
	b.wants(found, "41 of 370 contexts")
	b.eval(`history.back()`)
	b.wants(found, "370 of 370 contexts")

	// A link reaches a row that is not among the first hundred.
	page := b.eval(`location.href.split("#")[0]`)
	b.visit(page + "#open=packages/customer-notification-service-35/file368.ts")
	b.wants(openRow, "packages/customer-notification-service-35/file368.ts")
	b.wants(inWindow("details[open] summary"), "true")
	b.visit(page + "#status=gone&open=nothing")
	b.wants(found, "0 of 370 contexts")
}

func wordsArePlain(b browser) {
	b.wants(`text("#key dt")`, "Finished 41|Unchanged 41|Pushed 41|Committed 41|Declined 41|Reverted 41|Failed 41|Blocked 41|To do 42")
	b.wants(`text("#leftOut:not([hidden]) .branch > *")`, "search|cannot clone it|billing|Skipped, since it is archived")
	b.wants(`all("#key dd").filter((dd) => dd.innerText).length`, "9")
	b.eval(`all("summary").slice(0, 18).forEach((summary) => summary.click())`)
	// A command has the name that lump takes, so only there may it be encoded.
	b.eval(`all(".command").forEach((command) => command.remove())`)
	b.wants(`text("header, main").match(/branchPushed|toDo|checksFailed|changesRequested|needsPerson|%[0-9A-F]{2}|undefined\b(?<!is undefined)/g)`, "null")
	b.wants(`text(".facts").match(/lump\/dates\/file\d+/g)`, "lump/dates/file4,lump/dates/file13")
}

func chartsGoByTime(b browser) {
	b.wants(`text("#progress .times span")`, "Mar 2, 2026, 9:00 AM|Mar 17, 2026, 5:00 PM")
	b.wants(`text("#spend .times span")`, "Mar 2, 2026, 9:00 AM|Mar 17, 2026, 5:00 PM")
	b.wants(`text("#spend .heights span")`, "$120.00|0")
	// Half is spent at the start, and the rest after 7 of the 15 days.
	b.wants(`[[40, 75], [40, 25], [85, 25], [100, 25]].map(([x, y]) => all("#spend path")[0].isPointInFill(new DOMPoint(x, y)))`, "true,false,false,true")
	// By the middle, half of the 41 are finished, which is 5.5% of the height.
	b.wants(`[96, 93].map((y) => all("#progress path").at(-1).isPointInFill(new DOMPoint(100, y)))`, "true,false")
}

func branchesAreByState(b browser) {
	b.wants(`text("#branches h3")`, "Ready: 6 branches|Conflicted: 6 branches|Failing checks: 6 branches|Changes requested: 6 branches|Needs a person: 6 branches|Waiting: 6 branches|Obsolete: 5 branches")
	b.wants(`all("#branches .branch a")[0].href`, "https://forge.example/pull/4")
	b.click(`#branches a[href="#state=obsolete"]`)
	b.wants(found, "5 of 370 contexts")
}

func mapAgreesWithTheList(b browser) {
	const failuresShown = `all(".tile .failed").filter((label) => label.checkVisibility()).reduce((sum, label) => sum + parseInt(label.innerText), 0)`
	b.eval(`all("#map .rest")[0]?.click()`)
	b.wants(`all(".tile").length`, "37")
	b.wants(failuresShown, "41")

	// The first tile of a folder is that of its own files, or of its subfolder.
	page := b.eval(`location.href`)
	const folder = "folder=packages/customer-notification-service-2/"
	for _, c := range []struct {
		view        string
		tile, total int
	}{{"", 1, 10}, {"status=failed", 1, 2}, {"q=café", 1, 5}, {folder, 1, 5}, {folder, 2, 5}} {
		b.visit(page + "#" + c.view)
		tile := fmt.Sprintf(".tile:nth-child(%d)", c.tile)
		b.wants(fmt.Sprintf(`text("%s .total")`, tile), fmt.Sprint(c.total, " contexts"))
		b.click(tile)
		b.wants(`all("details").length`, fmt.Sprint(c.total))
		b.wants(`document.activeElement.ariaCurrent`, "location")
	}
}

func nothingIsCut(b browser) {
	b.eval(`all(".rest, summary").slice(0, 30).forEach((control) => control.click())`)
	b.wants(`all(".tile").length`, "37")
	b.wants(`all(".tile, .tile *, summary, .group, .chart, .facts").filter((node) => node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1).length`, "0")
	b.wants(`document.documentElement.scrollWidth <= innerWidth`, "true")
}

func filtersKeepTheFocus(b browser) {
	b.eval(fmt.Sprintf(`all(%q)[0].focus()`, failedAt))
	b.press(kb.Enter)
	b.wants(focused, "results")
	b.wants(inWindow("#clear"), "true")
	b.wants(inWindow("summary"), "true")

	b.press(kb.Tab + kb.Tab + kb.Tab + kb.ArrowDown)
	b.wants(found, "21 of 370 contexts")
	b.wants(focused, "cause")
	b.press(kb.Tab + kb.Tab + kb.Enter)
	b.wants(found, "370 of 370 contexts")
	b.wants(focused, "clear")

	// The filters stay in sight far down the list.
	b.eval(`all("summary")[80].scrollIntoView()`)
	b.wants(inWindow("#search"), "true")
}

func commandsAreCopied(b browser) {
	b.wants(`all("code").length > 0 && all("code").every((code) => code.nextSibling.textContent === "Copy")`, "true")
	b.click("#failures .command button")
	b.wants(focused, "Copied")
	b.click("#search")
	b.do(chromedp.KeyEvent(kb.Paste, func(key *input.DispatchKeyEventParams) {
		if key.Type == "keyDown" {
			key.Commands = []string{"paste"}
		}
	}))
	b.wants(`all("#search")[0].value`, "lump run dates --base main --failed --cause cause0 --keep-going")
}
