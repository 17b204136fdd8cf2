package rows

import (
	"math"
	"regexp"
	"strconv"
	"sync"
)

// priorityWords are those of the common issue trackers, as fold spells them. The
// middle one is 0, like a row with no priority.
var priorityWords = map[string]float64{
	"blocker": -3, "immediate": -3, "showstopper": -3,
	"highest": -2, "critical": -2, "urgent": -2,
	"high": -1, "major": -1,
	"medium": 0, "normal": 0, "none": 0, "nopriority": 0,
	"low": 1, "minor": 1,
	"lowest": 2, "trivial": 2,
}

// numberedPriority matches "P1", "2 - High" and "P3: Low".
var numberedPriority = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[Pp]?(\d+)(?:$|[\s:.–-]+\pL)`) })

func parsePriority(text string) (priority float64, ok bool) {
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number, !math.IsNaN(number)
	}
	if match := numberedPriority().FindStringSubmatch(text); match != nil {
		number, err := strconv.ParseFloat(match[1], 64)
		return number, err == nil
	}
	priority, ok = priorityWords[fold(text)]
	return priority, ok
}
