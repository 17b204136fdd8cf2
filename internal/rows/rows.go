// Package rows reads lists of contexts, in every format that a lump accepts:
// YAML, JSON, JSON Lines, CSV, TSV and plain lines.
//
// Start at [Parse].
package rows

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/words"
)

// A Row is one entry of a list. It converts to a contexts.Context.
type Row struct {
	Name       string
	Variables  map[string]any
	Priority   float64
	DependsOn  []string
	File       string
	FormerName string
}

// The keys that mean something to lump, as [fold] spells them.
const (
	keyName      = "name"
	keyPriority  = "priority"
	keyDependsOn = "dependson"
	// keyDependsOnContexts is Lumpcode's spelling.
	keyDependsOnContexts = "dependsoncontexts"
)

// NameKey is the key or column that names each row. The zero value is "name".
type NameKey string

func (k NameKey) String() string { return cmp.Or(string(k), keyName) }

// is reports whether a key is this one, in any spelling. One that has no letter or
// digit, such as "#", has only its own.
func (k NameKey) is(key string) bool {
	folded := fold(k.String())
	if folded == "" {
		return strings.TrimSpace(key) == string(k)
	}
	return fold(key) == folded
}

// fold makes "Depends On", "depends_on" and "dependsOn" one key.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

// VariableName makes "File path" and "filePath" into FILE_PATH.
func VariableName(key string) string {
	var name strings.Builder
	previous := ' '
	for _, r := range key {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			startsWord := previous == ' ' || unicode.IsUpper(r) && unicode.IsLower(previous)
			if startsWord && name.Len() > 0 {
				name.WriteByte('_')
			}
			name.WriteRune(unicode.ToUpper(r))
		} else {
			r = ' '
		}
		previous = r
	}
	return name.String()
}

func item(text string) Row {
	return Row{Name: text, File: text, Variables: map[string]any{"ITEM": text}}
}

// FromNode reads a row: a string, a mapping whose keys become variables, or
// {name, variables, options}. Its File is only a candidate: the value of FILE,
// else of the first variable with FILE or PATH in its name, else the name.
func FromNode(n *document.Node, errs *document.Errors) Row { return fromNode(n, "", errs) }

func fromNode(n *document.Node, name NameKey, errs *document.Errors) Row {
	var row Row
	switch {
	case n.Kind == document.Scalar && name != "":
		errs.Addf(n.Pos, `this row is plain text, so it has no %q to take its name from; remove "nameFrom"`, name)
		return row
	case n.Kind == document.Scalar:
		row = item(n.Text)
		if line, ok := n.Ref.(printedAs); ok {
			row.FormerName = string(line)
		}
		if n.Cut {
			errs.Addf(n.Pos, "YAML drops what follows the # as a comment; put the row in quotes, or a space after the #")
		}
	case n.Kind != document.Map:
		errs.Addf(n.Pos, "a row is text or a mapping with a name, not %s", n.Describe())
		return row
	case isNested(n.Get("variables")) || isNested(n.Get("options")):
		row = nested(n, name, errs)
	default:
		row = flat(n, name, errs)
	}
	if strings.TrimSpace(row.Name) == "" {
		errs.Addf(n.Pos, `this row has no %q; give each row one`, name)
	}
	if file, ok := row.Variables["FILE"].(string); ok {
		row.File = file
	} else if row.File == "" {
		row.File = row.Name
	}
	return row
}

func isNested(n *document.Node) bool { return n != nil && n.Kind != document.Scalar }

func flat(n *document.Node, nameKey NameKey, errs *document.Errors) Row {
	row := Row{Variables: make(map[string]any, len(n.Pairs))}
	for _, p := range n.Pairs {
		name := VariableName(p.Key.Text)
		if _, taken := row.Variables[name]; taken {
			errs.Addf(p.Key.Pos, "two keys give the variable %s; rename one", name)
		}
		switch key := fold(p.Key.Text); {
		case nameKey.is(p.Key.Text):
			row.Name = p.Value.Text
			if name != "" {
				row.Variables[name] = row.Name
			}
		case key == keyDependsOn || key == keyDependsOnContexts:
			row.setOption(key, p.Value, errs)
			row.Variables["DEPENDS_ON"] = strings.Join(row.DependsOn, ", ")
		default:
			row.setOption(key, p.Value, errs)
			row.SetVariable(name, p.Value, errs)
			if p.Value.Kind == document.Null {
				row.Variables[name] = ""
			}
		}
	}
	return row
}

