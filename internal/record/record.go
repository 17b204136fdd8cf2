// Package record keeps the logs, prompts, patches and spend of each attempt on
// disk, with secrets masked.
//
// Records explain work; they are never what says that it is done. An attempt is
// three files, NAME.N.log, NAME.N.jsonl and NAME.N.patch, in a folder named for
// the format's version and the lump. Start at Store.
package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lump/lump/steps"
	"github.com/lump/lump/workspace"
)

const formatFolder = "v1"

// Store is the records of one lump.
type Store struct {
	dir  string
	mask *Mask
}

// Open returns a lump's records in the repository's data folder. It writes nothing.
func Open(dataDir, lump string, mask *Mask) *Store {
	dir := filepath.Join(dataDir, "records")
	// A clone that moves links to its records, and the paths that lump prints must outlast the move.
	if target, err := os.Readlink(dir); err == nil && filepath.IsAbs(target) {
		dir = target
	}
	return &Store{dir: filepath.Join(dir, formatFolder, lump), mask: mask}
}

// Attempt is one try at a context, or one run of a branch's hooks.
type Attempt struct {
	// Subject is the context's name, or the branch's.
	Subject string    `json:"subject,omitempty"`
	Branch  string    `json:"branch,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ending

	Number int    `json:"-"`
	Steps  []Step `json:"-"`
	// Log is a path, and so is Patch if edits were kept.
	Log, Patch string `json:"-"`
}

// Ending is how an attempt ended. It is zero for one that was killed.
type Ending struct {
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitempty"`
	Cause   string    `json:"cause,omitempty"`
	// Commit is the marker commit.
	Commit string `json:"commit,omitempty"`
	// Version is what that has, or would have had, as its workspace.Message.Version.
	Version string `json:"version,omitempty"`
}

// Step is one command that an attempt ran.
type Step struct {
	Label   string      `json:"label"`
	Command string      `json:"command,omitempty"`
	Script  string      `json:"script,omitempty"`
	Prompt  string      `json:"prompt,omitempty"`
	OK      bool        `json:"ok"`
	Usage   steps.Usage `json:"usage,omitzero"`
	// Answer is what the agent said last in a step with a prompt.
	Answer string `json:"answer,omitempty"`
}

// Usage returns what the attempt spent.
func (a Attempt) Usage() (total steps.Usage) {
	for _, step := range a.Steps {
		total = total.Add(step.Usage)
	}
	return total
}

// line is one line of an attempt's .jsonl file. Lines are appended as things
// happen, so that spend survives a kill.
type line struct {
	Attempt
	Step *Step `json:"step,omitempty"`
}

// Writer records one attempt. As an io.Writer it takes what children print, and
// is safe for concurrent use.
type Writer struct {
	// Number counts the subject's attempts from 1.
	Number int

	stem  string
	mask  *Mask
	facts *os.File
	log   *os.File

	// step is the one that is running. Only Observe uses it.
	step Step

	// mu guards the fields below.
	mu      sync.Mutex
	masked  *maskWriter
	echo    io.WriteCloser
	midLine bool
	err     error
}

// Begin starts the next attempt of a subject. echo, if not nil, also gets what children print.
func (s *Store) Begin(subject, branch string, echo io.Writer) (*Writer, error) {
	w := &Writer{mask: s.mask}
	if err := s.createFiles(w, subject); err != nil {
		return nil, fmt.Errorf("start a log: %w", err)
	}
	w.masked = &maskWriter{mask: s.mask, out: w.log}
	if echo != nil {
		w.echo = s.mask.Writer(echo)
	}
	w.append(line{Attempt: Attempt{Subject: subject, Branch: branch, Started: time.Now()}})
	return w, nil
}

// createFiles gives w the subject's first unused number, and opens its files.
func (s *Store) createFiles(w *Writer, subject string) (err error) {
	for w.Number = 1; ; w.Number++ {
		w.stem = s.stem(subject, w.Number)
		w.facts, err = create(w.stem + ".jsonl")
		if !errors.Is(err, os.ErrExist) {
			break
		}
	}
	if err != nil {
		return err
	}
	w.log, err = os.OpenFile(w.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		_ = w.facts.Close()
	}
	return err
}

