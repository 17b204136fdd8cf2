package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteReplacesAndLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	for _, want := range []string{"the first text", "second"} {
		if err := Write(file, []byte(want)); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(file); string(got) != want {
			t.Errorf("the file holds %q, %v; want %q", got, err, want)
		}
	}

	folder := filepath.Join(dir, "folder")
	if err := os.Mkdir(folder, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := Write(folder, nil); err == nil {
		t.Error("a folder was replaced")
	}
	if entries, err := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("left %v, %v; want only the file and the folder", entries, err)
	}
}
