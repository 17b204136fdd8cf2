package contexts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// tree is a commit in which each file holds its own path.
type tree []string

func (t tree) Paths() []string { return t }

func (t tree) ReadFiles(_ context.Context, paths []string, each func(string, []byte) error) error {
	for _, path := range paths {
		if err := each(path, []byte(path)); err != nil {
			return err
		}
	}
	return nil
}

var project = tree{
	"main.go", "pkg/a/a.go", "pkg/a/go.mod", "pkg/b/x.go", "src/[id] $(x).ts", "src/myCard.test.ts",
	"src/myCard.ts", "src/ui/btn.ts", "styles/my-card.css",
}

// describe gives one line for each context, then the warnings or the error.
func describe(t *testing.T, source Source) string {
	t.Helper()
	var lines []string
	in := Input{Tree: project, Root: t.TempDir(), AtBase: true, Variables: map[string]any{"PKG": "b", "ODD": "[id]"}}
	in.Lump = "src"
	in.LumpDir = filepath.Join(in.Root, "pkg", "b")
	in.Shell = []string{"env", "FROM_SHELL=s", "sh"}
	in.Env = []string{"FROM_ENV=e"}
	in.Warn = func(s string) { lines = append(lines, s) }
	if err := os.WriteFile(filepath.Join(in.Root, "l.csv"), []byte("name,file\nx,./main.go\ny,gone.go\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	list, err := source(t.Context(), in)
	if err == nil {
		list, err = Order(list)
	}
	if err != nil {
		return err.Error()
	}
	for _, c := range list {
		line := c.Name
		for _, key := range slices.Sorted(maps.Keys(c.Variables)) {
			line += fmt.Sprintf(" %s=%v", key, c.Variables[key])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func TestSources(t *testing.T) {
	deep := Paths(PathTemplate{"F", "./src/{N...}.ts"})
	for _, c := range []struct {
		source Source
		want   string
	}{
		{Files("*.go", "pkg/{PKG}/**"), "main.go DIR=. FILE=main.go\npkg/b/x.go DIR=pkg/b FILE=pkg/b/x.go"},
		{Files("src/{ODD}*"), "src/%5Bid%5D%20%24%28x%29.ts DIR=src FILE=src/[id] $(x).ts"},
		{Dirs("{LUMP}/*", "{LUMP_DIR}", "{PROJECT_ROOT}/sty*"), "pkg/b DIR=pkg/b\nsrc/ui DIR=src/ui\nstyles DIR=styles"},
		{Files("**/*.go").Exclude("{LUMP_DIR}", "pkg/a"), "main.go DIR=. FILE=main.go"},
		{Dirs("pkg/*").Missing(PathTemplate{"M", "{PROJECT_ROOT}/{DIR}/go.mod"}), "pkg/b DIR=pkg/b M=pkg/b/go.mod"},
		{Run(`echo {LUMP}$FROM_SHELL$FROM_ENV`), "srcse ITEM=srcse"},
		{Files("*.css"), `files: "*.css" matches nothing in the base commit; "**/*.css" would look in every folder`},
		{Files("**/*.{go,mod}").Exclude("pkg/a", "main.*"), "pkg/b/x.go DIR=pkg/b FILE=pkg/b/x.go"},
		{Files("**").Contains(regexp.MustCompile(`btn`)), "src/ui/btn.ts DIR=src/ui FILE=src/ui/btn.ts"},
		{Files("*.go").Contains(regexp.MustCompile(`btn`)), "contains: this filter leaves no context of the 1 found"},
		{Dirs("pkg/*/").Missing(PathTemplate{"MOD", "{DIR}/go.mod"}), "pkg/b DIR=pkg/b MOD=pkg/b/go.mod"},
		{deep.Exclude("**/*.test.ts", "**/[[]*").Missing(PathTemplate{"T", "src/{N...}.test.ts"}), "ui/btn F=src/ui/btn.ts N=ui/btn T=src/ui/btn.test.ts"},
		{Paths(PathTemplate{"F", "src/{N}.ts"}, PathTemplate{"CSS", "styles/{N|kebab}.css"}), "myCard CSS=styles/my-card.css F=src/myCard.ts N=myCard"},
		{Paths(PathTemplate{"F", "pkg/{N}/{N}.go"}), "a F=pkg/a/a.go N=a"},
		{Paths(PathTemplate{"D", "pkg/{P}/"}, PathTemplate{"F", "pkg/{P}/{N}.go"}), "a-a D=pkg/a F=pkg/a/a.go N=a P=a\nb-x D=pkg/b F=pkg/b/x.go N=x P=b"},
		{Paths(PathTemplate{"F", "pkg/{PKG}/{N}.go"}), "x F=pkg/b/x.go N=x"},
		{Paths(PathTemplate{"F", "src/{N}.ts"}, PathTemplate{"G", "doc/{N}.md"}), `paths: G: "doc/{N}.md" exists for none of the captures`},
		{Paths(PathTemplate{"F", "src/{N|kebab}.ts"}), "paths: {N|kebab} needs a plain {N} in some template"},
		{ListFile("l.csv").Contains(regexp.MustCompile(``)), "x FILE=./main.go NAME=x"},
		{Run(`echo {PKG}; echo {ODD}`), "b ITEM=b\n%5Bid%5D ITEM=[id]"},
		{Run(`echo a; echo broken >&2; exit 3`), "broken"},
	} {
		if got := describe(t, c.source); got != c.want && !strings.HasSuffix(got, "3\n"+c.want) {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestOrder(t *testing.T) {
	needs := func(name string, on ...string) Context { return Context{Name: name, DependsOn: on} }
	for _, c := range []struct {
		list []Context
		want string
	}{
		{[]Context{{Name: "z"}, {Name: "late", Priority: 1}, {Name: "a"}, {Name: "early", Priority: -1}}, "early\nz\na\nlate"},
		{[]Context{needs("a", "c d", "other/x"), needs("b"), needs("c d"), needs("e")}, "b\nc%20d\na\ne"},
		{[]Context{needs("x", "a"), needs("a", "b"), needs("b", "a")}, "dependsOn forms a cycle: a -> b -> a; remove one of these dependencies"},
		{[]Context{needs("a"), needs("a")}, `duplicate context name "a"; each context needs a name of its own`},
		{[]Context{needs("a"), needs("")}, "context 2 has no name; give it one"},
	} {
		if diff := cmp.Diff(c.want, describe(t, List(c.list...))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOrderPutsDependenciesFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var list []Context
		for _, name := range rapid.SliceOfDistinct(rapid.StringN(1, 4, -1), rapid.ID).Draw(t, "names") {
			c := Context{Name: name, Priority: float64(rapid.IntRange(0, 2).Draw(t, "priority"))}
			if len(list) > 0 {
				c.DependsOn = []string{rapid.SampledFrom(list).Draw(t, "dependency").Name}
			}
			list = append(list, c)
		}
		ordered, err := Order(rapid.Permutation(list).Draw(t, "list"))
		if err != nil || len(ordered) != len(list) {
			t.Fatalf("%d of %d contexts, %v", len(ordered), len(list), err)
		}
		done := map[string]bool{}
		for _, c := range ordered {
			done[c.Name] = true
			if len(c.DependsOn) > 0 && !done[c.DependsOn[0]] {
				t.Fatalf("%s stands before %s", c.Name, c.DependsOn[0])
			}
		}
	})
}

func TestOwners(t *testing.T) {
	owners := ParseOwners([]byte("# all\r\n* @all\r\n*.js @js a@b.c # why\n/docs/* @docs\napps/ @apps\n/apps/free\nmy\\ dir/ @space\n" +
		"[Database][2] @db\n*.sql\n!/old/\n"))
	for path, want := range map[string]string{
		"a.go": "@all", "x/y.js": "@js a@b.c", "docs/a.md": "@docs", "docs/deep/a.md": "@all", "x/apps/a": "@apps",
		"apps/free/a": "", "my dir/a": "@space", "q.sql": "@all @db", "old/q.sql": "@all",
	} {
		if got := owners.Of(path); got != want {
			t.Errorf("Of(%q) = %q, want %q", path, got, want)
		}
	}
}

func BenchmarkDiscovery(b *testing.B) {
	files := make(tree, 100_000)
	for i := range files {
		files[i] = fmt.Sprintf("src/pkg%04d/file%06d.ts", i/100, i)
	}
	for name, source := range map[string]Source{
		"files": Files("**/*.ts").Exclude("**/*.test.ts"),
		"paths": Paths(PathTemplate{"FILE", "src/{NAME...}.ts"}).Missing(PathTemplate{"TEST", "src/{NAME...}.test.ts"}),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				list, _ := source(b.Context(), Input{Tree: files})
				if list, err := Order(list); err != nil || len(list) != len(files) {
					b.Fatal(len(list), err)
				}
			}
		})
	}
}
