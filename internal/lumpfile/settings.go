package lumpfile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/defaults"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/forge"
	"github.com/lump/lump/internal/pulltext"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/steps"
)

// A place is a kind of file that holds settings.
type place int

const (
	inLump place = iota
	inProject
	inLocal
)

func (p place) String() string {
	return [...]string{"the lump", "the project's settings", "the local settings"}[p]
}

const namePattern = `^[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9_-])?$`

// settings is the table of a file's top level. A later key may rely on an earlier one.
func (l *loader) settings(at place) []key {
	own, project := l.ownKeys(), l.projectKeys()
	if at == inLump {
		project = misplaced(project, "belongs in .lump/project.yaml")
	} else {
		own = misplaced(own, "belongs in a lump's own file")
	}
	return l.gatheringInputs(slices.Concat(l.stepKeys(), l.gitKeys(at), l.hooks.keys(), l.guardKeys(), l.upkeepKeys(), l.lumpcodeKeys(at), own, project))
}

// misplaced makes each key of a table a mistake.
func misplaced(table []key, why string) []key {
	for i, k := range table {
		table[i] = key{name: k.name, read: func(r *reader, n *document.Node) { r.errs.Addf(n.Pos, "%q %s", k.name, why) }}
	}
	return table
}

func (l *loader) ownKeys() []key {
	return []key{
		bind("name", &l.lump.Name, text(), "The lump's name in markers and branches. By default, that of its file or folder."),
		bind("repos", &l.loaded.Repos, l.reposSettings(), "The repositories to work on, in place of the lump's own."),
		bind("contexts", &l.lump.Contexts, contextSource(), "The units of work: one source, and filters."),
		bind("steps", &l.lump.Steps, stepList(), "What is done for each context."),
		handle("prompt", promptText(), "A prompt as the lump's only step.", func(s steps.Step) { l.lump.Steps = []steps.Step{s} }),
	}
}

func (l *loader) projectKeys() []key {
	return []key{
		bind("discoveryBranches", &l.branches, listOf(text()), "The branches whose lumps a dedicated clone runs."),
		bind("task", &l.task, object(func(t *Task) []key {
			return []key{
				bind("maxTurns", &t.MaxTurns, count(), "The most turns of one task."),
				bind("loopThreshold", &t.LoopThreshold, count(), "How many equal outputs in a row are a loop."),
				handle("preamble", anyText(), "What stands before the task.", func(s string) { t.Preamble = &s }),
				bind("command", &t.Command, text(), "The worker."),
				bind("escalate", &t.Escalate, text(), "The command that takes over from a loop."),
				bind("timeout", &t.Timeout, duration(), "The time-out of one turn."),
			}
		}), `The settings of "lump task".`),
	}
}

func (l *loader) stepKeys() []key {
	lump := l.lump
	return []key{
		{name: "$schema", shape: typed("string"), doc: "The schema of this file, for editors.", read: func(*reader, *document.Node) {}},
		merge("lumpVariables", &lump.Variables, entries(data()), "Variables for every context. --var K=V overrides one."),
		merge("state", &lump.State, entries(data()), "The contextRunState that each context starts with."),
		merge("env", &lump.Env, environment(), "Environment variables for every command."),
		handle("commands", entries(commandDefinition()), "Commands by name.", l.commands.define),
		bind("command", &lump.Command, commandName(), "The command that gets the prompts."),
		bind("registerCommands", &lump.RegisterCommands, listOf(commandName()), "Commands to set up before the walk although no step names them."),
		bind("timeout", &lump.Timeout, duration(), fmt.Sprintf("The time-out of each step: %gm by default.", defaults.Timeout.Minutes())),
		bind("idleTimeout", &lump.IdleTimeout, orWord(duration(), "off", 0), "Ends a command that prints nothing for this long."),
		bind("shell", &lump.Shell, shell(), `What runs scripts: "bash -eo pipefail" by default, else "sh -e".`),
		bind("sparse", &lump.Sparse, listOf(text()), "The only folders that a worktree checks out."),
		bind("jobs", &lump.Jobs, count(), "How many contexts run at once."),
		bind("disabled", &lump.Disabled, disabled(), "Plans but does not run."),
		bind("verbose", &l.loaded.Verbose, boolean(), "Shows the output of commands, as --verbose does."),
	}
}

