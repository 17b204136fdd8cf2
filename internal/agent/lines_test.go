package agent

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Wherever the limit falls among escapes, and however the stream is split, the event still parses.
func TestShortenedEventsStayJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kept := strings.Repeat("x", maxString-rapid.IntRange(0, 12).Draw(t, "room"))
		long := kept + rapid.StringOfN(rapid.RuneFrom([]rune("\"\\\n<éu😀")), 0, 12, -1).Draw(t, "tail")
		line, _ := json.Marshal([]string{long, `"after\`})
		var got []string
		w := &lineWriter{emit: func(line []byte) {
			if err := json.Unmarshal(line, &got); err != nil {
				t.Fatal(err)
			}
		}}
		split := len(line) - rapid.IntRange(0, 40).Draw(t, "split")
		_, _ = w.Write(line[:split])
		_, _ = w.Write(append(line[split:], '\n'))
		if len(got) != 2 || !strings.HasPrefix(got[0], kept) || got[1] != `"after\` {
			t.Fatalf("got %d strings", len(got))
		}
	})
}

func TestEndlessListIsCutBeforeItIsDecoded(t *testing.T) {
	var sizes []int
	w := &lineWriter{emit: func(line []byte) { sizes = append(sizes, len(line)) }}
	_, _ = w.Write([]byte("[" + strings.Repeat("{},", 1<<20) + "{}]\n{}\n"))
	if len(sizes) != 2 || sizes[0] > maxStructure || sizes[1] != 2 {
		t.Errorf("lines of %v bytes", sizes)
	}
}

func BenchmarkEvents(b *testing.B) {
	stream, err := os.ReadFile("testdata/claude/first.jsonl")
	if err != nil {
		b.Fatal(err)
	}
	t := &turn{preset: claude()}
	w := &lineWriter{emit: t.event}
	b.SetBytes(int64(len(stream)))
	for b.Loop() {
		_, _ = w.Write(stream)
	}
}
