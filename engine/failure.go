package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/steps"
)

// Failure is why a context's last attempt failed.
type Failure struct {
	Step  string `json:"step"`
	Cause string `json:"cause"`
	// Kind is the cause with names, paths and numbers left out. Failures of one
	// kind at one step have the same ID.
	Kind string `json:"kind"`
	ID   string `json:"id"`
}

var causePatterns = sync.OnceValue(func() (p struct{ path, number, telling, place *regexp.Regexp }) {
	p.path = regexp.MustCompile(`[^\s"'(\x60]*/[^\s"':,)\x60]*|\b[\w-]+(\.[\w-]+)*\.[a-z][a-z0-9]{0,4}\b`)
	p.number = regexp.MustCompile(`\b(0x)?[0-9a-f]{7,}\b|\d+(\.\d+)*`)
	p.telling = regexp.MustCompile(`(?i)error|fail|panic|cannot|not found|no such|undefined|expected|denied`)
	p.place = regexp.MustCompile(`^(step \d+)[\d.…]*`)
	return p
})

func failureOf(it *item) *Failure {
	entry, p := it.evidence.entry, causePatterns()
	kind := p.path.ReplaceAllString(entry.Cause, "<path>")
	if name := decodeName(it.Name); strings.Contains(kind, name) {
		kind = regexp.MustCompile(`\b`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`\b`).ReplaceAllString(kind, "<context>")
	}
	kind = p.number.ReplaceAllString(kind, "N")
	// The round of a loop in which a step failed makes no other kind of failure.
	sum := sha256.Sum256([]byte(p.place.ReplaceAllString(entry.Step, "$1") + "\n" + kind))
	return &Failure{Step: entry.Step, Cause: entry.Cause, Kind: kind, ID: hex.EncodeToString(sum[:3])}
}

// explain returns, for the ledger, the step that failed and its cause on one
// line, and also the end of its output.
func (e *Engine) explain(err error) (step, cause, output string) {
	const longestCause = 400
	cause = err.Error()
	if failed, ok := errors.AsType[*steps.Error](err); ok {
		step, cause, output = failed.Step, failed.Err.Error(), failed.Output
	}
	// A secret that has been cut can no longer be found.
	output = e.Mask(output)
	cause, more, _ := strings.Cut(e.Mask(cause), "\n")
	var telling string
	for line := range strings.Lines(more + "\n" + output) {
		if line = strings.TrimSpace(line); line != "" {
			if telling = line; causePatterns().telling.MatchString(line) {
				break
			}
		}
	}
	if telling != "" {
		cause = strings.TrimSuffix(cause, ":") + ": " + telling
	}
	return step, strings.ToValidUTF8(cause[:min(len(cause), longestCause)], ""), output
}
