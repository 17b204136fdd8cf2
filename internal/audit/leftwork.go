package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// LeftWork is something that steps committed or stashed, and that their workspace lacks.
type LeftWork struct {
	// Submodule is the path of the one that has it, or "".
	Submodule string
	Commit    string
	// Branch is "" for work in the stash or on no branch. Agents often give up a try
	// in those ways, so such work matters only if it is all there is.
	Branch  string
	isStash bool
	// missing are the paths that it changes and the workspace does not.
	missing []string
}

// Left returns the work that the steps left, with that on branches first.
func (h History) Left(ctx context.Context) ([]LeftWork, error) {
	known := h.knownCommits()
	isKnown := make(map[string]bool, len(known))
	for _, commit := range known {
		isKnown[commit] = true
	}
	var left []LeftWork
	for _, work := range h.placesOfWork(ctx) {
		if isKnown[work.Commit] {
			continue
		}
		own, err := countCommits(ctx, h.Git, work.Commit, known)
		if err != nil {
			return nil, err
		}
		if own == 0 {
			continue
		}
		paths, err := h.changedSince(ctx, h.Start, work.Commit)
		if err != nil {
			return nil, err
		}
		work.missing = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(h.Changed, path) })
		// The new files of a stash are not among its own changes.
		if len(work.missing) > 0 || work.isStash {
			left = append(left, work)
			known = append(known, work.Commit)
		}
	}
	return left, nil
}

// knownCommits returns those whose history is in the workspace, or is safe elsewhere.
func (h History) knownCommits() []string {
	known := append([]string{h.Start}, h.Before...)
	if h.Head != "" {
		known = append(known, h.Head)
	}
	for ref, commit := range h.Refs {
		if strings.HasPrefix(ref, "refs/remotes/") {
			known = append(known, commit)
		}
	}
	return known
}

// placesOfWork returns the branches, the entries of the stash, and the commits that HEAD switched away from.
func (h History) placesOfWork(ctx context.Context) []LeftWork {
	var places []LeftWork
	for _, ref := range slices.Sorted(maps.Keys(h.Refs)) {
		if branch, isBranch := strings.CutPrefix(ref, "refs/heads/"); isBranch {
			places = append(places, LeftWork{Commit: h.Refs[ref], Branch: branch})
		}
	}
	if h.Refs[stashRef] != "" {
		for _, entry := range movesOf(ctx, h.Git, stashRef) {
			places = append(places, LeftWork{Commit: entry.to, isStash: true})
		}
	}
	for _, m := range h.moves(ctx) {
		if m.isSwitch() || m.startsRebase() {
			places = append(places, LeftWork{Commit: m.from})
		}
	}
	return places
}

// KeptAs returns an error that says what the steps did, and how to get the work back.
// place is a name for its commit, or for work in a submodule, the path of its patch.
func (work LeftWork) KeptAs(place string) error {
	where := ""
	remedy := fmt.Sprintf("`git log -p %s` shows it", words.Quote(place))
	switch {
	case work.Submodule != "":
		where = " of the submodule " + work.Submodule
		remedy = fmt.Sprintf("`git apply %s` brings it back", words.Quote(place))
	case work.isStash:
		remedy = fmt.Sprintf("`git stash apply %s` brings it back", place)
	}
	return fmt.Errorf("%s; %s; %s", work.describe(where), work.advice(), remedy)
}

func (work LeftWork) describe(where string) string {
	switch {
	case work.isStash:
		return "a step left its work in the stash" + where
	case work.Branch != "":
		return fmt.Sprintf("a step left work on the branch %s%s, and the workspace lacks its changes to %s", work.Branch, where, words.Few(work.missing))
	case work.Submodule != "":
		return fmt.Sprintf("a step committed its work in the submodule %s and then switched away from it", work.Submodule)
	}
	return "a step committed its work and then switched away from it"
}

func (work LeftWork) advice() string {
	switch {
	case work.Submodule != "":
		return "to change a submodule, run a lump in its own repository"
	case work.isStash:
		return "have it end with `git stash pop`"
	}
	return "have the steps end where their work is"
}
