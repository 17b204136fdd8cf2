package engine_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// Every step reads the statuses in two clones, so a check has few steps on average.
// For a longer search, pass -rapid.checks=200 -rapid.steps=25.
func init() { _ = flag.Set("rapid.steps", "6") }

// TestStatusFollowsWhatPeopleDo has two clones run a lump while a maintainer works
// on the remote with plain git. After each step, both must agree with the model.
func TestStatusFollowsWhatPeopleDo(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.run(t)
		t.Repeat(map[string]func(*rapid.T){
			"":                 w.compareStatuses,
			"run":              w.run,
			"run again":        w.run,
			"done":             w.done,
			"reset":            w.reset,
			"merge":            w.merge,
			"squash":           w.squash,
			"rebase":           w.rebase,
			"revert":           w.revert,
			"revert on branch": w.revertOnBranch,
			"delete branch":    w.deleteBranch,
			"leak or purge":    w.leakOrPurge,
		})
	})
}

// world is a remote, its clones, and the model of what is true in them. Each
// context adds a file of its own name.
type world struct {
	model      *model
	lump       engine.Lump
	clones     [2]*project
	maintainer *project
	// duringStep is what the lump's step does before it edits.
	duringStep func(context string) error
	// serial makes each edit and each pull request's number different.
	serial int
	// hasLeak is set while the last commit of main is one to purge.
	hasLeak bool
}

func newWorld(t *rapid.T) *world {
	w := &world{model: newModel(), maintainer: newProject(t)}
	w.maintainer.git("config", "user.name", "maintainer")
	w.maintainer.git("config", "user.email", "maintainer@example.com")
	for i := range w.clones {
		clone := &project{t: t, dir: fmt.Sprint(w.maintainer.dir, i), remote: w.maintainer.remote}
		w.maintainer.git("clone", "-q", clone.remote, clone.dir)
		repo, err := workspace.Open(context.Background(), clone.dir)
		must(t, err)
		t.Cleanup(repo.Close)
		clone.repo = repo
		w.clones[i] = clone
	}
	var list []contexts.Context
	for _, name := range modelContexts {
		list = append(list, contexts.Context{Name: name, DependsOn: modelDependencies[name]})
	}
	w.lump = engine.Lump{
		Name:              "x",
		Contexts:          contexts.List(list...),
		ContextsPerBranch: rapid.SampledFrom([]int{engine.All, 2, 1}).Draw(t, "contextsPerBranch"),
		MaxAttempts:       1000,
		Steps: []steps.Step{do(func(_ context.Context, call *steps.Call) error {
			name := call.Run.Context.Name
			if err := w.duringStep(name); err != nil {
				return err
			}
			w.serial++
			return os.WriteFile(filepath.Join(call.Run.Workspace, name), fmt.Appendln(nil, w.serial), 0o666)
		})},
	}
	return w
}

func (w *world) engine(clone int) *engine.Engine {
	return w.clones[clone].engine(&w.lump, engine.Options{})
}

func drawClone(t *rapid.T) int { return rapid.IntRange(0, 1).Draw(t, "clone") }

// drawFrom skips the action if there is nothing to choose from.
func drawFrom[T any](t *rapid.T, label string, choices []T) T {
	if len(choices) == 0 {
		t.Skip("no " + label)
	}
	return rapid.SampledFrom(choices).Draw(t, label)
}

func (w *world) compareStatuses(t *rapid.T) {
	for clone := range w.clones {
		plan, err := w.engine(clone).Status(context.Background(), engine.Selection{})
		must(t, err)
		for _, c := range plan.Contexts {
			w.model.settle(clone, c.Name, c.Status)
		}
		for _, c := range plan.Contexts {
			if want := w.model.status(clone, c.Name); c.Status != want {
				t.Fatalf("in clone %d, %s is %s, want %s\n%s", clone, c.Name, c.Status, want, w.clones[clone].git("log", "--all", "--graph", "--format=%h%d %s"))
			}
		}
	}
}

