package guard

import "testing"

func TestAnEmptyValueNamesNoFile(t *testing.T) {
	blank := func(string) (string, bool) { return "", true }
	for _, test := range []struct {
		scope, protect []string
		allowed        bool
	}{
		{scope: []string{"{EXTRA}"}},
		{scope: []string{"other.go", "{EXTRA}"}},
		{scope: []string{"src", "{EXTRA}"}, allowed: true},
		{protect: []string{"{EXTRA}"}, allowed: true},
	} {
		files, err := NewFiles(nil, test.scope, test.protect, blank)
		if err != nil {
			t.Fatal(err)
		}
		if err := files.CheckPaths([]string{"src/a.go"}); (err == nil) != test.allowed {
			t.Errorf("scope %q, protect %q: got %v", test.scope, test.protect, err)
		}
	}
}
