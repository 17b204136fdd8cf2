package findings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

var (
	startOfJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(\[\s*)?\{\s*"`) })
	reportKey   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(runs|filePath)"\s*:`) })
)

// readReports reads the JSON reports in a stream, and returns the text around them.
// npm prints a banner before a report, and golangci-lint a summary after it.
func (r *reader) readReports(text string) (string, error) {
	var around strings.Builder
	for {
		at := startOfJSON().FindStringIndex(text)
		if at == nil {
			return around.String() + text, nil
		}
		around.WriteString(text[:at[0]])
		text = text[at[0]:]

		var value json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text))
		err := decoder.Decode(&value)
		switch {
		case err == nil:
			err = r.readReport(value)
			text = text[decoder.InputOffset():]
		case !reportKey().MatchString(text):
			// It is a line of source code that a linter quotes, and no report follows.
			return around.String() + text, nil
		}
		if err != nil {
			return "", fmt.Errorf("the linter's JSON is cut off or damaged: %w; make sure that nothing else prints into it", err)
		}
	}
}

func (r *reader) readReport(value json.RawMessage) error {
	if value[0] == '[' {
		return r.readESLint(value)
	}
	var keys struct{ Runs, Results json.RawMessage }
	if err := json.Unmarshal(value, &keys); err != nil {
		return err
	}
	switch {
	case keys.Runs != nil:
		return r.readSARIF(keys.Runs)
	case string(keys.Results) == "[]":
		return nil
	case keys.Results != nil:
		// This is ESLint's format json-with-metadata.
		return r.readESLint(keys.Results)
	}
	r.doubt = errOtherJSON
	return nil
}

type eslintFile struct {
	FilePath string
	Messages []struct {
		RuleID, Message string
		Line, Column    int
		Fatal           bool
	}
}

func (r *reader) readESLint(value json.RawMessage) error {
	if !reportKey().Match(value) {
		r.doubt = errOtherJSON
		return nil
	}
	var files []eslintFile
	if err := json.Unmarshal(value, &files); err != nil {
		return err
	}
	for _, file := range files {
		for _, m := range file.Messages {
			// With neither a rule nor a line, ESLint only says that it ignores the file.
			if m.Fatal || m.RuleID != "" || m.Line > 0 {
				r.found = append(r.found, positioned(file.FilePath, m.Line, m.Column, cmp.Or(m.Message, m.RuleID), m.RuleID))
			}
		}
	}
	return nil
}
