//go:build integration

package main

import (
	"bytes"
	"encoding/base64"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lump/lump/internal/forge/giteatest"
)

var record = flag.Bool("record", false, "write the history that internal/fleet replays")

// agent returns a lump's lines for a stand-in agent that notes its call, runs a
// script and edits a file.
func agent(script string) string {
	return fmt.Sprintf(`
prompt: A private prompt for {CONTEXT}.
command: agent
commands:
  agent:
    run: |
      echo "$LUMP_CONTEXT" >>"$OUT/calls"
      %s
      cat >"$(basename "$LUMP_CONTEXT").out"
`, script)
}

// hang is a script that stops in the first call for a context, and names its machine.
func hang(context string) string {
	return `if [ "$LUMP_CONTEXT" = ` + context + ` ] && [ ! -e "$OUT/hung" ]; then echo "$MACHINE" >"$OUT/hung"; sleep 600; fi`
}

func TestThreeWorkersPushWhatLumpRunDoes(t *testing.T) {
	t.Parallel()
	var files []string
	for i := range 200 {
		files = append(files, fmt.Sprintf("src/file %d.txt", i), fmt.Sprintln(i))
	}
	lump := "contexts: {files: 'src/*'}" + agent(`echo "$MACHINE" >>"$OUT/machines"; echo "$LUMP_VAR_WORD" >>"$LUMP_VAR_FILE"`)
	alone, s := newSite(t, common, lump, files...), newSite(t, common, lump, files...)
	for _, machine := range []string{"w1", "w2", "w3"} {
		s.worker(machine)
	}
	s.fleet("run", "job", "--var", "WORD=hello").exits(0, `\[200/200\] committed`, `ran 200 contexts`, `Status: 200 branchPushed`)
	alone.start("user", "lump", "run", "job", "--var", "WORD=hello").exits(0)

	branches := func(s *site) string {
		return s.git("-C", s.remote, "for-each-ref", "--format=%(refname) %(tree)", "refs/heads")
	}
	if got, want := branches(s), branches(alone); got != want || strings.Count(got, "\n") != 201 {
		t.Errorf("the remote has\n%s\nand after lump run\n%s", got, want)
	}
	// The ledger keeps --var for later repairs. Nothing else stays on the remote.
	// The entries are sorted by content, since their refs have other names in each run.
	otherRefs := func(s *site) string {
		const data = "trailers:key=Data"
		return s.git("-C", s.remote, "for-each-ref", "--sort="+data, "--format=%("+data+")", "refs/lump", "refs/lump-fleet")
	}
	if got, want := otherRefs(s), otherRefs(alone); got != want || strings.Count(got, `"WORD":"hello"`) != 200 {
		t.Errorf("the other refs hold\n%s\nand after lump run\n%s", got, want)
	}
	s.equal("machines", slices.Compact(slices.Sorted(slices.Values(s.words("machines")))), "w1 w2 w3")
	s.fleet("run", "job").exits(0, "nothing to do")
	if calls := len(s.words("calls")); calls != 200 {
		t.Errorf("the agent was called %d times", calls)
	}
}

func TestKilledWorkerAndRestartedServer(t *testing.T) {
	t.Parallel()
	own := &server{home: t.TempDir(), database: filepath.Join(t.TempDir(), "temporal.db")}
	s := newSite(t, own, "contexts: [a, b, c, d, e, f]\ncontextsPerBranch: 2"+agent(hang("b")+
		`; if [ "$LUMP_CONTEXT" = c ]; then echo yes >"$OUT/slow"; until [ -e "$OUT/go" ]; do sleep 0.1; done; fi`))
	s.check(own.start())
	t.Cleanup(func() { own.kill() })
	workers := map[string]*process{"w1": s.worker("w1"), "w2": s.worker("w2")}
	run := s.fleet("run", "job", "--lost-after", "25s")
	victim := workers[s.words("hung")[0]]
	s.words("slow")
	victim.signal(syscall.SIGKILL)
	own.kill()
	s.check(own.start())
	s.write("../out/go", "")

	run.exits(0, `ran 6 contexts`, `Status: 6 branchPushed`)
	s.wantMarkers("a b c d e f")
	// Only b was lost: a had its marker, and c ran on through the restart.
	s.wantCalls("a b b c d e f")
}

func TestRetryAfterThePushCallsNoAgent(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, `contexts: [a]
postTeardownWorkspaceCommand: if [ ! -e "$OUT/hung" ]; then echo "$MACHINE" >"$OUT/hung"; sleep 600; fi`+agent(`date +%N >stamp`))
	w := s.worker("w0")
	for i, args := range [][]string{nil, {"--redo"}} {
		run := s.fleet(append([]string{"run", "job", "--lost-after", "5s"}, args...)...)
		s.words("hung")
		s.wantMarkers("a")
		w.signal(syscall.SIGKILL)
		w = s.worker(fmt.Sprint("w", i+1))
		run.exits(0, "pushed: lump/job/a", "Status: 1 branchPushed")
		s.wantMarkers("a")
		s.wantCalls(strings.Repeat("a ", i) + "a")
		s.check(os.Remove(filepath.Join(s.out, "hung")))
	}
}

