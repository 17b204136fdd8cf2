package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/audit"
	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// checkoutSite is the site of the user's own checkout. Its steps use the user's
// git folder, so what they do there can only be noticed afterwards.
type checkoutSite struct {
	space *Workspace
	// refs is set from a loan to a context until it is taken back.
	refs *audit.RefWatch
	// lentAt is the file system's time at the last loan to a context, and warn is that loan's.
	lentAt int64
	warn   func(message string)
	// drafts are those at that loan.
	drafts []draft
	// beforeHook is the tip of lump's branch during a loan to a hook, whose moves are undone.
	beforeHook string
	// usersMoves are those of the user's branch from before the run.
	usersMoves audit.Mark
	// users is how the submodules stood when the run began. With isRecovering that is
	// lost with its run, and users is how they stand now.
	users        *audit.Submodules
	isRecovering bool
	// unfetched has the commits at which submodules stayed, since Head's could not be fetched.
	unfetched map[string]string

	// settled tells late edits from others. saveLate may be nil.
	settled  settledFiles
	saveLate func(LateEdits) error

	hasSetup bool
	// setupFiles are the new files of the setup, as it left them, and setupEdits the
	// commit's files that it changed. setupTree has those edits.
	setupFiles map[string]*setupFile
	setupEdits []string
	setupTree  string
	// released are those of setupFiles that steps have changed, and that no commit holds.
	released []string
	// setupSubmodules are those that it changed.
	setupSubmodules []string
}

func (r *Repo) checkoutWorkspace() *Workspace {
	w := r.workspace(r.root, r.gitDir)
	w.unstable = map[string]bool{}
	w.site = &checkoutSite{space: w, setupFiles: map[string]*setupFile{}, unfetched: map[string]string{}}
	return w
}

func (s *checkoutSite) reset(ctx context.Context, branch string, to Commit) error {
	if err := s.keepLateEdits(ctx, anyPath); err != nil {
		return err
	}
	if branchRef("", branch) == s.space.checkout.record.Ref {
		if err := s.keepLateCommit(ctx); err != nil {
			return err
		}
	}
	if err := s.dropChangesAndSwitch(ctx, branch, to); err != nil {
		return errors.Join(err, s.settleAsTheyAre(ctx))
	}
	return s.settle(ctx, to.Tree)
}

func (s *checkoutSite) dropChangesAndSwitch(ctx context.Context, branch string, to Commit) error {
	w := s.space
	if err := s.revertSubmodules(ctx); err != nil {
		return err
	}
	if w.checkout.moved != nil {
		return w.checkout.moved
	}
	ref := branchRef("", branch)
	if s.releaseTouchedSetupFiles() || len(s.setupEdits) > 0 || ref != w.checkout.record.Ref {
		if err := s.dropSetup(ctx); err != nil {
			return err
		}
	}
	if err := s.switchTo(ctx, ref, to); err != nil || s.holdsSetup() {
		return err
	}
	// The switch may have set some of the setup's work aside. It must then start afresh.
	return s.dropSetup(ctx)
}

func (s *checkoutSite) stage(ctx context.Context, links linkCheck) (Edit, error) {
	w := s.space
	if err := s.prepareToStage(ctx); err != nil {
		return Edit{}, err
	}
	if links != nil {
		if err := errors.Join(s.checkRepositories(ctx, links), audit.CheckResolved(ctx, w.git, w.dir)); err != nil {
			return Edit{}, err
		}
	}
	if err := s.stageEdits(ctx, w.git, w.head.Tree, links == nil); err != nil {
		return Edit{}, err
	}
	tree, err := w.git.Output(ctx, "write-tree")
	if err != nil {
		return Edit{}, err
	}
	err = w.attach(ctx)
	// Without links, the edits only go into a patch, and a moved branch does no harm to that.
	tolerated := links == nil && errors.Is(err, ErrMoved)
	if err != nil && !tolerated {
		return Edit{}, err
	}
	tree, err = w.withKept(ctx, tree, w.head.Tree)
	if err == nil {
		err = s.settle(ctx, tree)
	}
	if err != nil || tree == s.setupTree {
		return Edit{Tree: w.head.Tree}, err
	}
	touched, err := w.git.ChangedPaths(ctx, w.head.Tree, tree)
	return Edit{Tree: tree, Touched: touched}, err
}

// prepareToStage brings up to date which paths are the steps' work, and which are kept.
func (s *checkoutSite) prepareToStage(ctx context.Context) error {
	s.releaseTouchedSetupFiles()
	return errors.Join(s.unhide(ctx), s.space.unstageUsersRepositories(ctx), s.releaseForced(ctx))
}

func (s *checkoutSite) checkRepositories(ctx context.Context, links linkCheck) error {
	repositories, err := s.newRepositories(ctx)
	if err != nil {
		return err
	}
	_, err = links(repositories)
	return err
}

