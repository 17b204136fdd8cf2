package worker

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// DefaultCron is every five minutes.
const DefaultCron = "*/5 * * * *"

// Schedule reads Cron.
func (s Settings) Schedule() (cron.Schedule, error) {
	schedule, err := parseSchedule(s.Cron)
	if err != nil {
		return nil, fmt.Errorf(`--cron %q is no schedule: %w; write one such as "0 3 * * *", "@hourly" or "@every 10m"`, s.Cron, err)
	}
	return schedule, nil
}

func parseSchedule(spec string) (cron.Schedule, error) {
	words := strings.Fields(spec)
	fields := words
	if len(words) > 0 && strings.Contains(words[0], "TZ=") {
		fields = words[1:]
		if len(fields) == 0 {
			return nil, errors.New("a schedule must follow the time zone")
		}
		// An empty zone, as from an unset variable, means UTC. The library refuses it.
		if strings.HasSuffix(words[0], "=") {
			words[0] += "UTC"
		}
	}
	if len(fields) == len(cronFields) {
		for i, field := range cronFields {
			if err := field.checkStarts(fields[i]); err != nil {
				return nil, err
			}
			fields[i] = field.expandSteps(fields[i])
		}
	}
	// A schedule may name both a day of the month and a day of the week. As in a
	// crontab, either is enough; by default the library would ask for both.
	parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom)
	schedule, err := parser.WithMinEveryInterval(0).Parse(strings.Join(words, " "))
	if err != nil {
		return nil, err
	}
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok {
		return cron.Every(every.Delay), nil // It rounds to whole seconds, and up to one.
	}
	if schedule.Next(time.Now()).IsZero() {
		return nil, errors.New("that day never comes")
	}
	return schedule, nil
}

// cronField is the values that one of a schedule's five fields runs through.
type cronField struct {
	first, last int
	// alias, if not 0, is another number for first.
	alias int
	// names are those of the values from first on.
	names []string
}

var cronFields = []cronField{
	{first: 0, last: 59},
	{first: 0, last: 23},
	{first: 1, last: 31},
	{first: 1, last: 12, names: []string{"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}},
	{first: 0, last: 6, alias: 7, names: []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}},
}

// checkStarts refuses a range that starts after the field's last value, such as
// "70/5" for minutes. The library would take it for one that wraps around.
func (f cronField) checkStarts(field string) error {
	for item := range strings.SplitSeq(field, ",") {
		span, _, _ := strings.Cut(item, "/")
		start, _, _ := strings.Cut(span, "-")
		if highest := max(f.last, f.alias); f.value(start) > highest {
			return fmt.Errorf("%s is above the maximum of %d", start, highest)
		}
	}
	return nil
}

// expandSteps writes each range with a step as a list: "1/2" in the days of the week
// becomes "1,3,5". The library would go on to 7 there, which adds Sunday, and it
// refuses a step as long as its range, such as the common "*/60" for minutes.
func (f cronField) expandSteps(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		if values := f.steppedValues(item); len(values) > 0 {
			items[i] = strings.Join(values, ",")
		}
	}
	return strings.Join(items, ",")
}

// steppedValues returns nothing for an item that has no step or is not understood,
// and so leaves it to the library.
func (f cronField) steppedValues(item string) []string {
	span, stepText, _ := strings.Cut(item, "/")
	step, err := strconv.Atoi(stepText)
	if err != nil || step < 1 {
		return nil
	}
	low, high := f.first, f.last
	switch lowText, highText, hasHigh := strings.Cut(span, "-"); {
	case lowText == "*" || lowText == "?":
		if step == 1 {
			return nil // For the days, "any" does not mean the same as a list of them all.
		}
	case hasHigh:
		low, high = f.value(lowText), f.value(highText)
	default:
		low = f.value(lowText)
	}
	if low < f.first || high > f.last {
		return nil
	}
	var values []string
	for offset := 0; offset <= high-low; offset += step {
		values = append(values, strconv.Itoa(low+offset))
	}
	return values
}

// value returns the number that text stands for, or -1.
func (f cronField) value(text string) int {
	if i := slices.Index(f.names, strings.ToLower(text)); i >= 0 {
		return f.first + i
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}
