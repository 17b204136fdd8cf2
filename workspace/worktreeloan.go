package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/stepgit"
)

func (s *worktreeSite) lend(ctx context.Context, loan Loan) (map[string]string, error) {
	w := s.space
	w.filesMatchHead = false

	start, err := s.refsFor(ctx, loan)
	if err != nil {
		return nil, err
	}
	start.Index = s.files.HeadIndex()
	steps, err := s.renewSteps(ctx, start)
	if err != nil {
		return nil, err
	}
	env := steps.Env()
	if !loan.ForHooks {
		maps.Copy(env, s.files.WatchSteps(ctx))
	}
	return env, nil
}

// refsFor returns the refs that a loan sets in the steps' git folder, and the branch that it starts on.
func (s *worktreeSite) refsFor(ctx context.Context, loan Loan) (start stepgit.Start, err error) {
	w := s.space
	start.Refs = map[string]string{}
	if loan.ForHooks && loan.Branch != "" {
		// A hook that runs after the push may look for the branch on the remote.
		if start.Refs, err = w.repo.git.Refs(ctx, remotesPrefix+"**/"+loan.Branch); err != nil {
			return start, err
		}
	}
	tip := cmp.Or(loan.Tip, w.head.ID)
	isPushed := slices.Contains(slices.Collect(maps.Values(start.Refs)), tip)
	if loan.BaseBranch != "" {
		start.Refs[branchRef("", loan.BaseBranch)] = loan.Base.ID
	}
	if loan.Branch == "" || tip == loan.Base.ID {
		return start, nil
	}
	ref := branchRef("", loan.Branch)
	start.Refs[ref] = tip
	// `gh pr create` and `git push origin HEAD` go by the current branch. After the
	// push, they must not send what lump has held back, or only a part of the branch.
	if loan.ForHooks && (loan.Tip == "" || isPushed && tip == w.head.ID) {
		start.Branch = ref
	}
	return start, nil
}

// renewSteps makes the steps' git folder anew, at Head, and points the worktree at it.
func (s *worktreeSite) renewSteps(ctx context.Context, start stepgit.Start) (*stepgit.Folder, error) {
	w := s.space
	if s.files.Steps == nil {
		template, err := s.pool.stepsTemplate(ctx)
		if err != nil {
			return nil, err
		}
		s.files.Steps = stepgit.NewFolder(w.stepsGit, filepath.Join(w.gitDir, stepsFolder), w.dir, template)
	}
	steps := s.files.Steps
	if !s.files.HasSetup() {
		steps.Forget()
	}
	start.Head = w.head.ID
	start.Sparse = s.files.Cone().Patterns()
	if err := steps.Renew(start); err != nil {
		return nil, fmt.Errorf("make the steps' git folder: %w", err)
	}
	// A sandbox cannot write the user's storage.
	if w.sandbox == nil {
		if err := w.repo.lendLFSStorage(steps.Dir()); err != nil {
			return nil, err
		}
	}
	return steps, pointAt(w.dir, steps.Dir())
}

// pointAt makes a worktree's .git name a git folder.
func pointAt(dir, gitDir string) error {
	pointer := filepath.Join(dir, ".git")
	if readPointerFile(pointer) == gitDir {
		return nil
	}
	if info, err := os.Lstat(pointer); err == nil && !info.Mode().IsRegular() {
		if err := os.RemoveAll(pointer); err != nil {
			return err
		}
	}
	return os.WriteFile(pointer, []byte("gitdir: "+gitDir+"\n"), 0o666)
}

func (s *worktreeSite) watchSubmodules(context.Context) (*audit.Submodules, error) {
	return cmp.Or(s.files.Submodules(), new(audit.Submodules)), nil
}

func (s *worktreeSite) takeBack(ctx context.Context) (*audit.History, error) {
	steps := s.files.Steps
	if steps == nil || !s.space.Intact() {
		return nil, nil
	}
	moves, err := steps.Moves(ctx)
	if moves == nil || err != nil {
		return nil, err
	}
	return &audit.History{Git: steps.Git(), Head: moves.Head, Refs: moves.Refs, Before: moves.Before}, nil
}

// keep fetches the commit, since the steps' objects go with their folder.
func (s *worktreeSite) keep(ctx context.Context, work audit.LeftWork) (string, error) {
	kept := audit.KeptRef(work.Commit)
	if err := s.files.Steps.SetRef(kept, work.Commit); err != nil {
		return "", err
	}
	return kept, s.fetchFromSteps(ctx, "+"+kept+":"+kept)
}
