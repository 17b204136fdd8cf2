package fleet

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// The refusal comes before any server is asked, and also in a folder that is no repository.
func TestALumpWithReposIsRefused(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{".lump/lumps/x.yaml": {Data: []byte("repos: [api]\nsteps: [{run: 'true'}]\n")}})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	defer func(own *os.File) { os.Stderr = own }(os.Stderr)
	os.Stderr = stderr

	code := Main([]string{"lump-fleet", "run", "x"})
	said, _ := os.ReadFile(stderr.Name())
	if code != 2 || !strings.Contains(string(said), "`lump run x --shard I/N`") {
		t.Errorf("it exits with %d, and says %q", code, said)
	}
}
