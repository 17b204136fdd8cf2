package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestConeAgreesWithGit(t *testing.T) {
	files := []string{"a*/x", "a/b/c/x", "a/b/x", "a/bc/x", "a/x", "ab/x", "d/e/x", "x"}
	dir := t.TempDir()
	for _, file := range files {
		full := filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(full), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(full, nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	sh := func(script string) string {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	sh("git init -q; git add -A; git config core.sparseCheckout true; git config core.sparseCheckoutCone true")
	for _, cone := range []Cone{{"a"}, {"a/b"}, {"a/b/c", "a"}, {"a/b/c", "d/e"}, {"a*"}} {
		if err := cone.writeTo(filepath.Join(dir, ".git")); err != nil {
			t.Fatal(err)
		}
		want := strings.Fields(sh(`git read-tree --reset -u "$(git write-tree)"; git ls-files -t | sed -n 's/^H //p'`))
		got := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !cone.Has(file) })
		if !slices.Equal(got, want) {
			t.Errorf("%q has %q, and git checks out %q", cone, got, want)
		}
	}
}

func TestOnlyPathsInTheRepositoryWidenACone(t *testing.T) {
	f := New(Options{Dir: t.TempDir(), Sparse: Cone{"libs"}})
	if f.Widen(nil, []string{"", ".", "/elsewhere/file", "../beside/file", "libs/file"}) {
		t.Errorf("the cone is %q", f.Cone())
	}
	if !f.Widen(nil, []string{"apps/caf\xe9"}) || !f.Cone().Has("apps/other") {
		t.Errorf("the cone is %q", f.Cone())
	}
}
