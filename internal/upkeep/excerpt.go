package upkeep

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

type logPatterns struct{ decoration, trouble, cleanUp *regexp.Regexp }

var patterns = sync.OnceValue(func() logPatterns {
	return logPatterns{
		// GitHub and Gitea start each line with a time. GitLab may too, and marks its sections.
		decoration: regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z( \d\d[OE]\+?)? ?|section_(start|end):\d+:\S+`),
		trouble:    regexp.MustCompile(`(?i)\b(errors?|fail(s|ed|ure|ing)?|panic|fatal|exception|traceback|undefined|expected)\b|[a-z]Error\b|[✗✕×]|\S\.\w+[:(]\d+[:,)]`),
		cleanUp:    regexp.MustCompile(`^(Post job cleanup|Cleaning up (orphan processes|project directory))`),
	}
})

// Excerpt returns the part of a log that is worth an agent's time: the lines that
// speak of trouble, those around them, and the last ones.
func Excerpt(log string) string {
	const (
		mostBytes     = 12_000
		before, after = 2, 6
		last          = 20
	)
	lines := plainLines(log)
	if whole := strings.Join(lines, "\n"); len(whole) <= mostBytes/3 {
		return whole
	}
	kept := make([]bool, len(lines))
	room := mostBytes
	keep := func(from, to int) {
		for i := max(from, 0); i <= min(to, len(lines)-1) && room > 0; i++ {
			if !kept[i] {
				kept[i] = true
				room -= len(lines[i]) + 1
			}
		}
	}
	keep(len(lines)-last, len(lines))
	var troubled []int
	for i, line := range lines {
		if patterns().trouble.MatchString(line) {
			troubled = append(troubled, i)
		}
	}
	// The first error is often the cause, and the last ones sum up. So take from both ends.
	for i := 0; i < (len(troubled)+1)/2; i++ {
		for _, at := range []int{troubled[i], troubled[len(troubled)-1-i]} {
			keep(at-before, at+after)
		}
	}

	var out []string
	for i, line := range lines {
		switch {
		case kept[i]:
			out = append(out, line)
		case i == 0 || kept[i-1]:
			out = append(out, "[…]")
		}
	}
	return strings.Join(out, "\n")
}

// plainLines returns a log's lines without colours and times, up to the runner's own clean-up.
func plainLines(log string) []string {
	const longestLine = 400
	var lines []string
	for line := range strings.Lines(ansi.Strip(log)) {
		line = patterns().decoration.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
		// A progress bar draws over its line again and again.
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if len(line) > longestLine {
			line = line[:longestLine] + "…"
		}
		if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.ToValidUTF8(strings.ReplaceAll(line, "\x00", ""), ""))
		}
	}
	if end := slices.IndexFunc(lines, patterns().cleanUp.MatchString); end > 0 {
		return lines[:end]
	}
	return lines
}