func TestRestartedWorkerKeepsItsMarker(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, `contexts: [a]
verify: if [ ! -e "$OUT/hung" ]; then echo "$MACHINE" >"$OUT/hung"; sleep 600; fi`+agent(""))
	w := s.worker("w1")
	run := s.fleet("run", "job", "--lost-after", "5s")
	s.words("hung")
	w.signal(syscall.SIGKILL)
	s.worker("w1")
	run.exits(0, "Status: 1 branchPushed")
	s.wantCalls("a")
}

func TestStoppedWorkerHandsItsBranchOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b, c]\ncontextsPerBranch: all"+agent(`[ "$LUMP_CONTEXT" != a ]; `+hang("c")))
	w := s.worker("w1")
	run := s.fleet("run", "job", "--keep-going")
	s.words("hung")
	w.signal(syscall.SIGTERM).exits(0)
	s.worker("w2")
	run.exits(1, "failed: a: .*exit", "Status: 1 failed, 2 branchPushed")
	s.wantCalls("a b c c")
	s.wantMarkers("b c")
}

func TestFailuresStopTheFleetAndStayOutOfTheHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [private-1, private-2, private-3, private-4, private-5]"+agent(`echo "error: private output $DEPLOY_TOKEN"; false`))
	s.worker("w1")
	s.fleet("run", "job").exits(1, `failed: private-\d: .*exit`, `log: .*:/`, "after a failure; --keep-going", "Status: 4 toDo, 1 failed")
	s.fleet("run", "job", "--max-failures", "2", "--var", "WORD=private-value").exits(1, "--max-failures is 2")
	if calls := s.words("calls"); len(calls) != 3 {
		t.Errorf("the agent was called for %v, want 3 calls", calls)
	}
	s.start("user", "lump", "status", "job", "--failures").exits(0, `private output \*\*\*`)

	s.wantHistory(`"Outcomes":"f"`, "private", s.dir)
}

// wantHistory checks that the history, with its payloads decoded, has one text and none of the others.
func (s *site) wantHistory(has string, lacks ...string) {
	s.t.Helper()
	history := s.history()
	for _, payload := range regexp.MustCompile(`"data": "(.*?)"`).FindAllSubmatch(history, -1) {
		text, err := base64.StdEncoding.DecodeString(string(payload[1]))
		s.check(err)
		history = append(history, text...)
	}
	if in := func(text string) bool { return bytes.Contains(history, []byte(text)) }; !in(has) || slices.ContainsFunc(lacks, in) {
		s.t.Errorf("the history lacks %q, or has one of %q:\n%s", has, lacks, history)
	}
}

func TestPullRequestsOnGitea(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t)
	s := newSite(t, common, "contexts: [a, b, c]\npullRequest: true\nforge: {kind: gitea, url: '"+gitea.URL+"'}"+agent(""))
	_, err := gitea.Call(http.MethodPost, "/user/repos", giteatest.Object{"name": "web", "default_branch": "main", "private": true})
	s.check(err)
	s.remote = strings.Replace(gitea.URL, "://", "://"+giteatest.User+":"+gitea.Token+"@", 1) + "/" + giteatest.User + "/web.git"
	s.env = []string{"GITEA_TOKEN=" + gitea.Token}
	s.git("remote", "set-url", "origin", s.remote)
	s.git("push", "-q", "origin", "main")

	w := s.worker("w1", "--jobs", "3")
	s.fleet("run", "job").exits(0, `lump/job/a http\S+/pulls/\d`, "Status: 3 branchPushed")
	s.wantHistory("/pulls/3", gitea.Token)
	s.check(gitea.Merge(giteatest.User+"/web", 1, "squash"))
	s.fleet("run", "job").exits(0, "nothing to do", "Status: 2 branchPushed, 1 finished")
	if _, err := gitea.Call(http.MethodGet, "/repos/"+giteatest.User+"/web/pulls/4", nil); err == nil {
		t.Error("there is a fourth pull request")
	}
	if strings.Contains(w.output.String(), gitea.Token) {
		t.Error("the worker printed the token")
	}
	s.wantCalls("a b c")
}

func TestRemoteOutOfReachCostsNoSecondCall(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a]"+agent(`mv "$OUT/../remote.git" "$OUT/../away.git"`))
	w := s.worker("w1")
	run := s.fleet("run", "job")
	w.says("warning: job:")
	s.check(os.Rename(filepath.Join(s.dir, "away.git"), s.remote))
	run.exits(0, "Status: 1 branchPushed")
	s.wantCalls("a")
}

