package stepgit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/git"
)

// Folder is the git folder of one workspace's steps. Use it from one goroutine.
type Folder struct {
	dir string
	git git.Runner
	// fresh is what it starts from, and kept what takes its place after a workspace's setup.
	fresh, kept *Template

	// written has each file as Renew left it.
	written map[string]writtenFile
	// hasStepsFilters is set if the last Start had Filters.
	hasStepsFilters bool
}

type writtenFile struct {
	file file
	info fs.FileInfo
}

// Start is what differs from one context to the next.
type Start struct {
	// Head is the commit that the files are at, and Index the path of an index of it.
	Head, Index string
	// Refs are set on top of the user's, by their full names.
	Refs map[string]string
	// Branch is the one of Refs that HEAD is on, or "".
	Branch string
	// Sparse has the patterns of a sparse checkout, or is "".
	Sparse string
	// Filters are those of the last steps that are to stay, with git-crypt's keys.
	Filters git.Filters
}

const (
	indexFile      = "index"
	excludesFile   = "info/exclude"
	attributesFile = "info/attributes"
	keysFolder     = "git-crypt"
	sparseFile     = "info/sparse-checkout"
	// ClonesFolder is where a git folder keeps those of its submodules.
	ClonesFolder = "modules"
)

// bulky are the parts that a setup may have downloaded. They are too large to keep in a Template.
var bulky = []string{"objects", LFSFolder}

// NewFolder returns the folder at dir for the files in workTree. It writes nothing.
func NewFolder(g git.Runner, dir, workTree string, template *Template) *Folder {
	g = g.In(workTree).WithEnv("GIT_DIR="+dir, "GIT_WORK_TREE="+workTree)
	return &Folder{dir: dir, git: g, fresh: template}
}

// Dir returns the folder's path.
func (f *Folder) Dir() string { return f.dir }

// Trace returns the path of a file for the steps' git to list its commands in. Renew removes it.
func (f *Folder) Trace() string { return f.path("lump-trace") }

// Git returns a runner that sees the repository as the steps left it.
func (f *Folder) Git() git.Runner { return f.git }

// Env returns what the steps' environment must have.
func (f *Folder) Env() map[string]string {
	env := map[string]string{"GIT_CONFIG_GLOBAL": f.path(globalFile)}
	maps.Copy(env, f.fresh.env)
	return env
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *Folder) template() *Template { return cmp.Or(f.kept, f.fresh) }

// Renew makes the folder as if no step had seen it. Most steps leave it alone, so
// it writes only the files that differ.
func (f *Folder) Renew(start Start) error {
	wanted := f.wantedFiles(start)
	if err := f.addFilters(wanted, start.Filters); err != nil {
		return err
	}
	intact := map[string]writtenFile{}
	if err := f.removeUnwanted("", wanted, intact); err != nil {
		return err
	}
	f.written = intact
	for name, content := range wanted {
		if _, isIntact := intact[name]; !isIntact {
			if err := f.write(name, content); err != nil {
				return err
			}
		}
	}
	// Scripts that install a hook expect the folder, even if it is empty.
	if err := errors.Join(os.MkdirAll(f.path("hooks"), 0o700), f.linkClones()); err != nil {
		return err
	}
	if err := git.CopyIndex(start.Index, f.path(indexFile)); err != nil {
		return err
	}
	return f.noteWritten(indexFile, file{})
}

// linkClones lets git find the clones of the submodules, which lie beside the folder and outlast it.
// With submodule.recurse, even `git reset --hard` looks for them here.
func (f *Folder) linkClones() error {
	const target = "../" + ClonesFolder
	link := f.path(ClonesFolder)
	if err := os.MkdirAll(filepath.Join(f.dir, target), 0o777); err != nil {
		return err
	}
	if now, _ := os.Readlink(link); now == target {
		return nil
	}
	return errors.Join(os.RemoveAll(link), os.Symlink(target, link))
}

func (f *Folder) wantedFiles(start Start) map[string]file {
	wanted := maps.Clone(f.template().files)
	wanted["HEAD"] = file{start.Head + "\n", private}
	if start.Branch != "" {
		wanted["HEAD"] = file{"ref: " + start.Branch + "\n", private}
	}
	for name, id := range start.Refs {
		wanted[name] = file{id + "\n", private}
	}
	if start.Sparse != "" {
		wanted[sparseFile] = file{start.Sparse, private}
	}
	if f.kept != nil {
		return wanted
	}
	config := strings.Replace(wanted["config"].content, ownHooks, escapeSetting.Replace(f.path("hooks")), 1)
	if start.Sparse != "" {
		config += render([]setting{{"core.sparsecheckout", "true"}, {"core.sparsecheckoutcone", "true"}})
	}
	wanted["config"] = file{config, private}
	return wanted
}

