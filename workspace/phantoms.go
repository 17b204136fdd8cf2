package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// A phantom is a change that git sees in the user's checkout and that no one has made.
// One kind is a file whose blob git would renormalise, as it is stored or as git checks it out.
// The other is a submodule whose commit could not be fetched.

// rawChange is an entry of git's raw diff.
type rawChange struct {
	path             string
	fromMode, toMode string
	from, to         string
}

func listChanges(ctx context.Context, g git.Runner, command string, args ...string) ([]rawChange, error) {
	// Each change is ":mode mode id id status" and then its path.
	fields, err := g.List(ctx, append([]string{command, "-r", "-z", "--no-renames"}, args...)...)
	var changes []rawChange
	for ; len(fields) >= 2; fields = fields[2:] {
		parts := strings.Fields(strings.TrimPrefix(fields[0], ":"))
		changes = append(changes, rawChange{path: fields[1], fromMode: parts[0], toMode: parts[1], from: parts[2], to: parts[3]})
	}
	return changes, err
}

// stageEdits stages all that differs from a tree, but for kept paths and phantoms.
func (s *checkoutSite) stageEdits(ctx context.Context, g git.Runner, tree string, lenient bool) error {
	w := s.space
	stagedHere, err := w.stageAllButKept(ctx, g, lenient)
	if err != nil {
		return err
	}
	changes, err := listChanges(ctx, g, "diff-index", "--cached", tree, "--")
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c rawChange) bool { return w.checkout.keeps(c.path) })
	phantoms, err := w.phantomFiles(ctx, changes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(changes, func(c rawChange) bool { return filepath.Base(c.path) == ".gitattributes" }) {
		// With new attributes, a step's own `git add --renormalize` counts.
		phantoms = slices.DeleteFunc(phantoms, func(c rawChange) bool { return !slices.Contains(stagedHere, c.path) })
	}
	for _, change := range changes {
		if commit, isUnfetched := s.unfetched[change.path]; isUnfetched && commit == change.to {
			phantoms = append(phantoms, change)
		}
	}
	return unstagePhantoms(ctx, g, phantoms)
}

func unstagePhantoms(ctx context.Context, g git.Runner, phantoms []rawChange) error {
	var entries strings.Builder
	for _, phantom := range phantoms {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", phantom.fromMode, phantom.from, phantom.path)
	}
	if entries.Len() == 0 {
		return nil
	}
	return g.WithInput(entries.String()).Run(ctx, "update-index", "-z", "--index-info")
}

// withoutPhantoms returns those of some dirty paths that someone has really changed.
func (w *Workspace) withoutPhantoms(ctx context.Context, dirty []string) ([]string, error) {
	if len(dirty) == 0 {
		return nil, nil
	}
	changes, err := listChanges(ctx, w.git, "diff-files")
	if err != nil {
		return nil, err
	}
	staged, err := w.git.List(ctx, "diff-index", "--cached", "--name-only", "--no-renames", "-z", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	// Git also lists each file that was only touched.
	dirty = slices.Sorted(slices.Values(dirty))
	changes = slices.DeleteFunc(changes, func(c rawChange) bool {
		_, isDirty := slices.BinarySearch(dirty, c.path)
		return !isDirty
	})
	phantoms, err := w.phantomFiles(ctx, changes)
	isPhantom := map[string]bool{}
	for _, phantom := range phantoms {
		isPhantom[phantom.path] = !slices.Contains(staged, phantom.path)
	}
	return slices.DeleteFunc(dirty, func(path string) bool { return isPhantom[path] }), err
}

// phantomFiles returns the changes that are phantoms of the first kind.
func (w *Workspace) phantomFiles(ctx context.Context, changes []rawChange) ([]rawChange, error) {
	asStored, converted, err := w.compareBytes(ctx, changes)
	if err != nil {
		return nil, err
	}
	// Of the others, only a blob with mixed line endings is checked out as a third thing.
	mixed, err := w.withCarriageReturns(ctx, converted)
	mixed = slices.DeleteFunc(mixed, func(c rawChange) bool { return !w.isAsCheckedOut(ctx, c.path, c.from) })
	return slices.DeleteFunc(append(asStored, mixed...), func(c rawChange) bool { return w.survivesCheckout(ctx, c.path, c.from) }), err
}

// checkedOut returns the file that git writes for a blob.
func (w *Workspace) checkedOut(ctx context.Context, path, blob string) (string, error) {
	var file strings.Builder
	err := w.git.CopyTo(ctx, &file, "cat-file", "--filters", "--path="+path, blob)
	return file.String(), err
}

func (w *Workspace) isAsCheckedOut(ctx context.Context, path, blob string) bool {
	wanted, gitErr := w.checkedOut(ctx, path, blob)
	file, err := os.ReadFile(filepath.Join(w.dir, path))
	return gitErr == nil && err == nil && string(file) == wanted
}

// survivesCheckout reports whether git gets a blob back from the file that it writes for it.
// A file with the bytes of such a blob is no phantom: a step may have left it encrypted.
func (w *Workspace) survivesCheckout(ctx context.Context, path, blob string) bool {
	key := blob + path
	if w.unstable[key] {
		return false
	}
	if file, err := w.checkedOut(ctx, path, blob); err == nil {
		if again, _ := w.git.WithInput(file).Output(ctx, "hash-object", "--stdin", "--path="+path); again == blob {
			return true
		}
	}
	w.unstable[key] = true
	return false
}

// objectsAtOnce keeps a command line short enough.
const objectsAtOnce = 200

// compareBytes returns the changes whose file is just the blob that they start from, and
// those whose file is neither of their blobs.
func (w *Workspace) compareBytes(ctx context.Context, changes []rawChange) (asStored, converted []rawChange, _ error) {
	edits := slices.DeleteFunc(slices.Clone(changes), func(c rawChange) bool {
		isRegular := strings.HasPrefix(c.fromMode, "100")
		return !isRegular || c.toMode != c.fromMode || !filescan.IsPlainFile(w.dir, c.path)
	})
	for some := range slices.Chunk(edits, objectsAtOnce) {
		args := []string{"hash-object", "--no-filters", "--"}
		for _, change := range some {
			args = append(args, change.path)
		}
		out, err := w.git.Output(ctx, args...)
		if err != nil {
			return nil, nil, err
		}
		for i, blob := range strings.Fields(out) {
			if change := some[i]; blob == change.from {
				asStored = append(asStored, change)
			} else if blob != change.to {
				converted = append(converted, change)
			}
		}
	}
	return asStored, converted, nil
}

// withCarriageReturns returns the changes that start from a blob which has one.
func (w *Workspace) withCarriageReturns(ctx context.Context, changes []rawChange) ([]rawChange, error) {
	var found []rawChange
	for some := range slices.Chunk(changes, objectsAtOnce) {
		args := []string{"grep", "--files-with-matches", "-z", "--no-color", "--no-recurse-submodules", "--fixed-strings", "-e", "\r"}
		for _, change := range some {
			args = append(args, change.from)
		}
		blobs, err := w.git.List(ctx, append(args, "--")...)
		if err != nil && !git.ExitedWith(err, 1) {
			return nil, err
		}
		for _, change := range some {
			if slices.Contains(blobs, change.from) {
				found = append(found, change)
			}
		}
	}
	return found, nil
}
