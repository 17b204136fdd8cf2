package rows

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lump/lump/internal/document"
)

func parse(name, text string) ([]Row, error) { return parseNamed(name, text, "") }

func parseNamed(name, text string, key NameKey) ([]Row, error) {
	src, err := document.Decode(name, []byte(text))
	if err != nil {
		return nil, err
	}
	format, err := FormatOf(name)
	if name == "stdout" {
		format, err = Output, nil
	}
	if err != nil {
		return nil, err
	}
	return Parse(src, format, key)
}

var tables = [][2]string{
	{"l.csv", "name,File path,priority,dependsOn\n007,\"a, b.go\",2,\n1.10,5\" c.go,1,007\n"},
	{"l.csv", "\uFEFFTickets; by name\r\n;;;\r\nNAME;FILE PATH;Priority;Depends On;\r\n007; a, b.go ;2\r\n\r\n;;;\r\n1.10;5\" c.go;1;007;\r\n"},
	{"l.tsv", "name\tfilePath\tpriority\tdepends_on\n007\ta, b.go\t2\t\n1.10\t5\" c.go\t1\t007"},
	{"l.yaml", "- {name: 007, File path: 'a, b.go', priority: 2, dependsOn: []}\n- name: 1.10\n  filePath: 5\" c.go\n  priority: 1\n  dependsOn: [007]\n"},
	{"l.json", `[{"name":"007","filePath":"a, b.go","priority":2,"dependsOn":null},{"name":1.10,"filePath":"5\" c.go","priority":1,"dependsOn":"007"}]`},
	{"l.jsonl", `{"name":"007","filePath":"a, b.go","priority":2,"dependsOn":[]}` + "\n\n" + `{"name":"1.10","filePath":"5\" c.go","priority":1,"dependsOn":["007"]}`},
}

func TestEveryFormatGivesTheSameRows(t *testing.T) {
	want := []Row{
		{"007", map[string]any{"NAME": "007", "FILE_PATH": "a, b.go", "PRIORITY": 2.0, "DEPENDS_ON": ""}, 2, nil, "a, b.go", ""},
		{"1.10", map[string]any{"NAME": "1.10", "FILE_PATH": `5" c.go`, "PRIORITY": 1.0, "DEPENDS_ON": "007"}, 1, []string{"007"}, `5" c.go`, ""},
	}
	for _, c := range tables {
		got, err := parse(c[0], c[1])
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", c[1], err, diff)
		}
	}
}

func TestItems(t *testing.T) {
	want := []Row{item("[slug].tsx"), item("b c")}
	for _, c := range [][2]string{
		{"l.txt", "[slug].tsx\r\n\r\n b c \r\n"},
		{"stdout", "[slug].tsx\nb c"},
		{"stdout", "[\n \"[slug].tsx\", \"b c\"]"},
		{"stdout", "\"[slug].tsx\"\n\"b c\"\n"},
		{"l.yml", "['[slug].tsx', b c]"},
	} {
		got, err := parse(c[0], c[1])
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", c[1], err, diff)
		}
	}
}

