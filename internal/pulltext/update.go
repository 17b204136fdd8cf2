package pulltext

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/workspace"
)

// seal ends lump's part of a body, as a comment that a forge does not show. It names the
// commit that the text is about, and tells whether a person has changed the title or the prose.
type seal struct{ head, title, prose string }

func (s seal) String() string {
	return fmt.Sprintf("<!-- lump wrote this for %s title:%s prose:%s -->\n", s.head, s.title, s.prose)
}

type bodyPatterns struct {
	// body matches the prose, the account after its intro, the seal, and what follows.
	body *regexp.Regexp
	// unsealedVerify is a claim of versions that wrote no seal, and named no commit.
	unsealedVerify *regexp.Regexp
	draft          *regexp.Regexp
}

var patterns = sync.OnceValue(func() bodyPatterns {
	return bodyPatterns{
		body: regexp.MustCompile("(?s)^(.*?)The lump `[^`]+` made this change, [^\n]*\n(?:\nThe lump's `verify` passed on commit \\w+\\.\n)?(.*)\n" + regexp.QuoteMeta(markersStart) +
			"```text\n.*?\n```(?:\n\nand \\d+ more\\.)?(?:\\s*<!-- lump wrote this for (\\w*) title:(\\w+) prose:(\\w+) -->)?(.*)$"),
		unsealedVerify: regexp.MustCompile("(\n### Checks that passed\n\n)?\nThe lump's `verify` passed on the final tree.\n"),
		draft:          regexp.MustCompile(`(?i)^(WIP:|Draft:|\[WIP\]|\[Draft\]|\(Draft\))`),
	}
})

// fingerprint passes over what a forge changes in a text: white space, the sign of a
// draft, and the end of a long title.
func fingerprint(text string, size int) string {
	text = cut(markdown.OneLine(patterns().draft.ReplaceAllString(text, "")), size)
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text)))
}

// body is a description in its parts.
type body struct {
	// prose is the user's text above lump's, and after what people have added below.
	prose, after string
	// work is the part of the account that comes from a clone's records.
	work string
	seal seal
}

// parse takes a body in which lump's part is not to be found for prose.
func parse(text string) body {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	found := patterns().body.FindStringSubmatch(text)
	if found == nil {
		return body{prose: text}
	}
	return body{
		prose: found[1],
		work:  patterns().unsealedVerify.ReplaceAllString(found[2], ""),
		seal:  seal{head: found[3], title: found[4], prose: found[5]},
		after: found[6],
	}
}

// HeadOf returns the commit that a body was written for, or "" if it does not tell.
func HeadOf(text string) string { return parse(text).seal.head }

// Update returns the title and the body of an open pull request for its branch as it is
// now. It keeps what people have written. It also keeps the account of the work, unless
// this clone has the record of a commit on the branch. The title is "" if it is to stay.
func Update(settings Settings, facts Facts, now Text) (Text, error) {
	old := parse(now.Body)
	if old.seal.head == facts.Head {
		return Text{Body: now.Body}, nil
	}
	text, fresh, err := write(settings, facts)
	if old.seal.prose != fingerprint(old.prose, longestProse) {
		// A marker in people's text would outlast its commit, and finish a context that is not merged.
		fresh.prose = workspace.Defuse(old.prose)
	}
	if !slices.ContainsFunc(facts.Parts, Part.isRecorded) {
		fresh.work = old.work
	}
	fresh.after = workspace.Defuse(old.after)

	isGone := func(m workspace.Marker) bool {
		return !slices.ContainsFunc(facts.Parts, func(p Part) bool { return p.Marker.Short() == m.Short() })
	}
	isEdited := old.seal.title != fingerprint(now.Title, longestTitle)
	if isEdited && !slices.ContainsFunc(workspace.ParseMarkers(now.Title), isGone) {
		text.Title = ""
	}
	text.Body, text.Incomplete = fresh.render(facts)
	return text, err
}
