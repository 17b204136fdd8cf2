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
	// blob is HEAD's, or "".
	blob string
	// settings are those that Git LFS reads there, and committed those of the blob.
	settings, committed []string
}

func (r *Repo) readLFSConfig(ctx context.Context) checkoutsLFSConfig {
	c := checkoutsLFSConfig{git: r.git}
	c.blob = c.blobIn(ctx, "HEAD")
	committed, blobErr := c.parse(ctx, c.blob)
	own, fileErr := r.git.List(ctx, "config", "-z", "--list", "--file="+lfsConfigFile)
	switch {
	case fileErr != nil:
		own = committed
	case blobErr != nil:
		// The blob is a link, or is encrypted.
		committed = own
	}
	c.settings, c.committed = own, committed
	return c
}

// forCommit returns the shared settings that hold for a commit or a tree. They are its own, since
// the checkout may be behind or on another branch, with the edits that the user has not committed.
func (c checkoutsLFSConfig) forCommit(ctx context.Context, commit string) ([]string, error) {
	blob := c.blobIn(ctx, commit)
	if blob == c.blob {
		return c.settings, nil
	}
	settings, err := c.parse(ctx, blob)
	now, before := lastValues(c.settings), lastValues(c.committed)
	isEdited := func(entry string) bool {
		key, _, _ := strings.Cut(entry, "\n")
		return now[key] != before[key]
	}
	edits := slices.DeleteFunc(slices.Clone(c.settings), func(entry string) bool { return !isEdited(entry) })
	return slices.Concat(slices.DeleteFunc(settings, isEdited), edits), err
}

// blobIn returns the file's blob in a commit, or "".
func (c checkoutsLFSConfig) blobIn(ctx context.Context, commit string) string {
	// Git fails if there is none.
	blob, _ := c.git.Output(ctx, "rev-parse", "--verify", "--quiet", commit+":"+lfsConfigFile)
	return blob
}

func (c checkoutsLFSConfig) parse(ctx context.Context, blob string) ([]string, error) {
	if blob == "" {
		return nil, nil
	}
	text, err := c.git.Output(ctx, "cat-file", "blob", blob)
	if err != nil {
		return nil, err
	}
	// With --blob, git would refuse a byte order mark.
	settings, err := c.git.WithInput(text).List(ctx, "config", "-z", "--list", "--no-includes", "--file=-")
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, so the address for large files is unknown: %w\ncorrect that file; if it is a link or is encrypted, check out a commit that has the same one", lfsConfigFile, err)
	}
	return settings, nil
}

// lastValues returns the value that holds for each key among some entries of `git config -z`.
func lastValues(entries []string) map[string]string {
	last := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		last[key] = value
	}
	return last
}

// lfsStore is where Git LFS uploads to.
type lfsStore struct {
	address string
	// agent is the program that does so in its place, if any, and agentArgs may name a folder for that.
	agent, agentArgs string
}

// lfsStore works out the store of a remote by the rules of Git LFS. The user's
// settings override the shared ones, and later ones, such as a setup's, override both.
func (r *Repo) lfsStore(remote string, shared []string, later ...string) lfsStore {
	entries := slices.Concat(shared, r.configEntries, later)
	store := lfsStore{address: r.lfsAddress(remote, shared, later).Used}
	last := lastValues(entries)
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		// The key may have an address in the middle.
		if strings.HasPrefix(key, "lfs.") && strings.HasSuffix(key, ".standalonetransferagent") {
			store.agent = value
		}
	}
	store.agentArgs = last["lfs.customtransfer."+store.agent+".args"]
	return store
}

// lfsAddress works out the address of a store, with those rewrites among the later settings that it may follow.
func (r *Repo) lfsAddress(remote string, shared, later []string) giturl.Address {
	users := r.configEntries
	// Of a remote's addresses, Git LFS takes the last.
	remotes := cmp.Or(r.config["remote."+remote+".pushurl"], r.config["remote."+remote+".url"], remote)
	usual := cmp.Or(namedLFSAddress(remote, slices.Concat(shared, users)), remotes)
	written := cmp.Or(namedLFSAddress(remote, slices.Concat(shared, users, later)), remotes)

	// The branch is pushed without the later settings, so its readers look for the files in one of these places.
	addresses := r.addresses(remote)
	known := []string{usual, cmp.Or(namedLFSAddress(remote, shared), usual), addresses.Fetch.Written}
	for _, address := range addresses.Push {
		known = append(known, address.Written)
	}
	isKnown := slices.ContainsFunc(known, func(address string) bool {
		return isSameLFSAddress(giturl.ForPush(users, address), giturl.ForPush(users, written))
	})

	rules := slices.Clone(users)
	for _, entry := range later {
		if !giturl.IsRule(entry) {
			continue
		}
		diverts := func(address string) bool { return giturl.Diverts(users, entry, address) }
		leadsToMirror := diverts(written) && (isKnown || slices.ContainsFunc(known, diverts))
		if !leadsToMirror {
			rules = append(rules, entry)
		}
	}
	return giturl.Address{Written: written, Used: giturl.ForPush(rules, written)}
}

// namedLFSAddress returns the address that some settings give Git LFS in place of the remote's own, or "".
func namedLFSAddress(remote string, entries []string) string {
	last := lastValues(entries)
	return cmp.Or(last["lfs.pushurl"], last["lfs.url"], last["remote."+remote+".lfspushurl"], last["remote."+remote+".lfsurl"])
}

func (s lfsStore) is(other lfsStore) bool {
	return isSameLFSAddress(s.address, other.address) && s.agent == other.agent && s.agentArgs == other.agentArgs
}

// isSameLFSAddress compares two addresses, without what Git LFS adds to a remote's.
func isSameLFSAddress(a, b string) bool {
	repository := func(address string) string { return strings.TrimSuffix(strings.TrimSuffix(address, "/"), "/info/lfs") }
	return giturl.Same(repository(a), repository(b))
}
