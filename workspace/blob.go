package workspace

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// The fleet's workers exchange blobs of data through refs on the remote. The
// exported names call such a blob a Post.
const (
	blobPrefix = "refs/lump-fleet/"
	blobFile   = "content"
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
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Send(ctx context.Context, remote string, p Post) error {
	blob, err := r.git.WithInput(string(p.Content)).Output(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return err
	}
	tree, err := r.git.WithInput("100644 blob "+blob+"\t"+blobFile+"\n").Output(ctx, "mktree")
	if err != nil {
		return err
	}
	id, err := r.writeCommit(ctx, Draft{Tree: tree, Parents: strings.Fields(p.Carries), Message: "lump-fleet: " + p.Name + "\n", Scratch: true})
	if err != nil {
		return err
	}
	return r.pushBlobs(ctx, remote, "+"+id+":"+blobPrefix+p.Name)
}

// Receive fetches a post, with the commit that it carries.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Receive(ctx context.Context, remote, name string) (Post, error) {
	var blob Post
	// The blob passes through a local ref of its name. The lock is held until that
	// is deleted again, since another process may be receiving the same blob.
	err := r.withFetchLock(ctx, func() (err error) {
		blob, err = r.fetchBlob(ctx, remote, name)
		return err
	})
	return blob, err
}

func (r *Repo) fetchBlob(ctx context.Context, remote, name string) (Post, error) {
	ref := blobPrefix + name
	err := r.fetch(ctx, remote, []string{"--no-prune"}, "+"+ref+":"+ref)
	if strings.Contains(git.Stderr(err), "couldn't find remote ref") {
		return Post{}, ErrNoPost
	}
	if err != nil {
		return Post{}, err
	}
	var content bytes.Buffer
	if err := r.git.CopyTo(ctx, &content, "cat-file", "blob", ref+":"+blobFile); err != nil {
		return Post{}, err
	}
	carried, err := r.Resolve(ctx, ref+"^")
	if err != nil {
		return Post{}, err
	}
	blob := Post{Name: name, Content: content.Bytes(), Carries: carried.ID}
	return blob, r.updateRefs(ctx, git.RefUpdate{Ref: ref})
}

// Posts returns the names of a lump's posts on the remote.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Posts(ctx context.Context, remote, lump string) ([]string, error) {
	out, err := r.network(ctx, "ls-remote", "--refs", "--", remote, blobPrefix+lump+"/*")
	var names []string
	for line := range strings.Lines(out) {
		if _, name, ok := strings.Cut(strings.TrimSpace(line), "\t"+blobPrefix); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// Withdraw deletes posts from the remote.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Withdraw(ctx context.Context, remote string, names ...string) error {
	var errs []error
	for batch := range slices.Chunk(names, pushBatch) {
		specs := make([]string, len(batch))
		for i, name := range batch {
			specs[i] = ":" + blobPrefix + name
		}
		errs = append(errs, r.pushBlobs(ctx, remote, specs...))
	}
	return errors.Join(errs...)
}

func (r *Repo) pushBlobs(ctx context.Context, remote string, specs ...string) error {
	// The user's pre-push hook is meant for branches, and a blob is none, so skip it.
	_, err := r.network(ctx, append([]string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--", remote}, specs...)...)
	return err
}
