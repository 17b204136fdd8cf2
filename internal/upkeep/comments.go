package upkeep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/markdown"
	"github.com/lump/lump/internal/pulls"
)

// With a personal token, lump and a reviewer are one account. So lump knows its own
// comments by their last line, which a forge does not show.
const (
	signatureStart = "<!-- lump: "
	signatureEnd   = " -->"
	answersWord    = "answers "
	closingWord    = "closing"
)

func sign(text, signature string) string {
	return text + "\n\n" + signatureStart + signature + signatureEnd
}

// signatureOf returns "" unless a comment is one of lump's, by an author who may be believed.
func signatureOf(settings Settings, comment pulls.Comment) string {
	if !comment.Author.IsLump && !settings.trusts(comment.Author) {
		return ""
	}
	body := strings.TrimSpace(comment.Body)
	rest, starts := strings.CutPrefix(body[strings.LastIndexByte(body, '\n')+1:], signatureStart)
	signature, ends := strings.CutSuffix(rest, signatureEnd)
	if !starts || !ends {
		return ""
	}
	return signature
}

// ClosingComment returns the comment that goes on a pull request that lump closes.
func ClosingComment(text string) string { return sign(markdown.Escape(text), closingWord) }

// HasClosingComment reports whether the last word on a pull request is a ClosingComment.
func HasClosingComment(pull *pulls.Details) bool {
	return len(pull.Comments) > 0 && signatureOf(Settings{}, pull.Comments[len(pull.Comments)-1]) == closingWord
}

// Reply is lump's answer to a comment.
type Reply struct {
	To pulls.Comment
	// Commit is the repair that dealt with it, and Files are those that it changed.
	// Commit is "" if nothing changed.
	Commit string
	Files  string
	// Words are the agent's, or "".
	Words string
}

// Body returns the reply as Markdown that mentions no one and triggers nothing. mask hides secrets.
func (r Reply) Body(mask func(string) string) string {
	const longestQuote = 200
	var parts []string
	if r.To.Thread == "" {
		// With no thread, only a quote shows what this is about.
		parts = append(parts, "> "+markdown.Escape(shorten(mask(visibleText(r.To.Body)), longestQuote)))
	}
	switch {
	case r.Commit == "":
		parts = append(parts, "lump's agent read this, and changed nothing.")
	case r.Files == "":
		parts = append(parts, fmt.Sprintf("lump's agent read this, and made the commit %.10s.", r.Commit))
	default:
		parts = append(parts, fmt.Sprintf("lump's agent read this, and changed %s in %.10s.", markdown.Escape(mask(r.Files)), r.Commit))
	}
	if r.Words != "" {
		parts = append(parts, "It says: "+markdown.Escape(mask(r.Words)))
	}
	return sign(strings.Join(parts, "\n\n"), answersWord+r.To.ID)
}

// shorten returns at most about limit bytes of a text, on one line.
func shorten(text string, limit int) string {
	text = markdown.OneLine(text)
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

type conversation struct {
	unanswered []pulls.Comment
	replies    []Reply
}

func readConversation(settings Settings, facts Facts, past history) conversation {
	var talk conversation
	if facts.Pull == nil {
		return talk
	}
	replied := map[string]bool{}
	for _, comment := range facts.Pull.Comments {
		if id, ok := strings.CutPrefix(signatureOf(settings, comment), answersWord); ok {
			replied[id] = true
		}
	}
	lumpWillAnswer := settings.Reviews && settings.HasAgent && past.used < settings.MaxRounds
	for _, comment := range facts.Pull.Comments {
		if !isFromReviewer(settings, comment) || replied[comment.ID] || past.replied[comment.ID] {
			continue
		}
		reply, dealtWith := replyTo(comment, facts, past)
		switch {
		case dealtWith:
			talk.replies = append(talk.replies, reply)
		case comment.Resolved || comment.Approves:
		case !lumpWillAnswer && approvedSince(comment, facts.Pull.Reviews):
		default:
			talk.unanswered = append(talk.unanswered, comment)
		}
	}
	return talk
}

// isFromReviewer reports whether a comment may reach an agent.
func isFromReviewer(settings Settings, comment pulls.Comment) bool {
	return settings.trusts(comment.Author) && signatureOf(settings, comment) == "" && visibleText(comment.Body) != ""
}

// approvedSince reports whether a comment's author has approved after writing it.
func approvedSince(comment pulls.Comment, reviews []pulls.Review) bool {
	return slices.ContainsFunc(reviews, func(review pulls.Review) bool {
		return review.Approves && review.Author.Login == comment.Author.Login && !review.At.Before(comment.At)
	})
}

// replyTo returns the reply to a comment, if a repair that reached the branch has dealt
// with it, or one that changed nothing.
func replyTo(comment pulls.Comment, facts Facts, past history) (Reply, bool) {
	for _, round := range past.rounds {
		said, read := round.Answers[comment.ID]
		if read && (round.changedNothing() || placeOf(facts.Branch, round.To) >= 0) {
			return Reply{To: comment, Commit: round.To, Files: round.Files, Words: said}, true
		}
	}
	for _, commit := range facts.Branch.Commits {
		if slices.Contains(trailers(commit, answersTrailer), comment.ID) {
			return Reply{To: comment, Commit: commit.ID}, true
		}
	}
	return Reply{}, false
}
