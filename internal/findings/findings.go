// Package findings reads what linters print: SARIF, ESLint's JSON, and lines with a
// file and a position. It works out which of a project's files each finding is about.
//
// Start at Read.
package findings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Report is what a linter found.
type Report struct {
	// ByFile has the findings of each of the project's files, in the linter's order.
	// Each starts with the file's path from the project root.
	ByFile map[string][]string
	// Uncommitted are files with findings that are on disk, and not among the project's.
	Uncommitted []string
	// Unknown are paths with findings that lead to no file.
	Unknown []string
	// Unplaced counts the findings that name no file.
	Unplaced int
}

// Found reports whether the linter found anything in a file that exists.
func (r Report) Found() bool { return len(r.ByFile)+len(r.Uncommitted) > 0 }

// A finding is one complaint of a linter.
type finding struct {
	// path is as the linter gave it, or "" if it gave none.
	path string
	// text is what follows the path: the position and the message.
	text string
}

// positioned returns a finding in the form of a compiler's line. The line, the column
// and the rule may each be missing.
func positioned(path string, line, column int, message, rule string) finding {
	text := ""
	if line > 0 {
		text = fmt.Sprintf(":%d", line)
		if column > 0 {
			text += fmt.Sprintf(":%d", column)
		}
	}
	text += ": " + strings.ReplaceAll(strings.TrimSpace(message), "\n", "\n  ")
	if rule != "" {
		text += " (" + rule + ")"
	}
	return finding{path, text}
}

// reader gathers the findings of a linter's streams.
type reader struct {
	places *places
	found  []finding
	// doubt is why finding nothing would not mean that all is well.
	doubt error
}

// Read returns the findings in the streams that a linter printed.
func Read(project Project, streams ...[]byte) (Report, error) {
	r := &reader{places: newPlaces(project)}
	for _, stream := range streams {
		rest, err := r.readReports(Text(stream))
		if err != nil {
			return Report{}, err
		}
		r.readLines(rest)
	}
	if len(r.found) == 0 && r.doubt != nil {
		return Report{}, r.doubt
	}
	return r.report()
}

// Text returns a stream as plain UTF-8 with no colours and Unix line ends. A linter
// quotes the files that it reads, so a byte of another encoding is no error.
func Text(stream []byte) string {
	// The decoder replaces what it cannot read, so it never fails.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), stream)
	text := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\x00", "", "\uFEFF", "").Replace(string(decoded))
	if strings.Contains(text, "\x1b") {
		return ansi.Strip(text)
	}
	return text
}

func (r *reader) report() (Report, error) {
	report := Report{ByFile: map[string][]string{}}
	folders := r.places.workingFolders(r.found)
	// A linter repeats itself when it checks a package both with and without its tests.
	seen := map[string]bool{}
	for _, f := range r.found {
		if f.path == "" {
			report.Unplaced++
			continue
		}
		files := r.places.likeliest(f.path, folders)
		switch {
		case len(files) > 1:
			return Report{}, errAmbiguous(f.path, files)
		case len(files) == 0 && r.places.isOnDisk(f.path):
			report.Uncommitted = append(report.Uncommitted, f.path)
		case len(files) == 0:
			report.Unknown = append(report.Unknown, f.path)
		case !seen[files[0]+f.text]:
			seen[files[0]+f.text] = true
			report.ByFile[files[0]] = append(report.ByFile[files[0]], files[0]+f.text)
		}
	}
	report.Uncommitted = distinct(report.Uncommitted)
	report.Unknown = distinct(report.Unknown)
	return report, nil
}

func errAmbiguous(path string, files []string) error {
	return fmt.Errorf(`%s could be %s or %s; have the linter print absolute paths or those from the project root, or start the script with "cd FOLDER &&"`, path, files[0], files[1])
}

var errOtherJSON = errors.New("the output is JSON, but neither SARIF nor ESLint's; ask the linter for SARIF or for plain lines")

func distinct[T cmp.Ordered](list []T) []T {
	slices.Sort(list)
	return slices.Compact(list)
}
