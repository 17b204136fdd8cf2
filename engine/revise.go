package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

// revision makes the one commit that repairs an open branch. Its worker's goroutine owns it.
type revision struct {
	worker *branchWorker
	engine *Engine
	plan   upkeep.Repair
	// head is the open branch's tip, and start the commit that the workspace begins at.
	head, start workspace.Commit
	// merged is the merge of the base into head, if the plan has one.
	merged merging.Result
	// files has the paths of each of the job's members.
	files [][]string

	// said is the agent's answer, and subject the lump's own for a commit, or "".
	said, subject string
}

// revise does the task of a job of the kind Revise.
func (w *branchWorker) revise(ctx context.Context, task *stackTask, head workspace.Commit) error {
	e := w.engine
	v := &revision{worker: w, engine: e, plan: w.job.Repair.Plan, head: head, start: head}
	v.readLogs(ctx)
	err := v.chooseLead(ctx, task)
	if err != nil {
		return err
	}
	if v.plan.MergesBase {
		base := w.snapshot.base.commit
		if v.merged, err = e.merger.Merge(ctx, head.ID, base.ID); err != nil {
			return err
		}
		v.start, err = w.moveToMerge(ctx, task, v.merged, base, head, base)
	} else {
		err = w.moveTo(ctx, head, task.plan.Context.File)
	}
	if err != nil {
		return err
	}
	w.doTask(ctx, task, func(ctx context.Context, a *attempt) (workspace.Commit, error) {
		defer a.run.Close()
		if a.files, err = w.runs.filesOfAll(w.space, v.merged.Conflicts); err != nil {
			return workspace.Commit{}, inStep("guards", err)
		}
		made, err := a.execute(ctx, func(ctx context.Context) error { return v.work(ctx, a) })
		if err != nil {
			return workspace.Commit{}, err
		}
		return v.record(context.WithoutCancel(ctx), a, task, made.tree)
	})
	return nil
}

// readLogs gives the plan the logs of its failed checks.
func (v *revision) readLogs(ctx context.Context) {
	v.plan.Failed = slices.Clone(v.plan.Failed)
	for i := range v.plan.Failed {
		failure := &v.plan.Failed[i]
		if failure.WithOthers || !v.plan.NeedsAgent {
			continue
		}
		err := v.engine.forge.keep(func(keeper pulls.Keeper) (err error) {
			failure.Log, err = keeper.Log(ctx, failure.Check)
			return err
		})
		if err != nil && ctx.Err() == nil {
			v.engine.warnf("%s: the agent gets no log of %s: %v", v.worker.job.Name, failure.Check.Name, err)
		}
	}
}

// chooseLead has the revision run with the hooks and variables of a context that its
// problems are about. The job has no other worker, and no hook has run yet.
func (v *revision) chooseLead(ctx context.Context, task *stackTask) (err error) {
	w := v.worker
	if v.files, err = v.engine.filesOf(ctx, w.snapshot, w.job); err != nil {
		return err
	}
	lead := slices.IndexFunc(v.files, v.plan.Concerns)
	if lead < 0 {
		return nil
	}
	w.job = w.job.LedBy(w.job.Members()[lead])
	w.runs = v.engine.runsOf(w.snapshot.base, w.job)
	task.plan = w.job.Tasks[0]
	v.files = slices.Concat(v.files[:lead], v.files[lead+1:], v.files[lead:lead+1])
	return nil
}

// work is the agent's turn, the scripts for generated files, and the checks.
func (v *revision) work(ctx context.Context, a *attempt) error {
	lump := &v.engine.lump
	if err := a.run.Hook(ctx, "setup", lump.Setup); err != nil {
		return err
	}
	if err := checksCanRun(a.run, lump.checks()); err != nil {
		return err
	}
	generated := lump.generated(v.merged.Conflicts)
	byHand := without(v.merged.Conflicts, generated)
	if v.plan.NeedsAgent {
		if err := v.askAgent(ctx, a, byHand); err != nil {
			return err
		}
	}
	if message, err := template.Parse(lump.CommitMessage).Expand(a.run.Lookup); err == nil {
		v.subject, _, _ = strings.Cut(strings.TrimSpace(message), "\n")
	}
	if _, err := a.run.Walk(ctx, lump.generatorSteps(generated)...); err != nil {
		return err
	}
	changed, err := v.checkResolved(ctx, a, byHand)
	if err != nil || len(changed) == 0 && len(v.merged.Conflicts) == 0 {
		return inStep("conflicts", err)
	}
	return v.runChecks(ctx, a, slices.Concat(changed, v.merged.Conflicts))
}

// askAgent shows the agent the files that conflict, and gives it one turn.
func (v *revision) askAgent(ctx context.Context, a *attempt, conflicts []string) error {
	e, w := v.engine, v.worker
	if len(conflicts) > 0 {
		if err := w.space.Write(ctx, v.start.Tree, v.merged.Tree, conflicts); err != nil {
			return err
		}
	}
	tasks, err := v.originalTasks(ctx)
	if err != nil {
		return err
	}
	prompt := e.Mask(upkeep.Prompt(e.upkeepRules(w.snapshot), w.job.Repair.Standing, v.plan, tasks))
	step, _ := e.repairStep()
	step.Prompt = func(context.Context, *steps.Call) (string, error) { return prompt, nil }
	result, err := a.run.Walk(ctx, step)
	v.said = e.Mask(result.Output)
	return err
}

