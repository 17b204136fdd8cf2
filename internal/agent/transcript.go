package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/words"
)

// Transcript retells the events of one turn as a conversation: what the agent said,
// its tool calls in brief, and its answer. The events tell it which program printed
// them, so it can read a log whatever has become of the lump's commands.
type Transcript struct {
	mask func(string) string
	// bySign has each preset under the types of event that give it away.
	bySign map[string]Preset
	turn   turn
	// message is the agent's latest, which is held back since it may be the answer.
	message string
	// calls has, by ID, the brief of each call that has no result yet.
	calls map[string]string
	// lines are retold, and not returned yet.
	lines strings.Builder
}

// NewTranscript returns one that passes all text through mask. A secret that came in
// two events, or with JSON's escapes, is whole for the first time here.
func NewTranscript(mask func(string) string) *Transcript {
	t := &Transcript{mask: mask, bySign: map[string]Preset{}, calls: map[string]string{}}
	t.turn = turn{transcript: t, stop: func() {}}
	for _, preset := range Presets() {
		for _, sign := range preset.signs {
			t.bySign[sign] = preset
		}
	}
	return t
}

// Read takes a line of the turn's output, and returns the lines that stand for it.
// One that is no event of a preset stands for itself.
func (t *Transcript) Read(line string) string {
	if !strings.HasPrefix(line, "{") {
		return line
	}
	event := []byte(line)
	kind := decode[struct{ Type string }](event).Type
	sign := strings.SplitAfter(kind, ".")[0]
	if preset, ok := t.bySign[sign]; ok {
		t.turn.preset = preset
	}
	if kind == "" || t.turn.preset.read == nil {
		return line
	}

	t.turn.preset.read(&t.turn, kind, event)
	t.followMessage()
	for _, refusal := range t.turn.refused {
		name, _, _ := strings.Cut(refusal, " ")
		t.say("  (a permission for " + name + " was refused)")
	}
	t.turn.refused = nil
	return t.take()
}

// End returns the rest of the conversation, and the answer if the turn came to one.
func (t *Transcript) End() (rest, answer string) {
	if t.turn.finished && t.turn.failure == nil {
		answer = strings.TrimSpace(t.mask(t.turn.answer))
	} else {
		t.say(t.turn.answer)
	}
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		t.say("> " + t.calls[id] + "\n  (no result)")
	}
	if t.turn.failure != nil {
		t.say("error: " + t.turn.failure.message)
	}
	return t.take(), answer
}

func (t *Transcript) say(text string) {
	if strings.TrimSpace(text) != "" {
		t.lines.WriteString(strings.TrimRight(t.mask(text), "\n") + "\n")
	}
}

// followMessage retells the message that was held back, if another has replaced it.
func (t *Transcript) followMessage() {
	if !strings.HasPrefix(t.turn.answer, t.message) {
		t.say(t.message)
	}
	t.message = t.turn.answer
}

func (t *Transcript) take() string {
	defer t.lines.Reset()
	return t.lines.String()
}

func (t *Transcript) toolStarted(id, name, input string) {
	t.followMessage()
	t.say(t.message)
	t.message, t.turn.answer = "", ""
	t.calls[id] = strings.TrimSpace(name + " " + t.brief(subjectOf(input)))
}

// toolFinished shows a call together with its result, since several may run at once.
func (t *Transcript) toolFinished(id, output string) {
	call, ok := t.calls[id]
	if !ok {
		return
	}
	delete(t.calls, id)
	t.say("> " + call)
	t.say("  " + t.brief(textOf(output)))
}

// brief returns the start of a text's first line, and counts the others.
func (t *Transcript) brief(text string) string {
	const longest = 160
	first, rest, more := strings.Cut(strings.TrimSpace(t.mask(text)), "\n")
	if len(first) > longest {
		first = strings.ToValidUTF8(first[:longest], "") + "…"
	}
	if more {
		first += fmt.Sprintf(" (and %s)", words.Count(strings.Count(rest, "\n")+1, "more line"))
	}
	return first
}

// subjectOf returns what a tool's input is about, such as a command or a path.
func subjectOf(input string) string {
	type subject struct {
		Command, Pattern, Query, URL, FilePath, Path, Description string
		SnakeFilePath                                             string `json:"file_path"`
	}
	subjects := decode[[]subject]([]byte(input))
	if subjects == nil {
		subjects = []subject{decode[subject]([]byte(input))}
	}
	var found []string
	for _, s := range subjects {
		found = append(found, cmp.Or(s.Command, s.Pattern, s.Query, s.URL, s.SnakeFilePath, s.FilePath, s.Path, s.Description))
	}
	return cmp.Or(strings.Join(found, ", "), input)
}

// textOf returns the text of a result that comes as a list of blocks, and any other as it is.
func textOf(output string) string {
	var blocks []struct{ Text string }
	if json.Unmarshal([]byte(output), &blocks) != nil {
		return output
	}
	var texts []string
	for _, block := range blocks {
		texts = append(texts, block.Text)
	}
	return cmp.Or(strings.TrimSpace(strings.Join(texts, "\n")), output)
}
