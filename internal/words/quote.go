package words

import (
	"strings"
	"unicode"
)

// Quote returns a word as it must be typed in a shell.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, needsQuotes) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// CommandLine returns a program and its arguments as they must be typed in a shell.
func CommandLine(argv []string) string {
	quoted := make([]string, len(argv))
	for i, word := range argv {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

func needsQuotes(c rune) bool {
	isAlphanumeric := c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
	return !isAlphanumeric && !strings.ContainsRune("_./@+%:=,-", c)
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `,`, `\,`)

// QuoteGlob returns a glob that matches only the text itself.
func QuoteGlob(text string) string { return globQuoter.Replace(text) }
