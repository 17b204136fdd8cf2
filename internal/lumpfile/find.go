package lumpfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	base, ext := filepath.Base(path), filepath.Ext(path)
	name := strings.TrimSuffix(base, ext)
	if slices.Contains(folderFiles, base) {
		name = filepath.Base(filepath.Dir(path))
	}
	return File{Name: name, Path: path, Lumpcode: script.IsModule(path) || base == "config.json"}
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
			name, path := entry.Name(), filepath.Join(p.Root, home, entry.Name())
			if ext := filepath.Ext(name); (ext == ".yaml" || ext == ".yml") && name[0] != '.' && isFile(path) {
				files = append(files, File{Name: strings.TrimSuffix(name, ext), Path: path})
			} else if file, ok := inFolder(path); ok {
				folders = append(folders, file)
			}
		}
	}
	files = append(files, folders...)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(files, func(a, b File) bool { return a.Name == b.Name }), nil
}

// Find returns the lump with a name, else the one at a path: a file or its folder.
func (p *Project) Find(nameOrPath string) (File, error) {
	files, err := p.List()
	if err != nil {
		return File{}, err
	}
	var names []string
	for _, file := range files {
		if names = append(names, file.Name); file.Name == nameOrPath {
			return file, nil
		}
	}
	if file, ok := p.atPath(nameOrPath); ok {
		return file, nil
	}
	for _, file := range files {
		if p.declaredName(file) == nameOrPath {
			return file, nil
		}
	}
	hint := words.Suggest(strings.TrimSuffix(nameOrPath, ".yaml"), names)
	switch {
	case hint != "":
	case len(names) == 0:
		hint = `; "lump new NAME" makes one in .lump/lumps`
	default:
		hint = "; the project has " + strings.Join(names, ", ")
	}
	return File{}, fmt.Errorf("%w %q%s", ErrNotFound, nameOrPath, hint)
}

func (p *Project) atPath(path string) (File, bool) {
	path, err := filepath.Abs(path)
	if err != nil {
		return File{}, false
	}
	// The root has no links in it, and paths are compared with it.
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	file, ok := fileAt(path), isFile(path)
	if !ok {
		file, ok = inFolder(path)
	}
	// Clones have different folders, and markers must agree between them.
	if filepath.Dir(file.Path) == p.Root {
		file.Name = strings.TrimSuffix(filepath.Base(file.Path), filepath.Ext(file.Path))
	}
	return file, ok
}

// declaredName returns the "name" of a lump that can be read without running it.
func (p *Project) declaredName(file File) string {
	if !file.Lumpcode {
		if root, _ := p.parse(file.Path); root != nil && root.Get("name") != nil {
			return root.Get("name").Text
		}
	}
	return file.Name
}
