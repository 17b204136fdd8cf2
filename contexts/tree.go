package contexts

import (
	"slices"
	"strings"
)

// folders lists, sorted, the folders that hold the given sorted files.
func folders(files []string) []string {
	var list []string
	previous := ""
	for _, file := range files {
		for i := range len(file) {
			if file[i] == '/' && !strings.HasPrefix(previous, file[:i+1]) {
				list = append(list, file[:i])
			}
		}
		previous = file
	}
	slices.Sort(list)
	return list
}

func hasFile(files []string, path string) bool {
	_, ok := slices.BinarySearch(files, path)
	return ok
}

func hasFolder(files []string, path string) bool {
	path += "/"
	i, _ := slices.BinarySearch(files, path)
	return i < len(files) && strings.HasPrefix(files[i], path)
}

// fromRoot drops the "./" or "/" with which people start a path of the project.
func fromRoot(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, "./"), "/")
}
