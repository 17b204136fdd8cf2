package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/internal/forge/forgetest"
)

// The agent of upkeepCrashLump writes a word that is particular to its turn, and
// notes if a branch has that word already.
const upkeepCrashLump = `contexts: {files: "*.txt"}
branch: x/{FILE}
jobs: 2
command: agent
prompt: Renew {FILE}.
commands:
  agent:
    run: |
      word=$(cat "$HOME/turn")-{FILE}
      if [ -n "$(git -C "$HOME/repo" log --branches --remotes -m --format=%%h -S"$word")" ]; then echo "$word" >>"$HOME/repeated"; fi
      echo "$word" >{FILE}
      echo "Comment 1: Done."
verify: "true"
upkeep: {approvals: 0, requireChecks: false}
%s
`

// TestCrashInUpkeep kills sync, close and merge at random moments, and runs each again until it ends.
func TestCrashInUpkeep(t *testing.T) {
	for i, withForge := range []bool{true, false} {
		t.Run(fmt.Sprint("with a forge: ", withForge), func(t *testing.T) {
			random := rand.New(rand.NewPCG(*crashSeed, uint64(i)))
			// Each round learns how long a command takes here, for the kills of the next.
			took := map[string]time.Duration{"sync": time.Second, "close": time.Second / 4, "merge": time.Second / 2}
			killed := 0
			for killed < *kills {
				s, forge := newUpkeepSite(t, withForge)
				for _, args := range [][]string{{"sync", "x"}, {"close", "x", "--context", "e.txt", "--comment", "No."}, {"merge", "x"}} {
					delay := func() time.Duration { return time.Duration(random.Float64() * float64(took[args[0]])) }
					whole, n := s.killUntilItEnds(3, delay, args...)
					took[args[0]] = (took[args[0]] + whole) / 2
					killed += n
				}
				s.checkUpkeep(forge)
			}
			t.Logf("%d kills", killed)
		})
	}
}

// newUpkeepSite has five open branches: a is to be rebuilt, b is to have the base merged
// in and a comment answered, c is obsolete, and d and e are ready.
func newUpkeepSite(t *testing.T, withForge bool) (*crashSite, *forgetest.Server) {
	s := newEmptySite(t)
	var forge *forgetest.Server
	settings := ""
	s.sh(`git init -q --bare -b main ~/remote.git`)
	if withForge {
		forge = forgetest.Start(t, "gitea", filepath.Join(s.home, "remote.git"))
		settings = fmt.Sprintf("pullRequest: true\nforge: {kind: %s, url: %q}", forge.Kind, forge.URL)
		s.env = append(s.env, forge.TokenVariable+"="+forge.Token)
	}
	s.sh(`mkdir -p .lump/lumps; printf %s "$0" >.lump/lumps/x.yaml; for f in a b c d e; do echo old >$f.txt; done
		git init -q; git add -A; git commit -qm start; git remote add origin ~/remote.git; git push -qu origin main
		echo first >~/turn; lump run x --jobs 1; echo second >~/turn
		git clone -q ~/remote.git ~/other; cd ~/other
		echo theirs | tee a.txt >b.txt; echo first-c.txt >c.txt; git commit -qam theirs; git push -q
		git switch -q lump/x/b.txt; touch note; git add note; git commit -qm note; git push -q`,
		fmt.Sprintf(upkeepCrashLump, settings))
	if withForge {
		forge.Do("comment-on", 2, "writer", "b.txt:1", "Again, please.")
	}
	return s, forge
}

func (s *crashSite) checkUpkeep(forge *forgetest.Server) {
	got := map[string]string{
		"the repeated turns":  s.sh(`cat ~/repeated 2>/dev/null || true`),
		"the files":           s.sh(`cd ~/remote.git; git show main:a.txt main:b.txt main:c.txt main:d.txt main:e.txt main:note`),
		"the remote branches": s.sh(`git -C ~/remote.git branch --format='%(refname:short)'`),
		"the local branches":  s.sh(`lump sync x >/dev/null; git branch --format='%(refname:short)'`),
		"a new clone's view":  s.sh(`git clone -q ~/remote.git ~/new; cd ~/new; lump status x | tail -1`),
	}
	want := map[string]string{
		"the repeated turns":  "",
		"the files":           "second-a.txt\nsecond-b.txt\nfirst-c.txt\nfirst-d.txt\nold",
		"the remote branches": "main",
		"the local branches":  "main",
		"a new clone's view":  "x, from main: 1 unchanged, 1 declined, 3 finished.",
	}
	if forge != nil {
		for number, comments := range map[int]int{2: 2, 3: 1, 5: 1} {
			what := fmt.Sprint("the count of comments on ", number)
			got[what] = fmt.Sprint(strings.Count(forge.Do("comments", number), "\n"))
			want[what] = fmt.Sprint(comments)
		}
		got["the pull requests"] = forge.Do("list")
		want["the pull requests"] = "1 lump/x/a.txt merged\n2 lump/x/b.txt merged\n3 lump/x/c.txt closed\n4 lump/x/d.txt merged\n5 lump/x/e.txt closed\n"
	}
	for what := range want {
		if got[what] != want[what] {
			s.t.Errorf("%s:\n%s\nwant:\n%s", what, got[what], want[what])
		}
	}
	s.stopIfFailed()
}
