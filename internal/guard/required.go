package guard

import (
	"slices"

	"github.com/lump/lump/steps"
)

type requiredKey struct{}

// Require notes that a check has passed because a file exists, so the context's
// commit should have that file too.
func Require(run *steps.Run, path string) {
	if required := Required(run); !slices.Contains(required, path) {
		run.SetValue(requiredKey{}, append(required, path))
	}
}

// Required returns the paths that were given to Require, until the run is closed.
func Required(run *steps.Run) []string {
	required, _ := run.Value(requiredKey{}).([]string)
	return required
}