func TestDependenciesAndOpenBranches(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, `
contexts: [a, {name: b, dependsOn: [a]}, {name: c, dependsOn: [b]}, {name: d, dependsOn: [a]}, {name: e, dependsOn: [a]}]
maxOpenBranches: 2`+agent(`if [ "$LUMP_CONTEXT" = a ]; then exit; fi`))
	s.worker("w1", "--jobs", "3")
	s.fleet("run", "job").exits(0, "unchanged: a", `"maxOpenBranches" is 2`)
	s.wantCalls("a b d")
	if *record {
		host, err := os.Hostname()
		s.check(err)
		history := strings.NewReplacer("@"+host+"@", "@host@", `"`+host+":", `"host:`).Replace(string(s.history()))
		history = regexp.MustCompile(`remote-[0-9a-f]{12}`).ReplaceAllString(history, "remote")
		s.check(os.WriteFile("../../internal/fleet/testdata/history.json", []byte(history), 0o644))
	}
	s.fleet("run", "job").exits(0, `"maxOpenBranches" is 2`)

	// The worker follows the lump to its new commit, and b is now on the base branch.
	s.git("merge", "-q", "origin/lump/job/b")
	s.write(".lump/lumps/job.yaml", "contexts: [b, {name: c, dependsOn: [b]}]"+agent(`cat b.out; echo changed >>"$OUT/calls"`))
	s.push()
	s.fleet("run", "job").exits(0, "pushed: lump/job/c")
	s.wantCalls("a b c changed d")
}

func TestJobsShareOneClone(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: {run: seq 16}\ncontextsPerBranch: 2"+agent("exit"))
	w := s.worker("w1", "--jobs", "4")
	s.fleet("run", "job").exits(0, "Status: 16 unchanged")
	if log := w.output.String(); strings.Contains(log, "warning") {
		t.Errorf("the jobs got in each other's way:\n%s", log)
	}
}

func TestWorkersKeepToTheSandbox(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, `contexts: [a, b]
sandbox: true
steps:
  - run: touch ~/escaped || echo "inside, with ${DEPLOY_TOKEN:-no token}" >where
`)
	s.worker("w1", "--jobs", "2")
	s.fleet("run", "job").exits(0, "2 branchPushed")
	if got := s.git("-C", s.remote, "show", "lump/job/a:where"); got != "inside, with no token\n" {
		t.Errorf("the step says %q", got)
	}
}

func TestBudgetHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b, c, d, e, f]\ncommand: claude\nprompt: Edit.",
		"../bin/claude", `#!/bin/sh
case "$*" in *--version* | *--help* | auth*) exit ;; esac
echo "$LUMP_CONTEXT" | tee -a "$OUT/calls" >"$LUMP_CONTEXT.out"
echo '{"type":"result","subtype":"success","result":"Done.","session_id":"1","total_cost_usd":1}'
`)
	s.worker("w1")
	s.worker("w2")
	s.fleet("run", "job", "--budget-usd", "2").exits(3, `budget is spent \(\$[23].00 of \$2.00\)`)
	// The other worker may be under way when the second dollar is spent.
	if calls := s.words("calls"); len(calls) < 2 || len(calls) > 3 {
		t.Errorf("the agent was called for %v", calls)
	}
}

func TestAttachStatusAndCancel(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, `contexts: [a, b]
contextsPerBranch: all
teardownCommand: echo "$LUMP_CONTEXT" >>"$OUT/teardowns"`+agent(hang("b")))
	s.worker("w1")
	s.fleet("status", "job").exits(0, "not running", "Status: 2 toDo")
	s.fleet("run", "job").says("b: started").signal(syscall.SIGINT).exits(130, "the run goes on")
	s.words("hung")
	s.fleet("status", "job").exits(0, "1 under way", `lump/job/\w+  on \d+@[^@ ]+  attempt 1`)
	run := s.fleet("run", "job").says("following the run").says("committed: a")
	s.fleet("cancel", "job").exits(0, "cancelled")
	s.equal("teardowns", s.words("teardowns"), "a b")
	run.exits(130, "In this clone only, 1 branch", "Stopped: cancelled", "Status: 1 toDo, 1 committed")

	s.fleet("run", "job").exits(0, "Status: 2 branchPushed")
	s.wantCalls("a b b")
	s.wantMarkers("a b")
}