// stem returns the path of an attempt's files, without their extension.
func (s *Store) stem(subject string, number int) string {
	return filepath.Join(s.dir, workspace.Slug(subject)+"."+strconv.Itoa(number))
}

func create(path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(path, flags, 0o600)
	if !errors.Is(err, os.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flags, 0o600)
}

// LogPath returns the path of the attempt's log.
func (w *Writer) LogPath() string { return w.stem + ".log" }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(p) > 0 {
		w.midLine = p[len(p)-1] != '\n'
	}
	if w.echo != nil {
		// The echo may go to a closed terminal or pipe. That must not fail the step,
		// since the log has the same output.
		_, _ = w.echo.Write(p)
	}
	return w.masked.Write(p)
}

// LearnSecrets masks the secrets of NAME=value entries from now on, in this record
// and wherever else its mask is used. The walker calls it with those of each step.
func (w *Writer) LearnSecrets(env []string) { w.mask.Learn(env) }

// headf writes a line of lump's own between the children's output.
func (w *Writer) headf(format string, args ...any) {
	text := "=== " + fmt.Sprintf(format, args...) + "\n"
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.midLine {
		text = "\n" + text
		w.midLine = false
	}
	_, err := io.WriteString(w.masked, text)
	w.err = cmp.Or(w.err, err)
}

func (w *Writer) append(l line) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := json.NewEncoder(w.facts).Encode(l)
	w.err = cmp.Or(w.err, err)
}

// Observe records an event of the attempt's run.
func (w *Writer) Observe(e steps.Event) {
	switch e.Kind {
	case steps.HookStarted:
		w.headf("%s", e.Step)
	case steps.StepStarted:
		w.step = Step{
			Label:   e.Step,
			Command: e.Command,
			Script:  w.mask.String(e.Script),
			Prompt:  w.mask.String(e.Prompt),
		}
		if e.Prompt == "" {
			w.headf("%s: %s%s", e.Step, e.Command, e.Script)
		} else {
			w.headf("%s: prompt for %s%s\n%s\n=== output", e.Step, e.Command, e.Script, e.Prompt)
		}
	case steps.StepFinished:
		w.step.OK = e.Result.OK()
		w.step.Usage = e.Result.Usage
		if w.step.Prompt != "" {
			// Masking comes before cutting, because half a secret would not be recognised.
			w.step.Answer = lastWords(w.mask.String(e.Result.Output))
		}
		w.append(line{Step: &w.step})
		if !e.Result.OK() {
			w.headf("%s failed: %v", e.Step, e.Result.Err)
		}
	case steps.Paused, steps.Noted:
		w.headf("%s", e.Message)
	case steps.StepPlanned:
	}
}

// lastWords returns the end of an answer. The answer of a script that stands for
// an agent is all that it printed, and the log has that already.
func lastWords(answer string) string {
	const longest = 16 << 10
	answer = strings.TrimSpace(answer)
	if len(answer) <= longest {
		return answer
	}
	return "…" + strings.ToValidUTF8(answer[len(answer)-longest:], "")
}

// KeepPatch stores what write writes as the attempt's patch, and returns its
// path. A patch must apply, so it is masked only when it is shown.
func (w *Writer) KeepPatch(write func(io.Writer) error) (string, error) {
	file, err := create(w.stem + ".patch")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(write(file), file.Close())
}

// End finishes the record, and returns the first error in writing it.
func (w *Writer) End(end Ending) error {
	end.Ended = time.Now()
	end.Cause = w.mask.String(end.Cause)
	if end.Cause != "" {
		w.headf("%s: %s", end.Outcome, end.Cause)
	}
	w.append(line{Attempt: Attempt{Ending: end}})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.echo != nil {
		_ = w.echo.Close()
	}
	return errors.Join(w.err, w.masked.Close(), w.log.Close(), w.facts.Close())
}
