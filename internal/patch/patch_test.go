package patch

import (
	"slices"
	"strings"
	"testing"
)

const sample = `diff --git a/a.txt b/a.txt
index 1111111..2222222 100644
--- a/a.txt
+++ b/a.txt
@@ -1,2 +1,3 @@ func a() {
 same
-old
+new
+--- more
diff --git "a/caf\303\251.png" "b/caf\303\251.png"
index 3333333..4444444 100644
Binary files "a/caf\303\251.png" and "b/caf\303\251.png" differ
`

func TestStat(t *testing.T) {
	files, err := Stat(sample)
	want := []File{{Path: "a.txt", Added: 2, Deleted: 1}, {Path: "café.png", Binary: true}}
	if err != nil || !slices.Equal(files, want) {
		t.Errorf("%v, %v; want %v", files, err, want)
	}
}

func TestIDChangesWithTheEditAndNotWithItsPlace(t *testing.T) {
	original, _ := ID(sample)
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{"-1,2 +1,3 @@ func a", "-41,2 +41,3 @@ func b", true},
		{"1111111..2222222", "5555555..6666666", true},
		{"3333333..4444444", "333333333..444444444", true},
		{"+new", "+new ", false},
		{" same", " other", false},
		{"a.txt", "b.txt", false},
		{"4444444", "7777777", false},
		{"index 1111111..2222222 100644", "old mode 100644\nnew mode 100755\nindex 1111111..2222222", false},
	} {
		id, err := ID(strings.ReplaceAll(sample, c.from, c.to))
		if err != nil || (id == original) != c.same {
			t.Errorf("%q to %q: same is %v, %v", c.from, c.to, id == original, err)
		}
	}
}
