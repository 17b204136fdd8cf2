package workspace

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/stepgit"
)

// lfsUpload sends the files of Git LFS where the pre-push hook does not, as
// when only a setup or a step has installed Git LFS.
type lfsUpload struct {
	repo   *Repo
	remote string
	// mayBeNeeded is false if there is nothing to send, or no program to send it.
	mayBeNeeded bool
	hookUploads bool
}

func (r *Repo) newLFSUpload(ctx context.Context, remote string) lfsUpload {
	upload := lfsUpload{repo: r, remote: remote}
	if stored, _ := os.ReadDir(filepath.Join(r.lfsStorage(), "objects")); len(stored) == 0 || isTrue(os.Getenv("GIT_LFS_SKIP_PUSH")) {
		return upload
	}
	_, err := exec.LookPath("git-lfs")
	upload.mayBeNeeded = err == nil || r.config["filter.lfs.clean"] != ""
	hooks, _ := githooks.Dir(ctx, r.git)
	upload.hookUploads = githooks.UploadsLFS(hooks)
	return upload
}

// before sends the objects that a push needs and that the remote lacks.
func (u lfsUpload) before(ctx context.Context, p Push) error {
	if !u.mayBeNeeded || p.Commit == "" {
		return nil
	}
	args := []string{"lfs", "push", "--", u.remote, p.Commit}
	if address := u.repo.lfsAddressFile(p.SetupOf); p.SetupOf != "" && exists(address) {
		args = append([]string{"-c", "include.path=" + address}, args...)
	} else if u.hookUploads && !p.UploadLFS {
		return nil
	}
	_, err := u.repo.network(ctx, args...)
	return err
}

// lfsAddressKeys matches the settings that say where Git LFS uploads.
const lfsAddressKeys = `^(lfs\.(url|pushurl|customtransfer\..*|(.*\.)?standalonetransferagent)|remote\..*\.lfs(push)?url)$`

// lfsAddressFile has those that a lump's last setup made. A run that only pushes has no setup.
func (r *Repo) lfsAddressFile(lump string) string {
	return filepath.Join(r.DataDir(), "lfs", url.PathEscape(lump)+".config")
}

// keepLFSAddress writes or removes that file.
func (r *Repo) keepLFSAddress(ctx context.Context, lump string, steps *stepgit.Folder) error {
	var settings []string
	if steps.WroteSettings() {
		entries, err := steps.GitWithGlobal().List(ctx, "config", "-z", "--get-regexp", lfsAddressKeys)
		if err != nil && !git.ExitedWith(err, 1) {
			return err
		}
		settings = slices.DeleteFunc(entries, func(entry string) bool { return slices.Contains(r.configEntries, entry) })
	}
	file := r.lfsAddressFile(lump)
	if len(settings) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	// An address may hold a token.
	return atomicfile.WritePrivate(file, []byte(stepgit.RenderSettings(settings, "\n")))
}
