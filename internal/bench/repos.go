package main

import (
	"fmt"
	"os"
	"sync"
)

// fetchLoop is what a team does by hand in its clones.
const fetchLoop = `for clone in clones/*; do git -C "$clone" fetch -q; done`

// finishedRepos makes this many repositories in which a lump is finished, when they are
// first needed. Each has a plain clone beside it, and one in lump's cache.
func finishedRepos(count int) func(script string) func() measure {
	dir := sync.OnceValue(func() string {
		one := shape{contexts: 5, others: 200, commits: 50, finished: 5, settings: trivialStep}.generate()
		dir, err := os.MkdirTemp(root, "repos-")
		check(err)
		sh(dir, `mkdir -p remotes clones home/.lump/lumps
			git -C "$0/remote.git" config uploadpack.allowFilter true
			for i in $(seq "$1"); do cp -R "$0/remote.git" remotes/r$i; git clone -q "$PWD/remotes/r$i" clones/r$i; done
			ls -d "$PWD"/remotes/* >home/.lump/lumps/repos.txt
			{ echo 'repos: {file: repos.txt}'; cat "$0"/clone/.lump/lumps/x.yaml; } >home/.lump/lumps/x.yaml
			lump -C home run x | grep "^Status: $((5 * $1)) finished"`, one, fmt.Sprint(count))
		return dir
	})
	return func(script string) func() measure { return func() measure { return sh(dir(), script) } }
}
