package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
)

// lfsConfigFile has the settings for Git LFS that a repository shares with all its clones.
const lfsConfigFile = ".lfsconfig"

// checkoutsLFSConfig is the lfsConfigFile that Git LFS reads in the user's checkout.
type checkoutsLFSConfig struct {
	git           git.Runner
	settings      []string
	isUncommitted bool
}

func (r *Repo) readLFSConfig(ctx context.Context) checkoutsLFSConfig {
	config := checkoutsLFSConfig{git: r.git}
	config.settings = config.forCommit(ctx, "HEAD")
	// Git fails if there is no such file.
	if own, err := r.git.List(ctx, "config", "-z", "--list", "--file="+lfsConfigFile); err == nil && !slices.Equal(own, config.settings) {
		config.settings = own
		config.isUncommitted = true
	}
	return config
}

// forCommit returns the shared settings that hold for a commit or a tree. They are its
// own, since the checkout may be behind or on another branch, unless the user has edited the file.
func (c checkoutsLFSConfig) forCommit(ctx context.Context, commit string) []string {
	if c.isUncommitted {
		return c.settings
	}
	// Git fails if there is no such file.
	settings, _ := c.git.List(ctx, "config", "-z", "--list", "--blob="+commit+":"+lfsConfigFile)
	return settings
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
