package stepgit

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// someClones has a submodule and a branch that are both named like a git folder's objects.
const someClones = `mkdir -p outside modules/objects; echo kept >outside/file; cd modules/objects
	mkdir -p objects/e1 refs/heads/objects refs/tags hooks; echo a >config; echo b >HEAD; echo c >refs/heads/objects/x
	echo d >hooks/check; chmod +x hooks/check; ln -s check hooks/linked; echo e >objects/e1/one`

func shell(t *testing.T, top, script string) {
	t.Helper()
	if out, err := exec.Command("sh", "-ec", `cd "$0"; `+script, top).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func describe(t *testing.T, top string) string {
	t.Helper()
	var text strings.Builder
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		target, _ := os.Readlink(path)
		fmt.Fprintf(&text, "%s %s %q %s\n", info.Mode(), path, content, target)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func savedClones(t *testing.T, dir string) *Clones {
	t.Helper()
	file := filepath.Join(t.TempDir(), "saved")
	clones, err := ReadClones(dir)
	if err == nil {
		err = clones.Save(file)
	}
	if err == nil {
		clones, err = LoadClones(file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return clones
}

func TestRestoreUndoesAnyChangeButToObjects(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	dir := filepath.Join(top, "modules")
	shell(t, top, someClones)
	before := describe(t, top)
	clones := savedClones(t, dir)

	for _, change := range []string{"echo z >NAME", "mkdir -p NAME/below", `ln -s "$0/outside" NAME`, "mkfifo NAME"} {
		for _, name := range []string{"config", "config.lock", "refs", "refs/heads/objects", "hooks/check", "hooks/linked", "../new"} {
			script := strings.ReplaceAll("cd modules/objects; rm -rf NAME; "+change, "NAME", name)
			shell(t, top, script)
			if err := clones.Restore(dir); err != nil {
				t.Fatalf("after %s: %v", script, err)
			}
			if after := describe(t, top); after != before {
				t.Fatalf("before %s, the files were:\n%s\nand now they are:\n%s", script, before, after)
			}
		}
	}
}

func TestRestoreRemovesACloneThatLostObjects(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	dir := filepath.Join(top, "modules")
	shell(t, top, someClones)
	clones := savedClones(t, dir)

	shell(t, top, "rm -r modules/objects/objects/e1")
	if err := clones.Restore(dir); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left: %v, %v", left, err)
	}
}