// removeUnwanted empties a subfolder of all but the files that are wanted and as
// Renew wrote them, which it adds to intact.
func (f *Folder) removeUnwanted(folder string, wanted map[string]file, intact map[string]writtenFile) error {
	entries, err := os.ReadDir(f.path(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		want, isWanted := wanted[name]
		switch {
		case isWanted && f.written[name].file == want && f.isAsWritten(name):
			intact[name] = f.written[name]
		case entry.IsDir() && hasFileBelow(wanted, name):
			err = errors.Join(err, f.removeUnwanted(name, wanted, intact))
		case name == ClonesFolder, !isWanted && f.kept != nil && isBulky(name):
		case name == LFSFolder && entry.IsDir() && !f.fresh.forSandbox:
			// It has links to the user's folders, which take time to make, and files that are named by their content.
		default:
			err = errors.Join(err, os.RemoveAll(f.path(name)))
		}
	}
	return err
}

func isBulky(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains(bulky, top)
}

func hasFileBelow(files map[string]file, folder string) bool {
	for name := range files {
		if strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}

// open returns the folder as one that no link of a step's can lead out of.
func (f *Folder) open() (*os.Root, error) {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(f.dir)
}

func (f *Folder) write(name string, content file) error {
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	// Writing into what a step has left there could wait for ever, if that is a pipe.
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return err
	}
	if err := root.WriteFile(name, []byte(content.content), content.mode); err != nil {
		return err
	}
	return f.noteWritten(name, content)
}

func (f *Folder) noteWritten(name string, content file) error {
	info, err := os.Lstat(f.path(name))
	f.written[name] = writtenFile{content, info}
	return err
}

// isAsWritten reports whether a file is as Renew left it, or is still absent.
func (f *Folder) isAsWritten(name string) bool {
	before := f.written[name].info
	now, err := os.Lstat(f.path(name))
	if before == nil || err != nil {
		return before == nil && err != nil
	}
	return os.SameFile(before, now) && before.Size() == now.Size() && before.Mode() == now.Mode() && before.ModTime().Equal(now.ModTime())
}

// Keep makes the folder, as a workspace's setup has left it, the one that Renew
// goes back to. So a setup can add a remote, an exclude or hooks for its contexts.
func (f *Folder) Keep(ctx context.Context) error {
	if err := f.restoreLFSStorage(ctx); err != nil {
		return err
	}
	kept := &Template{files: map[string]file{}, tips: f.fresh.tips}
	kept.files[alternatesFile] = f.fresh.files[alternatesFile]
	root, err := f.open()
	if err != nil {
		return err
	}
	defer root.Close()
	// Without a sandbox, a setup may well link a hook to a file of the workspace.
	folder := os.DirFS(f.dir)
	if f.fresh.forSandbox {
		folder = root.FS()
	}
	if err := kept.addFiles(folder, ".", append([]string{"HEAD", indexFile, "logs", ClonesFolder}, bulky...)...); err != nil {
		return err
	}
	if !f.fresh.forSandbox {
		// It may also have linked the whole folder, which the walk above does not follow.
		if err := kept.addFiles(folder, "hooks"); err != nil {
			return err
		}
	}
	if f.refsMoved() {
		refs, err := f.git.Refs(ctx, "refs/heads", "refs/stash")
		if err != nil {
			return err
		}
		kept.tips = slices.AppendSeq(slices.Clone(kept.tips), maps.Values(refs))
	}
	f.kept = kept
	return nil
}

// Forget undoes Keep.
func (f *Folder) Forget() { f.kept = nil }

// Staged reports whether the steps may have changed the index.
func (f *Folder) Staged() bool { return !f.isAsWritten(indexFile) }

// ChangedSparse reports whether the steps have set up or changed a sparse checkout.
func (f *Folder) ChangedSparse() bool {
	return !f.isAsWritten(sparseFile) || !f.isAsWritten("config.worktree")
}

// WroteExcludes reports whether the steps have changed the folder's excludes.
func (f *Folder) WroteExcludes() bool { return !f.isAsWritten(excludesFile) }

// ChangedExcludes reports whether the folder's excludes may be other than the user's.
func (f *Folder) ChangedExcludes() bool {
	return f.WroteExcludes() || f.template().files[excludesFile] != f.fresh.files[excludesFile]
}
