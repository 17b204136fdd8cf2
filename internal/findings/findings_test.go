package findings

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var files = []string{
	"100%25.py", "a.go", "api/index.ts", "app/(shop)/[id].tsx", "café.py", "my dir/a b.py",
	"notes 10:30: x.md", "src/a.ts", "src/b.ts", "web/index.ts", "web/out.js", "web/src/a.ts", "web/src/only.ts",
}

// project has the files on disk, and out.js, which git ignores. LINK leads to its root.
func project(t *testing.T) (p Project, fill *strings.Replacer) {
	p = Project{Root: t.TempDir(), Files: files}
	for _, file := range append([]string{"out.js"}, files...) {
		full := filepath.Join(p.Root, file)
		if err := os.MkdirAll(filepath.Dir(full), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(full, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(p.Root, link); err != nil {
		t.Fatal(err)
	}
	return p, strings.NewReplacer("$ROOT", p.Root, "$LINK", link)
}

func describe(p Project, output string) string {
	report, err := Read(p, []byte(output))
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, file := range slices.Sorted(maps.Keys(report.ByFile)) {
		for _, text := range report.ByFile[file] {
			lines = append(lines, strings.Replace(text, file, "<"+file+">", 1))
		}
	}
	if len(report.Uncommitted)+len(report.Unknown)+report.Unplaced > 0 {
		lines = append(lines, fmt.Sprint("left out: ", report.Uncommitted, report.Unknown, report.Unplaced))
	}
	return strings.Join(lines, "\n")
}

func sarif(run string, locations ...string) string {
	var results []string
	for _, at := range locations {
		results = append(results, `{"ruleId":"R","message":{"text":"m"},"locations":[{"physicalLocation":{"artifactLocation":`+at+`,"region":{"startLine":2}}}]}`)
	}
	return `{"version":"2.1.0","runs":[{` + run + `"results":[` + strings.Join(results, ",\n") + `]}]}`
}

func TestRead(t *testing.T) {
	const inA = `"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a.go"}}}]`
	p, fill := project(t)
	for _, c := range []struct{ name, script, output, want string }{
		{name: "go vet", output: "# x\n# [x]\n./a.go:3:2: unreachable code\nvet: ./a.go:4:1: too few\n\thave ()\n\twant (int)\n./a.go:3:2: unreachable code\n",
			want: "<a.go>:3:2: unreachable code\n<a.go>:4:1: too few\n\thave ()\n\twant (int)"},
		{name: "golangci-lint", output: "a.go:6:9: not checked (errcheck)\n\tf.Close()\n\t       ^\n1 issues:\n* errcheck: 1\n", want: "<a.go>:6:9: not checked (errcheck)"},
		{name: "tsc", output: "app/(shop)/[id].tsx(1,7): error TS2322: Type 'A'.\n  Types differ.\n", want: "<app/(shop)/[id].tsx>(1,7): error TS2322: Type 'A'.\n  Types differ."},
		{name: "tsc --pretty", output: "\x1b[96msrc/a.ts\x1b[0m:\x1b[93m1\x1b[0m:\x1b[93m7\x1b[0m - \x1b[91merror\x1b[0m TS2741: No x.\n\n1 const a: B = {}\n        ~\n\n" +
			"  src/b.ts:1:22\n    1 x: 1\n    'x' is declared here.\n\nFound 1 error in src/a.ts:1\n\nErrors  Files\n     1  src/a.ts:1\n", want: "<src/a.ts>:1:7 - error TS2741: No x."},
		{name: "ruff", output: "F401 [*] `os` is unused\n --> my dir/a b.py:1:8\n  |\n1 | import os\n  |        ^^\nhelp: Remove it\n\nFound 1 error.\n", want: "<my dir/a b.py>:1:8: F401 [*] `os` is unused"},
		{name: "older ruff", output: "café.py:1:8: F401 unused\n  |\n1 | import os\n  = help: Remove it\n", want: "<café.py>:1:8: F401 unused"},
		{name: "a note of rustc", output: "error: wrong\n --> a.go:1:2\nnote: defined here\n --> src/a.ts:3:4\n", want: "<a.go>:1:2: error: wrong"},
		{name: "ESLint's table", output: "\n$ROOT/src/a.ts\n   1:7  error    'a' is unused  no-unused-vars\n  12:1  warning  Parsing error\n\n✖ 2 problems\n",
			want: "<src/a.ts>:1:7: 'a' is unused (no-unused-vars)\n<src/a.ts>:12:1: Parsing error"},
		{name: "grep", output: "./a.go:3:\tsee src/a.ts:4: here\na.go-4-context\n--\nnotes 10:30: x.md:7:12:30 lunch\n\"caf\\303\\251.py\":1:\nBinary file a.go matches\n",
			want: "<a.go>:3:\tsee src/a.ts:4: here\n<café.py>:1:\n<notes 10:30: x.md>:7:12:30 lunch"},
		{name: "quoted JSON", output: "a.go:1:1: odd\n{\"a\": 1,\n", want: "<a.go>:1:1: odd"},
		{name: "absolute", output: "$ROOT/a.go:1: x\n$LINK/src/a.ts:2: y\n", want: "<a.go>:1: x\n<src/a.ts>:2: y"},
		{name: "backslashes", output: `.\src\b.ts(1,2): x`, want: "<src/b.ts>(1,2): x"},
		{name: "a crash", output: "$ROOT/src/a.ts:3\nSyntaxError: x\n    at f ($ROOT/src/a.ts:3:1)\n12:30:01 done\nsh: 1: tsc: not found\n"},
		{name: "not committed", output: "out.js:1: x\n/gone/a.go:1: y\n", want: "left out: [out.js] [/gone/a.go] 0"},

		{name: "the root comes first", output: "src/a.ts:1: x", want: "<src/a.ts>:1: x"},
		{name: "cd", script: "cd web && tsc", output: "src/a.ts:1: x\n../a.go:2: y", want: "<a.go>:2: y\n<web/src/a.ts>:1: x"},
		{name: "a flag for the folder", script: `npm --prefix "$ROOT/api" run lint`, output: "index.ts:1: x", want: "<api/index.ts>:1: x"},
		{name: "paths from the root after cd", script: "cd web && lint", output: "web/src/a.ts:1: x", want: "<web/src/a.ts>:1: x"},
		{name: "before and after cd", script: "lint; cd web; lint", output: "src/b.ts:1: x\nsrc/a.ts:1: y", want: "error: src/a.ts could be src/a.ts or web/src/a.ts;"},
		{name: "only one folder fits all", output: "src/a.ts:1: x\nsrc/only.ts:1: y", want: "<web/src/a.ts>:1: x\n<web/src/only.ts>:1: y"},
		{name: "two folders fit", output: "index.ts:1: x", want: "error: index.ts could be api/index.ts or web/index.ts;"},
		{name: "two folders entered", script: "(cd api; tsc); (cd web; tsc)", output: "index.ts:1: x", want: "error: index.ts could be"},

		{name: "ESLint", output: "\n> app@1 lint\n> eslint\n\n" + `[{"filePath":"$ROOT/src/a.ts","messages":[{"ruleId":"eqeqeq","message":"Use ===.","line":2,"column":5},{"ruleId":null,"fatal":true,"message":"Parsing error"}]},` +
			`{"filePath":"$ROOT/src/b.ts","messages":[{"ruleId":null,"message":"File ignored"}],"suppressedMessages":[{"ruleId":"x","line":1}]}]`,
			want: "<src/a.ts>:2:5: Use ===. (eqeqeq)\n<src/a.ts>: Parsing error"},
		{name: "ESLint with metadata", output: `{"results":[{"filePath":"a.go","messages":[{"message":"m","line":1}]}],"metadata":{}}`, want: "<a.go>:1: m"},
		{name: "no files", output: "[]\n"},
		{name: "cut off", output: `[{"filePath":"a.go","messages":[`, want: "error: the linter's JSON is cut off"},
		{name: "other JSON", output: `[{"filename":"a.go","code":"F401"}]`, want: "error: the output is JSON, but neither"},
		{name: "a log in JSON", output: "{\"level\":\"info\"}\na.go:1: x", want: "<a.go>:1: x"},

		{name: "SARIF's URIs", output: sarif("", `{"uri":"file://$ROOT/my%20dir/a%20b.py"}`, `{"uri":"caf%C3%A9.py","uriBaseId":"%SRCROOT%"}`, `{"uri":"100%25.py"}`, `{"uri":"file:$ROOT/a.go"}`) + "\n4 issues:\n",
			want: "<100%25.py>:2: m (R)\n<a.go>:2: m (R)\n<café.py>:2: m (R)\n<my dir/a b.py>:2: m (R)"},
		{name: "SARIF's bases", output: sarif(`"originalUriBaseIds":{"TOP":{"uri":"file://$ROOT/"},"WEB":{"uri":"web/","uriBaseId":"TOP"}},`, `{"uri":"src/a.ts","uriBaseId":"WEB"}`), want: "<web/src/a.ts>:2: m (R)"},
		{name: "SARIF from a container", output: sarif(`"originalUriBaseIds":{"TOP":{"uri":"file:///in/container/"}},`, `{"uri":"src/a.ts","uriBaseId":"TOP"}`), want: "<src/a.ts>:2: m (R)"},
		{name: "SARIF's artifacts", output: sarif(`"artifacts":[{"location":{"uri":"a.go"}}],`, `{"index":0}`, `{"index":7}`), want: "<a.go>:2: m (R)\nleft out: [] [] 1"},
		{name: "two reports", output: sarif("", `{"uri":"a.go"}`) + sarif("", `{"uri":"src/b.ts"}`), want: "<a.go>:2: m (R)\n<src/b.ts>:2: m (R)"},
		{name: "SARIF's results that need no fix", output: `{"runs":[{"results":[{"kind":"pass",` + inA + `},{"baselineState":"absent",` + inA + `},{"suppressions":[{"kind":"inSource"}],` + inA + `}]}]}`},
		{name: "SARIF's message by ID", output: `{"runs":[{"tool":{"driver":{"rules":[{"id":"R","messageStrings":{"d":{"text":"No {0}."}}}]}},"results":[{"ruleId":"R","message":{"id":"d","arguments":["x"]},` + inA + `}]}]}`, want: "<a.go>: No x. (R)"},
		{name: "SARIF of a failed run", output: sarif(`"invocations":[{"executionSuccessful":false}],`), want: "error: the SARIF report says"},
	} {
		p.Folders = FoldersIn(fill.Replace(c.script))
		output := fill.Replace(c.output)
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(output)
		for form, output := range map[string]string{"plain": output, "from Windows": "\uFEFF" + strings.ReplaceAll(output, "\n", "\r\n"), "in UTF-16": utf16} {
			got := describe(p, output)
			if got != c.want && (!strings.HasPrefix(c.want, "error: ") || !strings.HasPrefix(got, c.want)) {
				t.Errorf("%s, %s:\n got %q\nwant %q", c.name, form, got, c.want)
			}
		}
	}
}

func TestALineOfAnotherEncodingIsStillAFinding(t *testing.T) {
	p, _ := project(t)
	if got, want := describe(p, "a.go:1:caf\xe9\x00\n"), "<a.go>:1:caf\uFFFD"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
