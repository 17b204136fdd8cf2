//go:build integration

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// onNote gives the remote a hook that runs a script when a worker pushes a note.
func (s *site) onNote(hook, script string) {
	s.write("../remote.git/hooks/"+hook, "#!/bin/sh\nif grep -q 'refs/lump-fleet/.*+'; then\n"+script+"\nfi\n")
}

// killAtFirstNote starts a run, and kills the worker after the remote has taken its
// first note. The push has not returned by then, so no heartbeat tells of the note.
func (s *site) killAtFirstNote(worker *process) (run *process) {
	s.onNote("post-receive", `echo yes >"$OUT/noted"; while [ -e "$OUT/hold" ]; do sleep 0.1; done`)
	s.write("../out/hold", "")
	run = s.fleet("run", "job", "--lost-after", "5s")
	s.words("noted")
	worker.signal(syscall.SIGKILL)
	s.check(os.Remove(filepath.Join(s.out, "hold")))
	return run
}

func TestRetryFindsANoteThatNoHeartbeatToldOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b]\ncontextsPerBranch: all"+agent(""))
	run := s.killAtFirstNote(s.worker("w1"))
	s.worker("w2")
	run.exits(0, "Status: 2 branchPushed")
	s.wantCalls("a b")
}

func TestRetryThatCannotLoadTheLumpKeepsTheNote(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b]\ncontextsPerBranch: all\nsetupFn: ../../setup.js"+agent(""),
		"setup.js", "if (process.env.MACHINE === 'w2') throw new Error('not here')\nexport default () => {}\n")
	run := s.killAtFirstNote(s.worker("w1"))
	s.worker("w2")
	run.exits(1, "not here", "Status: 1 toDo, 1 committed")
}

func TestCancelSaysWhereUnsavedCommitsAre(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a, b]\ncontextsPerBranch: all"+agent(hang("b")))
	s.onNote("pre-receive", "exit 1")
	w := s.worker("w1")
	run := s.fleet("run", "job")
	s.words("hung")
	cancel := s.fleet("cancel", "job")
	run.exits(130, `failed: branch lump/job/\S+ .* stays in that worker's clone`, "Status: 2 toDo")
	if output := run.output.String(); strings.Contains(output, "In this clone only") {
		t.Errorf("the run claims to have the branch:\n%s", output)
	}
	cancel.exits(1, "1 branch could not be handed over")
	w.says("cannot hand")

	s.onNote("pre-receive", "exit 0")
	s.fleet("run", "job").exits(0, "Status: 2 branchPushed")
	s.wantCalls("a b b")
}

func TestWorkerJoinsItsOwnCommitsToANote(t *testing.T) {
	t.Parallel()
	// w1 commits a and c, and cannot save them. w2 commits a and b, and saves them.
	s := newSite(t, common, "contexts: [a, b, c, d]\ncontextsPerBranch: all"+agent(`case $MACHINE-$LUMP_CONTEXT in
      w1-b) exit 1 ;;
      w1-d | w2-c) if [ ! -e "$OUT/$MACHINE" ]; then echo hung >"$OUT/$MACHINE"; sleep 600; fi ;;
      esac; echo "$MACHINE" >"$LUMP_CONTEXT.by"`))
	s.write("../remote.git/hooks/pre-receive", "#!/bin/sh\n"+`[ "$MACHINE" != w1 ] || [ -e "$OUT/w2" ] || ! grep -q -e refs/lump/ -e +`+"\n")
	w1 := s.worker("w1")
	run := s.fleet("run", "job", "--keep-going", "--lost-after", "5s")
	s.words("w1")
	w1.signal(syscall.SIGKILL)
	w2 := s.worker("w2")
	s.words("w2")
	w2.signal(syscall.SIGKILL)
	s.worker("w1")
	run.exits(0, "Status: 4 branchPushed")
	s.wantMarkers("a b c d")
	s.wantCalls("a a b b c c d d")
}

func TestNoteStaysWhileTheUsersBranchDiffers(t *testing.T) {
	t.Parallel()
	s := newSite(t, common, "contexts: [a]\nverify: test ! -e \"$OUT/red\""+agent(`echo yes >"$OUT/started"; while [ -e "$OUT/hold" ]; do sleep 0.1; done`))
	s.write("../out/hold", "")
	s.write("../out/red", "")
	s.worker("w1")
	run := s.fleet("run", "job")
	s.words("started")
	mine := strings.TrimSpace(s.git("commit-tree", "-p", "main", "-m", "Mine", "main^{tree}"))
	s.git("branch", "lump/job/a", mine)
	s.check(os.Remove(filepath.Join(s.out, "hold")))
	run.exits(1, "Status: ", "lump/job/a in this clone and a worker's .* have diverged")
	s.fleet("run", "job").exits(1, "have diverged")

	s.git("branch", "-m", "lump/job/a", "mine")
	s.check(os.Remove(filepath.Join(s.out, "red")))
	s.fleet("run", "job").exits(0, "pushed: lump/job/a")
	s.wantCalls("a")
}
