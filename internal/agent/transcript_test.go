package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func retell(events string) string {
	transcript := NewTranscript(strings.NewReplacer("hunter2", "***").Replace)
	var told strings.Builder
	for line := range strings.Lines(events) {
		told.WriteString(transcript.Read(line))
	}
	rest, answer := transcript.End()
	return told.String() + rest + "ANSWER " + answer
}

func TestEveryRecordingIsRetold(t *testing.T) {
	wants := map[string]*regexp.Regexp{
		"first":   regexp.MustCompile(`\A> \w+ .*echo one > a.txt; echo wrote'?\n  wrote.*\nANSWER Wrote a.txt.\z`),
		"bad-key": regexp.MustCompile(`(?s)\Aerror: .+\nANSWER \z`),
		"refused": regexp.MustCompile(`(?s)\A> \w+ [^{].*\n  \(a permission for \w+ was refused\)\n`),
	}
	for _, agent := range recorded {
		for stream, want := range wants {
			// codex has no recording of a refusal, and opencode's only event of a bad key could be anyone's.
			if name := agent + "/" + stream; name == "codex/refused" || name == "opencode/bad-key" {
				continue
			}
			events, err := os.ReadFile(filepath.Join("testdata", agent, stream+".jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			if got := retell(string(events)); !want.MatchString(got) {
				t.Errorf("%s, %s:\n%s\ndoes not match %s", agent, stream, got, want)
			}
		}
	}
}

func TestTranscript(t *testing.T) {
	for _, c := range []struct{ name, events, want string }{
		{"calls at once, and a turn that is cut off", `{"type":"assistant","message":{"content":[{"type":"text","text":"First."}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Second."}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Write","input":{"content":"` + strings.Repeat("x", 5000) + `","file_path":"a.go"}}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"2","name":"Bash","input":{"command":"make"}},{"type":"tool_use","id":"3","name":"Odd","input":{"n":1}}]}}
a warning on stderr
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"2","content":[{"type":"text","text":"a\nb\nc"}]}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"` + strings.Repeat("y", 200) + `"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Nearly"}]}}
`, "First.\nSecond.\na warning on stderr\n> Bash make\n  a (and 2 more lines)\n> Write a.go\n  " + strings.Repeat("y", 160) + "…\nNearly\n> Odd {\"n\":1}\n  (no result)\nANSWER "},

		{"a secret in two pieces", `{"type":"init"}
{"type":"message","role":"assistant","content":"I use hun"}
{"type":"message","role":"assistant","content":"ter2."}
{"type":"tool_use","tool_id":"1","tool_name":"read_file","parameters":{"path":"hunter\u0032"}}
{"type":"tool_result","tool_id":"1"}
{"type":"message","role":"assistant","content":"It was hunt"}
{"type":"message","role":"assistant","content":"er2."}
{"type":"result","status":"success"}
`, "I use ***.\n> read_file ***\nANSWER It was ***."},

		{"cursor", `{"type":"system"}
{"type":"assistant","message":{"content":[{"type":"text","text":"Looking."}]}}
{"type":"tool_call","subtype":"completed","call_id":"1","tool_call":{"readToolCall":{"args":{"path":"a.go"},"result":{}}}}
{"type":"result","result":"Done."}
`, "Looking.\n> readToolCall a.go\n  {}\nANSWER Done."},

		{"a script's own JSON", "{\"type\":\"verdict\"}\n{oops\n", "{\"type\":\"verdict\"}\n{oops\nANSWER "},
	} {
		if got := retell(c.events); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}