func nested(n *document.Node, nameKey NameKey, errs *document.Errors) Row {
	row := Row{Variables: map[string]any{}}
	for _, p := range n.Pairs {
		switch key := p.Key.Text; {
		case key == nameKey.String():
			row.Name = p.Value.Text
		case key == "options":
			row.SetOptions(p.Value, errs)
		case key == "variables":
			row.SetVariables(p.Value, errs)
		case isOption(fold(key)):
			row.setOption(fold(key), p.Value, errs)
		default:
			errs.Addf(p.Key.Pos, `unknown key %q in a row that has "variables" or "options"%s`, key,
				words.Suggest(key, []string{nameKey.String(), "variables", "options"}))
		}
	}
	return row
}

// SetVariables adds the variables of a mapping, named as they are.
func (r *Row) SetVariables(n *document.Node, errs *document.Errors) {
	if n.Kind != document.Map && n.Kind != document.Null {
		errs.Addf(n.Pos, "the variables of a context are a mapping, not %s", n.Describe())
	}
	for _, p := range n.Pairs {
		r.SetVariable(p.Key.Text, p.Value, errs)
		if p.Value.Kind == document.Null {
			errs.Addf(p.Value.Pos, "variable %s has no value; it must be a string, a number or a boolean", p.Key.Text)
		}
	}
}

// SetVariable adds a variable, which must not be a list or a mapping.
func (r *Row) SetVariable(name string, value *document.Node, errs *document.Errors) {
	switch value.Kind {
	case document.Null:
	case document.Scalar:
		r.Variables[name] = value.Value()
		namesFile := strings.Contains(name, "FILE") || strings.Contains(name, "PATH")
		if r.File == "" && namesFile && !strings.Contains(value.Text, "\n") {
			r.File = value.Text
		}
	default:
		errs.Addf(value.Pos, "variable %s is %s; it must be a string, a number or a boolean", name, value.Kind)
	}
}

// SetOptions reads {priority, dependsOn}.
func (r *Row) SetOptions(n *document.Node, errs *document.Errors) {
	if n.Kind != document.Map && n.Kind != document.Null {
		errs.Addf(n.Pos, "the options of a context are {priority, dependsOn}, not %s", n.Describe())
	}
	for _, p := range n.Pairs {
		if key := fold(p.Key.Text); isOption(key) {
			r.setOption(key, p.Value, errs)
		} else {
			errs.Addf(p.Key.Pos, "unknown option %q of a context%s", p.Key.Text,
				words.Suggest(p.Key.Text, []string{keyPriority, "dependsOn", "dependsOnContexts"}))
		}
	}
}

func isOption(key string) bool {
	return key == keyPriority || key == keyDependsOn || key == keyDependsOnContexts
}

// setOption reads the value of a folded key, if that is an option.
func (r *Row) setOption(key string, value *document.Node, errs *document.Errors) {
	switch key {
	case keyPriority:
		if value.Kind == document.Null || value.Kind == document.Scalar && value.Text == "" {
			break
		}
		priority, ok := parsePriority(value.Text)
		if !ok {
			errs.Addf(value.Pos, "priority is %s; it must be a number such as 2 or 1.5, lowest first, or a word such as High or P1", value.Describe())
		}
		r.Priority = priority
	case keyDependsOn, keyDependsOnContexts:
		r.DependsOn = dependencies(value, errs)
	}
}

// dependencies reads a list of names, or one text that holds several.
func dependencies(n *document.Node, errs *document.Errors) []string {
	var names []string
	if n.Kind == document.Scalar {
		for name := range strings.FieldsFuncSeq(n.Text, func(r rune) bool { return strings.ContainsRune(",;\n", r) }) {
			name = strings.TrimSpace(name)
			if name != "" {
				names = append(names, name)
			}
		}
		return names
	}
	for _, name := range n.AsList() {
		if name.Text == "" {
			errs.Addf(name.Pos, "dependsOn takes names of contexts, not %s", name.Describe())
		}
		names = append(names, name.Text)
	}
	return names
}
