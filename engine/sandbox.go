package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/proxy"
	"github.com/lump/lump/internal/record"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/steps"
)

// Sandbox contains every child that runs in a workspace. It needs Linux, bubblewrap
// and WorkspaceWorktree. Its zero value lets children write only their workspace,
// hides the usual credentials, and leaves the network open.
//
// Each sandbox starts the running program once more, and an init function of this
// module takes that process over before main.
type Sandbox struct {
	// Write are more paths that may be written, and Hide more that cannot be read. They
	// may start with "~", and relative ones start at the project's root.
	Write, Hide []string
	// Env names variables to pass although they look secret. In a name, * stands for any text.
	Env []string
	// Offline cuts the network off, but for the agents' model services.
	Offline bool
	// Hosts, such as "*.example.com" or "localhost:5432", can be reached too. With any, Offline is implied.
	Hosts []string
}

// CheckSandbox reports why the lump's sandbox cannot be enforced here, if it has one.
// Run does this before it makes any branch.
func (e *Engine) CheckSandbox(ctx context.Context) error {
	if e.lump.Sandbox == nil {
		return nil
	}
	policy, err := e.sandboxPolicy()
	if err != nil {
		return err
	}
	return sandbox.Try(ctx, policy)
}

// openSandboxes returns nil if the lump has no sandbox.
func (e *Engine) openSandboxes(ctx context.Context) (*sandbox.Set, error) {
	if e.lump.Sandbox == nil {
		return nil, nil
	}
	e.warnOfCommittedHides(ctx)
	policy, err := e.sandboxPolicy()
	return sandbox.NewSet(policy), err
}

// warnOfCommittedHides says so if "hide" names files of the repository. Only the
// checkout's copies are hidden, since a workspace and git's objects have them too.
func (e *Engine) warnOfCommittedHides(ctx context.Context) {
	for _, path := range e.lump.Sandbox.Hide {
		if !filepath.IsLocal(path) || strings.HasPrefix(path, "~") {
			continue
		}
		if files, _ := e.git.List(ctx, "ls-files", "-z", "--", ":(literal)"+path); len(files) > 0 {
			e.warnf(`"sandbox.hide" has %s, but steps can read what is committed there, such as %s`, path, files[0])
		}
	}
}

func (e *Engine) sandboxPolicy() (sandbox.Policy, error) {
	asked := e.lump.Sandbox
	policy := sandbox.Policy{
		Write:        asked.Write,
		Hide:         asked.Hide,
		Env:          asked.Env,
		LimitNetwork: asked.Offline || len(asked.Hosts) > 0,
		Root:         e.repo.Root(),
		LumpDir:      e.lump.Dir,
		LooksSecret:  record.LooksSecret,
	}
	for _, text := range asked.Hosts {
		host, err := proxy.ParseHost(text)
		if err != nil {
			return policy, &InvalidError{err}
		}
		policy.Hosts = append(policy.Hosts, host)
	}
	getenv := func(name string) string { return cmp.Or(e.lump.Env[name], os.Getenv(name)) }
	for _, name := range e.admittedCommands() {
		// A command that cannot be found is reported where it is checked.
		def, _ := e.lump.Commands(name)
		if guest, ok := def.Command.(sandbox.Guest); ok {
			policy.Agents = append(policy.Agents, guest.Needs(getenv))
		}
	}
	return policy, nil
}

// admittedCommands are those that a sandbox is made for.
func (e *Engine) admittedCommands() []string {
	if e.lump.Commands == nil {
		return nil
	}
	names := append([]string{e.lump.Command, e.upkeep().Command}, e.commands...)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// checkAdmitted refuses an agent that only a function has named. The sandbox has
// started by then, without that agent's files and hosts.
func (e *Engine) checkAdmitted(name string, def steps.Definition) error {
	_, isGuest := def.Command.(sandbox.Guest)
	if e.lump.Sandbox == nil || !isGuest || slices.Contains(e.admittedCommands(), name) {
		return nil
	}
	return fmt.Errorf(`%w %s in the sandbox, which was not made for it; add it to "registerCommands"`, steps.ErrCannotRun, name)
}

// withRefusals returns the outcome of a run's steps or hook. If they failed, it names
// the hosts that their sandbox has refused meanwhile.
func (l *attemptLog) withRefusals(run *steps.Run, err error) error {
	if run.Sandbox == nil {
		return err
	}
	hosts := run.Sandbox.TakeRefused()
	if len(hosts) == 0 {
		return err
	}
	refusal := fmt.Sprintf(`the sandbox refused %s, which "sandbox.network" would allow`, words.Few(hosts))
	l.writer.Observe(steps.Event{Kind: steps.Noted, Message: refusal})
	// It comes first, because only the start of a cause is kept in the ledger.
	if failed, ok := errors.AsType[*steps.Error](err); ok {
		failed.Err = fmt.Errorf("%s: %w", refusal, failed.Err)
	}
	return err
}
