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
	"github.com/lump/lump/internal/merging"
)

// A phantom is a change that git sees in the user's checkout and that no one has made.
// One kind is a file whose blob git would renormalise, as it is stored or as git checks it out.
// The other is a submodule whose commit could not be fetched.

// stageEdits stages all that differs from a tree, but for kept paths and phantoms.
func (s *checkoutSite) stageEdits(ctx context.Context, g git.Runner, tree string, lenient bool) error {
	w := s.space
	stagedHere, err := w.stageAllButKept(ctx, g, lenient)
	if err != nil {
		return err
	}
	changes, err := merging.ListChanges(ctx, g, "diff-index", "--cached", git.AllSubmodules, tree, "--")
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c merging.Change) bool { return w.checkout.keeps(c.Path) })
	phantoms, err := w.phantomFiles(ctx, changes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(changes, func(c merging.Change) bool { return filepath.Base(c.Path) == ".gitattributes" }) {
		// With new attributes, a step's own `git add --renormalize` counts.
		phantoms = slices.DeleteFunc(phantoms, func(c merging.Change) bool { return !slices.Contains(stagedHere, c.Path) })
	}
	for _, change := range changes {
		if commit, isUnfetched := s.unfetched[change.Path]; isUnfetched && commit == change.To {
			phantoms = append(phantoms, change)
		}
	}
	return unstagePhantoms(ctx, g, phantoms)
}

func unstagePhantoms(ctx context.Context, g git.Runner, phantoms []merging.Change) error {
	var entries strings.Builder
	for _, phantom := range phantoms {
		fmt.Fprintf(&entries, "%s %s\t%s\x00", phantom.FromMode, phantom.From, phantom.Path)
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
	changes, err := merging.ListChanges(ctx, w.git, "diff-files")
	if err != nil {
		return nil, err
	}
	staged, err := w.git.StagedPaths(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	// Git also lists each file that was only touched.
	dirty = slices.Sorted(slices.Values(dirty))
	changes = slices.DeleteFunc(changes, func(c merging.Change) bool {
		_, isDirty := slices.BinarySearch(dirty, c.Path)
		return !isDirty
	})
	phantoms, err := w.phantomFiles(ctx, changes)
	isPhantom := map[string]bool{}
	for _, phantom := range phantoms {
		isPhantom[phantom.Path] = !slices.Contains(staged, phantom.Path)
	}
	return slices.DeleteFunc(dirty, func(path string) bool { return isPhantom[path] }), err
}

// phantomFiles returns the changes that are phantoms of the first kind.
func (w *Workspace) phantomFiles(ctx context.Context, changes []merging.Change) ([]merging.Change, error) {
	asStored, converted, err := w.compareBytes(ctx, changes)
	if err != nil {
		return nil, err
	}
	// Of the others, only a blob with mixed line endings is checked out as a third thing.
	mixed, err := w.withCarriageReturns(ctx, converted)
	mixed = slices.DeleteFunc(mixed, func(c merging.Change) bool { return !w.isAsCheckedOut(ctx, c.Path, c.From) })
	return slices.DeleteFunc(append(asStored, mixed...), func(c merging.Change) bool { return w.survivesCheckout(ctx, c.Path, c.From) }), err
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
func (w *Workspace) compareBytes(ctx context.Context, changes []merging.Change) (asStored, converted []merging.Change, _ error) {
	edits := slices.DeleteFunc(slices.Clone(changes), func(c merging.Change) bool {
		isRegular := strings.HasPrefix(c.FromMode, "100")
		return !isRegular || c.Mode != c.FromMode || !filescan.IsPlainFile(w.dir, c.Path)
	})
	for some := range slices.Chunk(edits, objectsAtOnce) {
		args := []string{"hash-object", "--no-filters", "--"}
		for _, change := range some {
			args = append(args, change.Path)
		}
		out, err := w.git.Output(ctx, args...)
		if err != nil {
			return nil, nil, err
		}
		for i, blob := range strings.Fields(out) {
			if change := some[i]; blob == change.From {
				asStored = append(asStored, change)
			} else if blob != change.To {
				converted = append(converted, change)
			}
		}
	}
	return asStored, converted, nil
}

// withCarriageReturns returns the changes that start from a blob which has one.
func (w *Workspace) withCarriageReturns(ctx context.Context, changes []merging.Change) ([]merging.Change, error) {
	var found []merging.Change
	for some := range slices.Chunk(changes, objectsAtOnce) {
		args := []string{"grep", "--files-with-matches", "-z", "--no-color", "--no-recurse-submodules", "--fixed-strings", "-e", "\r"}
		for _, change := range some {
			args = append(args, change.From)
		}
		blobs, err := w.git.List(ctx, append(args, "--")...)
		if err != nil && !git.ExitedWith(err, 1) {
			return nil, err
		}
		for _, change := range some {
			if slices.Contains(blobs, change.From) {
				found = append(found, change)
			}
		}
	}
	return found, nil
}
