package findings

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

type linePatterns struct {
	position, arrow, tableRow, drawing, pathLike *regexp.Regexp
}

// patterns are compiled on first use, to keep them out of every command's start-up.
var patterns = sync.OnceValue(func() linePatterns {
	return linePatterns{
		// What ends a path: ":3:" and ":3 " as most tools print it, or "(3,7):" as tsc does.
		position: regexp.MustCompile(`:\d+[: ]|\(\d+(,\d+)*\) ?: `),
		// ruff and rustc give the place on a line of its own, below the message.
		arrow: regexp.MustCompile(`^\s*--> (.+?)(:\d+:\d+)$`),
		// ESLint's default format has such rows below the file's path.
		tableRow: regexp.MustCompile(`^\s+(\d+:\d+)\s+(error|warning)\s+(.*?)(?:\s{2,}(\S+))?$`),
		// The margin of quoted source code, or the marks below it.
		drawing:  regexp.MustCompile(`^\s*(\d*\s*\||[\^~]+\s*$)`),
		pathLike: regexp.MustCompile(`^[^\s"'=]*(/[^\s"'=]+|\.[a-zA-Z]\w*)$`),
	}
})

// readLines reads the findings of plain text. Other lines are passed over.
func (r *reader) readLines(text string) {
	lines := strings.Split(text, "\n")
	// heading is the latest line that starts at the margin.
	heading := ""
	for i, line := range lines {
		line = strings.TrimRight(line, " \t")
		if m := patterns().arrow.FindStringSubmatch(line); m != nil {
			// A note points at related code, which is not at fault.
			if !strings.HasPrefix(heading, "note:") && !strings.HasPrefix(heading, "help:") {
				r.found = append(r.found, finding{m[1], m[2] + ": " + heading})
			}
		} else if m := patterns().tableRow.FindStringSubmatch(line); m != nil && r.isPath(heading) {
			f := positioned(heading, 0, 0, m[3], m[4])
			f.text = ":" + m[1] + f.text
			r.found = append(r.found, f)
		} else if line != "" && !isIndented(line) {
			heading = line
			if f, ok := r.split(line); ok {
				f.text += continuation(lines[i+1:])
				r.found = append(r.found, f)
			}
		}
	}
}

func isIndented(line string) bool {
	return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
}

func (r *reader) isPath(text string) bool {
	return text != "" && (r.places.exists(text) || patterns().pathLike.MatchString(text))
}

// split takes a line apart at its position. A path may hold spaces, colons and
// numbers, so only the project's files can tell which position that is.
func (r *reader) split(line string) (finding, bool) {
	const longestPath = 4096
	// go vet puts its name before an error of the compiler.
	line = strings.TrimPrefix(line, "vet: ")
	positions := patterns().position.FindAllStringIndex(line[:min(len(line), longestPath)], -1)
	for _, at := range positions {
		if path := unquote(line[:at[0]]); r.places.exists(path) {
			return finding{path, line[at[0]:]}, true
		}
	}
	if len(positions) == 0 {
		return finding{}, false
	}
	end := positions[0][0]
	return finding{line[:end], line[end:]}, patterns().pathLike.MatchString(line[:end])
}

// unquote reads a path in git's quotes, such as "caf\303\251.py".
func unquote(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}

// continuation returns the indented lines that carry a message on. Quoted source
// code is left out, since the agent has the file.
func continuation(lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		underlined := i+1 < len(lines) && patterns().drawing.MatchString(lines[i+1])
		if !isIndented(line) || strings.TrimSpace(line) == "" || underlined || patterns().drawing.MatchString(line) {
			break
		}
		text.WriteString("\n" + strings.TrimRight(line, " \t"))
	}
	return text.String()
}
