package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// hasPrePushHook reports whether the repository has a pre-push hook that may look at
// the files. `git push` would show it the user's checkout, and not the branch, so
// the pipeline runs such a hook itself.
func (e *Engine) hasPrePushHook(ctx context.Context) bool {
	dir, err := githooks.Dir(ctx, e.git)
	return err == nil && githooks.PrePush(dir) != ""
}

// pushOf returns the push of a job's branch, once its pipeline has passed it.
func (r *runner) pushOf(s *snapshot, job *assign.Job, tip string) workspace.Push {
	push := r.newPush(s, job.Name, tip)
	push.Lease = job.Lease
	return push
}

func (r *runner) newPush(s *snapshot, branch, tip string) workspace.Push {
	lump := r.engine.lump
	push := workspace.Push{Branch: branch, Commit: tip, HookPassed: r.hasPrePushHook()}
	// That hook may be the branch's own, and may have hidden that its upload failed.
	push.UploadLFS = push.HookPassed
	if lump.PostSetupWorkspace != nil {
		push.SetupOf = lump.Name
	}
	if lump.Sandbox != nil {
		push.SandboxedSince = s.base.commit.ID
	}
	return push
}

// runPrePushHook shows the hook the files of the branch that is about to be pushed.
func (p *pipeline) runPrePushHook(ctx context.Context) {
	if !p.isReady(ctx) || !p.willPush() || !p.runner.hasPrePushHook() {
		return
	}
	tip := p.stack.state().tip
	if err := p.worker.moveTo(ctx, tip); err != nil {
		p.stack.fail(ctx, err)
		return
	}
	hook := p.engine.prePushHook(p.runner.pushOf(p.snapshot, p.job, tip.ID))
	if err := p.worker.runHook(ctx, "the pre-push hook", hook); err != nil {
		refusal := fmt.Errorf("the push to %s failed: %w", p.engine.remote, err)
		p.stack.fail(ctx, p.withAdvice(refusal, "\nthe work is kept, and the next run pushes it"))
	}
}

// prePushHook returns the repository's pre-push hook as a hook of a branch, with the
// arguments and the input that git would give it.
func (e *Engine) prePushHook(push workspace.Push) steps.Hook {
	return func(ctx context.Context, call *steps.Call) error {
		dir, err := githooks.DirFor(ctx, e.git.In(call.Run.Workspace), e.git)
		if err != nil {
			return err
		}
		hook := filepath.Join(dir, "pre-push")
		if _, err := os.Stat(hook); err != nil {
			// The user's hook is not committed, and lies beside some that are.
			dir, err = githooks.Dir(ctx, e.git)
			if err != nil {
				return err
			}
			hook = filepath.Join(dir, "pre-push")
		}
		url, err := e.git.Output(ctx, "remote", "get-url", "--push", "--", e.remote)
		if err != nil {
			return err
		}
		var env []string
		if call.Run.Sandbox != nil {
			url = giturl.WithoutCredentials(url)
			// The hook may call Git LFS, which has no credentials there. The push uploads for it.
			env = []string{"GIT_LFS_SKIP_PUSH=1"}
		}
		noCommit := strings.Repeat("0", len(push.Commit))
		input := fmt.Sprintf("refs/heads/%s %s refs/heads/%[1]s %[3]s\n", push.Branch, push.Commit, cmp.Or(push.Lease, noCommit))
		// Like git, the shell also runs a script that has no "#!" line.
		process := steps.Process{Argv: []string{"sh", "-c", `exec "$0" "$@"`, hook, e.remote, url}, Env: env, Stdin: &input}
		if result, err := call.Exec(ctx, process); err != nil {
			return fmt.Errorf("%w\n%s", err, strings.TrimSpace(result.Output+result.Stderr))
		}
		return nil
	}
}
