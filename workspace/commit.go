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

	"github.com/lump/lump/internal/git"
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

// writeCommit stores a commit, signed if it is a marker and the repository asks
// for that. parent may be "".
func (r *Repo) writeCommit(ctx context.Context, tree, parent, message string, marker bool) (string, error) {
	w, err := r.writer(ctx)
	if err != nil {
		return "", err
	}
	sign := marker && r.enabled("commit.gpgsign")
	// go-git cannot sign as git does, write SHA-256 objects, or give files the
	// permissions of a shared repository.
	if sign || r.sha256 || r.enabled("core.sharedrepository") {
		args := []string{"commit-tree", tree}
		if parent != "" {
			args = append(args, "-p", parent)
		}
		if sign {
			args = append(args, "-S")
		}
		id, err := r.git.WithEnv(w.identity...).WithInput(message).Output(ctx, args...)
		if err != nil && sign {
			err = fmt.Errorf("%w: %w", ErrSigning, err)
		}
		return id, err
	}

	commit := object.Commit{
		Author:    dated(w.author),
		Committer: dated(w.committer),
		Message:   message,
		TreeHash:  plumbing.NewHash(tree),
	}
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
		w.emptyTree, err = r.git.Output(ctx, "hash-object", "-w", "-t", "tree", "--stdin")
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
		// The merge base must be c's parent, and before git 2.40 merge-tree has no
		// option for that. So merge with a commit that has onto's files and that parent.
		standIn, err := r.writeCommit(ctx, onto.Tree, c.Parents[0], "lump: stacking\n", false)
		if err != nil {
			return Commit{}, err
		}
		tree, err = r.textMerge().Output(ctx, "merge-tree", "--write-tree", "--no-messages", standIn, c.ID)
		if git.ExitedWith(err, 1) && tree != "" {
			return Commit{}, ErrConflict
		}
		if err != nil {
			return Commit{}, err
		}
	}
	return r.markerCommit(ctx, tree, onto, withTree(c.message, tree))
}

// textMerge returns git for merging by lines alone. A merge driver such as "ours" can
// drop an edit without a conflict, and the branch would then lack work that was checked.
func (r *Repo) textMerge() git.Runner {
	g := r.git.WithConfig("merge.directoryRenames=false")
	for key := range r.config {
		if strings.HasPrefix(key, "merge.") && strings.HasSuffix(key, ".driver") {
			// merge-file exits with 255 on a binary file, which git would take for a crash.
			g = g.WithConfig(key + "=git merge-file --quiet %A %O %B || exit 1")
		}
	}
	return g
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
	hookedTree, message, _ := strings.Cut(made, "\n")
	c := parseCommit(id, hookedTree, []string{w.head.ID}, message)
	c.Empty = hookedTree == w.head.Tree
	if c.Own {
		return c, nil
	}
	// A hook changed the files or the message, so the trailers no longer describe the
	// commit. Make it again with the right ones.
	if len(c.Markers) != 1 || trailer(message, treeTrailer) == "" {
		m.Text = message
		message = m.render(hookedTree)
	}
	return w.repo.markerCommit(ctx, hookedTree, w.head, withTree(message, hookedTree))
}
