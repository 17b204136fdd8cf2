package upkeep

// FirstFailing returns how many of a series of merges it takes to make a check fail.
// It is known to pass after good of them, and to fail after bad. passes runs the check
// after some number of merges.
func FirstFailing(good, bad int, passes func(merges int) (bool, error)) (int, error) {
	for bad-good > 1 {
		middle := (good + bad) / 2
		passed, err := passes(middle)
		switch {
		case err != nil:
			return 0, err
		case passed:
			good = middle
		default:
			bad = middle
		}
	}
	return bad, nil
}
