package forge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge/forgetest"
	"github.com/lump/lump/internal/pulls"
)

const markerText = "LUMP: x - "

// openFour leaves a merged pull request whose branch is gone, a closed one and an open
// one of the same branch, and an open one of another lump.
func (h *hosted) openFour() {
	for _, name := range []string{"a", "b", "c"} {
		h.push("main", "lump/"+name, name)
	}
	h.server.Do("open", "lump/a", "main", markerText+"a")
	h.server.Do("squash", 1, "Reworded")
	h.server.Do("open", "lump/b", "main", "no marker")
	h.server.Do("close", 2)
	h.server.Do("open", "lump/b", "main", "no marker")
	h.server.Do("open", "lump/c", "main", "LUMP: other - c")
}

func states(list []engine.PullRequest) string {
	var lines []string
	for _, pr := range list {
		lines = append(lines, fmt.Sprint(pr.Number, " ", pr.Branch, " ", pr.State))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func testLookUps(t *testing.T, h *hosted) {
	h.openFour()
	s := h.forge.service
	found, err := s.byNumbers(t.Context(), []int{1, 3, 99})
	must(t, err)
	equal(t, "1 lump/a merged; 3 lump/b open", states(found))

	found, err = s.byBranches(t.Context(), "main", []string{"lump/a", "lump/b", "lump/none"})
	must(t, err)
	contains(t, states(found), "1 lump/a merged; 2 lump/b closed; 3 lump/b open")

	found, err = s.search(t.Context(), markerText, beforeLump)
	must(t, err)
	equal(t, "1 lump/a merged", states(found))
	h.git("fetch")
	equal(t, h.git("rev-parse", "origin/main"), found[0].MergeCommit)
	found, err = s.search(t.Context(), markerText, time.Now().Add(time.Hour))
	must(t, err)
	equal(t, "", states(found))
}

func TestFindBehindALongHistory(t *testing.T) {
	for _, kind := range forgetest.Kinds() {
		t.Run(kind, func(t *testing.T) {
			h := host(t, kind)
			h.openFour()
			h.server.Do("history", 5000)
			h.server.Do("page-size", 50)
			for _, tc := range []struct {
				query pulls.Query
				want  string
			}{
				{pulls.Query{Since: time.Now()}, ""},
				{pulls.Query{}, "1 lump/a merged"},
				{pulls.Query{Since: time.Now().Add(-24 * time.Hour), Numbers: []int{2}}, "2 lump/b closed"},
				{pulls.Query{Since: time.Now(), Base: "main", Branches: []string{"lump/c"}}, "4 lump/c open"},
			} {
				tc.query.Prefix = "lump/"
				tc.query.Text = markerText
				h.server.Do("requests")
				found, err := h.forge.FindPullRequests(t.Context(), tc.query)
				must(t, err)
				equal(t, tc.want, states(found))
				if requests, _ := strconv.Atoi(strings.TrimSpace(h.server.Do("requests"))); requests > 3 {
					t.Errorf("%+v took %d requests", tc.query, requests)
				}
			}
		})
	}
}

func TestGitHubInspectsInBatches(t *testing.T) {
	h := host(t, "github")
	h.push("main", "lump/0", "a")
	push := []string{"push", "origin"}
	numbers := []int{1}
	for i := 1; i < 100; i++ {
		push = append(push, fmt.Sprint("HEAD:refs/heads/lump/", i))
		numbers = append(numbers, i+1)
	}
	h.git(push...)
	h.server.Do("open-all", "main")
	h.server.Do("check", 1, "build", "failed", "log")
	h.server.Do("approve", 1, "writer")
	h.server.Do("comment-on", 100, "outsider", "a:1", "hello")
	h.server.Do("history", 99_900)
	h.server.Do("page-size", 100)
	h.server.Do("requests")

	found, err := h.forge.FindPullRequests(t.Context(), pulls.Query{Prefix: "lump/", Text: markerText, Numbers: numbers})
	must(t, err)
	details, err := h.forge.Inspect(t.Context(), numbers)
	must(t, err)
	equal(t, 100, len(found))
	equal(t, []string{"build failed"}, checkLines(details[99].Checks))
	equal(t, []string{"{outsider false false} a:1 resolved=false hello"}, commentLines(details[99].Comments))
	// The list, the search, the numbers, four batches of details, and the authors' rights.
	equal(t, "8\n", h.server.Do("requests"))
}
