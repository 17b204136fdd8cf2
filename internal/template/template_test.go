package template

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func values(pairs ...string) Lookup {
	return func(name string) (string, bool) {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1], true
			}
		}
		return "", false
	}
}

func TestExpand(t *testing.T) {
	lookup := values("FILE", "a.go", "NAME", "parseHTMLFile2", "LOOP", "{FILE}", "low", "x", "state.a.b", "deep")
	for text, want := range map[string]string{
		"Edit @{FILE}.":                 "Edit @a.go.",
		"{LOOP}":                        "{FILE}",
		`\{FILE} ${FILE} {{FILE}}`:      "{FILE} ${FILE} {a.go}",
		`{low} {other} {"a": 1} {} {`:   `x {other} {"a": 1} {} {`,
		"{state.a.b}":                   "deep",
		"{NAME|kebab} {NAME|snake}":     "parse-html-file-2 parse_html_file_2",
		"{NAME|camel} {NAME|pascal}":    "parseHtmlFile2 ParseHtmlFile2",
		"{NAME|lower} {FILE|upper} {a|": "parsehtmlfile2 A.GO {a|",
	} {
		if got, err := Parse(text).Expand(lookup); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	tmpl := Parse("{B} {state.x} {low} {A} {B}")
	if got := tmpl.Names(); !slices.Equal(got, []string{"A", "B", "state.x"}) {
		t.Errorf("Names() = %q", got)
	}
	_, err := tmpl.Expand(values())
	if unknown, ok := errors.AsType[*UnknownError](err); !ok || unknown.Name != "B" {
		t.Errorf("got %v, want B to be unknown", err)
	}
	if err := Parse("{A|kebap}").Check(); err == nil || !strings.Contains(err.Error(), "kebap") {
		t.Errorf("Check() = %v", err)
	}
}

func TestLenient(t *testing.T) {
	got, err := ParseLenient(`{A} {B} {my-file} \{`).Expand(values("A", "1", "my-file", "2"))
	if want := `1 {B} 2 \{`; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestText(t *testing.T) {
	for want, v := range map[string]any{"": nil, "a": "a", "false": false, "3": int64(3), "1000000000000000000000": 1e21, `["<"]`: []any{"<"}} {
		if got := Text(v); got != want {
			t.Errorf("Text(%#v) = %q, want %q", v, got, want)
		}
	}
}

func runScript(t *testing.T, shell, dir, source string, lookup Lookup) string {
	t.Helper()
	s, err := ParseScript(source)
	if err != nil {
		t.Fatal(err)
	}
	script, env, err := s.Expand(lookup)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), shell, "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func TestScriptValuesAreData(t *testing.T) {
	const v = "a  b'c\"d $(echo x) `echo y` * \\ é\n$HOME"
	for source, want := range map[string]string{
		`printf %s {V}`:                          v,
		`printf %s "<{V}>" '<{V}>'`:              "<" + v + "><" + v + ">",
		`printf %s "$(printf %s {V} '{V}')"`:     v + v,
		"printf %s \"`printf %s {V}`\"":          v,
		`x={V}; printf %s "$x{V}" "${no:-{V}}"`:  v + v + v,
		"cat <<EOF\n'{V}' $(printf %s {V})\nEOF": "'" + v + "' " + v + "\n",
		"cat <<'EOF'\n$x \\ `{V}` \\{V}\nEOF":    "$x \\ `" + v + "` {V}\n",
		"cat <<-\\E | cat - # {NO}\n\t{V}\n\tE":  v + "\n",
		`echo $(( {N} + 1 )) '\{V}' 'a\{2\}'`:    "42 {V} a\\{2\\}\n",
		`echo a | awk '{print}'`:                 "a\n",
	} {
		if got := runScript(t, "sh", t.TempDir(), source, values("V", v, "N", "41")); got != want {
			t.Errorf("%s\ngives %q\n want %q", source, got, want)
		}
	}
}

func TestScriptKeepsDashedPathAPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "-x.go"), []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := runScript(t, "sh", dir, `cat {F} "{F}" '{F}'; printf %s {F}; ls {FLAG} -- {F}`, values("F", "-x.go", "FLAG", "-d"))
	if want := "xxx-x.go-x.go\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestScriptRefusesWhatCannotBeData(t *testing.T) {
	for _, c := range []struct{ source, value, want string }{
		{`echo $(({V}))`, "a[$(x)]", "whole number"},
		{`[[ "{V}" -eq 1 ]]`, "a[$(x)]", "whole number"},
		{`echo {V}`, "a\x00", "NUL"},
		{`echo {V}`, strings.Repeat("x", 1<<20), "too long"},
		{`echo "{V}`, "", "does not parse"},
	} {
		s, err := ParseScript(c.source)
		if err == nil {
			_, _, err = s.Expand(values("V", c.value))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.source, err, c.want)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add(`echo {A} "{A|kebab}" '\{A}' $(({A}))`)
	f.Add("cat <<'E'\n{A}$\nE\n")
	f.Fuzz(func(t *testing.T, source string) {
		const value = "7357735773577357"
		lookup := func(string) (string, bool) { return value, true }
		if got, _ := Parse("{A}").Expand(values("A", source)); got != source {
			t.Errorf("the value %q became %q", source, got)
		}
		_, _ = Parse(source).Expand(lookup)
		s, err := ParseScript(source)
		if err != nil {
			return
		}
		if script, _, _ := s.Expand(lookup); strings.Contains(script, value) && !strings.Contains(source, value) {
			t.Errorf("a value reached the source of the script: %q", script)
		}
	})
}
