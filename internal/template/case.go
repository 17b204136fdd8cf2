package template

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ChangeCase rewrites s in a style: camel, pascal, kebab, snake, lower or
// upper. It reports false for any other style.
func ChangeCase(style, s string) (string, bool) {
	switch style {
	case "lower":
		return strings.ToLower(s), true
	case "upper":
		return strings.ToUpper(s), true
	case "kebab":
		return strings.Join(words(s), "-"), true
	case "snake":
		return strings.Join(words(s), "_"), true
	case "camel", "pascal":
		list := words(s)
		for i, word := range list {
			if i > 0 || style == "pascal" {
				list[i] = UpperFirst(word)
			}
		}
		return strings.Join(list, ""), true
	}
	return "", false
}

// UpperFirst capitalises the first letter of s.
func UpperFirst(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError {
		return s
	}
	return string(unicode.ToUpper(r)) + s[size:]
}

// words splits s where lodash does, and lowers the case: "parseHTMLFile2"
// gives parse, html, file and 2.
func words(s string) []string {
	var list []string
	fields := strings.FieldsFunc(strings.NewReplacer("'", "", "’", "").Replace(s), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
	for _, field := range fields {
		runes, start := []rune(field), 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				list = append(list, strings.ToLower(string(runes[start:i])))
				start = i
			}
		}
	}
	return list
}

func startsWord(runes []rune, i int) bool {
	before, r := runes[i-1], runes[i]
	if unicode.IsDigit(before) != unicode.IsDigit(r) {
		return true
	}
	// In a run of capitals, as in "HTMLFile", the last one starts the next word.
	lowerFollows := i+1 < len(runes) && unicode.IsLower(runes[i+1])
	return unicode.IsUpper(r) && (!unicode.IsUpper(before) || lowerFollows)
}
