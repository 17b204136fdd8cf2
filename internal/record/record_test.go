package record

import (
	"cmp"
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lump/lump/steps"
)

func TestMask(t *testing.T) {
	m := NewMask([]string{
		"GITHUB_TOKEN=ghp_abcdef", "OPENAI_API_KEY=sk-123456", "DB=postgres://me:p4ssw0rd@host/db", "MY_SECRET=two\nlines",
		"GIT_AUTHOR_NAME=Tester Name", "MAX_TOKENS=100000", "USE_AUTH=true", "KEY=" + os.TempDir(),
	})
	got := m.String(`ghp_abcdef sk-123456 me:p4ssw0rd "two\nlines" Tester Name 100000 true ` + os.TempDir())
	if want := `*** *** me:*** "***" Tester Name 100000 true ` + os.TempDir(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestURLPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"clone https://bot:pw@host/a.git and ftp://:x@h": "clone https://bot:***@host/a.git and ftp://:***@h",
		"https://me@example.com:p@ss:w@host:8080/a@b":    "https://me@example.com:***@host:8080/a@b",
		`{"url":"http://host:80","to":"a@example.com"}`:  "",
		"ssh://git@host:22/a:b@c https://me:@host":       "",
	} {
		if got := NewMask(nil).String(text); got != cmp.Or(want, text) {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestMaskingAStreamIsMaskingTheWhole(t *testing.T) {
	m := NewMask([]string{"A_TOKEN=ababab", "B_TOKEN=bbbabba"})
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringMatching(`[ab ]{0,9}|abab|bbba|[:/@]|://|a:b|b@a`)).Draw(t, "writes")
		var got strings.Builder
		w := m.Writer(&got)
		for _, piece := range pieces {
			_, _ = w.Write([]byte(piece))
		}
		if err := w.Close(); err != nil || got.String() != m.String(strings.Join(pieces, "")) {
			t.Fatalf("got %q, %v; want %q", got.String(), err, m.String(strings.Join(pieces, "")))
		}
	})
}

// The fixture is in format 1, which every later version must read. Its second
// attempt was killed in the middle of a line.
func TestReadsFormat1(t *testing.T) {
	attempts, err := Open("testdata", "x", nil).Attempts("a")
	if err != nil || len(attempts) != 2 {
		t.Fatalf("%d attempts, %v", len(attempts), err)
	}
	first, killed := attempts[0], attempts[1]
	if first.Outcome != "failed" || first.Ended.Sub(first.Started) != time.Minute {
		t.Errorf("the first attempt's end: %+v", first.Ending)
	}
	if len(first.Steps) != 2 || first.Steps[0].Prompt != "Fix a." || first.Steps[1].OK {
		t.Errorf("the first attempt's steps: %+v", first.Steps)
	}
	if first.Branch != "lump/x/a" || first.Usage().Tokens() != 15 || first.Patch == "" {
		t.Errorf("first attempt: %+v", first)
	}
	if killed.Outcome != "" || killed.Usage().USD != 0.25 || killed.Number != 2 {
		t.Errorf("killed attempt: %+v", killed)
	}
}

func TestRecordsTheAnswerOfEachTurn(t *testing.T) {
	store := Open(t.TempDir(), "x", NewMask([]string{"A_TOKEN=s3cr3tvalue"}))
	w, err := store.Begin("a", "lump/x/a", nil)
	if err != nil {
		t.Fatal(err)
	}
	long := strings.Repeat("é", 1<<20) + " The end."
	for _, step := range []struct{ prompt, output string }{{"Fix a.", "I used s3cr3tvalue.\n"}, {"", "ok"}, {"Again.", long}} {
		w.Observe(steps.Event{Kind: steps.StepStarted, Prompt: step.prompt})
		w.Observe(steps.Event{Kind: steps.StepFinished, Result: steps.Result{Output: step.output}})
	}
	if err := w.End(Ending{}); err != nil {
		t.Fatal(err)
	}
	attempts, err := store.Attempts("a")
	if err != nil {
		t.Fatal(err)
	}
	got := attempts[0].Steps
	if got[0].Answer != "I used ***." || got[1].Answer != "" {
		t.Errorf("the answers of a turn and of a script: %q, %q", got[0].Answer, got[1].Answer)
	}
	if cut := got[2].Answer; len(cut) > 20<<10 || !strings.HasPrefix(cut, "…é") || !strings.HasSuffix(cut, "The end.") {
		t.Errorf("a long answer was kept as %d bytes", len(cut))
	}
}

func TestNamesThatLookSecret(t *testing.T) {
	for _, name := range strings.Fields(`GH_TOKEN PGPASSWORD MYSQL_PWD CI_JOB_JWT CI_JOB_JWT_V2 DOCKER_AUTH_CONFIG BW_SESSION
		OP_SESSION_me SLACK_WEBHOOK_URL AZURE_STORAGE_CONNECTION_STRING`) {
		if !LooksSecret(name + "=x") {
			t.Errorf("%s does not look secret", name)
		}
	}
	for _, name := range strings.Fields("PWD OLDPWD DESKTOP_SESSION XDG_SESSION_ID MAX_TOKENS GIT_AUTHOR_NAME JWT_ISSUER") {
		if LooksSecret(name + "=x") {
			t.Errorf("%s looks secret", name)
		}
	}
}
