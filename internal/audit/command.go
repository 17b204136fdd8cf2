package audit

import (
	"slices"
	"strings"
)

// command is one run of git, without git's own options.
type command struct {
	name string
	arguments
}

// optionsWithValue are those of git itself whose value can be the next word.
var optionsWithValue = []string{"-C", "-c", "--attr-source", "--config-env", "--git-dir", "--namespace", "--super-prefix", "--work-tree"}

// commandOf takes a command line that starts with the program.
func commandOf(line []string) command {
	for i := 1; i < len(line); i++ {
		if slices.Contains(optionsWithValue, line[i]) {
			i++
		} else if !strings.HasPrefix(line[i], "-") {
			return command{name: line[i], arguments: argumentsOf(line[i], line[i+1:])}
		}
	}
	return command{}
}

// arguments are a command's words, by their kind.
type arguments struct {
	// letters are the short options.
	letters               string
	longOptions, operands []string
	// excludes are the values of `git clean --exclude`.
	excludes []string
}

// argumentsOf takes the value of any other option for an operand, unless it is in the same word.
func argumentsOf(name string, words []string) arguments {
	var args arguments
	for i := 0; i < len(words); i++ {
		word := words[i]
		var value string
		var isExclude bool
		switch {
		case word == "--":
			args.operands = append(args.operands, words[i+1:]...)
			return args
		case strings.HasPrefix(word, "--"):
			word, value, _ = strings.Cut(word, "=")
			args.longOptions = append(args.longOptions, word)
			isExclude = standsFor(word, "--exclude")
		case strings.HasPrefix(word, "-"):
			word, value, isExclude = strings.Cut(word, "e")
			args.letters += word[1:]
		default:
			args.operands = append(args.operands, word)
		}
		if !isExclude || name != "clean" {
			continue
		}
		if value == "" && i+1 < len(words) {
			i++
			value = words[i]
		}
		if value != "" {
			args.excludes = append(args.excludes, value)
		}
	}
	return args
}

// has reports whether any of some short options is there, or a long one.
func (a arguments) has(letters, long string) bool {
	return strings.ContainsAny(a.letters, letters) ||
		slices.ContainsFunc(a.longOptions, func(option string) bool { return standsFor(option, long) })
}

// standsFor reports whether a word is a long option, which git lets users shorten.
func standsFor(word, long string) bool { return strings.HasPrefix(long, word) }
