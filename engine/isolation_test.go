package engine_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// gitCommands are what a step may do around its edit. Any of them may fail.
var gitCommands = []string{
	"git stash", "git stash -u", "git stash pop", "git stash clear",
	"git switch -c side", "git switch main", "git switch mine", "git checkout old", "git branch -D mine", "git branch -f main HEAD",
	"git commit -am mine", "git add -A && git commit -m mine", "git commit --amend --allow-empty -m amended",
	"git reset --hard", "git reset --soft HEAD^", "git reset --hard origin/main", "git clean -fdx",
	"git config user.name Agent", "git config --global status.showUntrackedFiles no", "git config core.fileMode false",
	"git sparse-checkout set docs", "git sparse-checkout disable",
	"git update-index --skip-worktree src/$LUMP_CONTEXT", "git update-index --assume-unchanged src/$LUMP_CONTEXT",
	"git gc --prune=now", "git pack-refs --all", "git tag -f old", "git tag -d old",
}

const (
	// ownEdit changes a file of the commit and makes another.
	ownEdit = `mkdir -p src new; echo edited >src/$LUMP_CONTEXT; echo edited >new/$LUMP_CONTEXT`
	// editLeft prints those of the two that the step's commands have left edited.
	editLeft = `grep -l edited new/$LUMP_CONTEXT src/$LUMP_CONTEXT 2>/dev/null || true`

	// usersWork gives the user history, a tag, an unpushed branch, a stash and a dirty checkout.
	usersWork = `git config user.name User; git config user.email user@example.com
		mkdir src docs; for c in a b c d; do echo start >src/$c; done; echo >docs/old; git add -A; git commit -qm files; git tag old
		echo >docs/colleague; git add -A; git commit -qm colleague; git push -q origin main; git remote set-head origin main
		git switch -qc mine; echo >docs/private; git add -A; git commit -qm private; git switch -q main
		echo stashed >README; git stash -q; echo dirty >README; echo >untracked`
	usersState = `git for-each-ref | grep -v 'refs/lump\|/lump/'; git stash list; git status --porcelain=v2 --branch; git ls-files -v
		cat .git/config README; cat .git/info/exclude ~/.gitconfig; ls .git/hooks; git fsck --no-dangling --no-progress`
)

func shell(dir, script string, env ...string) string {
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out))
}

func TestStepsMayDoAnythingWithGit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		names := []string{"a", "b", "c", "d"}
		some := rapid.SliceOfN(rapid.SampledFrom(gitCommands), 0, 3)
		scripts := map[string]string{}
		for _, name := range names {
			before := strings.Join(some.Draw(t, name+" before its edit"), "\n")
			after := strings.Join(some.Draw(t, name+" after it"), "\n")
			scripts[name] = fmt.Sprintf("{\n%s\n%s\n%s\n} >/dev/null 2>&1\n%s", before, ownEdit, after, editLeft)
		}
		p := newProject(t)
		shell(p.dir, usersWork)
		before := shell(p.dir, usersState)

		withFiles := func(ctx context.Context, in contexts.Input) ([]contexts.Context, error) {
			list, err := named(names...)(ctx, in)
			for i := range list {
				list[i].File = "src/" + list[i].Name
			}
			return list, err
		}
		var left, causes sync.Map
		lump := engine.Lump{
			Name:              "x",
			Contexts:          withFiles,
			Sparse:            rapid.SampledFrom([][]string{nil, {"src"}, {"docs"}}).Draw(t, "sparse"),
			Jobs:              rapid.IntRange(1, 3).Draw(t, "jobs"),
			ContextsPerBranch: rapid.SampledFrom([]int{1, engine.All}).Draw(t, "contextsPerBranch"),
			Steps: []steps.Step{do(func(ctx context.Context, call *steps.Call) error {
				name := call.Run.Context.Name
				result, err := call.Exec(ctx, steps.Process{Argv: []string{"sh", "-c", scripts[name]}})
				left.Store(name, strings.TrimSpace(result.Output))
				return err
			})},
		}
		noteCause := func(event engine.Event) {
			if event.Kind == engine.ContextFinished && event.Status == engine.Failed {
				causes.Store(event.Context, event.Message)
			}
		}
		summary, err := p.engine(&lump, engine.Options{Observe: noteCause}).Run(context.Background(), engine.RunOptions{KeepGoing: true, MaxFailures: len(names) + 1})
		if summary == nil || summary.Counts[engine.ToDo] > 0 {
			t.Fatalf("Run = %+v, %v", summary, err)
		}

		if after := shell(p.dir, usersState); after != before {
			t.Fatalf("the user's repository was:\n%s\nand is:\n%s", before, after)
		}
		for _, name := range names {
			committed := shell(p.remote, `git log --branches --format= --name-only --grep "^LUMP: x - $NAME\$"`, "NAME="+name)
			want, _ := left.Load(name)
			if cause, failed := causes.Load(name); failed {
				want = ""
				if !strings.Contains(cause.(string), "a step ") {
					t.Fatalf("%s failed, and not for what its step did: %s", name, cause)
				}
			}
			if committed != want {
				t.Fatalf("the marker of %s changes %q, want %q", name, committed, want)
			}
		}
	})
}
