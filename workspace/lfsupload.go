package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/stepgit"
)

// lfsUpload sends the files of Git LFS where the pre-push hook does not, as when only a setup
// or a step has installed Git LFS, or where the hook would send them to the wrong store.
type lfsUpload struct {
	repo   *Repo
	remote string
	// mayBeNeeded is false if there is nothing to send, or no program to send it.
	mayBeNeeded bool
	hookUploads bool
	checkout    checkoutsLFSConfig
}

func (r *Repo) newLFSUpload(ctx context.Context, remote string) lfsUpload {
	upload := lfsUpload{repo: r, remote: remote}
	if !r.hasLFSObjects() || isTrue(os.Getenv("GIT_LFS_SKIP_PUSH")) {
		return upload
	}
	_, err := exec.LookPath("git-lfs")
	upload.mayBeNeeded = err == nil || r.config["filter.lfs.clean"] != ""
	hooks, _ := githooks.Dir(ctx, r.git)
	upload.hookUploads = githooks.UploadsLFS(hooks)
	upload.checkout = r.readLFSConfig(ctx)
	return upload
}

// takesOver reports whether lump must upload for some pushes. The hook does so for all of them or for none.
func (u lfsUpload) takesOver(ctx context.Context, pushes []Push) bool {
	return u.mayBeNeeded && slices.ContainsFunc(pushes, func(p Push) bool { return p.Commit != "" && !u.hookSuffices(ctx, p) })
}

func (u lfsUpload) hookSuffices(ctx context.Context, p Push) bool {
	if !u.hookUploads || p.UploadLFS {
		return false
	}
	shared, err := u.checkout.forCommit(ctx, p.Commit)
	if err != nil || !u.isSameStore(shared, u.checkout.settings) {
		return false
	}
	setups, err := u.repo.setupsLFSSettings(ctx, p.SetupOf, u.remote, shared)
	return err == nil && len(setups) == 0
}

// isSameStore compares where two versions of the lfsConfigFile would lead.
func (u lfsUpload) isSameStore(a, b []string) bool {
	return u.repo.lfsStore(u.remote, a).is(u.repo.lfsStore(u.remote, b))
}

// send uploads the objects that a push needs and that the remote lacks.
func (u lfsUpload) send(ctx context.Context, p Push) error {
	if p.Commit == "" {
		return nil
	}
	hasFiles := !u.addsNoPointer(ctx, p.Commit)
	// That hook is told to skip the push. It would also have refused any file that someone else has locked.
	checksLocks := u.hookUploads && !p.HookPassed
	if !hasFiles && !checksLocks {
		return nil
	}
	shared, err := u.sharedSettings(ctx, p)
	if err != nil && hasFiles {
		return err
	}
	if err != nil {
		shared = u.checkout.settings
	}
	return u.run(ctx, p, shared)
}

// run has Git LFS check the locks and upload for a push, by these settings of the lfsConfigFile.
func (u lfsUpload) run(ctx context.Context, p Push, shared []string) error {
	setups, err := u.repo.setupsLFSSettings(ctx, p.SetupOf, u.remote, shared)
	if err != nil {
		return err
	}
	g := u.repo.online().WithSecretConfig(setups...)
	// The setup's rewrite is for one spelling of the address.
	isSpelledOtherwise := len(setups) > 0 && namedLFSAddress(u.remote, shared) != namedLFSAddress(u.remote, u.checkout.settings)
	if isSpelledOtherwise || !u.isSameStore(shared, u.checkout.settings) {
		// Git LFS reads that file from the working tree, whichever commit it pushes.
		dir, err := os.MkdirTemp("", "lump-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.WriteFile(filepath.Join(dir, lfsConfigFile), []byte(stepgit.RenderSettings(shared, "\n")), 0o600); err != nil {
			return err
		}
		g = g.WithEnv("GIT_WORK_TREE=" + dir)
	}
	out, err := g.Network(ctx, "lfs", "push", "--", u.remote, p.Commit)
	if _, locks, areLocked := strings.Cut(out, "Unable to push locked files:\n"); err != nil && areLocked {
		return fmt.Errorf("someone else has locked files that it changes, and must unlock them first:\n%s", locks)
	}
	if err != nil && len(setups) > 0 {
		return fmt.Errorf("%w\nthe upload had the settings of the lump's last setup; if those are out of date, correct or delete %s", err, u.repo.lfsSetupFile(p.SetupOf))
	}
	return err
}

// sharedSettings returns those of the lfsConfigFile that a push goes by.
func (u lfsUpload) sharedSettings(ctx context.Context, p Push) ([]string, error) {
	own, err := u.checkout.forCommit(ctx, p.Commit)
	if err != nil || p.SandboxedSince == "" {
		return own, err
	}
	trusted, err := u.checkout.forCommit(ctx, p.SandboxedSince)
	if err != nil {
		return nil, err
	}
	if !u.isSameStore(own, trusted) {
		return nil, errors.New("its .lfsconfig names another address for large files than that of the base branch, and lump takes no address for your credentials from a sandbox; choose one with `git config lfs.pushurl ADDRESS` in your checkout")
	}
	return trusted, nil
}

// addsNoPointer reports whether the commits that the remote lacks surely have no file in Git LFS.
// That saves a call to the server, also where the storage only holds the files of other repositories.
func (u lfsUpload) addsNoPointer(ctx context.Context, commit string) bool {
	g := u.repo.git
	// No pointer is as large as this.
	small, err := g.Output(ctx, "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--filter-provided-objects",
		"--filter=combine:object:type=blob+blob:limit=1025", commit, "--not", "--remotes="+u.remote, "--")
	return err == nil && g.ReadBlobs(ctx, strings.Fields(small), func(_ int, content []byte) error {
		if bytes.Contains(content, []byte("oid sha256:")) {
			return errors.New("it is a pointer")
		}
		return nil
	}) == nil
}
