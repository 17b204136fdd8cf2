package merging

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lump/lump/internal/git"
)

// Each case starts several git processes.
func init() {
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.seed", "1")
}

type files map[string]string

type testRepo struct {
	t   *testing.T
	git git.Runner
}

func newRepo(t *testing.T) (testRepo, *Merger) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	g, err := git.New(t.TempDir())
	if err == nil {
		err = g.Run(t.Context(), "init", "-q")
	}
	if err != nil {
		t.Fatal(err)
	}
	return testRepo{t, g}, New(g)
}

// commit stores a root commit of the first files and a child of it for each of the
// others. It returns their IDs and trees.
func (r testRepo) commit(all ...files) (ids, trees []string) {
	var stream strings.Builder
	refs := []string{"rev-parse"}
	for i, tree := range all {
		ref := fmt.Sprint("refs/heads/", i)
		refs = append(refs, ref, ref+"^{tree}")
		fmt.Fprintf(&stream, "reset %s\ncommit %[1]s\nmark :%d\ncommitter T <t@example.com> %[2]d +0000\ndata 0\n", ref, i+1)
		if i > 0 {
			stream.WriteString("from :1\ndeleteall\n")
		}
		for _, path := range slices.Sorted(maps.Keys(tree)) {
			fmt.Fprintf(&stream, "M 100644 inline %q\ndata %d\n%s\n", path, len(tree[path]), tree[path])
		}
	}
	if err := r.git.WithInput(stream.String()).Run(r.t.Context(), "fast-import", "--quiet", "--force"); err != nil {
		r.t.Fatal(err)
	}
	out, err := r.git.Output(r.t.Context(), refs...)
	if err != nil {
		r.t.Fatal(err)
	}
	for pair := range slices.Chunk(strings.Fields(out), 2) {
		ids, trees = append(ids, pair[0]), append(trees, pair[1])
	}
	return ids, trees
}

// TestOutlooksAgreeWithMerge holds the short cut to git's own answer, over files that
// are added, deleted, renamed, changed in the same or other lines, or put in a folder's place.
func TestOutlooksAgreeWithMerge(t *testing.T) {
	repo, m := newRepo(t)
	paths := rapid.SampledFrom([]string{"a", "a/b", "a/b/c", "d", "e missing", "line\nbreak", ":f"})
	texts := rapid.SampledFrom([]string{"", "1\n2\n3\n4\n5\n", "one\n2\n3\n4\n5\n", "1\n2\n3\n4\nfive\n", "other\n"})
	seen := map[string]bool{}
	check := func(t *rapid.T) {
		all := []files{rapid.MapOfN(paths, texts, 0, 4).Draw(t, "fork")}
		for range 5 {
			changed := maps.Clone(all[0])
			maps.Copy(changed, rapid.MapOfN(paths, texts, 0, 2).Draw(t, "changes"))
			maps.DeleteFunc(changed, func(_, text string) bool { return text == "" })
			all = append(all, changed)
		}
		ids, trees := repo.commit(all...)
		var branches []Span
		for _, tip := range ids[2:] {
			branches = append(branches, Span{ids[0], tip})
		}
		outlooks, err := m.Outlooks(t.Context(), ids[1], trees[1], branches)
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range outlooks {
			want, err := m.Merge(t.Context(), branches[i].To, ids[1])
			if err != nil {
				t.Fatal(err)
			}
			changesNothing := want.Tree == trees[1] && len(want.Conflicts) == 0
			if !slices.Equal(got.Conflicts, want.Conflicts) || got.ChangesNothing != changesNothing {
				t.Fatalf("branch %d: got %+v, and git's merge is %+v onto %s", i, got, want, trees[1])
			}
			seen[fmt.Sprint(len(got.Conflicts) > 0, got.ChangesNothing)] = true
		}
	}
	rapid.Check(t, check)
	if len(seen) != 3 {
		t.Errorf("the cases had only these outlooks: %v", seen)
	}
}

func TestWithMarkersAllowsThoseThatAFileHad(t *testing.T) {
	repo, m := newRepo(t)
	const heading = "Example\n=======\n"
	_, trees := repo.commit(
		files{"heading": heading, "more": heading, "[glob]": "x\n"},
		files{"heading": heading + "text\n", "more": heading + "=======\n", "[glob]": "<<<<<<< ours\r\n", "fine": "a <<<<<<< b\n"},
	)
	got, err := m.WithMarkers(t.Context(), AllMarkers, trees[1], []string{"[glob]", "fine", "gone", "heading", "more"}, trees[0])
	if want := []string{"[glob]", "more"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTakeAndWriteTouchOnlyTheirPaths(t *testing.T) {
	repo, m := newRepo(t)
	_, trees := repo.commit(
		files{"kept": "1", "changed": "1", "removed": "1"},
		files{"kept": "2", "changed": "2", "dir/added": "2"},
		files{"kept": "1", "changed": "2", "dir/added": "2"},
	)
	paths := []string{"changed", "removed", "dir/added"}
	if got, err := m.Take(t.Context(), trees[0], trees[1], paths); err != nil || got != trees[2] {
		t.Errorf("Take gave %s, %v; want %s", got, err, trees[2])
	}

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "removed"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if err := m.Write(t.Context(), dir, trees[0], trees[1], paths); err != nil {
		t.Fatal(err)
	}
	for path, want := range (files{"kept": "", "removed": "", "changed": "2", "dir/added": "2"}) {
		if got, err := os.ReadFile(filepath.Join(dir, path)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%s is %q, %v; want %q", path, got, err, want)
		}
	}
}
