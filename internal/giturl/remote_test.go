package giturl

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestReadRemoteAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %s: %v", args, err)
		}
		return string(out)
	}
	git("init", "-q")
	optional := []string{
		"remote.origin.url=b:o/r",
		"remote.origin.pushurl=a:me/r",
		"url.https://Short.example/.insteadOf=a:",
		"url.https://long.example/.insteadOf=a:o/",
		"url.a:push/.pushInsteadOf=b:",
	}
	for subset := range 1 << len(optional) {
		options := []string{"-c", "remote.origin.url=a:o/r"}
		for i, setting := range optional {
			if subset&(1<<i) != 0 {
				options = append(options, "-c", setting)
			}
		}
		remote := ReadRemote(strings.Split(git(append(options, "config", "--list", "-z")...), "\x00"), "origin")
		got := "origin\t" + remote.Fetch.Used + " (fetch)\n"
		for _, address := range remote.Push {
			got += "origin\t" + address.Used + " (push)\n"
		}
		if want := git(append(options, "remote", "-v")...); got != want {
			t.Errorf("%s:\n%swant:\n%s", options, got, want)
		}
	}
}

func TestSame(t *testing.T) {
	for _, tc := range []struct {
		a, b string
		want bool
	}{
		{"https://me:pw@Example.com/o/r", "git@example.com:o/r.git", true},
		{"https://example.com/o/r/", "ssh://example.com:2222/o/r", true},
		{"file:///srv/r.git", "/srv/r.git/", true},
		{"https://example.com/o/r", "https://example.com:8443/o/r", false},
		{"https://example.com/o/r", "https://example.com/me/r", false},
		{"https://example.com/o/r", "/o/r", false},
	} {
		if got := Same(tc.a, tc.b); got != tc.want {
			t.Errorf("%s and %s: %v", tc.a, tc.b, got)
		}
	}
}

func TestDiverts(t *testing.T) {
	users := []string{
		"url.https://mirror.example.org/.insteadof\nhttps://example.org/",
		"url.https://fork.example.edu/.pushinsteadof\nhttps://example.edu/",
	}
	for _, tc := range []struct {
		rule, url string
		want      bool
	}{
		{"url.https://ci:token@example.com/.insteadof\ngit@example.com:", "git@example.com:app.git", false},
		{"url.https://ci:token@example.net/.insteadof\nhttps://example.net", "https://example.net/app", false},
		{"url.https://ci:token@.pushinsteadof\nhttps://", "https://example.net/app", false},
		{"url.https://mirror.example.com/.insteadof\nhttps://example.com/", "https://example.com/app", true},
		// A rule that does not match leaves the user's in force.
		{"url.https://mirror.example.com/.insteadof\nhttps://example.com/", "https://example.org/app", false},
		// These would undo the user's.
		{"url.https://ci:token@example.org/app.insteadof\nhttps://example.org/app", "https://example.org/app", true},
		{"url.https://ci:token@example.edu/app.pushinsteadof\nhttps://example.edu/app", "https://example.edu/app", true},
	} {
		if got := Diverts(users, tc.rule, tc.url); got != tc.want {
			t.Errorf("%q for %s: %v", tc.rule, tc.url, got)
		}
	}
}
