package agent

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// resetPattern finds the end of a plan's limit in the programs that give it only in words:
//
//	codex   try again at 3:05 PM, or: try again at Jan 2nd, 2027 3:05 PM
//	cursor  when your monthly cycle ends on 1/2/2027
//	gemini  Your quota will reset after 2h52m39s
var resetPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[Tt]ry again at (?:(?P<day>\w{3} \d+)\w\w, (?P<year>\d{4}) )?(?P<clock>\d+:\d\d [AP]M)` +
		`|cycle ends on (?P<date>\d+/\d+/\d{4})` +
		`|reset after (?P<span>(?:[\d.]+[hms]+)+)`)
})

// untilReset returns how long a limit lasts, by its message, or 0 if that does not say.
// The programs write times in the machine's own zone.
func untilReset(message string, now time.Time) time.Duration {
	match := resetPattern().FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	part := func(name string) string { return match[resetPattern().SubexpIndex(name)] }
	if span, err := time.ParseDuration(part("span")); err == nil {
		return span
	}
	if lastDay, err := time.ParseInLocation("1/2/2006", part("date"), now.Location()); err == nil {
		return max(0, lastDay.AddDate(0, 0, 1).Sub(now))
	}
	day := strings.TrimSpace(part("day") + " " + part("year"))
	if day == "" {
		day = now.Format("Jan 2 2006")
	}
	minute, err := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+part("clock"), now.Location())
	if err != nil {
		return 0
	}
	// The seconds are left out, so the limit may last to the end of that minute.
	return max(0, minute.Add(time.Minute).Sub(now))
}
