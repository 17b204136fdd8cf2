// Package template expands the placeholders of a lump: {FILE}, {state.key}
// and {NAME|kebab}. Expansion is one pass, so a value is never scanned again.
//
// Start at [Parse] for text, and at [ParseScript] for shell scripts, where a
// value must stay data.
package template

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Lookup gives the value of a name such as "FILE" or "state.key.inner".
type Lookup func(name string) (value string, ok bool)

// UnknownError reports a placeholder that must have a value and has none.
type UnknownError struct{ Name string }

func (e *UnknownError) Error() string {
	if strings.HasPrefix(e.Name, statePrefix) {
		return fmt.Sprintf("{%s} is not set; set it in \"state\" or in an earlier step", e.Name)
	}
	return fmt.Sprintf(`unknown placeholder {%s}; define the variable, or write \{%s} for literal braces`, e.Name, e.Name)
}

const statePrefix = "state."

var (
	placeholderPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\{(state(?:\.[\pL\pN_-]+)+|[\pL_][\pL\pN_]*)(?:\|([A-Za-z]+))?\}`)
	})
	lenientPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{([^{}]+)\}`) })
)

// A placeholder is the span of the source from start to end. One with no name
// is an escaped brace.
type placeholder struct {
	start, end int
	name       string
	style      string // the change of case after "|"
	required   bool   // with no value it is an error, and not text
}

// A Template is text with placeholders. It is safe for concurrent use.
type Template struct {
	text         string
	placeholders []placeholder
}

// Parse finds the placeholders of text. An UPPER_CASE or state.* name must
// have a value; any other stays as text when it has none, as does ${X}.
func Parse(text string) *Template {
	t := &Template{text: text}
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] != '{':
		case i > 0 && text[i-1] == '\\':
			t.placeholders = append(t.placeholders, placeholder{start: i - 1, end: i + 1})
		case i > 0 && text[i-1] == '$':
		default:
			if m := placeholderPattern().FindStringSubmatch(text[i:]); m != nil {
				p := placeholder{start: i, end: i + len(m[0]), name: m[1], style: m[2], required: isRequired(m[1])}
				t.placeholders = append(t.placeholders, p)
			}
		}
	}
	return t
}

// ParseLenient follows Lumpcode's rules: whatever stands between braces is
// replaced if it has a value, and all else stays as text.
func ParseLenient(text string) *Template {
	t := &Template{text: text}
	for _, m := range lenientPattern().FindAllStringIndex(text, -1) {
		t.placeholders = append(t.placeholders, placeholder{start: m[0], end: m[1], name: text[m[0]+1 : m[1]-1]})
	}
	return t
}

func isRequired(name string) bool {
	upperCase := 'A' <= name[0] && name[0] <= 'Z' && name == strings.ToUpper(name)
	return upperCase || strings.HasPrefix(name, statePrefix)
}

// String returns the text as it was written.
func (t *Template) String() string { return t.text }

// Names lists the placeholders that must have a value, each once.
func (t *Template) Names() []string {
	var names []string
	for _, p := range t.placeholders {
		if p.required {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Check reports a mistake that no value can mend: an unknown change of case.
func (t *Template) Check() error {
	_, err := t.Expand(func(name string) (string, bool) { return "", isRequired(name) })
	return err
}

// Expand replaces the placeholders with their values.
func (t *Template) Expand(lookup Lookup) (string, error) {
	return t.ExpandEscaped(lookup, func(value string) string { return value })
}

// ExpandEscaped is [Template.Expand] with each value, and each escaped brace,
// passed through escape.
func (t *Template) ExpandEscaped(lookup Lookup, escape func(string) string) (string, error) {
	if len(t.placeholders) == 0 {
		return t.text, nil
	}
	var out strings.Builder
	next := 0
	for _, p := range t.placeholders {
		value, ok, err := p.value(lookup)
		if err != nil {
			return "", err
		}
		if ok {
			out.WriteString(t.text[next:p.start])
			out.WriteString(escape(value))
			next = p.end
		}
	}
	out.WriteString(t.text[next:])
	return out.String(), nil
}

// value reports false for a placeholder that stays as text.
func (p placeholder) value(lookup Lookup) (string, bool, error) {
	if p.name == "" {
		return "{", true, nil
	}
	value, ok := lookup(p.name)
	if !ok && p.required {
		return "", false, &UnknownError{p.name}
	}
	if !ok || p.style == "" {
		return value, ok, nil
	}
	value, ok = ChangeCase(p.style, value)
	if !ok {
		return "", false, fmt.Errorf("unknown case %q in {%s|%s}; use camel, pascal, kebab, snake, lower or upper", p.style, p.name, p.style)
	}
	return value, true, nil
}

// Text renders a variable or a value of the state: a string as it is, nil as
// nothing, a number or boolean plainly, and anything else as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		// Printing the value itself would never end if it holds a cycle.
		return fmt.Sprintf("[%T]", v)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
