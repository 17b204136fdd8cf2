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
	from := time.Date(2030, 1, 1, 10, 1, 0, 0, time.UTC)
	for cron, want := range map[string]string{
		DefaultCron:                    "10:05",
		" @every 10m ":                 "10:11",
		"CRON_TZ=Etc/GMT-2 30 * * * *": "10:30",
		"":                             "is no schedule",
		"* * *":                        "expected exactly 5 fields",
		"TZ=UTC":                       "must follow the time zone",
		"0 0 30 2 *":                   "never comes",
	} {
		schedule, err := Settings{Cron: cron}.Schedule()
		got := fmt.Sprint(err)
		if err == nil {
			got = schedule.Next(from).UTC().Format("15:04")
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", cron, got, want)
		}
	}
}

func TestLogIsBoundedAndReadAcrossRotations(t *testing.T) {
	dir := t.TempDir()
	if err := exec.CommandContext(t.Context(), "git", "init", "-q", dir).Run(); err != nil {
		t.Fatal(err)
	}
	repo, err := workspace.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer repo.Close()
	c := Control{repo}
	log := openLog(c.logPath(), io.Discard)
	defer log.close()
	const lines = 16 * logMiB
	for i := range lines {
		log.printf("%d %s", i, strings.Repeat("x", 250_000))
	}
	// Old files are removed in the background.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if entries, _ := os.ReadDir(c.path("")); len(entries) == 2 {
			break
		} else if time.Since(start) > time.Minute {
			t.Fatalf("%d files remain", len(entries))
		}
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
