package scaffold

import (
	"path"
	"strings"

	"github.com/lump/lump/internal/agent"
)

// fallbackCheck finds conflict markers and stray white space, in any language.
const fallbackCheck = "git diff --check HEAD"

// syntaxChecks need no installed packages and leave no files, so they pass in a
// new worktree. An extension with none gets fallbackCheck.
var syntaxChecks = map[string]string{
	".go":  "gofmt -e {FILE} >/dev/null",
	".py":  "python3 -m ast {FILE} >/dev/null",
	".js":  "node --check {FILE}",
	".mjs": "node --check {FILE}",
	".rb":  "ruby -c {FILE}",
	".php": "php -l {FILE}",
	".sh":  "bash -n {FILE}",
	".ts":  "", ".tsx": "", ".jsx": "", ".rs": "", ".java": "", ".kt": "", ".swift": "", ".cs": "", ".c": "", ".cc": "", ".cpp": "",
}

// suggest fills in what l leaves empty, from the repository's files and the agents on PATH.
func suggest(l Lump, files []string) Lump {
	if l.Recipe == "" {
		l.Recipe = RetryUntilGreen
	}
	if l.Command == "" {
		l.Command = installedAgent()
	}
	if l.Files == "" {
		l.Files = "**/*" + commonestExtension(files)
	}
	if l.Verify == "" {
		l.Verify = syntaxChecks[path.Ext(l.Files)]
		if l.Verify == "" || l.Recipe == Backlog {
			l.Verify = fallbackCheck
		}
	}
	switch {
	case l.Prompt != "":
	case l.Recipe == Backlog:
		l.Prompt = "Add a section to the README that says how to run the tests."
	case l.Recipe == RequireArtifact:
		l.Prompt = "Read @{FILE}, and write a short review of it to {FILE}.md."
	default:
		l.Prompt = "In @{FILE}, document what a new reader would not understand.\nChange only comments."
	}
	return l
}

func installedAgent() string {
	presets := agent.Presets()
	for _, preset := range presets {
		if preset.Installed() {
			return preset.Name
		}
	}
	return presets[0].Name
}

// commonestExtension prefers source code, and returns "" if no file has an extension.
func commonestExtension(files []string) string {
	counts := map[string]int{}
	best := ""
	for _, file := range files {
		ext := path.Ext(file)
		if ext == "" || isHiddenOrVendored(file) {
			continue
		}
		weight := 1
		if _, isCode := syntaxChecks[ext]; isCode {
			weight = len(files)
		}
		counts[ext] += weight
		if counts[ext] > counts[best] {
			best = ext
		}
	}
	return best
}

func isHiddenOrVendored(file string) bool {
	return strings.HasPrefix(file, ".") || strings.Contains("/"+file, "/vendor/") || strings.Contains(file, "node_modules/")
}
