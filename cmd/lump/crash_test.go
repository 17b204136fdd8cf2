package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	kills     = flag.Int("kills", 2, "how often TestCrash kills lump in each of its settings")
	crashSeed = flag.Uint64("seed", 1, "the seed of TestCrash")
)

const crashContexts = 16

// The step of crashLump notes when its context has a marker already, which means
// that finished work was repeated. It also starts a child that waits for lump to
// die and then writes into the workspace, which shows if orphans are left running.
const crashLump = `contexts: {run: seq %d}
%s
steps:
  - run: |
      if git -C "$HOME/${MARKERS_IN:-repo}" log --all --format=%%s 2>/dev/null | grep -x "LUMP: x - $LUMP_CONTEXT"; then echo {ITEM} >>"$HOME/repeated"; fi
      (while kill -0 $PPID; do sleep 0.02; done; for i in $(seq 1000); do echo late >late; sleep 0.01; done; touch "$HOME/survived") 2>/dev/null &
      echo half >>{ITEM}
      if [ $(({ITEM} %% 4)) = 0 ]; then git add -A; git commit -qm "by the agent"; fi
      sleep 0.0$(({ITEM} %% 5))
      echo whole >>{ITEM}
`

// TestCrash kills lump at random moments and runs it again until it ends. Every
// second kill takes all of lump's processes too, as when a container is stopped.
func TestCrash(t *testing.T) {
	for i, settings := range []string{
		"jobs: 4",
		"jobs: 4\ncontextsPerBranch: 6",
		"jobs: 3\ncontextsPerBranch: all",
		"workspace: branch\ncontextsPerBranch: 3",
		"workspace: inplace",
	} {
		t.Run(strings.ReplaceAll(settings, "\n", ", "), func(t *testing.T) {
			t.Parallel()
			crash(t, settings, uint64(i))
		})
	}
}

// crash kills runs of a lump with some settings. stream tells its random moments from those of others.
func crash(t *testing.T, settings string, stream uint64) {
	random := rand.New(rand.NewPCG(*crashSeed, stream))
	// The first round is not killed, and tells how long a run takes here.
	whole, _ := newCrashSite(t, settings).finish(0, nil)
	delay := func() time.Duration { return time.Duration(random.Float64() * 0.6 * float64(whole)) }
	killed, rounds := 0, 0
	for ; killed < *kills; rounds++ {
		_, n := newCrashSite(t, settings).finish(*kills-killed, delay)
		killed += n
	}
	t.Logf("%d kills in %d repositories", killed, rounds)
}

type crashSite struct {
	t         *testing.T
	home, dir string
	env       []string
	inPlace   bool
	// transcript has what lump has said in all of its runs.
	transcript strings.Builder
}

func newEmptySite(t *testing.T) *crashSite {
	home := t.TempDir()
	s := &crashSite{
		t:    t,
		home: home,
		dir:  filepath.Join(home, "repo"),
		env:  []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"},
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		t.Fatal(err)
	}
	s.sh(`printf %s "$0" >~/.gitconfig`, gitConfig)
	return s
}

func newCrashSite(t *testing.T, settings string) *crashSite {
	s := newEmptySite(t)
	s.inPlace = strings.Contains(settings, "inplace")
	s.sh(`mkdir -p .lump/lumps; printf %s "$0" >.lump/lumps/x.yaml
		git init -q; git add -A; git commit -qm start; git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -qu origin main`,
		fmt.Sprintf(crashLump, crashContexts, settings))
	return s
}

func (s *crashSite) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = s.dir
	cmd.Env = s.env
	return cmd
}

