package forge

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

// finder is the part of a service that looks pull requests up. Each method returns only
// those that come from where the branches are, and passes over what does not exist.
type finder interface {
	// list returns one page, counted from 1: of the open ones, oldest first, or else of
	// all, the last changed first.
	list(ctx context.Context, onlyOpen bool, page int) (pullPage, error)
	// search returns at least those that changed after since and have text in their description.
	search(ctx context.Context, text string, since time.Time) ([]engine.PullRequest, error)
	byNumbers(ctx context.Context, numbers []int) ([]engine.PullRequest, error)
	byBranches(ctx context.Context, base string, branches []string) ([]engine.PullRequest, error)
}

// pullPage is a page of a list of pull requests.
type pullPage struct {
	own []engine.PullRequest
	// changed is when its last one changed, whoever's that is.
	changed time.Time
	// next is the number of the next page, or 0.
	next int
}

// searchLag is how long a forge's search may take to learn of a change.
const searchLag = 30 * time.Minute

// beforeLump is a time before any pull request of lump's.
var beforeLump = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// PullRequests implements engine.Forge. In a long history it finds only those whose
// description has a marker.
func (f *Forge) PullRequests(ctx context.Context, prefix string) ([]engine.PullRequest, error) {
	return f.FindPullRequests(ctx, pulls.Query{Prefix: prefix, Text: "LUMP:"})
}

// FindPullRequests returns, oldest first, at least those that the query matches. Its
// cost does not grow with the repository's history.
func (f *Forge) FindPullRequests(ctx context.Context, query pulls.Query) ([]engine.PullRequest, error) {
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	found := pullSet{}
	if err := f.find(ctx, query, found); err != nil {
		return nil, f.explain("list the pull requests", err)
	}
	var all []engine.PullRequest
	for _, number := range slices.Sorted(maps.Keys(found)) {
		if strings.HasPrefix(found[number].Branch, query.Prefix) {
			all = append(all, found[number])
		}
	}
	return all, nil
}

func (f *Forge) find(ctx context.Context, query pulls.Query, found pullSet) error {
	sawAll, err := f.findChanged(ctx, query, found)
	if err != nil || sawAll {
		return err
	}
	numbers := slices.DeleteFunc(slices.Clone(query.Numbers), func(number int) bool { return found[number].Number != 0 })
	if err := found.add(f.service.byNumbers(ctx, numbers)); err != nil {
		return err
	}
	return found.add(f.service.byBranches(ctx, query.Base, found.withoutOpenPull(query.Branches)))
}

// findChanged adds those that changed after query.Since, and reports whether it saw every
// pull request of the repository. The list has the latest changes, which the search may
// lack, and the search reaches back for years at the cost of a request.
func (f *Forge) findChanged(ctx context.Context, query pulls.Query, found pullSet) (sawAll bool, err error) {
	since := slices.MaxFunc([]time.Time{query.Since, beforeLump}, time.Time.Compare)
	for number := 1; ; {
		page, err := f.listPage(ctx, false, number)
		if err := found.add(page.own, err); err != nil {
			return false, err
		}
		switch {
		case page.next <= number:
			return true, nil
		case page.changed.Before(since):
			return false, nil
		case time.Since(page.changed) > searchLag:
			return false, found.add(f.service.search(ctx, query.Text, since))
		}
		number = page.next
	}
}

// PullRequest returns one as it is now.
func (f *Forge) PullRequest(ctx context.Context, number int) (engine.PullRequest, error) {
	if err := f.connect(ctx); err != nil {
		return engine.PullRequest{}, err
	}
	pr, err := f.service.get(ctx, number)
	if err != nil {
		return pr, f.explain("read a pull request", err)
	}
	return pr, nil
}

// OpenPullRequests returns the open ones that come from where git pushes to.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]engine.PullRequest, error) {
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	var all []engine.PullRequest
	for number := 1; ; {
		page, err := f.listPage(ctx, true, number)
		if err != nil {
			return nil, f.explain("list the pull requests", err)
		}
		all = append(all, page.own...)
		if page.next <= number {
			return all, nil
		}
		number = page.next
	}
}

// listPage waits out the moment after a repository's first push. Gitea takes it for
// empty until it has dealt with the push in the background, and until then answers
// 404 for its pull requests.
func (f *Forge) listPage(ctx context.Context, onlyOpen bool, number int) (pullPage, error) {
	for try := 1; ; try++ {
		page, err := f.service.list(ctx, onlyOpen, number)
		if !hasStatus(err, http.StatusNotFound) || try == maxTries {
			return page, err
		}
		if _, missing := f.service.repository(ctx, f.address.path); missing != nil {
			return page, err
		}
		if err := f.config.Servers.sleep(ctx, time.Duration(try)*time.Second); err != nil {
			return page, err
		}
	}
}

// pullSet has pull requests by their numbers.
type pullSet map[int]engine.PullRequest

// add takes the results of a look-up, and returns its error.
func (s pullSet) add(some []engine.PullRequest, err error) error {
	for _, pr := range some {
		s[pr.Number] = pr
	}
	return err
}

func (s pullSet) withoutOpenPull(branches []string) []string {
	hasOpen := map[string]bool{}
	for _, pr := range s {
		if pr.State == engine.PullRequestOpen {
			hasOpen[pr.Branch] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(branches), func(branch string) bool { return hasOpen[branch] })
}
