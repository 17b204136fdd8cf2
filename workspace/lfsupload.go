package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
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

// before sends the objects that a push needs and that the remote lacks. It reports false if it leaves that to the hook.
func (u lfsUpload) before(ctx context.Context, p Push) (settled bool, err error) {
	if !u.mayBeNeeded || p.Commit == "" {
		return false, nil
	}
	g := u.repo.online()
	shared := u.checkout.forCommit(ctx, p.Commit)
	hookSuffices := u.hookUploads && !p.UploadLFS && slices.Equal(shared, u.checkout.settings)
	if setups := u.repo.lfsAddressFile(p.SetupOf); p.SetupOf != "" && exists(setups) {
		g = g.WithConfig("include.path=" + setups)
		hookSuffices = false
	}
	if hookSuffices {
		return false, nil
	}
	if u.addsNoPointer(ctx, p.Commit) {
		return true, nil
	}
	if p.SandboxedSince != "" {
		wanted := u.repo.lfsStore(u.remote, shared)
		shared = u.checkout.forCommit(ctx, p.SandboxedSince)
		if !wanted.is(u.repo.lfsStore(u.remote, shared)) {
			return false, errors.New("its .lfsconfig names another address for large files than that of the base branch, and lump takes no address for your credentials from a sandbox; choose one with `git config lfs.url ADDRESS` in your checkout")
		}
	}
	return true, u.send(ctx, g, p.Commit, shared)
}

// send uploads a commit's objects as if the checkout's lfsConfigFile had the shared settings.
func (u lfsUpload) send(ctx context.Context, g git.Runner, commit string, shared []string) error {
	if !slices.Equal(shared, u.checkout.settings) {
		// Git LFS reads that file from the working tree, whichever commit it pushes.
		dir, err := os.MkdirTemp("", "lump-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := os.WriteFile(filepath.Join(dir, lfsConfigFile), []byte(stepgit.RenderSettings(shared, "\n")), 0o600); err != nil {
			return err
		}
		g = g.WithEnv("GIT_DIR="+u.repo.gitDir, "GIT_WORK_TREE="+dir)
	}
	_, err := g.Network(ctx, "lfs", "push", "--", u.remote, commit)
	return err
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
