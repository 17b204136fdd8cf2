package findings

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Project is what a linter looked at.
type Project struct {
	// Root is the folder in which the script started.
	Root string
	// Files are the paths, from Root and sorted, that can get findings.
	Files []string
	// Folders are those that the script changes to, in order and as it spells them.
	Folders []string
}

// FoldersIn returns the words of a shell script that name a folder to work in.
func FoldersIn(script string) (folders []string) {
	changeOfFolder := regexp.MustCompile(`(?:\bcd|\bpushd|\s-C|\s--prefix|\s--cwd|\s--dir|\s--directory)[ =]+(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))`)
	for _, m := range changeOfFolder.FindAllStringSubmatch(script, -1) {
		folders = append(folders, m[1]+m[2]+m[3])
	}
	return folders
}

// places finds the files that a linter's paths stand for. A relative path starts at the
// folder in which the linter ran, and no format says which that was.
type places struct {
	Project
	// entered are the Folders that exist, from the root.
	entered []string
	// byName has the files by their last element.
	byName map[string][]string
	known  map[string][]reading
}

// A reading is a file that a path stands for if the linter ran in a certain folder.
// An absolute path needs no folder.
type reading struct{ folder, file string }

func newPlaces(project Project) *places {
	p := &places{Project: project, byName: map[string][]string{}, known: map[string][]reading{}}
	for _, file := range project.Files {
		p.byName[path.Base(file)] = append(p.byName[path.Base(file)], file)
	}
	current := "."
	for _, named := range project.Folders {
		// The script may have gone back in between, as it does after a subshell.
		for _, from := range []string{current, "."} {
			folder := p.fromRoot(from, named)
			if info, err := os.Stat(filepath.Join(p.Root, folder)); err == nil && info.IsDir() {
				current = folder
				p.entered = append(p.entered, folder)
				break
			}
		}
	}
	return p
}

// fromRoot returns the path from the root of one that starts at a folder, or is absolute.
func (p *places) fromRoot(folder, printed string) string {
	if !path.IsAbs(printed) {
		return path.Join(folder, printed)
	}
	if rel, err := filepath.Rel(p.Root, printed); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	// One of the two may go through a symbolic link, as /tmp does on macOS.
	root, _ := filepath.EvalSymlinks(p.Root)
	dir, _ := filepath.EvalSymlinks(path.Dir(printed))
	if rel, err := filepath.Rel(root, filepath.Join(dir, path.Base(printed))); err == nil && dir != "" {
		return rel
	}
	return printed
}

func (p *places) has(file string) bool {
	_, ok := slices.BinarySearch(p.Files, file)
	return ok
}

// readings returns all that a path could stand for.
func (p *places) readings(printed string) []reading {
	found, ok := p.known[printed]
	if !ok {
		found = p.search(printed)
		if len(found) == 0 && strings.Contains(printed, `\`) {
			found = p.search(strings.ReplaceAll(printed, `\`, "/"))
		}
		p.known[printed] = found
	}
	return found
}

func (p *places) search(printed string) (found []reading) {
	if path.IsAbs(printed) {
		if file := p.fromRoot(".", printed); p.has(file) {
			return []reading{{file: file}}
		}
		return nil
	}
	for _, folder := range append([]string{"."}, p.entered...) {
		if file := path.Join(folder, printed); p.has(file) {
			found = append(found, reading{folder, file})
		}
	}
	if len(found) == 0 && p.isOnDisk(printed) {
		// It is a file that git ignores, and not its namesake in some other folder.
		return nil
	}
	tail := "/" + path.Clean(printed)
	for _, file := range p.byName[path.Base(printed)] {
		if folder, ok := strings.CutSuffix(file, tail); ok && !slices.Contains(p.entered, folder) {
			found = append(found, reading{folder, file})
		}
	}
	return found
}

func (p *places) isOnDisk(printed string) bool {
	return slices.ContainsFunc(append([]string{"."}, p.entered...), func(folder string) bool {
		full := printed
		if !path.IsAbs(printed) {
			full = filepath.Join(p.Root, folder, printed)
		}
		info, err := os.Stat(full)
		return err == nil && info.Mode().IsRegular()
	})
}

func (p *places) exists(printed string) bool {
	return len(p.readings(printed)) > 0 || p.isOnDisk(printed)
}

// workingFolders returns the folders from which all the relative paths lead to files.
func (p *places) workingFolders(found []finding) map[string]bool {
	var common map[string]bool
	seen := map[string]bool{}
	for _, f := range found {
		readings := p.readings(f.path)
		if seen[f.path] || len(readings) == 0 || readings[0].folder == "" {
			continue
		}
		seen[f.path] = true
		remaining := map[string]bool{}
		for _, r := range readings {
			if common == nil || common[r.folder] {
				remaining[r.folder] = true
			}
		}
		common = remaining
	}
	return common
}

// likeliest returns the files that a path stands for: one, unless it cannot be known.
func (p *places) likeliest(printed string, workingFolders map[string]bool) []string {
	readings := p.readings(printed)
	prefer := func(wanted func(reading) bool) {
		if slices.ContainsFunc(readings, wanted) {
			readings = slices.DeleteFunc(slices.Clone(readings), func(r reading) bool { return !wanted(r) })
		}
	}
	entered := func(r reading) bool { return slices.Contains(p.entered, r.folder) }
	prefer(func(r reading) bool { return workingFolders[r.folder] && entered(r) })
	// A script may run one linter before it changes the folder and another after. So
	// if the paths speak for one folder and the script for another, both stay.
	prefer(func(r reading) bool { return workingFolders[r.folder] || entered(r) })
	if !slices.ContainsFunc(readings, entered) {
		prefer(func(r reading) bool { return r.folder == "." })
	}
	var files []string
	for _, r := range readings {
		files = append(files, r.file)
	}
	return distinct(files)
}
