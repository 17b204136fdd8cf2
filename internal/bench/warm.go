package main

import (
	"fmt"
	"sync"
	"time"
)

// warm is a repository whose worktree an earlier run has made.
type warm struct {
	contexts int
	dir      func() string
	// runs numbers the lumps. Each run needs a new one, or its contexts would be done already.
	runs int
}

func warmRepository(s shape) *warm {
	w := &warm{contexts: s.contexts}
	w.dir = sync.OnceValue(func() string {
		dir := s.generate()
		w.run(dir, trivialStep, 1)
		// As in generate, no file may be as new as the worktree's index.
		sh(dir, "sleep 1; sync")
		w.run(dir, trivialStep, 1)
		return dir
	})
	return w
}

// run measures a new lump on some of the contexts, and checks that it did the work.
func (w *warm) run(dir, settings string, contexts int) measure {
	w.runs++
	name := fmt.Sprint("run", w.runs)
	sh(dir, `printf 'contexts: {files: src/**}\n%s' "$1" >$0.yaml`, name, settings)
	m := sh(dir+"/clone", `XDG_CACHE_HOME="$0/cache" lump run "$0/$1.yaml" --limit $2`, dir, name, fmt.Sprint(contexts))
	checkPushed(dir, name, contexts, 1)
	return m
}

// eachContext measures what one more context costs: a run of all, less a run of one.
func (w *warm) eachContext(settings string) func() measure {
	return func() measure {
		one := w.run(w.dir(), settings, 1)
		all := w.run(w.dir(), settings, w.contexts)
		all.time = (all.time - one.time) / time.Duration(w.contexts-1)
		return all
	}
}

func (w *warm) gitStatus() measure {
	m := sh(w.dir()+"/clone", `for i in {1..20}; do git status; done`)
	m.time /= 20
	return m
}
