package filescan

import (
	"context"
	"crypto"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// readAll is the slow truth: every file's kind, mode and content.
func readAll(t *rapid.T, root string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(root, func(full string, entry fs.DirEntry, err error) error {
		path := strings.TrimPrefix(full, root+"/")
		if err != nil || entry.IsDir() || path == ".git" {
			return err
		}
		info, err := entry.Info()
		if target, linkErr := os.Readlink(full); linkErr == nil {
			files[path] = "link to " + target
			return nil
		}
		content, _ := os.ReadFile(full)
		files[path] = info.Mode().String() + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// changeSomething may fail, as when it writes below a file. Its edits keep the size
// and the modification time, and follow each other within a tick of the clock.
func changeSomething(t *rapid.T, root string) {
	parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3).Draw(t, "path")
	full := filepath.Join(root, filepath.Join(parts...))
	_ = os.MkdirAll(filepath.Dir(full), 0o755)
	switch action := rapid.SampledFrom([]string{"x", "y", "remove", "chmod", "link", "touch"}).Draw(t, "action"); action {
	case "remove":
		_ = os.RemoveAll(full)
	case "chmod":
		_ = os.Chmod(full, 0o755)
	case "link":
		_ = os.Symlink("nowhere", full)
	case "touch":
		_ = os.Chtimes(full, time.Now(), time.Now())
	default:
		_ = os.WriteFile(full, []byte(action), 0o644)
		_ = os.Chtimes(full, time.Unix(0, 0), time.Unix(0, 0))
	}
}

// settle makes a pass over the files in a later tick than that of their last change.
func settle(t *rapid.T, baseline *Baseline) {
	for last := baseline.updated; baseline.updated == last; time.Sleep(time.Millisecond) {
		if err := baseline.readClock(); err != nil {
			t.Fatal(err)
		}
	}
	if changes, err := baseline.Compare(context.Background()); len(changes) > 0 || err != nil {
		t.Fatalf("with nothing changed, Compare finds %v, %v", changes, err)
	}
}

func TestCompareFindsExactlyWhatChanged(t *testing.T) {
	top := t.TempDir()
	ignoreNothing := func(context.Context, []string) ([]string, error) { return nil, nil }
	rapid.Check(t, func(t *rapid.T) {
		root, err := os.MkdirTemp(top, "")
		if err == nil {
			err = os.WriteFile(filepath.Join(root, ".git"), nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		baseline, _, err := Take(t.Context(), Options{Root: root, Hash: crypto.SHA1, Ignored: ignoreNothing}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for range 6 {
			// Only once the clock has ticked does a pass rely on what it has seen.
			if rapid.Bool().Draw(t, "settles") {
				settle(t, baseline)
			}
			before := readAll(t, root)
			for range rapid.IntRange(0, 4).Draw(t, "changes") {
				changeSomething(t, root)
			}
			after := readAll(t, root)
			want := maps.Clone(before)
			maps.Copy(want, after)
			maps.DeleteFunc(want, func(path, _ string) bool { return before[path] == after[path] })

			changes, err := baseline.Compare(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]bool{}
			for _, change := range changes {
				if change.Was == Tracked || change.Is == Untracked {
					got[change.Path] = true
				}
			}
			if got, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
				t.Fatalf("Compare finds %q, want %q", got, want)
			}
			if err := baseline.Accept(changes, true); err != nil {
				t.Fatal(err)
			}
		}
	})
}
