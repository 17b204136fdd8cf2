// Package words holds the turns of phrase that lump's messages share.
package words

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Count returns a number with its noun: "1 branch", "2 branches".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "ry"):
		return fmt.Sprintf("%d %sies", n, strings.TrimSuffix(noun, "y"))
	case strings.HasSuffix(noun, "ch"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Few returns the first few of a list, and how many more there are.
func Few(list []string) string {
	const shown = 5
	if len(list) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ", "), len(list)-shown)
	}
	return strings.Join(list, ", ")
}

// Suggest returns `; did you mean "x"?` for the known word that is nearest to
// a misspelt one, or "" when none is near.
func Suggest(word string, known []string) string {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	folded := fold.Replace(strings.ToLower(word[:min(len(word), 64)]))
	best := ""
	limit := min(len(folded)/3+1, 3)
	if len(folded) == 4 || len(folded) == 5 {
		limit = 2 // Two swapped letters are two edits.
	}
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(folded, fold.Replace(strings.ToLower(candidate)))
		if distance <= limit {
			best = candidate
			limit = distance - 1 // A later word must be nearer to win.
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
