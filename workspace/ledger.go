package workspace

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/internal/git"
)

const (
	ledgerPrefix       = "refs/lump/"
	remoteLedgerPrefix = "refs/lump-remote/"
	ledgerFormat       = "1"
)

// Outcome is what a ledger entry says of its contexts.
type Outcome string

// The outcomes.
const (
	Unchanged Outcome = "unchanged"
	Failed    Outcome = "failed"
	Declined  Outcome = "declined"
	Merged    Outcome = "merged"
	Done      Outcome = "done"
	Reset     Outcome = "reset"
	// Reopened takes back a pull request's Declined.
	Reopened Outcome = "reopened"
	// Opened gives the number of a pull request, and its contexts if its body cannot hold them all.
	Opened Outcome = "opened"
)

// Entry is a record of what no branch can carry. It is a parentless commit at a
// ref named for its own ID, so entries never conflict.
type Entry struct {
	ID       string
	Lump     string
	Outcome  Outcome
	Time     time.Time
	Contexts []string

	// Step and Cause describe a failure.
	Step, Cause string

	// PullRequest, with the fields after it, is set for the outcomes of a pull request.
	PullRequest               int
	URL                       string
	Branch, Head, MergeCommit string

	// Data is JSON on one line, for an outcome that has more to say.
	Data string
}

// textField is a field of an Entry that is one line of text, with its trailer's key.
type textField struct {
	key   string
	value *string
}

func (e *Entry) textFields() []textField {
	return []textField{
		{"Lump", &e.Lump},
		{"Outcome", (*string)(&e.Outcome)},
		{"Step", &e.Step},
		{"Cause", &e.Cause},
		{"URL", &e.URL},
		{"Branch", &e.Branch},
		{"Head", &e.Head},
		{"Merge-Commit", &e.MergeCommit},
	}
}

func (e Entry) render() string {
	var b strings.Builder
	fmt.Fprintf(&b, "lump %s: %s\n\nFormat: %s\nTime: %s\n", e.Lump, e.Outcome, ledgerFormat, e.Time.UTC().Format(time.RFC3339Nano))
	for _, field := range e.textFields() {
		text := strings.ReplaceAll(*field.value, "\x00", "")
		line := strings.Join(strings.Fields(text), " ")
		if line != "" {
			fmt.Fprintf(&b, "%s: %s\n", field.key, Defuse(strings.ToValidUTF8(line, "")))
		}
	}
	if e.Data != "" {
		// JSON may write any letter as an escape, and so it can hide a marker without changing.
		fmt.Fprintf(&b, "Data: %s\n", strings.ReplaceAll(e.Data, markerStart, `\u004CUMP: `))
	}
	if e.PullRequest != 0 {
		fmt.Fprintf(&b, "Pull-Request: %d\n", e.PullRequest)
	}
	for _, name := range e.Contexts {
		fmt.Fprintf(&b, "Context: %s\n", name)
	}
	return b.String()
}

// parseEntry passes over trailers that it does not know, so that an older lump
// can share a remote with a newer one.
func parseEntry(id, message string) (Entry, bool) {
	e := Entry{ID: id}
	fields := e.textFields()
	for line := range strings.Lines(message) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		switch key {
		case "Context":
			e.Contexts = append(e.Contexts, value)
		case "Data":
			e.Data = value
		case "Time":
			e.Time, _ = time.Parse(time.RFC3339Nano, value)
		case "Pull-Request":
			e.PullRequest, _ = strconv.Atoi(value)
		default:
			for _, field := range fields {
				if field.key == key {
					*field.value = value
				}
			}
		}
	}
	return e, e.Lump != "" && e.Outcome != ""
}

// Record adds entries to this clone's ledger.
func (r *Repo) Record(ctx context.Context, entries ...Entry) error {
	var updates []git.RefUpdate
	for _, e := range entries {
		tree, err := r.emptyTree(ctx)
		if err != nil {
			return err
		}
		id, err := r.writeCommit(ctx, Draft{Tree: tree, Message: e.render(), Scratch: true})
		if err != nil {
			return err
		}
		updates = append(updates, git.RefUpdate{Ref: ledgerPrefix + e.Lump + "/" + id, To: id, Force: true})
	}
	return r.updateRefs(ctx, updates...)
}

// PushLedger sends a lump's entries that the remote lacks.
func (r *Repo) PushLedger(ctx context.Context, remote, lump string) error {
	local := ledgerPrefix + lump + "/"
	mirrored := remoteLedgerPrefix + lump + "/"
	out, err := r.git.Output(ctx, "for-each-ref", "--format=%(refname)", local, mirrored)
	if err != nil {
		return err
	}
	refs := strings.Fields(out)
	there := map[string]bool{}
	for _, ref := range refs {
		there[ref] = true
	}
	var pushes []refPush
	for _, ref := range refs {
		if id, ok := strings.CutPrefix(ref, local); ok && !there[mirrored+id] {
			// An entry has no files, so there is nothing for a pre-push hook to check.
			pushes = append(pushes, refPush{ref: ref, mirror: mirrored + id, commit: id, noHook: true})
		}
	}
	r.pushRefs(ctx, remote, pushes, false)
	for _, p := range pushes {
		// An entry's ref is named for its content, so whoever won a race pushed the same.
		if p.err != nil && !errors.Is(p.err, ErrRaced) {
			return p.err
		}
	}
	return nil
}