// originalTasks returns the prompts of the contexts that the problems are about. A
// branch may hold hundreds, whose prompts would tell the agent nothing new.
func (v *revision) originalTasks(ctx context.Context) ([]upkeep.Task, error) {
	const most = 5
	runs := v.worker.runs
	var tasks []upkeep.Task
	for i, c := range slices.Backward(runs.members) {
		isLead := len(tasks) == 0
		if len(tasks) == most || !isLead && len(runs.members) > most && !v.plan.Concerns(v.files[i]) {
			continue
		}
		planned, err := v.engine.previewSteps(ctx, runs.forMember(i))
		if err != nil {
			return nil, inStep("the original task of "+c.Name, err)
		}
		task := upkeep.Task{Context: c.ReadableName()}
		for _, step := range planned {
			if step.Prompt != "" {
				task.Prompts = append(task.Prompts, step.Prompt)
			} else if step.Run != "" {
				task.Scripts = append(task.Scripts, step.Run)
			}
		}
		tasks = append(tasks, task)
	}
	slices.Reverse(tasks)
	return tasks, nil
}

// checkResolved returns the paths that have changed since the start. It fails if any
// has conflict markers, or if one of the conflicts is left.
func (v *revision) checkResolved(ctx context.Context, a *attempt, conflicts []string) ([]string, error) {
	merger := v.engine.merger
	tree, err := a.space.Salvage(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := merger.Differences(ctx, v.start.Tree, tree)
	if err != nil {
		return nil, err
	}
	changed := merging.Paths(changes)
	unresolved, err := merger.WithMarkers(ctx, merging.OuterMarkers, tree, without(changed, conflicts), v.head.Tree, v.start.Tree)
	if err != nil {
		return nil, err
	}
	left, err := v.conflictsLeft(ctx, tree, conflicts)
	unresolved = append(unresolved, left...)
	if err == nil && len(unresolved) > 0 {
		err = fmt.Errorf("a conflict is left unresolved in %s", words.Few(unresolved))
	}
	return changed, err
}

// conflictsLeft returns those that a tree has with markers, or just as git left them
// although the agent did not choose to keep them so.
func (v *revision) conflictsLeft(ctx context.Context, tree string, conflicts []string) ([]string, error) {
	if len(conflicts) == 0 {
		return nil, nil
	}
	merger := v.engine.merger
	changes, err := merger.Differences(ctx, v.merged.Tree, tree)
	if err != nil {
		return nil, err
	}
	untouched := without(conflicts, slices.Concat(merging.Paths(changes), upkeep.Kept(v.said)))
	marked, err := merger.WithMarkers(ctx, merging.AllMarkers, tree, without(conflicts, untouched), v.head.Tree, v.start.Tree)
	return append(marked, untouched...), err
}

func without(paths, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(unwanted, path) })
}

// runChecks runs those of the leading context, and then, each between its own setup
// and teardown, those of the others whose files have changed.
func (v *revision) runChecks(ctx context.Context, a *attempt, changed []string) error {
	lump := &v.engine.lump
	checks := lump.checks()
	if _, err := a.run.Walk(ctx, checks...); err != nil || len(checks) == 0 {
		return err
	}
	runs := v.worker.runs
	for i := range len(runs.members) - 1 {
		if !slices.ContainsFunc(v.files[i], func(path string) bool { return slices.Contains(changed, path) }) {
			continue
		}
		a.tearDown(context.WithoutCancel(ctx))
		next := runs.forMember(i)
		a.run.Context, a.run.Index, a.run.Group, a.run.Owner, a.run.State = next.Context, next.Index, next.Group, next.Owner, next.State
		if err := a.run.Hook(ctx, "setup", lump.Setup); err != nil {
			return err
		}
		if _, err := a.run.Walk(ctx, steps.Step{Name: "checks of " + next.Context.Name, Steps: checks}); err != nil {
			return fmt.Errorf("%s: %w", next.Context.Name, err)
		}
	}
	return nil
}

// record puts the revision's commit on the local branch. If the agent changed nothing,
// it makes none, and returns one that is Empty.
func (v *revision) record(ctx context.Context, a *attempt, task *stackTask, tree string) (workspace.Commit, error) {
	e, w := v.engine, v.worker
	var round upkeep.Round
	if len(v.plan.Comments) > 0 {
		round.Answers = upkeep.Answers(v.plan.Comments, v.said)
	}
	text := e.Mask(v.plan.CommitText(v.subject, w.snapshot.base.branch, w.job.Name))
	if e.lump.GitHooks && tree != v.start.Tree {
		hooked, err := a.commit(ctx, tree, workspace.Message{Text: text})
		if err != nil {
			return workspace.Commit{}, err
		}
		tree, text = hooked.Tree, hooked.Message()
	}
	if tree == v.start.Tree && len(v.merged.Conflicts) == 0 {
		w.stack.addNoRevision(task, round)
		return workspace.Commit{Empty: true}, nil
	}

	changes, err := e.merger.Differences(ctx, v.start.Tree, tree)
	if err != nil {
		return workspace.Commit{}, err
	}
	round.Files = words.Few(merging.Paths(changes))
	draft := workspace.Draft{Tree: tree, Parents: []string{v.head.ID}, Message: v.plan.CommitMessage(text)}
	if v.plan.MergesBase {
		draft.Parents = v.start.Parents
	}
	commit, err := e.repo.Store(ctx, draft)
	if err != nil {
		return workspace.Commit{}, err
	}
	return commit, w.stack.addRevision(ctx, task, commit, round)
}

// addRevision makes the commit of a revision durable. From that instant no sync pays for it again.
func (s *markerStack) addRevision(ctx context.Context, task *stackTask, commit workspace.Commit, round upkeep.Round) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.storeLocked(ctx, commit); err != nil {
		return err
	}
	s.branch.round = round
	s.branch.revised = true
	s.markStackedLocked(ctx, task, commit)
	return nil
}

// addNoRevision ends the task of a revision that changed nothing.
func (s *markerStack) addNoRevision(task *stackTask, round upkeep.Round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.branch.round = round
	task.state = taskDropped
}
