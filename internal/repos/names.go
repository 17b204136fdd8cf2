package repos

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/assign"
	"github.com/lump/lump/internal/lumpfile"
)

// separator stands after a repository's name. No name of a context or a branch has it.
const separator = ":"

// Name returns how a person is shown a context or a branch of a repository, either of which may be "".
func Name(repo, name string) string {
	switch {
	case repo == "":
		return name
	case name == "" || name == lumpfile.WholeRepository:
		return repo
	}
	return repo + separator + name
}

// qualify is Name for what a person may type again. Where the lump lists contexts, one
// may be named as the whole repository is, and must keep its name.
func (m *member) qualify(name string) string {
	if m.isWhole {
		return Name(m.name, name)
	}
	return m.name + separator + name
}

func (m *member) qualifyAll(list []string) []string {
	if list == nil {
		return nil
	}
	qualified := make([]string, len(list))
	for i, name := range list {
		qualified[i] = m.qualify(name)
	}
	return qualified
}

// within returns what a name or a glob means in one repository, and whether it applies there.
// One with no separator applies in all.
func (s *Set) within(m *member, pattern string, isContext bool) (string, bool) {
	if isContext && s.loaded.Repos.Whole && !strings.Contains(pattern, separator) && pattern != lumpfile.WholeRepository {
		return lumpfile.WholeRepository, matches(pattern, m.name)
	}
	if repo, rest, isQualified := strings.Cut(pattern, separator); isQualified {
		return rest, matches(repo, m.name)
	}
	return pattern, true
}

// ofExclusion is the kind of selector that --exclude is.
const ofExclusion = "exclusion"

// share is a selection as it applies to one repository.
type share struct {
	engine.Selection
	// asked has, for each selector that is left, what the user typed for it.
	asked map[assign.Selector][]string
}

// shareOf returns false if the selection leaves the whole repository out.
func (s *Set) shareOf(m *member, sel engine.Selection) (share, bool) {
	own := share{Selection: sel, asked: map[assign.Selector][]string{}}
	own.Shard, own.Shards = 0, 0
	narrow := func(kind string, patterns []string) (kept []string) {
		for _, typed := range patterns {
			if pattern, applies := s.within(m, typed, kind != assign.OfBranch); applies {
				kept = append(kept, pattern)
				selector := assign.Selector{Kind: kind, Text: pattern}
				own.asked[selector] = append(own.asked[selector], typed)
			}
		}
		return kept
	}
	own.Contexts = narrow(assign.OfContext, sel.Contexts)
	own.Branches = narrow(assign.OfBranch, sel.Branches)
	own.Exclude = narrow(ofExclusion, sel.Exclude)
	for _, number := range sel.PullRequests {
		text := strconv.Itoa(number)
		own.asked[assign.Selector{Kind: assign.OfPull, Text: text}] = []string{text}
	}
	return own, own.selectsAny(sel) && assign.Selection(sel).InShard(m.name)
}

// selectsAny reports whether each kind of selector that the whole selection has is still there.
func (own share) selectsAny(whole engine.Selection) bool {
	return (len(own.Contexts) > 0 || len(whole.Contexts) == 0) &&
		(len(own.Branches) > 0 || len(whole.Branches) == 0) &&
		(len(own.PullRequests) > 0 || len(whole.PullRequests) == 0)
}

// drop takes out the selectors that an error says match nothing, and reports whether it is such an error.
func (own *share) drop(err error) bool {
	missed, ok := errors.AsType[*assign.NoMatchError](err)
	if !ok {
		return false
	}
	for _, selector := range missed.Selectors {
		delete(own.asked, selector)
	}
	isGone := func(kind, text string) bool { return own.asked[assign.Selector{Kind: kind, Text: text}] == nil }
	own.Contexts = slices.DeleteFunc(slices.Clone(own.Contexts), func(text string) bool { return isGone(assign.OfContext, text) })
	own.Branches = slices.DeleteFunc(slices.Clone(own.Branches), func(text string) bool { return isGone(assign.OfBranch, text) })
	own.PullRequests = slices.DeleteFunc(slices.Clone(own.PullRequests), func(n int) bool { return isGone(assign.OfPull, strconv.Itoa(n)) })
	return true
}

// checkMatched refuses a selector that matches nothing in any repository, as that is a typing mistake.
func (s *Set) checkMatched(sel engine.Selection, surveys []*survey) error {
	matched := map[assign.Selector]bool{}
	for _, found := range surveys {
		for selector, typed := range found.share.asked {
			for _, text := range typed {
				matched[assign.Selector{Kind: selector.Kind, Text: text}] = true
			}
		}
	}
	if sel.Shards > 1 || s.Err() != nil {
		// It may match in a repository that was not read.
		return nil
	}
	for _, selector := range assign.Selection(sel).Selectors() {
		if !matched[selector] {
			return invalidf("no %s of %s matches %q in any repository; `lump list %[2]s` shows the contexts, and `lump status %[2]s --branches` the branches",
				selector.Kind, s.loaded.Lump.Name, selector.Text)
		}
	}
	return nil
}

// dropIdleExcludes leaves each repository only the exclusions that match there. It refuses
// one that matches nowhere, since a slip would merge or close the branch that it was to spare.
func (s *Set) dropIdleExcludes(sel engine.Selection, surveys []*survey) error {
	idle := slices.Clone(sel.Exclude)
	for _, found := range surveys {
		own := &found.share
		own.Exclude = slices.DeleteFunc(own.Exclude, func(pattern string) bool { return slices.Contains(found.IdleExcludes, pattern) })
		for _, pattern := range own.Exclude {
			typed := own.asked[assign.Selector{Kind: ofExclusion, Text: pattern}]
			idle = slices.DeleteFunc(idle, func(glob string) bool { return slices.Contains(typed, glob) })
		}
	}
	if len(idle) > 0 {
		return invalidf("--exclude %q matches no context in any selected repository, so nothing was done; `lump list %s` shows their names", idle[0], s.loaded.Lump.Name)
	}
	return nil
}
