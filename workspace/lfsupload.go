package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/githooks"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/words"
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
	if !r.hasLFSObjects() || isTrue(os.Getenv("GIT_LFS_SKIP_PUSH")) {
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
	if u.addsNoPointer(ctx, p.Commit) {
		return nil
	}
	_, err := u.repo.network(ctx, args...)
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

// lfsAddressKeys matches the settings that say where Git LFS uploads, and credentialKeys those that it may need there.
const (
	lfsAddressKeys = `^(lfs\.(url|pushurl|customtransfer\..*|(.*\.)?standalonetransferagent)|remote\..*\.lfs(push)?url)$`
	credentialKeys = `^(credential|http)\.`
)

// lfsAddressFile has those that a lump's last setup made. A run that only pushes has no setup.
func (r *Repo) lfsAddressFile(lump string) string {
	return filepath.Join(r.DataDir(), "lfs", url.PathEscape(lump)+".config")
}

// newSettings returns those with some keys that the steps' git has just been given, and the user lacks.
func (s *worktreeSite) newSettings(ctx context.Context, keys string) []string {
	steps := s.files.Steps
	if steps == nil || !steps.WroteSettings() {
		return nil
	}
	// Git fails if there are none.
	entries, _ := steps.GitWithGlobal().List(ctx, "config", "-z", "--get-regexp", keys)
	return slices.DeleteFunc(entries, s.space.repo.hasSetting)
}

// checkLFSAddress refuses large files for which a step has named an address, since they would not go there.
func (s *worktreeSite) checkLFSAddress(ctx context.Context, tree string) error {
	added := s.newSettings(ctx, lfsAddressKeys)
	if len(added) == 0 {
		return nil
	}
	known := s.knownLFSAddresses(ctx)
	if !slices.ContainsFunc(added, func(entry string) bool { return !slices.Contains(known, addressOf(entry)) }) {
		return nil
	}
	files, err := s.files.ChangedLFSFiles(ctx, tree)
	if err != nil || len(files) == 0 {
		return err
	}
	return fmt.Errorf("a step told Git LFS where to upload, which ends with its context, so %s would go elsewhere; make that setting in your checkout or in postSetupWorkspaceCommand", words.Few(files))
}

// knownLFSAddresses returns those of the user, of their checkout's .lfsconfig, and of the setup.
func (s *worktreeSite) knownLFSAddresses(ctx context.Context) (addresses []string) {
	// Git fails if there are none.
	users, _ := s.space.repo.git.List(ctx, "config", "-z", "--get-regexp", lfsAddressKeys)
	shared, _ := s.space.repo.git.List(ctx, "config", "-z", "--file=.lfsconfig", "--get-regexp", lfsAddressKeys)
	for _, entry := range slices.Concat(users, shared, s.setupsLFSAddress) {
		addresses = append(addresses, addressOf(entry))
	}
	return addresses
}

// addressOf returns the value of an entry of `git config -z`, without credentials.
func addressOf(entry string) string {
	_, value, _ := strings.Cut(entry, "\n")
	return giturl.WithoutCredentials(value)
}

// keepLFSAddress writes or removes the lump's lfsAddressFile after a setup.
func (s *worktreeSite) keepLFSAddress(ctx context.Context) error {
	w := s.space
	if w.loan.Lump == "" {
		return nil
	}
	settings := s.newSettings(ctx, lfsAddressKeys)
	s.setupsLFSAddress = settings
	if len(settings) > 0 && w.sandbox != nil {
		return errors.New("postSetupWorkspace has told Git LFS where to upload, and lump takes no address for your credentials from a sandbox; make that setting in your checkout")
	}
	file := w.repo.lfsAddressFile(w.loan.Lump)
	if len(settings) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	settings = slices.Concat(settings, s.newSettings(ctx, credentialKeys))
	return atomicfile.WritePrivate(file, []byte(stepgit.RenderSettings(settings, "\n")))
}

// hasSetting reports whether the user has an entry of `git config -z`. A sandbox is shown it without its credentials.
func (r *Repo) hasSetting(entry string) bool {
	return slices.ContainsFunc(r.configEntries, func(own string) bool { return own == entry || giturl.WithoutCredentials(own) == entry })
}
