package workspace

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// change is one piece of work that a message of the base branch tells of. Most
// messages tell of one. That of a squash lists the commits that went into it, and
// each of those is a change too, since one of them may revert another.
type change struct {
	// age is that of the commit whose message this is in.
	age int
	// isWhole is set for the change at the top of a message, which stands for the commit.
	isWhole bool
	// id is that of a squashed commit, if the message gives it.
	id string
	// subject is without the number of a pull request that a forge appends.
	subject string
	// request is the number of the pull request that the commit merged, or "".
	request string
	markers []Marker

	// reverts has what the message says of the changes that this one undoes.
	reverts revertClues
	// undone is set if a revert of this change alone stands.
	undone bool
}

// revertClues are the ways in which a revert names its target, the surest first.
type revertClues struct {
	// ids are those of commits, perhaps shortened.
	ids     []string
	request string
	subject string
	quotes  []quote
}

// quote is a marker, by Marker.Short, inside the subject of a revert. Its depth is
// 1 in a revert of the marker's commit, 2 in a revert of that revert, and so on.
type quote struct {
	marker Marker
	depth  int
}

func (r revertClues) exist() bool {
	return len(r.ids)+len(r.quotes) > 0 || r.request != "" || r.subject != ""
}

// mentions reports whether the change has a marker at a depth, where 0 is not quoted.
func (c *change) mentions(q quote) bool {
	if q.depth > 0 {
		return slices.Contains(c.reverts.quotes, q)
	}
	return slices.ContainsFunc(c.markers, func(m Marker) bool { return m.Short() == q.marker })
}

