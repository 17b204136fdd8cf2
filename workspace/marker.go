package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"
)

// Marker says that a lump has done a context.
type Marker struct {
	Lump, Context string
}

const (
	markerStart = "LUMP: "
	markerJoin  = " - "
	// longestTrailer is what commit message linters commonly allow.
	longestTrailer = 72

	treeTrailer      = "Lump-Tree: "
	redoTrailer      = "Lump-Redo: "
	versionTrailer   = "Lump-Version: "
	variablesTrailer = "Lump-Variables: "
)

func (m Marker) String() string { return markerStart + m.Lump + markerJoin + m.Context }

// Short returns the marker as it stands in a trailer: a long context's name gives
// way to "~" and its hash. Both spellings of a marker have the same Short.
func (m Marker) Short() Marker {
	length := len(markerStart) + len(m.Lump) + len(markerJoin) + len(m.Context)
	if length > longestTrailer && !strings.HasPrefix(m.Context, "~") {
		m.Context = "~" + digest(m.Context)
	}
	return m
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// ParseMarkers returns the markers anywhere in a message, but not those that a
// revert quotes from the commit it undoes.
func ParseMarkers(message string) []Marker {
	var markers []Marker
	seen := map[Marker]bool{}
	scanMarkers(message, func(m Marker, quoted int) {
		if short := m.Short(); quoted == 0 && !seen[short] {
			seen[short] = true
			markers = append(markers, m)
		}
	})
	return markers
}

// scanMarkers calls each for every marker, with how many reverts quote it.
func scanMarkers(message string, each func(m Marker, quoted int)) {
	for line := range strings.Lines(message) {
		if namesMainline(line) {
			continue
		}
		quoted := 0
		for rest := line; ; {
			before, after, found := strings.Cut(rest, markerStart)
			if !found {
				break
			}
			rest = after
			quoted += quoteDepth(before)
			if before != "" && isAlphanumeric(before[len(before)-1]) {
				continue
			}
			lump := leading(rest, "_.-")
			tail, joined := strings.CutPrefix(rest[len(lump):], markerJoin)
			name := leading(tail, "_./@+-%")
			if hash, hashed := strings.CutPrefix(tail, "~"); hashed && len(leading(hash, "")) == 12 {
				name = tail[:13]
			}
			if lump != "" && joined && name != "" {
				each(Marker{Lump: lump, Context: name}, quoted)
			}
		}
	}
}

// leading returns the longest start of text that has only letters, digits and the bytes in also.
func leading(text, also string) string {
	for i := range len(text) {
		if !isAlphanumeric(text[i]) && strings.IndexByte(also, text[i]) < 0 {
			return text[:i]
		}
	}
	return text
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// Defuse keeps users' text from being read as a marker. It puts a no-break
// space in place of a space, so the text looks the same.
func Defuse(text string) string { return strings.ReplaceAll(text, markerStart, "LUMP:\u00a0") }

// Message is what a marker commit says.
type Message struct {
	// Without a Marker, the commit says only Text.
	Marker Marker
	// Text, if set, is the user's message, and the marker is its trailer.
	Text string
	// Redo marks work that replaces earlier work: it is RedoNew, or the tip of the
	// remote branch that the push may overwrite.
	Redo string
	// Version, if set, is one word that stands for the steps which made the edits.
	Version string
	// Variables, if set, is one word that stands for those which the steps had.
	Variables string
}

// RedoNew is Message.Redo for a redo that overwrites no branch.
const RedoNew = "new"

var defuseTrailers = strings.NewReplacer(
	treeTrailer, "Lump-Tree:\u00a0",
	redoTrailer, "Lump-Redo:\u00a0",
	versionTrailer, "Lump-Version:\u00a0",
	variablesTrailer, "Lump-Variables:\u00a0",
)

var endsInTrailers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n\n([\w-]+: .*\n)+$`) })

func (m Message) render(tree string) string {
	text := m.Marker.String() + "\n\n"
	own := strings.ReplaceAll(m.Text, "\x00", "")
	own = strings.TrimSpace(defuseTrailers.Replace(Defuse(own)))
	if m.Marker == (Marker{}) {
		return own + "\n"
	}
	if own != "" {
		text = own + "\n"
		if !endsInTrailers().MatchString(text) {
			text += "\n"
		}
		text += m.Marker.Short().String() + "\n"
	}
	text += treeTrailer + tree + "\n"
	if m.Version != "" {
		text += versionTrailer + m.Version + "\n"
	}
	if m.Variables != "" {
		text += variablesTrailer + m.Variables + "\n"
	}
	if m.Redo != "" {
		text += redoTrailer + m.Redo + "\n"
	}
	return text
}

// trailer returns the last value of a trailer, given with its colon and space.
func trailer(message, name string) string {
	at := strings.LastIndex(message, "\n"+name)
	if at < 0 {
		return ""
	}
	value, _, _ := strings.Cut(message[at+1+len(name):], "\n")
	return strings.TrimSpace(value)
}

// withTree returns a marker commit's message for another tree.
func withTree(message, tree string) string {
	return strings.Replace(message, "\n"+treeTrailer+trailer(message, treeTrailer), "\n"+treeTrailer+tree, 1)
}
