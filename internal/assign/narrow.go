package assign

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/internal/upkeep"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// NeedsStates reports whether the selection goes by the states of open branches.
func (sel Selection) NeedsStates() bool {
	return slices.ContainsFunc(sel.Statuses, func(name string) bool { return slices.Contains(upkeep.States(), upkeep.State(name)) })
}

// excluded returns the contexts that Exclude matches. A glob may match none.
func (sel Selection) excluded(lump *status.Lump) map[*status.Context]bool {
	excluded := map[*status.Context]bool{}
	for _, pattern := range sel.Exclude {
		for _, c := range matchOne(lump, pattern) {
			excluded[c] = true
		}
	}
	return excluded
}

// IdleExcludes returns the globs of Exclude that match no context.
func (sel Selection) IdleExcludes(lump *status.Lump) []string {
	return slices.DeleteFunc(slices.Clone(sel.Exclude), func(pattern string) bool { return len(matchOne(lump, pattern)) > 0 })
}

// narrower returns the test of Statuses, Branches, PullRequests and Exclude. It refuses
// a status, a branch or a pull request that the lump cannot have, as that is a typing mistake.
func (sel Selection) narrower(lump *status.Lump, states map[string]string) (func(*status.Context) bool, error) {
	if err := sel.checkStatuses(); err != nil {
		return nil, err
	}
	for _, pattern := range sel.Exclude {
		if !doublestar.ValidatePattern(pattern) && len(matchOne(lump, pattern)) == 0 {
			return nil, fmt.Errorf("%q is not a valid glob; close its brackets, or escape them with a backslash", pattern)
		}
	}
	onBranches, err := sel.onBranches(lump)
	if err != nil {
		return nil, err
	}
	inPulls, err := sel.inPulls(lump)
	if err != nil {
		return nil, err
	}
	excluded := sel.excluded(lump)
	return func(c *status.Context) bool {
		hasStatus := len(sel.Statuses) == 0 || slices.Contains(sel.Statuses, string(c.Status)) || slices.Contains(sel.Statuses, states[lump.BranchOf(c)])
		return hasStatus && (onBranches == nil || onBranches[c]) && (inPulls == nil || inPulls[c]) && !excluded[c]
	}, nil
}

func (sel Selection) checkStatuses() error {
	var known []string
	for _, name := range status.Statuses() {
		known = append(known, string(name))
	}
	for _, name := range upkeep.States() {
		known = append(known, string(name))
	}
	for _, name := range sel.Statuses {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no status %q; use one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// onBranches returns nil if the selection names no branch.
func (sel Selection) onBranches(lump *status.Lump) (map[*status.Context]bool, error) {
	if len(sel.Branches) == 0 {
		return nil, nil
	}
	on := map[*status.Context]bool{}
	var missed []Selector
	for _, pattern := range sel.Branches {
		found := false
		for i := range lump.Facts.Branches {
			branch := &lump.Facts.Branches[i]
			if matches, _ := doublestar.Match(pattern, branch.Name); !matches && pattern != branch.Name {
				continue
			}
			for _, c := range lump.ContextsOn(branch) {
				found = true
				// A context that was declined here may be open on another branch by now.
				current := lump.BranchOf(c)
				on[c] = on[c] || current == "" || current == branch.Name
			}
		}
		if !found {
			missed = append(missed, Selector{OfBranch, pattern})
		}
	}
	if len(missed) == 0 {
		return on, nil
	}
	var names []string
	for _, branch := range lump.Facts.Branches {
		names = append(names, branch.Name)
	}
	next := cmp.Or(words.Suggest(missed[0].Text, names), "; `lump status "+lump.Name+" --branches` shows them")
	return nil, &NoMatchError{missed, fmt.Sprintf("no unmerged branch of %s matches %q%s", lump.Name, missed[0].Text, next)}
}

// inPulls returns nil if the selection names no pull request.
func (sel Selection) inPulls(lump *status.Lump) (map[*status.Context]bool, error) {
	if len(sel.PullRequests) == 0 {
		return nil, nil
	}
	latest := map[string]int{}
	known := map[int]bool{}
	for branch, entries := range lump.EntriesByBranch() {
		for _, entry := range entries {
			latest[branch] = max(latest[branch], entry.PullRequest)
			known[entry.PullRequest] = true
		}
	}
	var missed []Selector
	for _, number := range sel.PullRequests {
		if number < 1 || !known[number] {
			missed = append(missed, Selector{OfPull, strconv.Itoa(number)})
		}
	}
	if len(missed) > 0 {
		return nil, &NoMatchError{missed, fmt.Sprintf("%s has no pull request %s; `lump status %[1]s --branches` shows the open ones", lump.Name, missed[0].Text)}
	}
	in := map[*status.Context]bool{}
	for _, c := range lump.Contexts {
		number := latest[lump.BranchOf(c)]
		if entry := c.Evidence.Entry; number == 0 && entry != nil {
			number = entry.PullRequest
		}
		in[c] = slices.Contains(sel.PullRequests, number)
	}
	return in, nil
}

// BranchTest returns whether a branch is in the shard, and holds any of the selected
// contexts and none that is excluded. A branch can only be taken as a whole.
func (sel Selection) BranchTest(lump *status.Lump, selected []*status.Context) func(*workspace.Branch) bool {
	isSelected := make(map[*status.Context]bool, len(selected))
	for _, c := range selected {
		isSelected[c] = true
	}
	excluded := sel.excluded(lump)
	return func(branch *workspace.Branch) bool {
		on := lump.ContextsOn(branch)
		hasSelected := slices.ContainsFunc(on, func(c *status.Context) bool { return isSelected[c] })
		return hasSelected && sel.inShard(on[0]) && !slices.ContainsFunc(on, func(c *status.Context) bool { return excluded[c] })
	}
}
