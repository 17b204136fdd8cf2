package codeowners

import (
	"slices"
	"strings"
	"testing"
)

func TestDialects(t *testing.T) {
	const globs = "* @all\napi/client.go @api\n/docs @docs\n/v[12]/ @old\n[Data] @data\n*.sql\n!/seed.sql\n"
	const remarks = "/a @ann nobody bob@example.com @@maintainer\n/b @ann # or ask @org/web.\n# /b @old\n[Data] @data # and @dba\n/c\n/d # to do\n"
	const expressions = `.*\\.go @go # all of it
/api/.* @api @go
!(api|docs)/.* @rest
docs/(?!old/).* @docs
my\ notes\#1 @notes
*.sql @data
(broken @no
`
	for _, test := range []struct {
		dialect Dialect
		file    string
		want    map[string]string
	}{
		{GitHub, globs, map[string]string{
			"api/client.go": "@api", "src/api/client.go": "@all", "docs/a.md": "@docs", "v1/a": "@all", "v[12]/a": "@old", "q.sql": "", "seed.sql": "",
		}},
		{GitLab, globs, map[string]string{
			"api/client.go": "@api", "src/api/client.go": "@api", "docs/a.md": "@all", "v1/a": "@old", "q.sql": "@all @data", "seed.sql": "@all",
		}},
		{GitLab, remarks, map[string]string{"a": "@ann bob@example.com @@maintainer", "b": "@ann @org/web", "c": "@data @dba", "d": ""}},
		{GitHub, remarks, map[string]string{"b": "@ann"}},
		{AnyForge, globs, map[string]string{"src/api/client.go": "@all", "docs/a.md": "@docs", "q.sql": "@all @data"}},
		{Gitea, "docs/*.md @docs\n/*.{js,ts} @web\nv[!1]/*.? @new\n*.d @d\n", map[string]string{
			"docs/old/a.md": "@docs", "src/docs/a.md": "", "src/a.ts": "@web", "v2/a.c": "@new", "v1/a.c": "", "conf.d/a": "",
		}},
		{Gitea, expressions, map[string]string{
			"api/client.go": "@go @api", "main.go": "@go @rest", "cargo": "@rest", "docs/a.md": "@docs", "docs/old/a.md": "",
			"my notes#1": "@rest @notes", "docs/old/q.sql": "@data",
		}},
	} {
		for _, saved := range []string{test.file, strings.ReplaceAll(test.file, "\n", "\r"), "\uFEFF" + strings.ReplaceAll(test.file, "\n", "\r\n"), "# caf\xe9\n" + test.file} {
			rules := Parse([]byte(saved), test.dialect)
			for path, want := range test.want {
				if got := rules.Of(path); got != want {
					t.Errorf("dialect %d gives %s to %q, want %q, in %q", test.dialect, path, got, want, saved)
				}
			}
		}
	}
}

func TestFind(t *testing.T) {
	for _, test := range []struct {
		forge, files, want string
		dialect            Dialect
	}{
		{"", "README", "", AnyForge},
		{"", "CODEOWNERS", "CODEOWNERS", AnyForge},
		{"", ".forgejo/CODEOWNERS", ".forgejo/CODEOWNERS", Gitea},
		{"forgejo", "docs/CODEOWNERS", "docs/CODEOWNERS", Gitea},
		{"github", "CODEOWNERS .github/CODEOWNERS", ".github/CODEOWNERS", GitHub},
		{"gitlab", ".github/CODEOWNERS .gitlab/CODEOWNERS", ".gitlab/CODEOWNERS", GitLab},
		{"gitlab", ".github/CODEOWNERS", ".github/CODEOWNERS", GitHub},
	} {
		got, dialect := Find(func(path string) bool { return slices.Contains(strings.Fields(test.files), path) }, test.forge)
		if got != test.want || dialect != test.dialect {
			t.Errorf("%+v: got %q in dialect %d", test, got, dialect)
		}
	}
}
