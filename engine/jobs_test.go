package engine_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
)

// Each check makes two repositories, so a run has few. -rapid.checks asks for more,
// and -rapid.seed for others.
func init() {
	_ = flag.Set("rapid.checks", "4")
	_ = flag.Set("rapid.seed", "1")
}

func TestAnyJobsGiveTheSameBranches(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		type behaviour struct {
			does  string
			delay time.Duration
		}
		list := make([]contexts.Context, rapid.IntRange(3, 10).Draw(t, "contexts"))
		behaviours := map[string]behaviour{}
		for i := range list {
			list[i].Name = fmt.Sprint("c", i)
			if i > 0 && rapid.IntRange(0, 3).Draw(t, "depends") == 3 {
				list[i].DependsOn = []string{list[rapid.IntRange(0, i-1).Draw(t, "on")].Name}
			}
			behaviours[list[i].Name] = behaviour{
				rapid.SampledFrom([]string{"edit", "edit", "edit", "nothing", "fail"}).Draw(t, "does"),
				time.Duration(rapid.IntRange(0, 30).Draw(t, "delay")) * time.Millisecond,
			}
		}
		lump := engine.Lump{
			Name: "x",
			Contexts: func(context.Context, contexts.Input) ([]contexts.Context, error) {
				return append([]contexts.Context(nil), list...), nil
			},
			ContextsPerBranch: rapid.SampledFrom([]int{engine.All, 3, 1, 2}).Draw(t, "contextsPerBranch"),
			MaxOpenBranches:   rapid.IntRange(0, 3).Draw(t, "maxOpenBranches"),
			Steps: []steps.Step{do(func(ctx context.Context, call *steps.Call) error {
				b := behaviours[call.Run.Context.Name]
				time.Sleep(b.delay)
				for _, c := range list {
					for _, name := range c.DependsOn {
						if _, err := os.Stat(filepath.Join(call.Run.Workspace, name)); err != nil && c.Name == call.Run.Context.Name && behaviours[name].does != "nothing" {
							t.Errorf("%s ran without the edit of %s", c.Name, name)
						}
					}
				}
				switch b.does {
				case "edit":
					return writeOwnFile(ctx, call)
				case "fail":
					return errors.Join(writeOwnFile(ctx, call), errors.New("planned"))
				}
				return nil
			})},
		}
		outcome := func(jobs int) string {
			p := newProject(t)
			lump.Jobs = jobs
			summary, err := p.engine(&lump, engine.Options{}).Run(context.Background(), engine.RunOptions{KeepGoing: true})
			if summary == nil || err != nil && summary.Counts[engine.Failed] == 0 {
				t.Fatalf("Run = %v", err)
			}
			return fmt.Sprintln(summary.Counts) + p.git("-C", p.remote, "for-each-ref", "--format=%(refname) %(tree) %(subject)", "refs/heads/lump") +
				p.git("-c", "alias.each=!for b in $(git for-each-ref --format='%(refname)' refs/remotes/origin/lump); do git log --format='%T %s' main..$b; done", "each") +
				p.git("for-each-ref", "refs/heads/lump", "refs/lump-pending")
		}
		if one, many := outcome(1), outcome(rapid.IntRange(2, 6).Draw(t, "jobs")); one != many {
			t.Fatalf("one job:\n%s\nseveral:\n%s", one, many)
		}
	})
}