func (w *world) run(t *rapid.T) {
	clone := drawClone(t)
	opts := engine.RunOptions{KeepGoing: true, NoPush: rapid.IntRange(0, 2).Draw(t, "noPush") == 2}
	opts.Limit = rapid.IntRange(0, 2).Draw(t, "limit")
	failing := drawFrom(t, "failing", append([]string{"", "", ""}, modelContexts...))
	m := w.model
	// Done pushes the other clone's whole ledger. A run need not clear a failure that
	// appears after its start, and the model does not tell those from the others.
	doneMeanwhile := failing != "" && !m.hasUnpushedEntries(1-clone) && rapid.Bool().Draw(t, "doneMeanwhile")

	m.runBegins(clone)
	due := m.withStatus(clone, engine.ToDo)
	var ran []string
	w.duringStep = func(name string) error {
		if status := m.status(clone, name); !slices.Contains([]engine.Status{engine.ToDo, engine.Blocked, engine.Failed}, status) {
			t.Errorf("%s ran although it is %s", name, status)
		}
		ran = append(ran, name)
		if name != failing {
			m.commit(clone, name)
			return nil
		}
		if doneMeanwhile {
			_, err := w.engine(1-clone).Done(context.Background(), name)
			m.markDone(1-clone, name)
			if err != nil {
				t.Errorf("Done = %v", err)
			}
		}
		m.record(clone, name, workspace.Failed)
		return errors.New("planned")
	}
	summary, err := w.engine(clone).Run(context.Background(), opts)
	if summary == nil || (err != nil) != slices.Contains(ran, failing) {
		t.Fatalf("Run = %v after running %v: %+v", err, ran, summary)
	}
	for _, name := range due {
		if opts.Limit == 0 && !slices.Contains(ran, name) {
			t.Fatalf("%s was to do, and only %v ran", name, ran)
		}
	}
	m.runEnds(clone, w.contextsOnLocalBranches(clone))
	if opts.NoPush {
		return
	}
	m.pushLedger(clone)
	w.checkNewBranches(t, clone)
	for _, name := range m.withStatus(clone, engine.Committed) {
		// A dependency that the other clone met during this run is seen by the next.
		metTooLate := doneMeanwhile && slices.Contains(ran, failing) && slices.Contains(modelDependencies[name], failing)
		if len(m.unmet(name)) == 0 && !metTooLate && !m.maybeDropped[clone][name] {
			t.Fatalf("%s is committed, and the run did not push it", name)
		}
	}
}

func (w *world) contextsOnLocalBranches(clone int) []string {
	return strings.Fields(strings.ReplaceAll(w.clones[clone].git("log", "--format=%s", "--branches=lump", "^origin/main"), "LUMP: x - ", ""))
}

// checkNewBranches checks what a run has pushed, and adds it to the model.
func (w *world) checkNewBranches(t *rapid.T, clone int) {
	m := w.model
	remote := func(args ...string) string {
		return w.maintainer.git(append([]string{"-C", w.maintainer.remote}, args...)...)
	}
	for name := range strings.FieldsSeq(remote("for-each-ref", "--format=%(refname:short)", "refs/heads/lump")) {
		if m.branches[name] != nil {
			continue
		}
		branch := &modelBranch{}
		for subject := range strings.SplitSeq(remote("log", "--reverse", "--format=%s", "main.."+name), "\n") {
			context, isMarker := strings.CutPrefix(subject, "LUMP: x - ")
			if !isMarker {
				t.Fatalf("%s was pushed with the commit %q", name, subject)
			}
			if status := m.status(clone, context); status != engine.Committed {
				t.Fatalf("%s was pushed although it is %s", context, status)
			}
			for _, dependency := range m.unmet(context) {
				if !slices.Contains(branch.contexts, dependency) {
					t.Fatalf("%s was pushed without %s", context, dependency)
				}
			}
			branch.contexts = append(branch.contexts, context)
		}
		m.push(clone, name, branch)
	}
}

func (w *world) done(t *rapid.T) {
	clone, name := drawClone(t), drawFrom(t, "context", modelContexts)
	_, err := w.engine(clone).Done(context.Background(), name)
	must(t, err)
	w.model.markDone(clone, name)
}

func (w *world) reset(t *rapid.T) {
	clone := drawClone(t)
	name := drawFrom(t, "context", w.model.withStatus(clone, engine.Committed, engine.Failed, engine.Finished))
	_, err := w.engine(clone).Reset(context.Background(), name)
	must(t, err)
	w.model.reset(clone, name)
}

// takeBranch fetches a branch that waits for a merge.
func (w *world) takeBranch(t *rapid.T) (name string, branch *modelBranch) {
	name = drawFrom(t, "branch", w.model.openBranches())
	w.maintainer.git("fetch", "-q", "origin")
	w.serial++
	return name, w.model.branches[name]
}

func (w *world) head() string { return w.maintainer.git("rev-parse", "HEAD") }

func (w *world) pushMain() {
	w.maintainer.git("push", "-q", "origin", "main")
	w.hasLeak = false
}

