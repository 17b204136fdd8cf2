package worker

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lump/lump/workspace"
)

func TestSchedule(t *testing.T) {
	from := time.Date(2030, 1, 1, 10, 1, 0, 0, time.UTC) // A Tuesday.
	for cron, want := range map[string]string{
		DefaultCron:                    "10:05",
		" @every 10m ":                 "10:11",
		"@every 10ms":                  "Tue 1 10:01:01",
		"CRON_TZ=Etc/GMT-2 30 * * * *": "10:30",
		"TZ= 0 3 * * *":                "Wed 2 03:00",
		"TZ=UTC 0 0 * * 7":             "Sun 6 00:00",
		"TZ=UTC 0 0 * * 6-7":           "Sat 5 00:00",
		"TZ=UTC 0 0 15 * fri":          "Fri 4 00:00",
		"TZ=UTC 0 0 15 * */1":          "Tue 15 00:00",
		"TZ=UTC */60 */24 * * *":       "Wed 2 00:00",
		"TZ=UTC 0 0 * * thu-fri/5":     "Thu 3 00:00",
		"TZ=UTC 0 0 * * 1/6":           "Mon 7 00:00",
		"":                             "is no schedule",
		"* * *":                        "expected exactly 5 fields",
		"*/0 * * * *":                  "is no schedule",
		"70/5 * * * *":                 "is no schedule",
		"TZ=UTC":                       "must follow the time zone",
		"0 0 30 2 *":                   "never comes",
	} {
		schedule, err := Settings{Cron: cron}.Schedule()
		got := fmt.Sprint(err)
		if err == nil {
			got = schedule.Next(from).UTC().Format("Mon 2 15:04:05")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", cron, got, want)
		}
	}
}

func newControl(t *testing.T) Control {
	dir := t.TempDir()
	if err := exec.CommandContext(t.Context(), "git", "init", "-q", dir).Run(); err != nil {
		t.Fatal(err)
	}
	repo, err := workspace.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(repo.Close)
	return Control{Repo: repo}
}

// writeTimestampedLog leaves an older log as earlier versions named it.
func writeTimestampedLog(t *testing.T, c Control, text string) {
	if err := os.MkdirAll(c.path(""), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(c.path("worker-2030-01-01T10-01-00.000.log"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTimestampedLogIsRead(t *testing.T) {
	c := newControl(t)
	writeTimestampedLog(t, c, "before\n")
	log := openLog(c.logPath(), io.Discard)
	defer log.close()
	log.printf("after")
	var out strings.Builder
	if err := c.Logs(t.Context(), &out, 10, false); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.HasPrefix(got, "before\n") || !strings.HasSuffix(got, " worker: after\n") {
		t.Errorf("got %q", got)
	}
}

func TestLogIsBoundedAndReadAcrossRotations(t *testing.T) {
	c := newControl(t)
	writeTimestampedLog(t, c, "before\n")
	log := openLog(c.logPath(), io.Discard)
	defer log.close()
	const lines = 16 * logMiB
	for i := range lines {
		log.printf("%d %s", i, strings.Repeat("x", 250_000))
	}
	if entries, _ := os.ReadDir(c.path("")); len(entries) != 2 {
		t.Fatalf("%d files remain, want 2", len(entries))
	}
	var out strings.Builder
	const last = 4*logMiB + 1 // more than one file holds
	if err := c.Logs(t.Context(), &out, last, false); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "\n") != last || !strings.Contains(got[:40], fmt.Sprintf(" worker: %d x", lines-last)) {
		t.Errorf("%d lines, from %.40s", strings.Count(got, "\n"), got)
	}
}
