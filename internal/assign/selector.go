package assign

import "strconv"

// Selector is a name, a glob or a number of a Selection, which must match something.
type Selector struct{ Kind, Text string }

// The kinds of Selector, as a message names them.
const (
	OfContext = "context"
	OfBranch  = "branch"
	OfPull    = "pull request"
)

// Selectors returns all that the selection has.
func (sel Selection) Selectors() []Selector {
	var all []Selector
	for _, pattern := range sel.Contexts {
		all = append(all, Selector{OfContext, pattern})
	}
	for _, pattern := range sel.Branches {
		all = append(all, Selector{OfBranch, pattern})
	}
	for _, number := range sel.PullRequests {
		all = append(all, Selector{OfPull, strconv.Itoa(number)})
	}
	return all
}

// NoMatchError has the selectors of one kind that match nothing. Its message is about the first.
type NoMatchError struct {
	Selectors []Selector
	message   string
}

func (e *NoMatchError) Error() string { return e.message }
