package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// objectWriter is what making commits needs, found at the first commit.
type objectWriter struct {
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
	for role, signature := range map[string]*object.Signature{"AUTHOR": &w.author, "COMMITTER": &w.committer} {
		// Left to guess, git would make up a name from the machine's.
		ident, err := r.git.run(ctx, "-c", fmt.Sprint("user.useConfigOnly=", os.Getenv("EMAIL") == ""), "var", "GIT_"+role+"_IDENT")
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

// writeCommit stores a commit, signed if it is a marker and the repository asks
// for that. parent may be "".
func (r *Repo) writeCommit(ctx context.Context, tree, parent, message string, marker bool) (string, error) {
	w, err := r.writer(ctx)
	if err != nil {
		return "", err
	}
	sign := marker && r.enabled("commit.gpgsign")
	if sign || r.sha256 || r.enabled("core.sharedrepository") {
		args := []string{"commit-tree", tree}
		if parent != "" {
			args = append(args, "-p", parent)
		}
		if sign {
			args = append(args, "-S")
		}
		id, err := r.git.with(w.identity...).input(message).run(ctx, args...)
		if err != nil && sign {
			err = fmt.Errorf("%w: %w", ErrSigning, err)
		}
		return id, err
	}

	commit := object.Commit{Author: dated(w.author), Committer: dated(w.committer), Message: message, TreeHash: plumbing.NewHash(tree)}
	if parent != "" {
		commit.ParentHashes = []plumbing.Hash{plumbing.NewHash(parent)}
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
		w.emptyTree, err = r.git.run(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
	}
	return w.emptyTree, err
}

// markerCommit stores a marker commit of tree on parent.
func (r *Repo) markerCommit(ctx context.Context, tree string, parent Commit, message string) (Commit, error) {
	id, err := r.writeCommit(ctx, tree, parent.ID, message, true)
	c := parseCommit(id, tree, []string{parent.ID}, message)
	c.Empty = tree == parent.Tree
	return c, err
}

// ErrConflict is the cause of a Stack whose commit does not apply.
var ErrConflict = errors.New("the changes conflict")

// Stack returns a marker commit's change as a commit on onto. It touches no
// files and moves no ref.
func (r *Repo) Stack(ctx context.Context, c, onto Commit) (Commit, error) {
	if c.Parents[0] == onto.ID {
		return c, nil
	}
	tree := onto.Tree
	if !c.Empty {
		// A stand-in for onto that shares c's parent makes that parent the merge
		// base, which merge-tree cannot be told before git 2.40.
		standIn, err := r.writeCommit(ctx, onto.Tree, c.Parents[0], "lump: stacking\n", false)
		if err != nil {
			return Commit{}, err
		}
		tree, err = r.git.run(ctx, "-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--no-messages", standIn, c.ID)
		if exitedWith(err, 1) && tree != "" {
			return Commit{}, ErrConflict
		} else if err != nil {
			return Commit{}, err
		}
	}
	return r.markerCommit(ctx, tree, onto, withTree(c.message, tree))
}

// commitWithHooks lets `git commit` run the repository's hooks on the staged tree.
func (w *Workspace) commitWithHooks(ctx context.Context, tree string, m Message) (Commit, error) {
	writer, err := w.repo.writer(ctx)
	if err == nil {
		err = w.attach(ctx)
	}
	if err != nil {
		return Commit{}, err
	}
	// An index of exactly this tree keeps what the user had staged out of the commit.
	g, err := w.scratchIndex()
	if err != nil {
		return Commit{}, err
	}
	if err := g.do(ctx, "read-tree", "--reset", "-i", tree); err != nil {
		return Commit{}, err
	}
	if err := g.with(writer.identity...).with("GIT_REFLOG_ACTION="+stepAction).input(m.render(tree)).
		do(ctx, "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"); err != nil {
		return Commit{}, err
	}
	made, err := w.git.run(ctx, "rev-list", "-1", "--no-commit-header", "--format=%H %T%n%B", "HEAD", "--")
	if err != nil {
		return Commit{}, err
	}
	head, message, _ := strings.Cut(made, "\n")
	id, hookedTree, _ := strings.Cut(head, " ")
	// The branch moves only by compare-and-swap, so it goes back for now.
	if err := w.attach(ctx); err != nil {
		return Commit{}, err
	}
	c := parseCommit(id, hookedTree, []string{w.head.ID}, message)
	if c.Empty = hookedTree == w.head.Tree; c.Own {
		return c, nil
	}
	// A hook changed the files or the message, and the trailers must follow.
	if len(c.Markers) != 1 || trailer(message, treeTrailer) == "" {
		m.Text = message
		message = m.render(hookedTree)
	}
	return w.repo.markerCommit(ctx, hookedTree, w.head, withTree(message, hookedTree))
}
