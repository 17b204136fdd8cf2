// Package errorline finds the line of a failed command's output that says what went
// wrong. It is pure. Start at Find.
package errorline

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

type linePatterns struct {
	// frame is a line of a stack trace. Below a frameWithSource, the next line is source code.
	frame, frameWithSource *regexp.Regexp
	// filler says nothing of the cause, whatever words it has.
	filler *regexp.Regexp
	// underline stands below quoted source code, and messageBelow above a message.
	underline, messageBelow *regexp.Regexp
	// These tell an error, from the surest sign to the weakest.
	named, positioned, worded *regexp.Regexp
}

func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(alternatives, "|"))
}

// patterns are compiled on first use, to keep them out of every command's start-up.
var patterns = sync.OnceValue(func() linePatterns {
	return linePatterns{
		frame: anyOf(
			`^at \S.*(\)|:\d+|:line \d+)( \{| ~?\[.*\])?$`, // Node.js, the JVM, .NET and Rust
			`^(❯ .*\S|(file|node):\S+|/\S+):\d+(:\d+)?$`,   // Vitest, and the head of a crash of Node.js
			`^\S+\.go:\d+( \+0x[0-9a-f]+.*)?$`,             // Go
			`^([\w./-]+\.[\w.()*\[\]-]+|panic)\([^"']*\)$`,
			`^(goroutine \d+ .*:|created by \S+.*)$`,
			`^from \S+:\d+:in `,                    // Ruby
			`^#\d+ +(0x|/|\{main\})`,               // PHP and gdb
			`^\d+: +(0x[0-9a-f]+ - |\S*::|<|\w+$)`, // Rust
		),
		frameWithSource: anyOf(`^File ".*", line \d+`, `^\S+\.py:\d+: in \S+$`),
		filler: anyOf(
			`^[^\pL\pN]*$`,
			`^(Traceback \(|[Ss]tack (back)?trace:|\.\.\. \d+ (more|common frames)|Node\.js v\d|note: run with .RUST_BACKTRACE)`,
			`^(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|SKIP)|(ok|PASS|\?) |[✓✔])`,
			`^(> *)?\d+ +\|`,
			`^npm (error|ERR!) A complete log`,
		),
		underline:    anyOf(`^[\^~]+$`),
		messageBelow: anyOf(`panicked at \S+:\d+:$`),
		named: anyOf(
			`^(E +|Uncaught |Exception in thread ".*" )?[\w.$]*(Error|Exception)( \[\w+\])?(: |$)`,
			`^(panic|fatal|fatal error|error|error\[\w+\]): `,
			`(:| -) (fatal )?error( \w+)?: `,
			`:in .*: .* \([\w:]+\)$`,
		),
		positioned: anyOf(`^\S+\.\w+:\d+(:\d+)?: +\S`, `^\d+:\d+ +error `),
		worded:     anyOf(`(?i)error|fail|panic|cannot|not found|no such|undefined|expected|denied`),
	}
})

// Find returns the line that best names the error, without colours. It is never a frame
// of a stack trace, so it is "" for output that has nothing else.
func Find(output string) string {
	// Far from the end, a mere word such as "error" is likelier to be part of a test's name.
	const nearEnd = 10
	lines := statements(output)
	if len(lines) == 0 {
		return ""
	}
	p := patterns()
	for i, line := range lines {
		if p.messageBelow.MatchString(line) && i+1 < len(lines) {
			return lines[i+1]
		}
		if p.named.MatchString(line) {
			return line
		}
	}
	if i := slices.IndexFunc(lines, isComplaint); i >= 0 {
		return lines[i]
	}
	lines = lines[max(0, len(lines)-nearEnd):]
	if i := slices.IndexFunc(lines, p.worded.MatchString); i >= 0 {
		return lines[i]
	}
	return lines[len(lines)-1]
}

// isComplaint reports whether a line has a position and is more than a warning.
func isComplaint(line string) bool {
	return patterns().positioned.MatchString(line) && !strings.Contains(line, ": warning") && !strings.Contains(line, "Warning: ")
}

// statements returns the last lines of output, but for frames, source code and filler.
func statements(output string) []string {
	const mostLines, longestLine = 300, 2000
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-mostLines):]
	for i, line := range lines {
		if len(line) > longestLine {
			// The cut is between words, since only a whole secret can be masked.
			line = line[:max(0, strings.LastIndexAny(line[:longestLine], " \t\""))]
		}
		lines[i] = strings.TrimSpace(ansi.Strip(strings.ToValidUTF8(line, "")))
	}

	p := patterns()
	var kept []string
	for i, line := range lines {
		belowFrame := i > 0 && p.frameWithSource.MatchString(lines[i-1]) && !p.named.MatchString(line)
		underlined := i+1 < len(lines) && p.underline.MatchString(lines[i+1])
		isFrame := p.frame.MatchString(line) || p.frameWithSource.MatchString(line)
		if !isFrame && !belowFrame && !underlined && !p.filler.MatchString(line) {
			kept = append(kept, line)
		}
	}
	return kept
}
