package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/merging"
)

// objectWriter is what making commits needs, found at the first commit.
type objectWriter struct {
	// mu guards the fields below. Once storage is set, author, committer and identity
	// no longer change, and are read without it.
	mu sync.Mutex
	// storage is all of go-git that is opened: a whole go-git repository refuses
	// the extensions that sparse and partial clones have.
	storage           *filesystem.ObjectStorage
	author, committer object.Signature
	// identity is the environment that gives git the same author and committer.
	identity  []string
	emptyTree string
}

// ErrSigning is the cause of a commit that could not be signed.
var ErrSigning = errors.New("cannot sign the commit")

func (r *Repo) writer(ctx context.Context) (*objectWriter, error) {
	w := &r.objects
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.storage != nil {
		return w, nil
	}
	// With no identity configured, git would make one up from the machine's name.
	// That is allowed only if the user has set EMAIL.
	noGuessing := fmt.Sprint("user.useConfigOnly=", os.Getenv("EMAIL") == "")
	signatures := map[string]*object.Signature{"AUTHOR": &w.author, "COMMITTER": &w.committer}
	for role, signature := range signatures {
		ident, err := r.git.Output(ctx, "-c", noGuessing, "var", "GIT_"+role+"_IDENT")
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		*signature = object.Signature{Name: "lump", Email: "lump@localhost"}
		if err == nil {
			signature.Decode([]byte(ident))
		}
		if os.Getenv("GIT_"+role+"_DATE") == "" {
			signature.When = time.Time{}
		}
		w.identity = append(w.identity, "GIT_"+role+"_NAME="+signature.Name, "GIT_"+role+"_EMAIL="+signature.Email)
	}
	w.storage = filesystem.NewObjectStorage(dotgit.New(osfs.New(r.commonDir)), cache.NewObjectLRU(0))
	return w, nil
}

// Draft is a commit to store.
type Draft struct {
	Tree    string
	Parents []string
	Message string
	// Authored is Commit.Authored, or 0 for now.
	Authored int64
	// Scratch is set for a commit that never goes on a branch, and so is not signed.
	Scratch bool
}

// Store makes a commit, and moves no ref. If the message has a Lump-Tree trailer,
// that is made to name the draft's tree.
func (r *Repo) Store(ctx context.Context, d Draft) (Commit, error) {
	d.Message = withTree(d.Message, d.Tree)
	id, err := r.writeCommit(ctx, d)
	c := parseCommit(id, d.Tree, d.Parents, d.Message)
	c.Authored = d.Authored
	return c, err
}

