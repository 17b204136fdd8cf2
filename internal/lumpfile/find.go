package lumpfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/words"
)

// ErrNotFound is the cause of a failure to find a lump.
var ErrNotFound = errors.New("there is no lump")

// A File is where a lump is written.
type File struct {
	// Name is the one that the file or its folder gives.
	Name     string
	Path     string
	Lumpcode bool
}

// folderFiles are the names of a lump that has a folder of its own, best first.
var folderFiles = []string{"lump.yaml", "lump.yml", "config.ts", "config.js", "config.json"}

func fileAt(path string) File {
	base := filepath.Base(path)
	name := withoutExtension(base)
	if slices.Contains(folderFiles, base) {
		name = filepath.Base(filepath.Dir(path))
	}
	return File{Name: name, Path: path, Lumpcode: script.IsModule(path) || base == "config.json"}
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

func isVisibleYAML(name string) bool {
	ext := filepath.Ext(name)
	return (ext == ".yaml" || ext == ".yml") && !strings.HasPrefix(name, ".")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func inFolder(dir string) (File, bool) {
	for _, name := range folderFiles {
		if path := filepath.Join(dir, name); isFile(path) {
			return fileAt(path), true
		}
	}
	return File{}, false
}

// List returns the project's lumps, by name. Of two with one name, it keeps the
// one that Find gives.
func (p *Project) List() ([]File, error) {
	var files, folders []File
	for _, home := range []string{".lump/lumps", ".lumpcode/lumps"} {
		entries, err := os.ReadDir(filepath.Join(p.Root, home))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("list the lumps: %w", err)
		}
		for _, entry := range entries {
			name := entry.Name()
			path := filepath.Join(p.Root, home, name)
			if isVisibleYAML(name) && isFile(path) {
				files = append(files, File{Name: withoutExtension(name), Path: path})
			} else if file, ok := inFolder(path); ok {
				folders = append(folders, file)
			}
		}
	}
	files = append(files, folders...)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Name == b.Name }), nil
}

// Find returns the lump that a user means: the one whose file has that name, else
// the one at that path, be it a file or its folder, else the one whose "name" key says so.
func (p *Project) Find(nameOrPath string) (File, error) {
	return p.find(nameOrPath, true)
}

// FindByName is Find for a name that is never a path.
func (p *Project) FindByName(name string) (File, error) {
	return p.find(name, false)
}

func (p *Project) find(name string, mayBePath bool) (File, error) {
	files, err := p.List()
	if err != nil {
		return File{}, err
	}
	for _, file := range files {
		if file.Name == name {
			return file, nil
		}
	}
	if mayBePath {
		if file, ok := p.atPath(name); ok {
			return file, nil
		}
	}
	for _, file := range files {
		if p.declaresName(file, name) {
			return file, nil
		}
	}
	return File{}, notFound(name, files)
}

func notFound(name string, files []File) error {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	hint := words.Suggest(strings.TrimSuffix(name, ".yaml"), names)
	switch {
	case hint != "":
	case len(names) == 0:
		hint = `; "lump new NAME" makes one in .lump/lumps`
	default:
		hint = "; the project has " + strings.Join(names, ", ")
	}
	return fmt.Errorf("%w %q%s", ErrNotFound, name, hint)
}

func (p *Project) atPath(path string) (File, bool) {
	path, err := filepath.Abs(path)
	if err != nil {
		return File{}, false
	}
	// The path is compared with the project's root, whose links are already resolved.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	file := fileAt(path)
	ok := isFile(path)
	if !ok {
		file, ok = inFolder(path)
	}
	// A lump.yaml at the root would be named after the clone's folder. That differs
	// from clone to clone, and their markers must agree, so the file gives the name.
	if filepath.Dir(file.Path) == p.Root {
		file.Name = withoutExtension(filepath.Base(file.Path))
	}
	return file, ok
}

// Namesakes returns the paths of the project's other lumps that have the same name
// as a loaded one, and so share its markers.
func (p *Project) Namesakes(loaded *Loaded) ([]string, error) {
	files, err := p.List()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range files {
		if !isSameFile(file.Path, loaded.Path) && p.hasName(file, loaded.Lump.Name) {
			paths = append(paths, p.display(file.Path))
		}
	}
	return paths, nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// hasName reports whether a lump has a name, by its "name" key or else by its file.
func (p *Project) hasName(file File, name string) bool {
	if file.Name == name {
		return cmp.Or(p.peek(file, "name", "name"), file.Name) == name
	}
	return p.declaresName(file, name)
}

func (p *Project) declaresName(file File, name string) bool {
	return name != "" && p.peek(file, "name", name) == name
}

// peek returns the text of a top-level key without loading the lump. It returns ""
// for a module, which would have to run, and for a broken file, whose mistakes show
// when it is loaded. Parsing a long list of contexts takes time, so peek also
// returns "" for a file in which the text mustHold occurs nowhere.
func (p *Project) peek(file File, key, mustHold string) string {
	if script.IsModule(file.Path) {
		return ""
	}
	src, err := document.Read(file.Path, p.display(file.Path), MaxFileSize)
	if err != nil || !strings.Contains(src.Text, mustHold) {
		return ""
	}
	root, _ := parseSource(file.Path, src)
	if root == nil {
		return ""
	}
	return textOf(root, key)
}
