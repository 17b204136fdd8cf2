package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"
)

const (
	postPrefix = "refs/lump-fleet/"
	postFile   = "content"
)

// Post is data that one clone leaves on the remote for others. It is a commit
// under refs/lump-fleet/, which git clone and git fetch pass over.
type Post struct {
	// Name is the rest of its ref, and starts with the lump's name and a slash.
	Name    string
	Content []byte
	// Carries, if set, is a commit that travels with it, as its parent.
	Carries string
}

// ErrNoPost is the cause of a failure to receive a post that the remote lacks.
var ErrNoPost = errors.New("the remote has no such post")

// Send puts a post on the remote, in place of any of the same name.
func (r *Repo) Send(ctx context.Context, remote string, p Post) error {
	blob, err := r.git.input(string(p.Content)).run(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return err
	}
	tree, err := r.git.input("100644 blob "+blob+"\t"+postFile+"\n").run(ctx, "mktree")
	if err != nil {
		return err
	}
	id, err := r.writeCommit(ctx, tree, p.Carries, "lump-fleet: "+p.Name+"\n", false)
	if err != nil {
		return err
	}
	return r.pushPosts(ctx, remote, "+"+id+":"+postPrefix+p.Name)
}

// Receive fetches a post, with the commit that it carries.
func (r *Repo) Receive(ctx context.Context, remote, name string) (Post, error) {
	ref := postPrefix + name
	err := r.mutate(ctx, func() error {
		_, err := r.network(ctx, "fetch", "--quiet", "--no-prune", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules",
			"--refmap=", "--", remote, "+"+ref+":"+ref)
		return err
	})
	if err != nil {
		if strings.Contains(err.Error(), "couldn't find remote ref") {
			err = ErrNoPost
		}
		return Post{}, err
	}
	var content strings.Builder
	if err := r.git.copyTo(ctx, &content, "cat-file", "blob", ref+":"+postFile); err != nil {
		return Post{}, err
	}
	carried, err := r.Resolve(ctx, ref+"^")
	if err != nil {
		return Post{}, err
	}
	return Post{name, []byte(content.String()), carried.ID}, r.updateRefs(ctx, refUpdate{ref: ref})
}

// Posts returns the names of a lump's posts on the remote.
func (r *Repo) Posts(ctx context.Context, remote, lump string) ([]string, error) {
	out, err := r.network(ctx, "ls-remote", "--refs", "--", remote, postPrefix+lump+"/*")
	var names []string
	for line := range strings.Lines(out) {
		if _, name, ok := strings.Cut(strings.TrimSpace(line), "\t"+postPrefix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Withdraw deletes posts from the remote.
func (r *Repo) Withdraw(ctx context.Context, remote string, names ...string) error {
	var errs []error
	for batch := range slices.Chunk(names, pushBatch) {
		specs := make([]string, len(batch))
		for i, name := range batch {
			specs[i] = ":" + postPrefix + name
		}
		errs = append(errs, r.pushPosts(ctx, remote, specs...))
	}
	return errors.Join(errs...)
}

func (r *Repo) pushPosts(ctx context.Context, remote string, specs ...string) error {
	// A pre-push hook is there to check branches.
	_, err := r.network(ctx, append([]string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--", remote}, specs...)...)
	return err
}
