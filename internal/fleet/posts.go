package fleet

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/contexts"
	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// manifestFormat changes when an older worker would misread a manifest.
const manifestFormat = 1

// manifest is all that a worker needs to do a round. It carries the base commit.
type manifest struct {
	Format int
	// File is the lump's, from the project root.
	File  string
	Flags lumpfile.Overrides
	// Contexts are all of the lump's, so that discovery runs once for the fleet.
	Contexts []contexts.Context
	// Plan has only the contexts that run.
	Plan *engine.Plan
	// Waiting are the selected contexts that a dependency keeps out of the plan.
	Waiting []string

	// Selection.Limit is what the earlier rounds have left of it.
	Selection engine.Selection
	KeepGoing bool
}

// adopt makes plan the manifest's, and returns what the workflow needs of it.
func (m *manifest) adopt(plan *engine.Plan, number int) round {
	m.Plan, m.Waiting = plan, nil
	all := plan.Contexts
	plan.Contexts = nil
	for _, c := range all {
		if c.Runs {
			plan.Contexts = append(plan.Contexts, engine.Context{Name: c.Name, Status: c.Status, WaitsFor: c.WaitsFor, Attempts: c.Attempts})
		} else if len(c.WaitsFor) > 0 {
			m.Waiting = append(m.Waiting, c.Name)
		}
	}
	var reopened, fresh []engine.Branch
	for _, b := range plan.Branches {
		if b.Replaces != "" {
			reopened = append(reopened, b)
		} else {
			fresh = append(fresh, b)
		}
	}
	plan.Branches = slices.Concat(reopened, fresh)
	sel := m.Selection
	goesOn := sel.Sample == 0 && !sel.Redo && (sel.Limit == 0 || len(plan.Contexts) < sel.Limit)
	return round{Number: number, Branches: len(plan.Branches), Reopened: len(reopened), Waiting: goesOn && len(m.Waiting) > 0}
}

// pin makes a lump go by the manifest, in place of its own discovery.
func (m *manifest) pin(l *engine.Lump) {
	l.Contexts = func(context.Context, contexts.Input) ([]contexts.Context, error) {
		return slices.Clone(m.Contexts), nil
	}
	l.BaseBranch, l.BaseBranchFn = m.Plan.Base, nil
	// Whoever made the plan has checked the dependencies.
	l.UnlistedDependencies = true
}

// note is what a worker has to say of a branch. It carries the branch's commits
// while they are not pushed.
type note struct {
	Branch string
	// Failures are the events of what failed.
	Failures []engine.Event
}

func (a assignment) manifestName() string { return fmt.Sprintf("%s/%s.%d", a.Lump, a.Run, a.Round) }

func (a assignment) noteName() string {
	return fmt.Sprintf("%s%s%d", a.manifestName(), noteInfix, a.Index)
}

const noteInfix = "+"

func isNote(name string) bool { return strings.Contains(name, noteInfix) }

// mailbox is a remote, as the place where posts are left.
type mailbox struct {
	repo   *workspace.Repo
	remote string
}

// send uses gob because it keeps a variable's type, and text that is not UTF-8.
func (b mailbox) send(ctx context.Context, name, carries string, content any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(content); err != nil {
		return err
	}
	return b.repo.Send(ctx, b.remote, workspace.Post{Name: name, Content: encoded.Bytes(), Carries: carries})
}

var errFormat = errors.New("this run was started by another version of lump-fleet; use the same one everywhere")

func (b mailbox) receive(ctx context.Context, name string, content any) (carries string, err error) {
	post, err := b.repo.Receive(ctx, b.remote, name)
	if err != nil {
		return "", err
	}
	if gob.NewDecoder(bytes.NewReader(post.Content)).Decode(content) != nil {
		return "", &engine.InvalidError{Err: errFormat}
	}
	return post.Carries, nil
}

func (b mailbox) manifest(ctx context.Context, a assignment) (*manifest, error) {
	m := new(manifest)
	if _, err := b.receive(ctx, a.manifestName(), m); err != nil {
		return nil, fmt.Errorf("fetch the run's plan: %w", err)
	}
	if m.Format != manifestFormat {
		return nil, &engine.InvalidError{Err: errFormat}
	}
	return m, nil
}

// takeOver returns a note, after making a local branch of the commits that it
// carries. A local branch of that name only ever moves forward.
func (b mailbox) takeOver(ctx context.Context, name string) (n note, err error) {
	carried, err := b.receive(ctx, name, &n)
	if err != nil || carried == "" {
		return n, err
	}
	local, err := b.repo.Tip(ctx, "", n.Branch)
	if err != nil || local.ID == carried {
		return n, err
	}
	if local.ID != "" {
		// After a lost connection, this clone may be the one that is further on.
		ahead, err := b.repo.Ahead(ctx, n.Branch, workspace.Commit{ID: carried})
		if err != nil || ahead > 0 {
			return n, err
		}
	}
	return n, b.repo.MoveBranch(ctx, n.Branch, local.ID, carried)
}
