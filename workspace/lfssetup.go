package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/atomicfile"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/words"
)

// lfsAddressKeys matches the settings that say where Git LFS uploads, and lfsAccessKeys those that say how.
const (
	lfsAddressKeys = `^(lfs\.(url|pushurl|customtransfer\..*|(.*\.)?standalonetransferagent)|remote\..*\.lfs(push)?url)$`
	lfsAccessKeys  = `^((credential|http|url)\.|(core\.askpass|lfs\.(.*\.)?locksverify)$)`
)

// lfsSetupFile has the settings of both kinds that a lump's last setup made, for a run that only pushes.
func (r *Repo) lfsSetupFile(lump string) string {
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
	var added []string
	// An empty value drops those before it, so the user's count as new if they come after one.
	wasEmptied := map[string]bool{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		if wasEmptied[key] || !s.space.repo.hasSetting(entry) {
			added = append(added, entry)
			wasEmptied[key] = wasEmptied[key] || value == ""
		}
	}
	return added
}

// checkLFSAddress refuses large files for which a step has set another address, since they would not go there.
func (s *worktreeSite) checkLFSAddress(ctx context.Context, tree string) error {
	steps := s.newSettings(ctx, lfsAddressKeys)
	if len(steps) == 0 {
		return nil
	}
	repo, remote := s.space.repo, s.space.loan.Remote
	// The push reports a file that cannot be read, if it has anything to upload.
	shared, _ := repo.readLFSConfig(ctx).forCommit(ctx, tree)
	used := repo.lfsStore(remote, shared, s.lfsSetup...)
	wanted := repo.lfsStore(remote, shared, slices.Concat(s.lfsSetup, steps)...)
	if wanted.is(used) {
		return nil
	}
	files, err := s.files.ForLFSUpload(ctx, tree)
	if err != nil || len(files) == 0 {
		return err
	}
	return fmt.Errorf("a step told Git LFS where to upload, which ends with its context, so %s would go elsewhere; make that setting in your checkout or in postSetupWorkspaceCommand", words.Few(files))
}

// keepLFSSetup saves what a setup has told Git LFS.
func (s *worktreeSite) keepLFSSetup(ctx context.Context) error {
	w := s.space
	if w.loan.Lump == "" {
		return nil
	}
	settings := s.newSettings(ctx, lfsAddressKeys)
	if len(settings) > 0 && w.sandbox != nil {
		return errors.New("postSetupWorkspace has told Git LFS where to upload, and lump takes no address for your credentials from a sandbox; make that setting in your checkout")
	}
	if w.sandbox == nil {
		settings = append(settings, s.newSettings(ctx, lfsAccessKeys)...)
	}
	s.lfsSetup = settings
	return w.repo.saveLFSSetup(w.loan.Lump, settings)
}

// saveLFSSetup writes a lump's lfsSetupFile, or removes it if there are no settings.
func (r *Repo) saveLFSSetup(lump string, settings []string) error {
	file := r.lfsSetupFile(lump)
	if len(settings) == 0 {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return atomicfile.WritePrivate(file, []byte(stepgit.RenderSettings(settings, "\n")))
}

// setupsLFSSettings returns what a lump's lfsSetupFile adds to an upload, if it has one.
func (r *Repo) setupsLFSSettings(ctx context.Context, lump, remote string, shared []string) ([]string, error) {
	file := r.lfsSetupFile(lump)
	if lump == "" || !exists(file) {
		return nil, nil
	}
	saved, err := r.git.List(ctx, "config", "-z", "--list", "--file="+file)
	if err != nil {
		return nil, fmt.Errorf("%w\ncorrect or delete %s, which has the settings of the lump's last setup", err, file)
	}
	address := r.lfsAddress(remote, shared, saved)
	settings := slices.DeleteFunc(saved, giturl.IsRule)
	if address.Used != giturl.ForPush(r.configEntries, address.Written) {
		// One rule for the whole address stands for the setup's, and outranks the user's.
		settings = append(settings, "url."+address.Used+".pushinsteadof\n"+address.Written)
	}
	return settings, nil
}

// hasSetting reports whether the user has an entry of `git config -z`. A sandbox is shown it without its credentials.
func (r *Repo) hasSetting(entry string) bool {
	return slices.ContainsFunc(r.configEntries, func(own string) bool { return own == entry || giturl.WithoutCredentials(own) == entry })
}
