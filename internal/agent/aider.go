package agent

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/plainfile"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/steps"
)

func aider() Preset {
	return Preset{
		Name: "aider", Program: "aider", Untested: true,
		Install:  "pipx install aider-chat",
		signIn:   "set the key of the model's provider, such as OPENAI_API_KEY",
		endpoint: endpointWithModel,
		needs: needs{
			folders:  []sandbox.Folder{{Path: "~/.aider", Settings: []string{"*.env"}}},
			services: []service{openAIService, anthropicService, googleService, openRouterService},
		},
		start: startAider, end: endAider,
	}
}

// startAider keeps aider's own files out of the workspace. Its session is a
// history file, and its repository map is off because the map's cache is a
// folder that would be committed.
func startAider(l *launch) error {
	dir, err := l.chats.folder(l.call.Run)
	if err != nil {
		return err
	}
	message := filepath.Join(dir, "message.md")
	if err := plainfile.Write(message, []byte(l.call.Prompt), 0o600); err != nil {
		return err
	}
	if l.session != "" {
		l.add("--restore-chat-history")
	}
	l.session = cmp.Or(l.session, newUUID())
	l.add("--message-file="+message, "--yes-always", "--no-pretty", "--no-check-update",
		"--no-auto-commits", "--no-dirty-commits", "--no-gitignore",
		"--chat-history-file="+filepath.Join(dir, l.session+".md"), "--input-history-file="+filepath.Join(dir, "input"))
	l.option("--map-tokens", "0")
	// aider asks some users whether it may collect analytics. --yes-always would
	// agree in their name, and aider keeps that answer for their own sessions too.
	if !l.userPasses("--analytics") {
		l.add("--no-analytics")
	}
	// aider knows no @PATH, and edits only the files that it is given.
	for _, file := range mentionedFiles(l.call.Prompt, l.call.Run.Workspace) {
		l.add("--file=" + file)
	}
	// With --yes-always, aider accepts each of its own offers to open a page of its
	// manual. Python opens a page with the program that this variable names.
	l.setenv("BROWSER", "true")
	model := l.model
	if l.endpoint != "" {
		model = "openai/" + strings.TrimPrefix(model, "openai/")
		l.setenv("OPENAI_API_BASE", l.endpoint)
		l.setKey("OPENAI_API_KEY")
	}
	l.option("--model", model)
	l.add(l.args...)
	return nil
}

// mentionedFiles returns the files under dir that a prompt names as @PATH.
func mentionedFiles(prompt, dir string) []string {
	var files []string
	for i, c := range prompt {
		if c != '@' || i > 0 && !strings.ContainsRune(" \t\n\"'`([", rune(prompt[i-1])) {
			continue
		}
		file := leadingFile(prompt[i+1:], dir)
		if file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// leadingFile returns the longest start of text that names a file under dir, or "".
// A path may hold spaces and punctuation, so only the disk can tell where it ends.
func leadingFile(text, dir string) string {
	const longestPath = 1024
	line, _, _ := strings.Cut(text[:min(len(text), longestPath)], "\n")
	for end := len(line); end > 0; end = strings.LastIndexAny(line[:end], " \t\r\"'`)].,;:!?") {
		path := line[:end]
		if inside, ok := strings.CutPrefix(path, dir+"/"); ok {
			path = inside
		}
		if info, err := os.Stat(filepath.Join(dir, path)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(path) {
			return path
		}
	}
	return ""
}

// aiderErrors has the errors of litellm, through which aider reaches its model,
// that stand for an HTTP status.
var aiderErrors = map[string]int{
	"AuthenticationError":        http.StatusUnauthorized,
	"NotFoundError":              http.StatusNotFound,
	"ContextWindowExceededError": http.StatusRequestEntityTooLarge,
	"RateLimitError":             http.StatusTooManyRequests,
	"InternalServerError":        http.StatusInternalServerError,
	"BadGatewayError":            http.StatusBadGateway,
	"ServiceUnavailableError":    http.StatusServiceUnavailable,
	"APIConnectionError":         http.StatusServiceUnavailable,
	"Timeout":                    http.StatusGatewayTimeout,
}

var aiderErrorLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^litellm\.(\w*Error|Timeout):`) })

// endAider finds the error that aider gave up on. It prints that among the model's
// words, and exits with 0. An error that it retried is followed by a notice, and a
// reply of the model by its count of tokens, so neither is taken for a failure.
func endAider(t *turn, _ *launch, process steps.Result) {
	rest := process.Output
	for line := range strings.Lines(process.Output) {
		match := aiderErrorLine().FindStringSubmatch(line)
		switch {
		case match != nil:
			// aider wraps long lines, so the message goes on to the end.
			t.failure = &failure{status: aiderErrors[match[1]], message: rest}
		case strings.HasPrefix(line, "Model ") && strings.Contains(line, "has hit a token limit"):
			t.failure = &failure{status: http.StatusRequestEntityTooLarge, message: line}
		case strings.HasPrefix(line, "Retrying in "), strings.HasPrefix(line, "Tokens: "), strings.HasPrefix(line, "Applied edit to "):
			t.failure = nil
		}
		rest = rest[len(line):]
	}
}