func (s *crashSite) sh(script string, args ...string) string {
	s.t.Helper()
	out, err := s.command("sh", append([]string{"-ec", script}, args...)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// finish runs the lump to its end, and checks the result.
func (s *crashSite) finish(most int, delay func() time.Duration) (lastRun time.Duration, killed int) {
	lastRun, killed = s.killUntilItEnds(most, delay, "run", "x")
	s.check()
	s.stopIfFailed()
	return lastRun, killed
}

func (s *crashSite) stopIfFailed() {
	if s.t.Failed() {
		s.t.Fatalf("the runs said:\n%s", s.transcript.String())
	}
}

// killUntilItEnds runs lump until it ends by itself, killing it after each delay up to most times.
func (s *crashSite) killUntilItEnds(most int, delay func() time.Duration, args ...string) (lastRun time.Duration, killed int) {
	for {
		cmd := s.command("lump", args...)
		cmd.Stdout = &s.transcript
		cmd.Stderr = &s.transcript
		cmd.WaitDelay = time.Second
		start := time.Now()
		if err := cmd.Start(); err != nil {
			s.t.Fatal(err)
		}
		var timer *time.Timer
		struck := make(chan struct{})
		if killed < most {
			wholeTree := (most-killed)%2 == 0
			timer = time.AfterFunc(delay(), func() {
				defer close(struck)
				kill(cmd.Process, wholeTree)
			})
		}
		err := cmd.Wait()
		if timer != nil && !timer.Stop() {
			<-struck
		}
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			killed++
			s.transcript.WriteString("--- killed\n")
			continue
		}
		if err != nil {
			s.t.Errorf("lump %s: %v", args[0], err)
		}
		return time.Since(start), killed
	}
}

// kill ends lump at once and, with wholeTree, every process below it. The remote's
// side of a push is spared, since a real remote is on another machine.
func kill(lump *os.Process, wholeTree bool) {
	defer lump.Kill() //nolint:errcheck // It may have ended by itself.
	if !wholeTree || lump.Signal(syscall.SIGSTOP) != nil {
		return
	}
	// Each is stopped first, so that none starts another or sees its parent die.
	tree := []int{lump.Pid}
	for found := 0; found < len(tree); {
		found = len(tree)
		listing, _ := exec.Command("ps", "-A", "-o", "pid=,ppid=,args=").Output()
		for line := range strings.Lines(string(listing)) {
			var pid, parent int
			_, _ = fmt.Sscan(line, &pid, &parent)
			if slices.Contains(tree, parent) && !slices.Contains(tree, pid) && !strings.Contains(line, "receive-pack") {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
				tree = append(tree, pid)
			}
		}
	}
	for _, pid := range tree[1:] {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func (s *crashSite) check() {
	where := "git -C ~/remote.git log --branches"
	if s.inPlace {
		where = "git log"
	}
	var want []string
	for i := 1; i <= crashContexts; i++ {
		want = append(want, fmt.Sprintf("LUMP: x - %d 2 0 %d", i, i))
	}
	var got []string
	for commit := range strings.SplitSeq(s.sh(where + ` --min-parents=1 --format='|%s' --numstat`)[1:], "|") {
		got = append(got, strings.Join(strings.Fields(commit), " "))
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.t.Errorf("each context must have one marker with its own edit; got:\n%s", strings.Join(got, "\n"))
	}
	// A lock on a worktree's index, or in its steps' git folder, is in no one's way.
	// It goes when that worktree is next used.
	for what, script := range map[string]string{
		"contexts ran again after their marker": `cat ~/repeated 2>/dev/null || true`,
		"an orphan ran to its end":              `ls ~/survived 2>/dev/null || true`,
		"git fsck says":                         `git fsck --no-dangling --no-progress; git -C ~/remote.git fsck --no-dangling --no-progress`,
		"refs are left":                         `git for-each-ref refs/heads/lump refs/lump-pending`,
		"locks are left":                        `find .git ~/remote.git -name '*.lock' ! -path '.git/worktrees/*/index.lock' ! -path '.git/worktrees/*/steps/*'`,
		"the checkout is not as it was":         `git status --short; git branch --show-current | grep -vx main || true`,
	} {
		if out := s.sh(script); out != "" {
			s.t.Errorf("%s:\n%s", what, out)
		}
	}
}
