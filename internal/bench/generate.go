package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
)

// shape describes a repository with one lump, x, that has a context for each file in src.
type shape struct {
	contexts, others int
	// commits is the length of main's history, and finished how many of those are markers.
	commits, finished int
	// open is how many contexts have a branch on the remote.
	// The base has since changed the files of the first few of them, which are conflicted.
	open, conflicted int
	settings         string
}

// path spreads files over folders of a hundred.
func path(top string, i int) string {
	return fmt.Sprintf("%s/%02d/%02d/f%02d.txt", top, i/10_000, i/100%100, i%100)
}

// generate makes remote.git and its clone in a new folder, and returns that.
func (s shape) generate() string {
	dir, err := os.MkdirTemp(root, "repo-")
	check(err)
	file, err := os.Create(filepath.Join(dir, "import"))
	check(err)
	w := bufio.NewWriter(file)
	data := func(text string) { fmt.Fprintf(w, "data %d\n%s\n", len(text), text) }
	put := func(path, text string) {
		fmt.Fprintf(w, "M 100644 inline %s\n", path)
		data(text)
	}
	clock := 1_700_000_000
	commit := func(ref, message string) {
		clock++
		fmt.Fprintf(w, "commit %s\ncommitter Bench <bench@example.com> %d +0000\n", ref, clock)
		data(message)
	}

	commit("refs/heads/main", "Start\n")
	put(".lump/lumps/x.yaml", "contexts: {files: src/**}\n"+s.settings)
	for i := range s.contexts {
		put(path("src", i), fmt.Sprintln("file", i))
	}
	for i := range s.others {
		put(path("other", i), fmt.Sprintln("other", i))
	}
	// History is read for its messages alone, so these commits change no file.
	for i := range s.commits {
		// The markers are spread evenly among the commits.
		context := i * s.finished / s.commits
		isMarker := context != (i+1)*s.finished/s.commits
		if isMarker {
			commit("refs/heads/main", fmt.Sprintf("LUMP: x - %s\n\nLump-Tree: %040d\n", path("src", context), i))
		} else {
			commit("refs/heads/main", fmt.Sprintf("Change number %d\n\nAn ordinary commit, with a body of ordinary length.\n", i))
		}
	}
	for i := range s.open {
		commit(fmt.Sprint("refs/heads/lump/x/", i), fmt.Sprintf("LUMP: x - %s\n", path("src", i)))
		fmt.Fprintln(w, "from refs/heads/main")
		put(path("src", i), "edited\n")
	}
	if s.conflicted > 0 {
		commit("refs/heads/main", "Change some files\n")
	}
	for i := range s.conflicted {
		put(path("src", i), "changed by someone else\n")
	}
	check(w.Flush())
	check(file.Close())
	// Git rereads every file that was written in the same second as the index, which
	// would slow down the first command that is timed. So refresh the index a second later.
	sh(dir, `git init -q --bare remote.git; git -C remote.git fast-import --quiet <import; git clone -q remote.git clone
		sleep 1; git -C clone status --short; sync`)
	return dir
}
