package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/lumpfile"
)

const module = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(module, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o777); err != nil {
		t.Fatal(err)
	}
}

func pages(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(module, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		paths[i] = "docs/" + filepath.Base(path)
	}
	return append(paths, "README.md")
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func blocks(language, page string) []string {
	return captures("(?ms)^```"+language+"\n(.*?)^```$", page)
}

// TestTutorial runs the tutorial's commands as they stand there.
func TestTutorial(t *testing.T) {
	t.Parallel()
	commands := strings.Join(blocks("sh", read(t, "docs/tutorial.md")), "")
	commands = regexp.MustCompile(`(?m)^(.*) # exits with 1.*$`).ReplaceAllString(commands, "exits 1 $1")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "tutorial.txtar"), read(t, "cmd/lump/testdata/tutorial.txtar")+"-- tutorial.sh --\n"+commands)
	testscript.Run(t, scriptParams(t, dir))
}

// TestLumpsInTheManual loads each YAML block. One that starts with a comment
// naming a file is that file, and any other is a lump.
func TestLumpsInTheManual(t *testing.T) {
	lumps := 0
	for _, page := range pages(t) {
		for _, block := range blocks("yaml", read(t, page)) {
			root := t.TempDir()
			lump := block
			if named := captures(`\A# (\S+\.ya?ml)\b`, block); len(named) > 0 {
				write(t, filepath.Join(root, named[0]), block)
				lump = "contexts: [a]\nsteps: [{run: 'true'}]\n"
			} else {
				lumps++
			}
			write(t, filepath.Join(root, ".lump/lumps/x.yaml"), lump)
			project, err := lumpfile.LoadProject(root)
			if err == nil {
				_, err = lumpfile.Load(t.Context(), project, "x", lumpfile.Overrides{})
			}
			if err != nil {
				t.Errorf("%s:\n%s\n%v", page, block, err)
			}
		}
	}
	if lumps < 10 {
		t.Errorf("found only %d lumps", lumps)
	}
}

// anchors returns what a link may name after "#" to reach a heading of a page.
func anchors(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var names []string
	for _, heading := range captures(`(?m)^#+ (.*)$`, page) {
		name := punctuation.ReplaceAllString(strings.ToLower(heading), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestLinksInTheManual(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range captures(`\]\(([^):\s]+)\)`, read(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(module, target)); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}

func TestReferenceIsComplete(t *testing.T) {
	reference := read(t, "docs/commands.md")
	var visit func(words ...string)
	visit = func(words ...string) {
		out, err := exec.Command("lump", append(slices.Clone(words), "--help")...).Output()
		help := string(out)
		name := strings.Join(append([]string{"lump"}, words...), " ")
		if err != nil || !strings.Contains(help, "Example:") {
			t.Errorf("%s --help has no example: %v", name, err)
		}
		if !strings.Contains(reference, "`"+name) {
			t.Errorf("the reference lacks %s", name)
		}
		for _, flag := range captures(`(?m)^   (--[a-z-]+)`, help) {
			if !regexp.MustCompile("`" + flag + "[` ]").MatchString(reference) {
				t.Errorf("the reference lacks %s of %s", flag, name)
			}
		}
		for _, list := range captures(`(?s)\nCOMMANDS:\n(.*?)\n\n`, help) {
			for _, sub := range captures(`(?m)^   ([a-z]+) `, list) {
				visit(append(slices.Clone(words), sub)...)
			}
		}
	}
	visit()
	for _, status := range engine.Statuses() {
		if !strings.Contains(read(t, "docs/git.md"), "\n| `"+string(status)+"` |") {
			t.Errorf("the table of statuses lacks %s", status)
		}
	}
}

// TestMessagesInTheManual looks for each message of the troubleshooting page in the program's source.
func TestMessagesInTheManual(t *testing.T) {
	ofOtherPrograms := []string{"not a git repository", "exit status 127"}
	var source strings.Builder
	err := fs.WalkDir(os.DirFS(module), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(strings.ReplaceAll(read(t, path), `\"`, `"`))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	messages := captures("(?m)^\\| `([^`]+)` \\|", read(t, "docs/troubleshooting.md"))
	if len(messages) < 20 {
		t.Errorf("found only %d messages", len(messages))
	}
	for _, message := range messages {
		if !strings.Contains(source.String(), message) && !slices.Contains(ofOtherPrograms, message) {
			t.Errorf("lump has no message with %q", message)
		}
	}
}
