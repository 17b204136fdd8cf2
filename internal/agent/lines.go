package agent

import (
	"bytes"
	"fmt"
)

const (
	// maxString bounds one JSON string of an event, such as a tool's output.
	maxString = 512 << 10
	// maxLine bounds an event after its strings are shortened.
	maxLine = 4 << 20
	// maxStructure bounds the bytes of an event outside its strings. Decoded, each
	// "{}," of a list grows to a whole struct.
	maxStructure = 64 << 10
)

// lineWriter splits a stream of JSON lines in bounded memory. It shortens long
// strings as they pass, so that even a huge event still parses and the usage
// or error beside a huge answer is not lost.
type lineWriter struct {
	emit func(line []byte)

	line      []byte
	structure int // bytes of the line outside strings
	inString  bool
	escape    int // bytes left in the current escape sequence, or afterBackslash
	length    int // bytes kept of the current string
	dropped   int // bytes dropped from it
}

const afterBackslash = -1

func (w *lineWriter) Write(p []byte) (int, error) {
	for i := 0; i < len(p); i++ {
		if w.inString && w.escape == 0 {
			i += w.ordinaryBytes(p[i:])
			if i == len(p) {
				break
			}
		}
		switch c := p[i]; {
		case c == '\n':
			w.flush()
		case w.inString:
			w.stringByte(c)
		default:
			w.inString = c == '"'
			w.length = 0
			w.structure++
			w.keep(c)
		}
	}
	return len(p), nil
}

// ordinaryBytes takes the part of a string up to the next byte with a meaning, and returns its length.
func (w *lineWriter) ordinaryBytes(p []byte) int {
	n := bytes.IndexAny(p, "\"\\\n")
	if n < 0 {
		n = len(p)
	}
	kept := min(n, max(0, maxString-w.length))
	w.keep(p[:kept]...)
	w.length += kept
	w.dropped += n - kept
	return n
}

func (w *lineWriter) stringByte(c byte) {
	whole := w.escape == 0 // no escape sequence is under way, so the string may be cut here
	switch {
	case whole && c == '"':
		if w.dropped > 0 {
			w.keep(fmt.Appendf(nil, " [%d more bytes in the log]", w.dropped)...)
		}
		w.inString = false
		w.dropped = 0
		w.keep(c)
		return
	case whole && c == '\\':
		w.escape = afterBackslash
	case w.escape == afterBackslash && c == 'u':
		w.escape = 4
	case w.escape == afterBackslash:
		w.escape = 0
	case !whole:
		w.escape--
	}
	if w.dropped > 0 || whole && w.length >= maxString {
		w.dropped++
		return
	}
	w.length++
	w.keep(c)
}

// keep adds to the line. A line that overflows is no longer JSON, and is skipped as such.
func (w *lineWriter) keep(p ...byte) {
	if len(w.line) < maxLine && w.structure <= maxStructure {
		w.line = append(w.line, p...)
	}
}

// flush ends the current line.
func (w *lineWriter) flush() {
	if len(w.line) > 0 {
		w.emit(w.line)
	}
	*w = lineWriter{emit: w.emit, line: w.line[:0]}
}
