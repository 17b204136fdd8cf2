package document

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/lump/lump/internal/words"
)

func parse(text string) (*Node, error) {
	src, err := Decode("f.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return ParseYAML(src)
}

func TestYAMLValues(t *testing.T) {
	for text, want := range map[string]string{
		"[1.10, 007, no, 0123, 1e3, 12, -1.5, false, '3', ~, 0x1F, .inf]": `["1.10","007","no","0123","1e3",12,-1.5,false,"3",null,"0x1F",".inf"]`,
		"a: &x {k: 1, j: 2}\nb:\n  <<: *x\n  k: 3\n":                      `{"a":{"j":2,"k":1},"b":{"j":2,"k":3}}`,
		"a: x\ty\tz\t# note\nb:\t2\n":                                     `{"a":"x\ty\tz","b":2}`,
		"a: |\n  x\ty\n  \tz\n":                                           `{"a":"x\ty\n\tz\n"}`,
		"%YAML 1.2\n---\na: !!str 1 # 2\n...\n":                           `{"a":"1"}`,
		"a: 1\n---\n":                                                     `{"a":1}`,
		"a: echo \"x\"\t-\t y\n  z\tw\nb: 'x\ty'\n":                       `{"a":"echo \"x\"\t-\t y z\tw","b":"x\ty"}`,
		"- x\ty\n":    `["x\ty"]`,
		"# nothing\n": `null`,
	} {
		n, err := parse(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		if got, _ := json.Marshal(n.Value()); string(got) != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestYAMLMistakes(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range [][2]string{
		{"run: ! grep x\n", `f.yaml:1:6: YAML reads "!" as a tag`},
		{"a: 1\r\n\r\nprompt: fix #12\r\n", "f.yaml:3:13: YAML drops #12"},
		{"prompt: {FILE}\n", `f.yaml:1:9: YAML reads {FILE} as a mapping`},
		{"run: [gofmt, {FILE}]\n", `YAML reads {FILE} as a mapping`},
		{"prompt: {FILE} is old\n", "starts with a placeholder needs quotes"},
		{"- @{FILE} is old\n", "starts with a placeholder needs quotes"},
		{"scope: [src/{NAME}.ts]\n", "needs quotes"},
		{"files: **/*.go\n", "in quotes"},
		{"prompt: do this: now\n", `holds ": " needs quotes`},
		{"a:\n\tb: 1\n", "replace the tab"},
		{"a: 1\na: 2\n", `f.yaml:2:1: key "a" is repeated`},
		{"a: 1\n---\nb: 2\n", "second YAML document"},
		{"a: caf\xe9\n", "f.yaml:1:7: byte 0xE9 is not UTF-8"},
		{"a: &a [*a]\n", "no anchor has that name"},
		{strings.Repeat("[", 50_000), "limit of 64 levels"},
		{strings.Repeat("- ", 50_000), "limit of 64 levels"},
		{strings.Repeat("-\n", 50_000), "left empty"},
		{"{" + strings.Repeat("k,", 50_000), "limit of 10000 keys"},
		{"a: 1\nb:\u00a02\n", "no-break space"},
		{"```yaml\na: 1\n```\n", "Markdown fence"},
		{bomb, "limit of 1000000 nodes"},
	} {
		if _, err := parse(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestErrorShowsTheLine(t *testing.T) {
	_, err := parse("a: 1\nb: ! x\n")
	if want := "\n    2 | b: ! x\n      |    ^"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestDecode(t *testing.T) {
	const clean = "a: é\nb: 2\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)
	for _, saved := range []string{"\uFEFF" + clean, crlf, strings.ReplaceAll(clean, "\n", "\r"), little, big} {
		if src, err := Decode("f", []byte(saved)); err != nil || src.Text != clean {
			t.Errorf("%q gives %v, %v", saved, src, err)
		}
	}
}

func TestReadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, make([]byte, 1<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, "f", 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestYAMLRowsKeepAnchorsAndLinesAcrossBatches(t *testing.T) {
	count, rows := YAMLRows(&Source{"f", "# rows\n- &a first\n" + strings.Repeat("- k: |\n    - v\n", 1200) + "- *a\n- last\n"})
	var all []*Node
	for row, err := range rows {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, row)
	}
	if count != 1203 || len(all) != count || all[1201].Text != "first" || all[1202].Pos.Line != 2404 {
		t.Errorf("counted %d, read %d, ending in %+v", count, len(all), all[len(all)-2:])
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"prompt", "promptFile", "jobs", "baseBranch"}
	for word, want := range map[string]string{"promt": "prompt", "jbos": "jobs", "base_branch": "baseBranch", "zebra": ""} {
		if got := words.Suggest(word, known); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("words.Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a": [1, "x\n\u00e9", null, true], "b": {}}`)
	f.Add("[[], 2]\n3")
	f.Fuzz(func(t *testing.T, text string) {
		src, err := Decode("f", []byte(text))
		if err != nil {
			return
		}
		_, rows := JSONRows(src)
		for range rows {
		}
		n, err := ParseJSON(src)
		var want any
		if err != nil || json.Unmarshal([]byte(src.Text), &want) != nil || strings.ContainsAny(text, "0123456789") {
			return
		}
		if diff := cmp.Diff(want, n.Value()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAColonWithNoSpaceIsTextInAList(t *testing.T) {
	for text, want := range map[string]string{
		"{k: [localhost:80, 127.0.0.1:443, a:b:c]}":                          `{"k":["localhost:80","127.0.0.1:443","a:b:c"]}`,
		"k: [localhost:80]":                                                  `{"k":["localhost:80"]}`,
		`{k: [a: b, "c":d, {e: f}]}`:                                         `{"k":[{"a":"b"},{"c":"d"},{"e":"f"}]}`,
		"- a: b\n- c:   d\n- e:\n    f\n- g:\th\n- i: 1\n- j: &x k\n- l: *x": `[{"a":"b"},{"c":"d"},{"e":"f"},{"g":"h"},{"i":1},{"j":"k"},{"l":"k"}]`,
	} {
		root, err := ParseYAML(&Source{Text: text})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(root.Value()); string(got) != want {
			t.Errorf("%s reads as %s, want %s", text, got, want)
		}
	}
}
