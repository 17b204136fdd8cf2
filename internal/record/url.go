package record

import (
	"bytes"
	"iter"
)

// An authority is the part of a URL that follows "://": user:password@host:port.
// longestAuthority leaves room for a signed token, and bounds what a stream holds back.
const longestAuthority = 8 << 10

var schemeEnd = []byte("://")

// authorityEnd returns where the authority ends that begins at start.
func authorityEnd(text []byte, start int) int {
	window := text[start:min(len(text), start+longestAuthority)]
	if length := bytes.IndexAny(window, "/ \t\r\n\"<>"); length >= 0 {
		return start + length
	}
	return start + len(window)
}

// urlPasswords yields the start and the end of each password of a URL in text.
func urlPasswords(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for from := 0; ; {
			i := bytes.Index(text[from:], schemeEnd)
			if i < 0 {
				return
			}
			from += i + len(schemeEnd)
			authority := text[from:authorityEnd(text, from)]
			// People leave an "@" in a name or a password unescaped, so the last one counts.
			colon, at := bytes.IndexByte(authority, ':'), bytes.LastIndexByte(authority, '@')
			if colon >= 0 && colon+1 < at && !yield(from+colon+1, from+at) {
				return
			}
		}
	}
}

func hideURLPasswords(text []byte) []byte {
	var hidden []byte
	copied := 0
	for start, end := range urlPasswords(text) {
		hidden = append(hidden, text[copied:start]...)
		hidden = append(hidden, masked...)
		copied = end
	}
	if hidden == nil {
		return text
	}
	return append(hidden, text[copied:]...)
}

// cutOutsideURL moves a cut in a stream back to the start of "://", if it would
// part an authority or come before the rest of one has arrived.
func cutOutsideURL(text []byte, cut int) int {
	if cut == len(text) {
		for length := 1; length < len(schemeEnd); length++ {
			if bytes.HasSuffix(text, schemeEnd[:length]) {
				return cut - length
			}
		}
	}
	// No authority that starts further back can reach the cut.
	from := max(0, cut-longestAuthority-len(schemeEnd))
	near := text[from:min(len(text), cut+len(schemeEnd)-1)]
	// Contains is many times faster than LastIndex, and most output has no URL.
	if !bytes.Contains(near, schemeEnd) {
		return cut
	}
	start := from + bytes.LastIndex(near, schemeEnd)
	if end := authorityEnd(text, start+len(schemeEnd)); end > cut || end == len(text) {
		return start
	}
	return cut
}
