package worktree

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestAroundFindsWhatAPathWouldReplace(t *testing.T) {
	// The dot and the zero sort on either side of a slash.
	paths := rapid.StringMatching(`a[.0]?(/a[.0]?){0,2}`)
	rapid.Check(t, func(t *rapid.T) {
		committed := slices.Sorted(slices.Values(rapid.SliceOfDistinct(paths, rapid.ID).Draw(t, "committed")))
		file := paths.Draw(t, "file")
		var entries leftOut
		var want []string
		for _, path := range committed {
			entries = append(entries, leftOutEntry{path: path})
			if strings.HasPrefix(path+"/", file+"/") || strings.HasPrefix(file, path+"/") {
				want = append(want, path)
			}
		}
		if got := slices.Sorted(entries.around(file)); !slices.Equal(got, want) {
			t.Fatalf("around(%q) = %q, want %q", file, got, want)
		}
	})
}
