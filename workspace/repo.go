// Package workspace is what lump keeps in git and does with it: the base, markers,
// branches, the ledger, worktrees, locks and the push.
//
// The git program lists, stages, fetches, pushes and moves refs, always by argv.
// go-git only writes commits, through its object storage, because its own
// staging ignores filters and excludes and is several times slower. Start at
// Open, then Repo.Scan for what git holds and Workspace for where steps run.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/internal/merging"
)

// Repo is a git repository, seen from one of its checkouts. It is safe for
// concurrent use.
type Repo struct {
	// Interactive lets fetch and push ask for a password on the terminal.
	Interactive bool

	root, gitDir, commonDir string
	sha256                  bool
	// config has the last value of each of git's settings, and configEntries all of them in order.
	config        map[string]string
	configEntries []string
	git           git.Runner
	merger        *merging.Merger

	objects objectWriter
	// pushGates has a *pushGate for each remote.
	pushGates sync.Map

	// mu guards updater. withGitLock holds it, so that the goroutines of one
	// process queue here and need not poll the lock file.
	mu      sync.Mutex
	updater *git.RefUpdater
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	g, err := git.New(dir)
	if err != nil {
		return nil, err
	}
	out, err := g.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
	if err != nil {
		return nil, fmt.Errorf("%w\nrun lump inside the checkout of a git repository, or try `lump demo`", err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return nil, errors.New("git's answer about this repository makes no sense; lump needs git 2.38 or later, and no newline in the repository's path")
	}
	g = g.In(lines[0])
	r := &Repo{
		root:      lines[0],
		gitDir:    lines[1],
		commonDir: lines[2],
		sha256:    lines[3] == "sha256",
		config:    map[string]string{},
		git:       g,
		merger:    merging.New(g),
		updater:   g.RefUpdater(reflogAction),
	}
	entries, err := g.List(ctx, "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	r.configEntries = entries
	for _, entry := range entries {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		r.config[key] = value
	}
	return r, nil
}

// Close ends the repository's long-lived git process.
func (r *Repo) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.updater != nil {
		r.updater.Close()
	}
}

// Root returns the top folder of the checkout.
func (r *Repo) Root() string { return r.root }

// DataDir returns lump's folder in the common git folder.
func (r *Repo) DataDir() string { return filepath.Join(r.commonDir, "lump") }

// RemoteURL returns the URL of a remote as it is configured, or "" if there is no such
// remote. Of several it returns the first, which git fetches from.
func (r *Repo) RemoteURL(remote string) string { return r.addresses(remote).Fetch.Written }

func (r *Repo) addresses(remote string) giturl.Remote {
	return giturl.ReadRemote(r.configEntries, remote)
}

// Version returns the version of the git program, such as "2.39.5".
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Version(ctx context.Context) (string, error) {
	out, err := r.git.Output(ctx, "version")
	version, _, _ := strings.Cut(strings.TrimPrefix(out, "git version "), " ")
	return version, err
}

// shallowEdge returns the commits whose parents a shallow clone lacks.
func (r *Repo) shallowEdge() []string {
	content, _ := os.ReadFile(filepath.Join(r.commonDir, "shallow"))
	return strings.Fields(string(content))
}

// enabled reports whether a key of git's configuration is set to something other than false.
func (r *Repo) enabled(key string) bool { return isTrue(r.config[key]) }

func isTrue(value string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
}