// writeCommit stores a commit, signed if the repository asks for that.
func (r *Repo) writeCommit(ctx context.Context, d Draft) (string, error) {
	w, err := r.writer(ctx)
	if err != nil {
		return "", err
	}
	sign := !d.Scratch && r.enabled("commit.gpgsign")
	// go-git cannot sign as git does, write SHA-256 objects, or give files the
	// permissions of a shared repository.
	if sign || r.sha256 || r.enabled("core.sharedrepository") {
		return commitWithGit(ctx, r.git.WithEnv(w.identity...), d, sign)
	}

	commit := object.Commit{
		Author:    dated(w.author),
		Committer: dated(w.committer),
		Message:   d.Message,
		TreeHash:  plumbing.NewHash(d.Tree),
	}
	if d.Authored != 0 {
		commit.Author.When = time.Unix(d.Authored, 0)
	}
	for _, parent := range d.Parents {
		commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	encoded := w.storage.NewEncodedObject()
	if err := commit.Encode(encoded); err != nil {
		return "", fmt.Errorf("encode the commit: %w", err)
	}
	id, err := w.storage.SetEncodedObject(encoded)
	if err != nil {
		return "", fmt.Errorf("store the commit: %w", err)
	}
	return id.String(), nil
}

func commitWithGit(ctx context.Context, g git.Runner, d Draft, sign bool) (string, error) {
	args := []string{"commit-tree", d.Tree}
	for _, parent := range d.Parents {
		args = append(args, "-p", parent)
	}
	if sign {
		args = append(args, "-S")
	}
	if d.Authored != 0 {
		g = g.WithEnv("GIT_AUTHOR_DATE=" + time.Unix(d.Authored, 0).Format(time.RFC3339))
	}
	id, err := g.WithInput(d.Message).Output(ctx, args...)
	if err != nil && sign {
		err = fmt.Errorf("%w: %w", ErrSigning, err)
	}
	return id, err
}

func dated(s object.Signature) object.Signature {
	if s.When.IsZero() {
		s.When = time.Now()
	}
	return s
}

// emptyTree stores the empty tree. Git knows it without that, but not every
// server does.
func (r *Repo) emptyTree(ctx context.Context) (_ string, err error) {
	w := &r.objects
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.emptyTree == "" {
		w.emptyTree, err = r.git.Output(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
	}
	return w.emptyTree, err
}

// markerCommit stores a marker commit of tree on parent.
func (r *Repo) markerCommit(ctx context.Context, tree string, parent Commit, message string) (Commit, error) {
	c, err := r.Store(ctx, Draft{Tree: tree, Parents: []string{parent.ID}, Message: message})
	c.Empty = tree == parent.Tree
	return c, err
}

// ErrConflict is the cause of a Stack whose commit does not apply.
var ErrConflict = merging.ErrConflict

// Stack returns a marker commit's change as a commit on onto. It touches no
// files and moves no ref.
func (r *Repo) Stack(ctx context.Context, c, onto Commit) (Commit, error) {
	if c.Parents[0] == onto.ID && !c.rebased {
		return c, nil
	}
	tree, err := r.apply(ctx, c, onto)
	if err != nil {
		return Commit{}, err
	}
	stacked, err := r.Store(ctx, Draft{Tree: tree, Parents: []string{onto.ID}, Message: c.message, Authored: c.Authored})
	stacked.Empty = tree == onto.Tree
	return stacked, err
}

// apply returns the tree of onto with a commit's change made on it.
func (r *Repo) apply(ctx context.Context, c, onto Commit) (string, error) {
	if c.Empty {
		return onto.Tree, nil
	}
	// The merge base must be c's parent, and before git 2.40 merge-tree has no
	// option for that. So merge with a commit that has onto's files and that parent.
	standIn, err := r.writeCommit(ctx, Draft{Tree: onto.Tree, Parents: c.Parents[:1], Message: "lump: stacking\n", Scratch: true})
	if err != nil {
		return "", err
	}
	merged, err := r.merger.Merge(ctx, standIn, c.ID)
	if err == nil && len(merged.Conflicts) > 0 {
		return "", (*merging.Conflict)(&merged)
	}
	return merged.Tree, err
}

// commitWithHooks lets `git commit` run the repository's hooks on the staged tree.
func (w *Workspace) commitWithHooks(ctx context.Context, tree string, m Message) (Commit, error) {
	writer, err := w.repo.writer(ctx)
	if err != nil {
		return Commit{}, err
	}
	id, err := w.site.commitWithHooks(ctx, tree, func(g git.Runner) error {
		g = g.WithConfig("maintenance.auto=false").WithEnv(writer.identity...).WithEnv("GIT_REFLOG_ACTION=" + stepAction)
		return g.WithInput(m.render(tree)).Run(ctx, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-")
	})
	if err != nil {
		return Commit{}, err
	}
	made, err := w.git.Output(ctx, "rev-list", "-1", "--no-commit-header", "--format=%T%n%B", id, "--")
	if err != nil {
		return Commit{}, err
	}
	madeTree, message, _ := strings.Cut(made, "\n")
	hookedTree, err := w.withSubmodulesOf(ctx, madeTree, tree)
	if err != nil {
		return Commit{}, err
	}
	c := parseCommit(id, hookedTree, []string{w.head.ID}, message)
	c.Empty = hookedTree == w.head.Tree
	isMarker := m.Marker != (Marker{})
	// A commit from a sandbox is not signed, and only its tree and its message are believed.
	if (c.Own || !isMarker) && w.sandbox == nil && hookedTree == madeTree {
		return c, nil
	}
	// A hook changed the files or the message, so the trailers no longer describe the
	// commit. Make it again with the right ones.
	if isMarker && (len(c.Markers) != 1 || trailer(message, treeTrailer) == "") {
		m.Text = message
		message = m.render(hookedTree)
	}
	return w.repo.markerCommit(ctx, hookedTree, w.head, message)
}

// withSubmodulesOf returns the hooks' tree without its moves of submodules since the one that
// was checked. A hook's `git add` would record one that could not be fetched at its old commit.
func (w *Workspace) withSubmodulesOf(ctx context.Context, hooked, checked string) (string, error) {
	if hooked == checked {
		return hooked, nil
	}
	changes, err := w.repo.merger.Differences(ctx, checked, hooked)
	moves := slices.DeleteFunc(changes, func(change merging.Change) bool { return !change.IsSubmodule() })
	if err != nil || len(moves) == 0 {
		return hooked, err
	}
	return w.repo.merger.Take(ctx, hooked, checked, merging.Paths(moves))
}