func (l *loader) gitKeys(at place) []key {
	lump := l.lump
	mode := convert(oneOf(ModeShared, ModeDedicated), func(r *reader, n *document.Node, mode string) string {
		if mode == ModeDedicated && at != inLocal {
			r.errs.Addf(n.Pos, "dedicated mode resets the clone, so only .lump/local.yaml or --mode may ask for it")
		}
		return mode
	})
	return []key{
		{"baseBranch", "The branch that work starts from and is merged into.", textShape(), func(r *reader, n *document.Node) {
			if f := script.FuncOf(n); f != nil {
				lump.BaseBranchFn = f.BaseBranch
			} else {
				lump.BaseBranch = text().read(r, n)
			}
		}},
		bind("discoveryBranch", (*[]string)(&l.loaded.DiscoveryBranches), listOf(text()), "The branch on which contexts are listed, if not the base branch."),
		bind("remote", &lump.Remote, text(), fmt.Sprintf("The remote to fetch from and push to: %q by default.", defaults.Remote)),
		bind("workspace", &lump.Workspace, oneOf(engine.WorkspaceWorktree, engine.WorkspaceBranch, engine.WorkspaceInPlace), "Where steps run."),
		bind("mode", &l.mode, mode, "Whether lump owns this clone. Only local.yaml may say dedicated."),
		bind("contextsPerBranch", &lump.ContextsPerBranch, orWord(count(), "all", engine.All), "How many contexts share a branch."),
		bind("maxOpenBranches", &lump.MaxOpenBranches, branchCap(), "The most unmerged branches at a time."),
		bind("groupBy", &lump.GroupBy, templated(text()), "Contexts for which this differs never share a branch."),
		bind("branchPrefix", &lump.BranchPrefix, text(), fmt.Sprintf("What each branch's name starts with: %q by default.", defaults.BranchPrefix)),
		handle("branch", forBranch(templated(text())), "The branch's name, as a template.", func(name string) { lump.Branch = steps.Text(name) }),
		handle("branchFn", function(), "The branch's name, as a function.", func(f *script.Func) { lump.Branch = f.Branch }),
		bind("commitMessage", &lump.CommitMessage, prose(text()), "The message of each commit. The marker becomes a trailer."),
		bind("gitHooks", &lump.GitHooks, boolean(), "Runs the repository's commit hooks."),
		bind("receipts", &lump.Receipts, boolean(), "Adds a file under .lump/done for each context, which survives any squash."),
		bind("repeat", &lump.Repeat, boolean(), "Does a context again whenever the source lists it."),
		bind("maxAttempts", &lump.MaxAttempts, count(), fmt.Sprintf("How often a failed context is tried without --failed: %d by default.", defaults.MaxAttempts)),
		bind("push", &lump.Push, oneOf(engine.PushAlways, engine.PushApproved), `With "approved", a branch is pushed only once "lump review" has approved its edits.`),
		bind("pullRequest", &lump.PullRequest, forBranch(pullRequest()), "Opens a pull request for each branch."),
		bind("forge", &l.loaded.Forge, object(func(f *Forge) []key {
			return []key{
				bind("kind", &f.Kind, oneOf(forge.Kinds()...), "Which service it is."),
				bind("url", &f.URL, text(), "Its address."),
			}
		}), "Where pull requests go, if the remote does not tell."),
	}
}

