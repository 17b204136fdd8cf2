package status

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/workspace"
)

// Failure is why a context's last attempt failed. The engine's type of the same
// name explains the fields.
type Failure struct {
	Step, Cause, Kind, ID string
}

type failurePatterns struct {
	path, number, topStep *regexp.Regexp
}

// patterns are compiled on first use, to keep them out of every command's start-up.
var patterns = sync.OnceValue(func() failurePatterns {
	return failurePatterns{
		path:    regexp.MustCompile(`[^\s"'(\x60]*/[^\s"':,)\x60]*|\b[\w-]+(\.[\w-]+)*\.[a-z][a-z0-9]{0,4}\b`),
		number:  regexp.MustCompile(`\b(0x)?[0-9a-f]{7,}\b|\d+(\.\d+)*`),
		topStep: regexp.MustCompile(`^(step \d+)[\d.…]*`),
	}
})

// These outcomes of the ledger tell how a redo ended, and leave the context's status as it is.
const (
	RedoFailed workspace.Outcome = "redoFailed"
	Redone     workspace.Outcome = "redone"
)

// noteRedo keeps a failed redo until a later one works, or the context's result changes.
func (s *lumpState) noteRedo(entry *workspace.Entry) {
	switch entry.Outcome {
	case RedoFailed:
		for _, name := range entry.Contexts {
			s.edit(name).FailedRedo = entry
		}
	case Redone, workspace.Merged, workspace.Declined, workspace.Done, workspace.Reset:
		for _, name := range entry.Contexts {
			s.edit(name).FailedRedo = nil
		}
	default:
	}
}

// HasFailed reports whether the context's last attempt failed. If that was a redo, the
// earlier result stands, and so does its status.
func (c *Context) HasFailed() bool {
	ev := c.Evidence
	if ev.FailedRedo == nil || c.Status.Undone() {
		return c.Status == Failed
	}
	mergedSince := c.Status == Finished && ev.Landing.Time > ev.FailedRedo.Time.Unix()
	return !mergedSince
}

// Failure describes the last failure of a context that HasFailed.
func (c *Context) Failure() Failure {
	entry := c.Evidence.Entry
	if c.Status != Failed && c.Evidence.FailedRedo != nil {
		entry = c.Evidence.FailedRedo
	}
	kind := entry.Cause
	if strings.ContainsAny(c.File, ` "'(),:`) {
		// The pattern would take such a character for the end of the path.
		kind = strings.ReplaceAll(kind, c.File, "plain/path")
	}
	kind = patterns().path.ReplaceAllString(kind, "<path>")
	if name := c.ReadableName(); strings.Contains(kind, name) {
		word := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`)
		kind = word.ReplaceAllString(kind, "<context>")
	}
	kind = patterns().number.ReplaceAllString(kind, "N")

	// Each round of a loop has a step number of its own. Failing in the second
	// round or in the third is the same kind of failure.
	step := patterns().topStep.ReplaceAllString(entry.Step, "$1")
	sum := sha256.Sum256([]byte(step + "\n" + kind))
	return Failure{Step: entry.Step, Cause: entry.Cause, Kind: kind, ID: hex.EncodeToString(sum[:3])}
}

// ReadableName returns the name without its percent-encoding.
func (c *Context) ReadableName() string {
	if raw, err := url.PathUnescape(c.Name); err == nil {
		return raw
	}
	return c.Name
}