// unhide makes git look again at the files that a step, and not the user, has hidden from it.
func (s *checkoutSite) unhide(ctx context.Context) error {
	w := s.space
	hidden, err := w.git.HiddenPaths(ctx)
	if err != nil {
		return err
	}
	// One that is absent lies outside a sparse checkout, and would count as deleted.
	stays := func(path string) bool { return w.checkout.hidden[path] || !exists(filepath.Join(w.dir, path)) }
	return w.git.Unhide(ctx, slices.DeleteFunc(hidden, stays))
}

// stageAside stages the changes in an index that no step sees, and returns git with
// that index, and their paths.
func (s *checkoutSite) stageAside(ctx context.Context) (git.Runner, []string, error) {
	w := s.space
	if err := s.prepareToStage(ctx); err != nil {
		return git.Runner{}, nil, err
	}
	g, err := w.scratchIndex()
	if err != nil {
		return g, nil, err
	}
	if err := s.stageEdits(ctx, g, w.head.Tree, true); err != nil {
		return g, nil, err
	}
	paths, err := g.StagedPaths(ctx, w.head.ID)
	return g, slices.DeleteFunc(paths, w.checkout.keeps), err
}

func (s *checkoutSite) changed(ctx context.Context, match func(string) bool) ([]string, error) {
	_, paths, err := s.stageAside(ctx)
	return slices.DeleteFunc(paths, func(path string) bool { return !match(path) }), err
}

func (s *checkoutSite) restore(ctx context.Context, match func(string) bool) ([]string, error) {
	w := s.space
	staged, paths, err := s.stageAside(ctx)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !match(path) })
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	if err := staged.RestoreFiles(ctx, w.head.ID, paths); err != nil {
		return nil, err
	}
	// That changed the scratch index. A step may have staged the paths in the real one too.
	return paths, w.git.Unstage(ctx, w.head.ID, paths)
}

func (s *checkoutSite) commitWithHooks(ctx context.Context, tree string, commit func(git.Runner) error) (string, error) {
	w := s.space
	if err := w.attach(ctx); err != nil {
		return "", err
	}
	// An index of exactly this tree keeps what the user had staged out of the commit.
	g, err := w.scratchIndex()
	if err != nil {
		return "", err
	}
	if err := g.Run(ctx, "read-tree", "--reset", "-i", tree); err != nil {
		return "", err
	}
	if err := w.startLoan(ctx, w.head.ID, ""); err != nil {
		return "", err
	}
	if err := commit(g); err != nil {
		return "", err
	}
	id, err := w.git.Output(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", err
	}
	if s.settled.tree, err = w.git.Output(ctx, "rev-parse", id+"^{tree}"); err != nil {
		return "", err
	}
	// git commit has moved HEAD, and with it the branch. Only Advance may do that, by
	// compare-and-swap, so put it back.
	return id, w.attach(ctx)
}

// advance leaves HEAD alone, which follows the branch by itself.
func (s *checkoutSite) advance(ctx context.Context, branch git.RefUpdate, exact bool) (bool, error) {
	w := s.space
	if err := w.abandonOperations(ctx); err != nil {
		return false, err
	}
	if err := w.repo.updateRefs(ctx, branch); err != nil {
		return false, err
	}
	if len(s.setupEdits)+len(s.released)+len(w.checkout.ignored) == 0 {
		return exact, nil
	}
	// The branch has moved, so an error here is for the Reset that follows to report.
	changed, err := w.git.ChangedPaths(ctx, w.head.ID, branch.To)
	if len(changed) > 0 {
		// The commit has taken the setup's edits along.
		s.setupEdits = nil
		s.setupTree = ""
	}
	s.released = slices.DeleteFunc(s.released, func(path string) bool { return slices.Contains(changed, path) })
	if err != nil || slices.ContainsFunc(changed, filescan.IsIgnoreFile) || s.changedIgnoredRules() {
		// What git ignored so far would go into the next commit. A Reset sets it aside.
		return false, nil
	}
	return w.releaseIgnored(ctx, branch.To) == nil && exact, nil
}

// scratchIndex returns git with a copy of the index, to stage in without a step seeing it.
func (w *Workspace) scratchIndex() (git.Runner, error) {
	scratch := filepath.Join(w.gitDir, "lump-index")
	_ = os.Remove(scratch + ".lock")
	_ = os.Remove(scratch)
	return w.git.WithEnv("GIT_INDEX_FILE=" + scratch), git.CopyIndex(filepath.Join(w.gitDir, "index"), scratch)
}

func (s *checkoutSite) write(ctx context.Context, now, wanted string, paths []string) error {
	merger := merging.New(s.space.git)
	if err := merger.Write(ctx, s.space.dir, now, wanted, paths); err != nil {
		return err
	}
	return merger.StageModes(ctx, now, wanted, paths)
}

func (s *checkoutSite) filesGit() git.Runner { return s.space.git }