func (l *loader) guardKeys() []key {
	lump := l.lump
	return []key{
		bind("scope", &lump.Scope, globs(), "Only these files may change."),
		bind("protect", &lump.Protect, globs(), "These files may not change."),
		bind("allowSecrets", &lump.AllowSecrets, listOf(text()), "Variables of the environment whose values a commit may add, although they look secret."),
		bind("sandbox", &lump.Sandbox, sandboxSettings(), "Keeps agents, steps and hooks from your credentials and files. It needs Linux and bubblewrap."),
		bind("requireChanges", &lump.RequireChanges, boolean(), "A context that changes nothing fails."),
		bind("verify", &lump.Verify, forBranch(hookCommand()), "Must pass on a branch's final tree before it is pushed."),
		bind("budget", &lump.Budget, object(func(b *engine.Budget) []key {
			return []key{
				bind("usd", &b.USD, amount(), "US dollars, as the agents report them."),
				bind("usdPerContext", &b.USDPerContext, amount(), "US dollars after which one attempt at a context gets no more turns, and fails."),
				handle("tokens", count(), "Input and output tokens together.", func(n int) { b.Tokens = int64(n) }),
				bind("time", &b.Time, duration(), "Time on the clock."),
			}
		}), "Nothing new starts past this, in one run."),
	}
}

func pullRequest() value[*engine.PullRequestSettings] {
	full := object(func(p *engine.PullRequestSettings) []key {
		return []key{
			bind("title", &p.Title, prose(text()), "The title."),
			bind("body", &p.Body, prose(anyText()), "The description, to which lump adds the markers."),
			bind("draft", &p.Draft, boolean(), "Opens it as a draft."),
			bind("labels", &p.Labels, listOf(templated(text())), "Labels to add."),
			bind("reviewers", &p.Reviewers, listOf(templated(text())), `Users, or teams as "org/team".`),
		}
	})
	return value[*engine.PullRequestSettings]{anyOf(typed("boolean"), full.shape), func(r *reader, n *document.Node) *engine.PullRequestSettings {
		if n.Kind == document.Map {
			sub := *r
			sub.scope.defined = slices.Concat(r.scope.defined, pulltext.PlaceholderNames())
			return new(full.read(&sub, n))
		}
		if boolean().read(r, n) {
			return &engine.PullRequestSettings{}
		}
		return nil
	}}
}

func shell() value[[]string] {
	return convert(listOf(text()), func(_ *reader, n *document.Node, argv []string) []string {
		if n.Kind == document.Scalar {
			return strings.Fields(n.Text)
		}
		return argv
	})
}

// hooks are the functions and commands around a context and a branch. Where a
// lump has both, the function comes first.
type hooks struct {
	setup, teardown, postSetup, postTeardown struct{ fn, command steps.Hook }
}

func (h *hooks) keys() []key {
	return []key{
		handle("setupFn", function(), "Runs before each context's steps, and may return {contextRunState}.", func(f *script.Func) { h.setup.fn = f.Setup() }),
		bind("setupCommand", &h.setup.command, hookCommand(), "Runs before each context's steps."),
		handle("teardownFn", function(), "Runs after each context's steps, even if they failed.", func(f *script.Func) { h.teardown.fn = f.Teardown }),
		bind("teardownCommand", &h.teardown.command, hookCommand(), "Runs after each context's steps, even if they failed."),
		handle("postSetupWorkspaceFn", function(), "Runs once a branch's workspace is ready.", func(f *script.Func) { h.postSetup.fn = f.Workspace }),
		bind("postSetupWorkspaceCommand", &h.postSetup.command, forBranch(hookCommand()), "Runs once a branch's workspace is ready."),
		handle("postTeardownWorkspaceFn", function(), "Runs after a branch's push.", func(f *script.Func) { h.postTeardown.fn = f.Workspace }),
		bind("postTeardownWorkspaceCommand", &h.postTeardown.command, forBranch(hookCommand()), "Runs after a branch's push."),
	}
}

func (h *hooks) install(lump *engine.Lump) {
	lump.Setup = inTurn(h.setup.fn, h.setup.command, false)
	lump.Teardown = inTurn(h.teardown.fn, h.teardown.command, true)
	lump.PostSetupWorkspace = inTurn(h.postSetup.fn, h.postSetup.command, false)
	lump.PostTeardownWorkspace = inTurn(h.postTeardown.fn, h.postTeardown.command, true)
}

// inTurn joins two hooks, of which either may be nil. With always, the second
// runs even if the first failed.
func inTurn(first, second steps.Hook, always bool) steps.Hook {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func(ctx context.Context, call *steps.Call) error {
		err := first(ctx, call)
		if err != nil && !always {
			return err
		}
		return errors.Join(err, second(ctx, call))
	}
}
