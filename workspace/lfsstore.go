package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
)

// lfsConfigFile has the settings for Git LFS that a repository shares with all its clones.
const lfsConfigFile = ".lfsconfig"

// checkoutsLFSConfig is the lfsConfigFile of the user's checkout.
type checkoutsLFSConfig struct {
	git git.Runner
	// settings are those that Git LFS reads there, and committed those of HEAD.
	settings, committed []string
}

func (r *Repo) readLFSConfig(ctx context.Context) checkoutsLFSConfig {
	config := checkoutsLFSConfig{git: r.git}
	// A fault in the checkout's file need not keep another branch from being pushed.
	config.committed, _ = config.readAt(ctx, "HEAD")
	var err error
	if config.settings, err = r.git.List(ctx, "config", "-z", "--list", "--file="+lfsConfigFile); err != nil {
		config.settings = config.committed
	}
	return config
}

func (c checkoutsLFSConfig) isEdited() bool { return !slices.Equal(c.settings, c.committed) }

// forCommit returns the shared settings that hold for a commit or a tree. They are its own, since
// the checkout may be behind or on another branch, with the edits that the user has not committed.
func (c checkoutsLFSConfig) forCommit(ctx context.Context, commit string) ([]string, error) {
	settings, err := c.readAt(ctx, commit)
	removed, added := without(c.committed, c.settings), without(c.settings, c.committed)
	return slices.Concat(without(settings, removed), added), err
}

func without(entries, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return slices.Contains(unwanted, entry) })
}

func (c checkoutsLFSConfig) readAt(ctx context.Context, commit string) ([]string, error) {
	blob, err := c.git.Output(ctx, "rev-parse", "--verify", "--quiet", commit+":"+lfsConfigFile)
	if git.ExitedWith(err, 1) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := c.git.Output(ctx, "cat-file", "blob", blob)
	if err != nil {
		return nil, err
	}
	// With --blob, git would refuse a byte order mark.
	settings, err := c.git.WithInput(text).List(ctx, "config", "-z", "--list", "--file=-")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, so the address for large files is unknown; correct that file: %w", lfsConfigFile, err)
	}
	return settings, nil
}

// lfsStore is where Git LFS uploads to.
type lfsStore struct {
	address string
	// agent is the program that does so in its place, if any, and agentArgs may name a folder for that.
	agent, agentArgs string
}

// lfsStore works out the store of a remote by the rules of Git LFS. The user's
// settings override the shared ones, and later ones override both.
func (r *Repo) lfsStore(remote string, shared []string, later ...string) lfsStore {
	entries := slices.Concat(shared, r.configEntries, later)
	var store lfsStore
	last := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		last[key] = value
		// The key may have an address in the middle.
		if strings.HasPrefix(key, "lfs.") && strings.HasSuffix(key, ".standalonetransferagent") {
			store.agent = value
		}
	}
	store.agentArgs = last["lfs.customtransfer."+store.agent+".args"]
	named := cmp.Or(last["lfs.pushurl"], last["lfs.url"], last["remote."+remote+".lfspushurl"], last["remote."+remote+".lfsurl"])
	store.address = r.addresses(remote).Home().Used
	if named != "" {
		// That is what Git LFS adds to a remote's address.
		store.address = strings.TrimSuffix(strings.TrimSuffix(giturl.Rewritten(r.configEntries, named), "/"), "/info/lfs")
	}
	return store
}

func (s lfsStore) is(other lfsStore) bool {
	return giturl.Same(s.address, other.address) && s.agent == other.agent && s.agentArgs == other.agentArgs
}
