package bwrap

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestMounts(t *testing.T) {
	dir := t.TempDir()
	for _, file := range []string{"home/key", "home/notes", "home/keys/one", "home/keys/open/two"} {
		path := filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("notes", filepath.Join(dir, "home/link")); err != nil {
		t.Fatal(err)
	}
	rule := func(access Access, path string) Rule { return Rule{Path: filepath.Join(dir, path), Access: access} }
	for _, test := range []struct {
		name  string
		rules []Rule
		want  string
	}{
		{"what is read-only anyway needs no mount", []Rule{rule(Read, "home")}, ""},
		{"a hidden folder is empty and sealed", []Rule{rule(Hide, "home/keys")}, "--tmpfs /home/keys --remount-ro /home/keys"},
		{"the later of two rules wins", []Rule{rule(Hide, "home/keys"), rule(Write, "home/keys")}, "--bind /home/keys /home/keys"},
		{
			"the deeper rule wins, in any order",
			[]Rule{rule(Write, "home/keys/open"), rule(Hide, "home/keys")},
			"--tmpfs /home/keys --bind /home/keys/open /home/keys/open --remount-ro /home/keys",
		},
		{
			"a hidden file is left out of its folder",
			[]Rule{rule(Hide, "home/key"), rule(Hide, "home/keys")},
			"--tmpfs /home --symlink notes /home/link --ro-bind-try /home/notes /home/notes --remount-ro /home",
		},
		{
			"where its folder can be written, it is covered",
			[]Rule{rule(Write, "home"), rule(Hide, "home/key"), rule(Hide, "home/missing")},
			"--bind /home /home --ro-bind /dev/null /home/key",
		},
		{
			"a link is made only where the machine's own is out of sight",
			[]Rule{rule(Hide, "home/keys"), {Path: dir + "/home/keys/to", Link: "/usr"}, {Path: dir + "/home/link", Link: "/usr"}},
			"--tmpfs /home/keys --symlink /usr /home/keys/to --remount-ro /home/keys",
		},
		{
			"a scratch folder shows only what is given back",
			[]Rule{rule(Scratch, "home"), rule(Hide, "home/key"), rule(Read, "home/notes"), rule(Read, "home/missing")},
			"--perms 1777 --tmpfs /home --ro-bind-try /home/notes /home/notes",
		},
	} {
		files, err := newView(test.rules)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(strings.Join(files.args(), " "), dir, ""); got != test.want {
			t.Errorf("%s:\ngot  %s\nwant %s", test.name, got, test.want)
		}
	}
}

func TestAFileInACrowdedFolder(t *testing.T) {
	dir := t.TempDir()
	for i := range mostEntries + 1 {
		if err := os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file := Rule{Path: filepath.Join(dir, "0"), Access: Hide}
	_, err := newView([]Rule{file})
	if err == nil || !strings.Contains(err.Error(), file.Path) || !strings.Contains(err.Error(), `"sandbox.hide"`) {
		t.Errorf("got %v, want the file and the fix", err)
	}
	if _, err := newView([]Rule{file, {Path: dir, Access: Hide}}); err != nil {
		t.Errorf("with the whole folder hidden: %v", err)
	}
}

func TestRefusalsNameTheFix(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for want, err := range map[string]error{
		`"wrap"`:                find("darwin"),
		"apt install":           find("linux"),
		"AppArmor":              Explain("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted\n"),
		"allow user namespaces": Explain("bwrap: Creating new namespace failed: Operation not permitted\n"),
		`paths in "sandbox"`:    Explain("bwrap: Can't mkdir /x: Read-only file system\n"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to have %s", err, want)
		}
	}
}