func (w *world) merge(t *rapid.T) {
	name, branch := w.takeBranch(t)
	footer := fmt.Sprint("See merge request shop/web!", w.serial)
	w.maintainer.git("merge", "-q", "--no-ff", "-m", "Merge a branch into 'main'", "-m", footer, "origin/"+name)
	w.pushMain()
	w.model.land(branch, &landing{commit: w.head(), request: w.serial, contexts: branch.standing()})
}

func (w *world) squash(t *rapid.T) {
	name, branch := w.takeBranch(t)
	message := []string{"--no-edit"}
	if rapid.Bool().Draw(t, "asForge") {
		commits := w.maintainer.git("log", "--reverse", "--format=* %B", "main..origin/"+name)
		message = []string{"-m", fmt.Sprintf("LUMP: x - %s (#%d)", branch.contexts[0], w.serial), "-m", commits}
	}
	w.maintainer.git("merge", "-q", "--squash", "origin/"+name)
	w.maintainer.git(append([]string{"commit", "-q", "--allow-empty"}, message...)...)
	w.pushMain()
	w.model.land(branch, &landing{commit: w.head(), contexts: branch.standing()})
}

func (w *world) rebase(t *rapid.T) {
	name, branch := w.takeBranch(t)
	var landings []*landing
	for line := range strings.SplitSeq(w.maintainer.git("log", "--reverse", "--format=%H %s", "--grep=LUMP", "main..origin/"+name), "\n") {
		id, subject, _ := strings.Cut(line, " ")
		w.maintainer.git("cherry-pick", id)
		if context := strings.TrimPrefix(subject, "LUMP: x - "); slices.Contains(branch.standing(), context) {
			landings = append(landings, &landing{commit: w.head(), contexts: []string{context}})
		}
	}
	w.pushMain()
	w.model.land(branch, landings...)
}

// revert undoes a landing, or the revert of one, in one of the forms that tools write.
func (w *world) revert(t *rapid.T) {
	if len(w.model.landings) == 0 {
		t.Skip("nothing has landed")
	}
	target := w.model.landings[rapid.IntRange(0, len(w.model.landings)-1).Draw(t, "landing")]
	forms := []string{"git", "reference", "conventional"}
	revert := []string{"revert", "--no-edit", target.commit}
	if target.request != 0 {
		forms = append(forms, "gitlab")
		revert = append(revert, "-m", "1")
	}
	switch drawFrom(t, "form", forms) {
	case "git":
		w.maintainer.git(revert...)
	case "reference":
		w.maintainer.git(append(revert, "--reference")...)
	case "conventional":
		w.maintainer.git(append(revert, "--no-commit")...)
		w.maintainer.git("commit", "-q", "-m", "revert: it broke the build", "-m", "Refs: "+target.commit[:9])
	case "gitlab":
		w.maintainer.git(append(revert, "--no-commit")...)
		w.maintainer.git("commit", "-q", "-m", `Revert "Merge a branch into 'main'"`, "-m", fmt.Sprint("This reverts merge request !", target.request))
	}
	w.pushMain()
	w.model.revert(target, w.head())
}

func (w *world) revertOnBranch(t *rapid.T) {
	names := slices.DeleteFunc(w.model.openBranches(), func(name string) bool { return len(w.model.branches[name].standing()) == 0 })
	name := drawFrom(t, "branch", names)
	branch := w.model.branches[name]
	context := drawFrom(t, "context", branch.standing())
	w.maintainer.git("fetch", "-q", "origin")
	w.maintainer.git("switch", "-q", "--detach", "origin/"+name)
	w.maintainer.git("revert", "--no-edit", "HEAD^{/^LUMP: x - "+context+"}")
	w.maintainer.git("push", "-q", "origin", "HEAD:"+name)
	w.maintainer.git("switch", "-q", "main")
	branch.reverted = append(branch.reverted, context)
}

func (w *world) deleteBranch(t *rapid.T) {
	name := drawFrom(t, "branch", slices.Sorted(maps.Keys(w.model.branches)))
	w.maintainer.git("push", "-q", "origin", ":"+name)
	delete(w.model.branches, name)
}

// leakOrPurge adds a commit to main, or takes the one that it added last off again.
func (w *world) leakOrPurge(*rapid.T) {
	if w.hasLeak {
		w.maintainer.git("reset", "-q", "--hard", "HEAD~")
	} else {
		w.serial++
		w.maintainer.git("commit", "-q", "--allow-empty", "-m", fmt.Sprint("Leak key ", w.serial))
	}
	w.maintainer.git("push", "-qf", "origin", "main")
	w.hasLeak = !w.hasLeak
}