var (
	revertsCommit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`This reverts (?:merge )?commit ([0-9a-f]{7,64})`)
	})
	// GitLab's button writes the first form, and GitHub's the second.
	revertsRequest = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\s*(?:This reverts merge request \S*!|Reverts \S*#)(\d+)`)
	})
	// A conventional commit of the type "revert" lists its targets in a footer.
	conventionalRevert = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[Rr]evert(?:\([^)]*\))?!?: +`) })
	refsFooter         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*Refs?: (.*)`) })
	commitID           = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[0-9a-f]{7,64}\b`) })
)

// gitSquashHeading comes before the log that `git merge --squash` writes, which
// has the newest commit first. Forges, and `git rebase -i`, put the oldest first.
const gitSquashHeading = "Squashed commit of the following:"

// parseChanges returns the changes that a message tells of, newest first. The one
// for the whole commit is last: its subject may repeat a marker that a later
// commit in the squash reverted.
func parseChanges(message string) []change {
	var texts []string
	if strings.Contains(message, gitSquashHeading) {
		texts = splitMessage(message, func(_, line string) bool { return strings.HasPrefix(line, "commit ") })
		texts = append(texts[1:], texts[0])
	} else {
		texts = splitMessage(message, startsSquashedCommit)
		slices.Reverse(texts)
	}
	isConventional := conventionalRevert().MatchString(message)
	changes := make([]change, len(texts))
	for i, text := range texts {
		changes[i] = parseChange(text, isConventional)
	}
	whole := &changes[len(changes)-1]
	whole.isWhole = true
	whole.request = strings.Clone(mergedRequest(message))
	return changes
}

// splitMessage cuts a message before each line, other than the first, that starts
// a part. starts also gets the text of the part so far.
func splitMessage(message string, starts func(before, line string) bool) []string {
	var parts []string
	from, at := 0, 0
	for line := range strings.Lines(message) {
		if at > 0 && starts(message[from:at], line) {
			parts = append(parts, message[from:at])
			from = at
		}
		at += len(line)
	}
	return append(parts, message[from:])
}

// startsSquashedCommit recognises the bullet that a forge puts before each commit.
// A rebase only joins the messages, so there a new one is known by following a
// marker commit's trailers, or by being a revert.
func startsSquashedCommit(before, line string) bool {
	if strings.HasPrefix(line, "* ") {
		return true
	}
	paragraphs, afterBlank := strings.CutSuffix(before, "\n\n")
	if !afterBlank {
		return false
	}
	last := paragraphs[strings.LastIndex(paragraphs, "\n\n")+1:]
	return strings.Contains(last, treeTrailer) || revertedSubject(subjectOf(line)) != ""
}

// parseChange reads one part of a message. inRevert is set if the message as a
// whole is a conventional revert, whose footer may come after a list.
func parseChange(text string, inRevert bool) change {
	var c change
	if rest, ok := strings.CutPrefix(text, "commit "); ok {
		c.id = strings.Clone(leading(rest, ""))
		_, text, _ = strings.Cut(rest, "\n\n")
	}
	// Everything that is kept is cloned, or it would keep all of the message in memory.
	c.subject = strings.Clone(subjectOf(text))
	scanMarkers(text, func(m Marker, depth int) {
		m = Marker{Lump: strings.Clone(m.Lump), Context: strings.Clone(m.Context)}
		if depth == 0 {
			c.markers = append(c.markers, m)
		} else {
			c.reverts.quotes = append(c.reverts.quotes, quote{m.Short(), depth})
		}
	})

	c.reverts.subject = revertedSubject(c.subject)
	if !inRevert && !strings.Contains(text, "evert") {
		return c
	}
	for _, match := range revertsCommit().FindAllStringSubmatch(text, -1) {
		c.reverts.ids = append(c.reverts.ids, match[1])
	}
	if inRevert || conventionalRevert().MatchString(c.subject) {
		for _, footer := range refsFooter().FindAllStringSubmatch(text, -1) {
			c.reverts.ids = append(c.reverts.ids, commitID().FindAllString(footer[1], -1)...)
		}
	}
	if match := revertsRequest().FindStringSubmatch(text); match != nil {
		c.reverts.request = match[1]
	}
	return c
}

// subjectOf returns the first line of a message, without a bullet or the number of
// a pull request.
func subjectOf(text string) string {
	subject, _ := cutRequest(firstLine(text))
	return subject
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimPrefix(strings.TrimSpace(line), "* ")
}

// cutRequest splits a subject such as "Title (#12)", as forges give a squash.
func cutRequest(subject string) (title, number string) {
	at := strings.LastIndex(subject, " (#")
	if at < 0 {
		return subject, ""
	}
	number, closed := strings.CutSuffix(subject[at+len(" (#"):], ")")
	if !closed || number == "" || number != leadingDigits(number) {
		return subject, ""
	}
	return subject[:at], number
}

func leadingDigits(text string) string {
	return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))]
}

// mergedRequest returns the number of the pull request that a message says it merges, or "".
func mergedRequest(message string) string {
	if rest, ok := strings.CutPrefix(message, "Merge pull request #"); ok {
		return leadingDigits(rest)
	}
	if _, rest, ok := strings.Cut(message, "\nSee merge request "); ok {
		_, number, _ := strings.Cut(firstLine(rest), "!")
		return leadingDigits(number)
	}
	_, number := cutRequest(firstLine(message))
	return number
}

// revertedSubject returns the subject of the commit that a subject says it
// reverts, or "".
func revertedSubject(subject string) string {
	if !strings.HasPrefix(subject, "Re") && !strings.HasPrefix(subject, "re") {
		return ""
	}
	if prefix := conventionalRevert().FindString(subject); prefix != "" {
		rest := subject[len(prefix):]
		if strings.HasPrefix(rest, `"`) {
			rest = quotedText(rest)
		}
		return subjectOf(rest)
	}
	switch {
	case strings.HasPrefix(subject, `Revert "`):
		return subjectOf(quotedText(subject))
	case strings.HasPrefix(subject, `Reapply "`):
		// This is how git words the revert of a revert.
		return `Revert "` + quotedText(subject) + `"`
	}
	return ""
}

// quotedText returns what stands between the first and the last double quote.
func quotedText(text string) string {
	_, text, _ = strings.Cut(text, `"`)
	if end := strings.LastIndexByte(text, '"'); end >= 0 {
		return text[:end]
	}
	return text
}

// quoteDepth counts the reverts that the start of a line, up to a marker, speaks of.
func quoteDepth(start string) int {
	if start == "" {
		return 0
	}
	depth := strings.Count(start, `Revert "`) + 2*strings.Count(start, `Reapply "`)
	// With --reference, git names the target as "ID (subject, date)".
	if _, reference, ok := strings.Cut(start, "This reverts commit "); ok && strings.Contains(reference, " (") {
		depth++
		_, start, _ = strings.Cut(reference, " (")
	}
	rest := strings.TrimLeft(start, " \t*")
	for {
		rest = strings.TrimPrefix(strings.TrimPrefix(rest, `Revert "`), `Reapply "`)
		prefix := conventionalRevert().FindString(rest)
		if prefix == "" {
			return depth
		}
		depth++
		rest = strings.TrimPrefix(rest[len(prefix):], `"`)
	}
}

// namesMainline reports whether a line is the one in which `git revert --reference`
// of a merge gives the subject of the merge's first parent. That commit is neither
// reverted nor made anew, so a marker in its subject means nothing.
func namesMainline(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), "changes made to ")
}
