package main

import (
	"os"
	"strings"
	"testing"
)

const source = `package p

const Limit = 3

func Run(name string, each func(n int) (err error)) *result { return nil }

func Keep[T any](value T) {}

type result struct{ Count int }

type Options struct{ Jobs int }

func (Options) Check() {}

func (*Options) Reset() {}

type Forge interface{ Open() }
`

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write("go.mod", "module example.com/p\n\ngo 1.26\n")
	write("p.go", source)
	if err := run(t.Context(), []string{"update", "api.txt", "."}, nil); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ change, from, to, broken string }{
		{"a new function", "const", "func New() {}\nconst", ""},
		{"a new field", "Jobs int", "Jobs, More int", ""},
		{"renamed parameters", "name string, each func(n int) (err error)", "lump string, visit func(int) error", ""},
		{"a method moved to the value", "(*Options)", "(Options)", ""},
		{"a removal", "func Keep", "func keep", "p.Keep func[T any](T)"},
		{"a changed signature", "name string", "name []byte", "p.Run func(string, func(int) error) *p.result"},
		{"a method added to an interface", "Open()", "Open(); Close()", "p.Forge interface {Open}"},
		{"a method moved to the pointer", "(Options)", "(*Options)", "p.Options method Check func()"},
		{"a struct that is no longer comparable", "Jobs int", "Jobs int; names []string", "p.Options comparable"},
		{"a field of an unexported result", "Count int", "Count int64", "p.result field Count int"},
		{"a constant's value", "= 3", "= 4", "p.Limit const untyped int = 3"},
	} {
		write("p.go", strings.Replace(source, tc.from, tc.to, 1))
		var out strings.Builder
		err := run(t.Context(), []string{"check", "api.txt", "."}, &out)
		wantBreak := tc.broken != ""
		namesIt := strings.Contains(out.String(), "- "+tc.broken+"\n")
		if (err != nil) != wantBreak || namesIt != wantBreak {
			t.Errorf("%s: %v\n%s", tc.change, err, &out)
		}
	}
}
