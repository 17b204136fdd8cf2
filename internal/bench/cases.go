package main

import (
	"fmt"
	"time"
)

const (
	status   = "lump status x --no-fetch"
	plan     = "lump-plan x --prompts"
	plainGit = `git ls-tree -r origin/main; git log --format=%B origin/main`

	trivialStep = "steps: [{run: 'echo edited >>{FILE}'}]\n"
	// The loops run the step in their own shell, while lump starts a shell for each.
	oneBranchLoop = `git switch -qc work
		for f in $(git ls-files src); do echo edited >>$f; git add -A; git commit -qm "$f"; done
		git push -q origin work`
	branchEachLoop = `for f in $(git ls-files src); do
		git switch -qc "work/$f" main; echo edited >>$f; git add -A; git commit -qm "$f"; git push -q origin "work/$f"; done`
)

func benchmarks() []benchmark {
	prompt := "command: agent\ncommands: {agent: {run: cat}}\nprompt: Document @{FILE}.\n"
	large := shared(shape{contexts: 100_000, commits: 100_000, finished: 50_000, settings: prompt})
	small := shared(shape{contexts: 10_000, commits: 10_000, finished: 5_000, settings: prompt})
	manyOpen := shared(shape{contexts: 1_000, open: 1_000, settings: prompt})
	someConflicted := shared(shape{contexts: 1_000, open: 1_000, conflicted: 50, settings: prompt})
	fewOpen := shared(shape{contexts: 100, open: 100, settings: prompt})
	oneBranch := func(contexts, files int) shape {
		return shape{contexts: contexts, others: files - contexts, settings: "contextsPerBranch: all\n" + trivialStep}
	}
	branchEach := func(contexts, files int) shape {
		return shape{contexts: contexts, others: files - contexts, settings: trivialStep}
	}
	agent := func(contexts int, script string) shape {
		const settings = "jobs: 32\ncommand: agent\ncommands: {agent: {run: %q}}\nprompt: Go.\n"
		return shape{contexts: contexts, settings: fmt.Sprintf(settings, script+" && echo edited >>{FILE}")}
	}
	const monorepo = 100_000
	checkedStep := `scope: "{FILE}"
steps: [{retryUntilGreen: {steps: [{run: 'echo edited >>{FILE}'}], verify: 'grep -q edited {FILE}'}}]
`
	warm := warmRepository(shape{contexts: 40, others: monorepo - 40})
	// With no overhead, 320 agents of 2 s each take this long in 32 jobs.
	idealTime := func() measure { return measure{time: 20 * time.Second} }
	// The sandbox has no counterpart in git, so it is set against the most that it may add to a step.
	stepAllowance := func() measure { return measure{time: 10 * time.Millisecond} }
	someRepos, manyRepos := finishedRepos(200), finishedRepos(2000)
	const idleRun = "lump -C home run x | grep 'nothing to do'"
	const hundredTimes = `for i in {1..100}; do %s --version; done`

	return []benchmark{
		{"status, 100,000 contexts and commits", large(status), large(plainGit), 3, 300},
		{"plan --prompts, the same", large(plan), large(plainGit), 3, 300},
		{"status, 100,000 against 10,000", large(status), small(status), 12, 0},
		{"plan --prompts, 100,000 against 10,000", large(plan), small(plan), 12, 0},
		{"status, 1,000 open branches against 100", manyOpen(status), fewOpen(status), 12, 0},
		{"status, 1,000 open branches, 50 of them conflicted, against lump list", someConflicted(status), someConflicted("lump list x"), 5, 0},
		{"run, 2,000 contexts against 200, a branch each", branchEach(2000, 2000).run, branchEach(200, 2000).run, 12, 0},
		{"run, 2,000 contexts against 200, one branch", oneBranch(2000, 2000).run, oneBranch(200, 2000).run, 12, 0},
		{"500 contexts on one branch", oneBranch(500, 500).run, oneBranch(500, 500).once(oneBranchLoop), 1, 0},
		{"200 contexts, a branch each", branchEach(200, 200).run, branchEach(200, 200).once(branchEachLoop), 0.5, 0},
		{"500 on one branch, in 20,000 files", oneBranch(500, 20_000).run, oneBranch(500, 20_000).once(oneBranchLoop), 1, 0},
		{"200, a branch each, in 20,000 files", branchEach(200, 20_000).run, branchEach(200, 20_000).once(branchEachLoop), 0.5, 0},
		{"each context in 100,000 files, a branch each", warm.eachContext(trivialStep), warm.gitStatus, 1.3, 0},
		{"the same, with scope and a check", warm.eachContext(checkedStep), warm.gitStatus, 2.5, 0},
		{"each context in 100,000 files, one branch", warm.eachContext("contextsPerBranch: all\n" + trivialStep), warm.gitStatus, 1.1, 0},
		{"what the sandbox adds to a step", stepCost("sandbox: true\n"), stepAllowance, 1, 0},
		{"the same, with no network", stepCost("sandbox: {network: none}\n"), stepAllowance, 1, 0},
		{"nothing to do in 200 repositories, against a fetch in each", someRepos(idleRun), someRepos(fetchLoop), 1.5, 150},
		{"nothing to do in 2,000 repositories against 200", manyRepos(idleRun), someRepos(idleRun), 12, 0},
		{"320 agents that sleep 2 s, 32 jobs", agent(320, "sleep 2").run, idealTime, 1 / 0.9, 0},
		{"an agent that prints 1 GB", agent(1, "head -c 1000000000 < <(yes a line of output)").run, nil, 0, 100},
		{"an agent that prints one line of 100 MB", agent(1, `head -c 100000000 /dev/zero | tr '\0' x`).run, nil, 0, 100},
		{"--version, 100 times", anywhere(fmt.Sprintf(hundredTimes, "lump")), anywhere(fmt.Sprintf(hundredTimes, "git")), 10, 0},
	}
}