func TestNestedRowKeepsNamesAndTypes(t *testing.T) {
	got, err := parse("stdout", `{"name":"a","variables":{"dry":false,"n":"2"},"options":{"priority":-1,"dependsOnContexts":["x/b"]}}`)
	want := []Row{{"a", map[string]any{"dry": false, "n": "2"}, -1, []string{"x/b"}, "a", ""}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestLinesAsToolsPrintThem(t *testing.T) {
	for output, want := range map[string][]string{
		`"caf\303\251.py"` + "\nb.py":             {"café.py", "b.py"},
		"b.py\n" + `"a\"\tb\\.py"`:                {"b.py", "a\"\tb\\.py"},
		`"a\tb"` + "\nb.py":                       {"a\tb", "b.py"},
		`"a\/b"` + "\n" + `"\ud83d\ude00"`:        {"a/b", "😀"},
		"b.py\n" + `"a title"`:                    {"b.py", `"a title"`},
		"\x1b[35m\"\\303\\251\"\x1b[m\n\x1b[0m\n": {"é"},
		"\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\":  {"a"},
		"\x1b[1m[\x1b[32m\"a\"\x1b[0m]\n":         {"a"},
	} {
		list, err := parse("stdout", output)
		var got []string
		for _, row := range list {
			got = append(got, row.Name)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", output, err, diff)
		}
	}
}

func TestTrackerExport(t *testing.T) {
	got, err := parseNamed("l.csv", "Tag,Name,Issue key,Tag,Priority,Depends on,Depends on,Tag\nweb,Ann,007,,High,a,b,small\n", "issueKey")
	variables := map[string]any{"TAG": "web, small", "NAME": "Ann", "ISSUE_KEY": "007", "PRIORITY": "High", "DEPENDS_ON": "a, b"}
	want := []Row{{Name: "007", Variables: variables, Priority: -1, DependsOn: []string{"a", "b"}, File: "007"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestNameFrom(t *testing.T) {
	for _, c := range []struct {
		file, text string
		key        NameKey
		want       string
	}{
		{"l.csv", "#;Subject\n12;Trim\n", "#", "12"},
		{"stdout", `[{"number": 12, "title": "Trim"}]`, "number", "12"},
		{"l.csv", "name,id\na,1\n", "Key", `no column "Key"`},
		{"l.json", `[{"name": "a"}]`, "id", `this row has no "id"`},
		{"stdout", "a\n", "id", `remove "nameFrom"`},
	} {
		list, err := parseNamed(c.file, c.text, c.key)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && list[0].Name != c.want {
			t.Errorf("%+v: got %v, %v", c, list, err)
		}
	}
}

func TestPriorities(t *testing.T) {
	for text, want := range map[string]float64{"1.5": 1.5, "HIGHEST": -2, "No priority": 0, "🔥 Urgent": -2, "minor": 1, "P0": 0, "p3: Low": 3, "2 - High": 2} {
		if got, ok := parsePriority(text); !ok || got != want {
			t.Errorf("%q is %v (%t), want %v", text, got, ok, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range [][3]string{
		{"l.csv", "id,file\n1,a\n", `no column "name"`},
		{"l.csv", "name,file\na,b,c\n", "l.csv:2: this row has 3 cells"},
		{"l.csv", "name,file\na,b\nTotal: 1\n", `l.csv:3: this row has no cell for the column "file"`},
		{"l.csv", "name,file\na,\"b\nc,d\n", "l.csv:2: a quoted cell does not end"},
		{"l.csv", "name;priority\na;1,5\n", `priority is "1,5"`},
		{"l.csv", "name,File,file\na,b,c\n", "two keys give the variable FILE"},
		{"l.json", "[\n{\"name\": \"a\"},\n]", "l.json:3:1: this is not valid JSON"},
		{"l.json", `[{"name": "a", "tags": []}]`, "variable TAGS is a list"},
		{"l.json", strings.Repeat("[", 100) + strings.Repeat("]", 100), "limit of 64"},
		{"l.jsonl", "{\"name\": \"a\"}\n{\"id\": 1}\n", `l.jsonl:2:1: this row has no "name"`},
		{"l.yaml", "a: 1\n", "expected a list"},
		{"l.csv", "name,file,n\na,b,2\nTotal,,2\n", `l.csv:3: the row "Total" looks like a sum`},
		{"l.csv", "name,priority\na,Soon\n", `l.csv:2: priority is "Soon"`},
		{"l.csv", "name,name\na,b\n", "two keys give the variable NAME"},
		{"l.xlsx", "", "must be a .yaml"},
		{"l.txt", strings.Repeat("a\n", MaxRows+1), "limit of 1000000 contexts"},
		{"l.yaml", strings.Repeat("- a\n", MaxRows+1), "limit of 1000000 contexts"},
		{"l.json", "[" + strings.Repeat("1,", MaxRows) + "1]", "limit of 1000000 contexts"},
		{"l.csv", "name\n" + strings.Repeat("a\n", MaxRows+1), "limit of 1000000 contexts"},
	} {
		if _, err := parse(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.60q: got %v\nwant %s", c[1], err, c[2])
		}
	}
}

func FuzzList(f *testing.F) {
	for _, c := range tables {
		f.Add(c[0], c[1])
	}
	f.Add("stdout", "a\nb")
	f.Fuzz(func(t *testing.T, name, text string) {
		list, err := parse(name, text)
		if err != nil {
			_ = err.Error()
			return
		}
		for _, row := range list {
			if row.Name == "" {
				t.Errorf("a row with no name was accepted: %+v", row)
			}
		}
	})
}