func TestSampleAndFailedVerifyEndInTheUsersClone(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b, c]\nverify: test ! -e \"$OUT/red\""+agent(""))
	s.worker("w1")
	s.fleet("run", "job", "--sample", "2").exits(0, "In this clone only, 2 branches", "Pass rate", "Next: lump diff job, then lump-fleet run job")
	s.wantMarkers("")
	s.fleet("run", "job", "--limit", "1").exits(0, "Status: 3 branchPushed")
	s.wantCalls("a b c")

	s.write(".lump/lumps/job.yaml", "contexts: [d]\nverify: test ! -e \"$OUT/red\""+agent(""))
	s.push()
	s.write("../out/red", "")
	s.fleet("run", "job").exits(1, "failed: branch lump/job/d: verify", "In this clone only, 1 branch")
	s.check(os.Remove(filepath.Join(s.out, "red")))
	s.fleet("run", "job").exits(0, "pushed: lump/job/d")
	s.wantCalls("a b c d")
}

func TestEachContextKeepsTheVariablesOfItsOwnRun(t *testing.T) {
	t.Parallel()
	const lump = "contexts: [a, b]\ncontextsPerBranch: all\nlumpVariables: {WORD: default}"
	s := newSite(t, common, lump+agent(hang("b")))
	s.worker("w1")

	// Nobody is attached when this run ends.
	s.fleet("run", "job", "--var", "WORD=first").says("b: started").signal(syscall.SIGINT).exits(130, "the run goes on")
	s.words("hung")
	s.fleet("cancel", "job").exits(0, "cancelled")
	s.fleet("run", "job", "--var", "WORD=second").exits(0, "Status: 2 branchPushed")

	for context, word := range map[string]string{"a": "first", "b": "second"} {
		id := s.git("-C", s.remote, "log", "--branches", "--grep=^LUMP: job - "+context, "--format=%(trailers:key=Lump-Variables,valueonly)")
		entry := s.git("-C", s.remote, "log", "--glob=refs/lump/", `--grep="id":"`+strings.TrimSpace(id)+`"`, "--format=%B")
		if !strings.Contains(entry, `"WORD":"`+word+`"`) {
			t.Errorf("%s is not recorded with %s:\n%s", context, word, entry)
		}
	}
}

func TestTheUserIsToldWhatIsMissing(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a]\ncommand: cat\ncommands: {cat: {run: cat}}\nsteps: [promptFile: prompt.md, promptFile: ../../mine.md]",
		".lump/lumps/prompt.md", "Edit.", "mine.md", "Check.", ".gitignore", "mine.md")
	// A worker for another repository is no worker for this one.
	newSite(t, common, "").worker("other")
	s.fleet("run", "job").exits(1, `no worker serves .*remote on the queue "lump"`)

	s.write(".lump/lumps/new.yaml", "contexts: [a]"+agent(""))
	s.fleet("run", "new").exits(2, `new.yaml is not pushed to origin/main`)
	s.write(".lump/lumps/prompt.md", "Edit more.")
	s.git("commit", "-qam", "Say more")
	s.fleet("run", "job").exits(2, `prompt.md here is not as on origin/main`)
	s.git("push", "-q", "origin", "main")
	s.fleet("run", "job", "--var", "API_TOKEN=private").exits(2, "looks like a secret")

	s.worker("w1")
	s.fleet("run", "job").exits(1, "warning: .*mine.md", "a worker met an error", "Status: 1 toDo")

	address, err := freeAddress()
	s.check(err)
	s.server = &server{address: address}
	s.fleet("run", "job").exits(1, "no Temporal server answers at "+address)
	s.fleet("worker").exits(1, "no Temporal server answers at "+address)

	// The address in the environment wins, and the namespace is the profile's.
	s.server = common
	s.write("../user/.config/temporalio/temporal.toml", "[profile.team]\nnamespace = 'migrations'\n")
	s.fleet("status", "job", "--profile", "team").exits(1, `has no namespace "migrations"`)
}

// BenchmarkFourWorkers reports how many times faster four workers are than one,
// from the command's start to its end, with an agent that sleeps.
func BenchmarkFourWorkers(b *testing.B) {
	const contexts, sleep = 24, "5"
	var names []string
	for i := range contexts {
		names = append(names, fmt.Sprint("c", i))
	}
	took := map[int]time.Duration{}
	for b.Loop() {
		for _, workers := range []int{1, 4} {
			s := newSite(b, common, "contexts: ["+strings.Join(names, ", ")+"]"+agent("sleep "+sleep))
			for i := range workers {
				s.worker(fmt.Sprint("w", i))
			}
			started := time.Now()
			s.fleet("run", "job").exits(0, fmt.Sprintf("Status: %d branchPushed", contexts))
			took[workers] += time.Since(started)
		}
	}
	b.ReportMetric(took[1].Seconds()/float64(b.N), "s/one")
	b.ReportMetric(took[4].Seconds()/float64(b.N), "s/four")
	b.ReportMetric(float64(took[1])/float64(took[4]), "speed-up")
}
