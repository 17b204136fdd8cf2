package ui

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/document"
)

// Actions is the log of a GitHub Actions job. Its runner obeys commands that it
// finds on either stream, so only Actions may write one. A nil *Actions does nothing.
type Actions struct {
	log *inertWriter

	// mu guards written.
	mu sync.Mutex
	// written counts the annotations of each level.
	written map[string]int
}

// NewActions returns the log, and the streams to use from now on in place of
// those given. Annotations go to stderr, which leaves stdout to the results.
func NewActions(stdout, stderr io.Writer) (_ *Actions, newStdout, newStderr io.Writer) {
	a := &Actions{log: &inertWriter{out: stderr}, written: map[string]int{}}
	if file, ok := stdout.(*os.File); ok {
		// The runner does not read what goes to a file.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return a, stdout, a.log
		}
	}
	return a, &inertWriter{out: stdout}, a.log
}

// Observe annotates the job with a run's failures and warnings.
func (a *Actions) Observe(e engine.Event) {
	e = withRepoInNames(e)
	text := strings.TrimSpace(e.Message + "\n" + e.Output)
	switch {
	case e.Kind == engine.ContextFinished && e.Status == engine.Failed:
		a.annotate("error", text, "title", fmt.Sprintf("%s: %s failed", e.Lump, e.Context))
	case e.Kind == engine.BranchFinished && e.Message != "":
		a.annotate("error", text, "title", fmt.Sprintf("%s: branch %s failed", e.Lump, e.Branch))
	case e.Kind == engine.BranchKeptUp && e.Upkeep.Error != "":
		a.annotate("error", e.Upkeep.Error, "title", fmt.Sprintf("%s: failed to %s %s", e.Lump, e.Upkeep.Action, e.Upkeep.Branch))
	case e.Kind == engine.Warning:
		a.annotate("warning", join(cmp.Or(e.Context, e.Repo), text), "title", e.Lump)
	case e.Kind == engine.RunFinished && e.Summary.Stopped != "":
		a.annotate("notice", e.Summary.Stopped, "title", e.Summary.Lump+" stopped")
	}
}

// Fail annotates the job with the error that ends it: at their lines, if it
// consists of mistakes in files.
func (a *Actions) Fail(err error, mistakes document.Errors) {
	if len(mistakes) == 0 {
		a.annotate("error", err.Error(), "title", "lump")
	}
	for _, m := range mistakes {
		properties := []string{"title", "lump"}
		if m.Pos.Source != nil {
			properties = append(properties, "file", m.Pos.Source.Name, "line", fmt.Sprint(max(1, m.Pos.Line)), "col", fmt.Sprint(max(1, m.Pos.Column)))
		}
		a.annotate("error", m.Message, properties...)
	}
}

// mostAnnotations is how many of one level GitHub shows for a step.
const mostAnnotations = 10

// annotate writes one command. properties are names and values in turn.
func (a *Actions) annotate(level, text string, properties ...string) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.written[level]++
	if a.written[level] > mostAnnotations {
		return
	}
	escape := func(text string, more ...string) string {
		return strings.NewReplacer(append(more, "%", "%25", "\n", "%0A")...).Replace(Printable(text))
	}
	var pairs []string
	for i := 0; i < len(properties); i += 2 {
		pairs = append(pairs, properties[i]+"="+escape(properties[i+1], ":", "%3A", ",", "%2C"))
	}
	a.log.command(fmt.Sprintf("::%s %s::%s\n", level, strings.Join(pairs, ","), escape(text)))
}

// inertWriter breaks up what the runner would take for a command: "::" at the start
// of a line, and "##[" anywhere. The runner's search skips invisible characters,
// so only printable ASCII counts as a break. JSON keeps its meaning.
type inertWriter struct {
	// mu guards the fields below.
	mu   sync.Mutex
	out  io.Writer
	line lineState
}

// lineState is what an inertWriter knows of the line so far.
type lineState struct {
	begun bool
	// leadingColon is set if the line starts with a colon, after any blanks.
	leadingColon bool
	// pastStart is set once the line can no longer start with "::".
	pastStart bool
	// hashes is how many "#" the line ends with.
	hashes int
}

// appendByte appends c to text, in a harmless form if it would complete a command.
func (l *lineState) appendByte(text []byte, c byte) []byte {
	l.begun = true
	switch {
	case c == '\n' || c == '\r':
		*l = lineState{}
	case c < ' ' || c > '~':
	case c == ' ':
		l.pastStart = l.pastStart || l.leadingColon
		l.hashes = 0
	case c == ':' && !l.pastStart && l.leadingColon:
		l.pastStart = true
		return append(text, " :"...)
	case c == ':' && !l.pastStart:
		l.leadingColon = true
	case c == '#':
		l.pastStart = true
		l.hashes++
	case c == '[' && l.hashes >= 2:
		l.hashes = 0
		return append(text, `\u005b`...)
	default:
		l.pastStart = true
		l.hashes = 0
	}
	return append(text, c)
}

func (w *inertWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := make([]byte, 0, len(p))
	for _, c := range p {
		text = w.line.appendByte(text, c)
	}
	if _, err := w.out.Write(text); err != nil {
		return 0, err
	}
	return len(p), nil
}

// command writes a line as it is.
func (w *inertWriter) command(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.line.begun {
		line = "\n" + line
	}
	w.line = lineState{}
	_, _ = io.WriteString(w.out, line)
}
