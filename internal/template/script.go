package template

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxValueSize leaves room for a name within the 128 KiB that Linux allows one
// environment variable.
const maxValueSize = 128<<10 - 64

// A Script is a shell script with placeholders. Values reach the shell through
// the environment and never through its source, so they are always data.
// It is safe for concurrent use.
type Script struct {
	template *Template
	sites    []site // one for each placeholder
	// A script that the parser refuses may still suit the user's shell, and its
	// braces may be text, as in awk '{print}'. So syntaxErr is reported only once
	// a placeholder turns out to have a value.
	syntaxErr error
}

// ParseScript finds the placeholders of a shell script and the quoting around
// each. A script with no placeholder is not parsed, and is passed as it is.
func ParseScript(script string) (*Script, error) {
	t := Parse(script)
	s := &Script{template: t}
	// \{ is an escape only before a placeholder. Elsewhere, as in a regular
	// expression, it belongs to the script.
	t.placeholders = slices.DeleteFunc(t.placeholders, func(p placeholder) bool {
		return p.name == "" && !placeholderPattern().MatchString(script[p.start+1:])
	})
	if len(t.placeholders) == 0 {
		return s, nil
	}
	s.sites, s.syntaxErr = locate(script, t.placeholders)
	if s.syntaxErr != nil && len(t.Names()) > 0 {
		return nil, s.syntaxErr
	}
	for i, site := range s.sites {
		if site.quoting == inComment {
			t.placeholders[i].required = false
		}
	}
	return s, nil
}

// Template returns the script as plain text with placeholders, to list and check them.
func (s *Script) Template() *Template { return s.template }

// An edit replaces the span of a script from start to end.
type edit struct {
	start, end int
	text       string
}

// Expand returns the script to run and the NAME=VALUE pairs that it needs in
// its environment.
func (s *Script) Expand(lookup Lookup) (script string, env []string, err error) {
	var edits []edit
	opened := map[*heredoc]bool{}
	for i, p := range s.template.placeholders {
		value, ok, err := p.value(lookup)
		switch at := s.sites[i]; {
		case err != nil:
			return "", nil, err
		case !ok || at.quoting == inComment:
		case p.name == "":
			edits = append(edits, edit{p.start, p.start + 1, ""})
		case s.syntaxErr != nil:
			return "", nil, s.syntaxErr
		default:
			if err := at.accept(value); err != nil {
				return "", nil, fmt.Errorf("{%s} %w", p.name, err)
			}
			name := "LUMP_ARG_" + strconv.Itoa(len(env)+1)
			env = append(env, name+"="+value)
			edits = append(edits, edit{p.start, p.end, at.reference(name, value)})
			if at.heredoc != nil && !opened[at.heredoc] {
				opened[at.heredoc] = true
				edits = append(edits, at.heredoc.unquote(s.template.text)...)
			}
		}
	}
	return apply(s.template.text, edits), env, nil
}

// apply makes the edits. Of two at one place, the shorter text wins, so the
// backslash of an escaped brace goes even in a here-document.
func apply(text string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int {
		return cmp.Or(a.start-b.start, len(a.text)-len(b.text))
	})
	var out strings.Builder
	next := 0
	for _, e := range edits {
		if e.start >= next {
			out.WriteString(text[next:e.start])
			out.WriteString(e.text)
			next = e.end
		}
	}
	out.WriteString(text[next:])
	return out.String()
}

// accept refuses a value that cannot be data at this site.
func (s site) accept(value string) error {
	switch {
	case strings.Contains(value, "\x00"):
		return fmt.Errorf("holds a NUL byte, which no shell can carry: %.40q", value)
	case len(value) > maxValueSize:
		return fmt.Errorf("is %d bytes, too long for a shell script; read it from $LUMP_STATE_FILE or another file", len(value))
	case s.quoting == inDelimiter:
		return fmt.Errorf("cannot be %.40q here: give the here-document a plain word, such as EOF, as its delimiter", value)
	case s.arithmetic:
		// Bash runs the commands in an expression such as a[$(x)].
		if _, err := strconv.ParseInt(value, 10, 64); err != nil {
			return fmt.Errorf("stands in shell arithmetic, so it must be a whole number, not %.40q", value)
		}
	}
	return nil
}

// reference spells the variable so that it expands to exactly its value.
func (s site) reference(name, value string) string {
	ref := "${" + name + "}"
	if s.operand && strings.HasPrefix(value, "-") {
		// The value may name a file such as -x.go, which a command would take for an
		// option, so it gets "./" if that file exists. The script may have changed
		// folder by then, which is why the shell does the test.
		ref = `$([ ! -e "./` + ref + `" ] || echo ./)` + ref
	}
	switch s.quoting {
	case inDouble:
		return ref
	case inSingle:
		return `'"` + ref + `"'`
	case inDollarSingle:
		return `'"` + ref + `"$'`
	default:
		return `"` + ref + `"`
	}
}
