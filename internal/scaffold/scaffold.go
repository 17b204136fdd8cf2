// Package scaffold writes a project's .lump folder and new lumps, fitted to the
// code that is there. Start at Init and Add.
package scaffold

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/script"
)

// The recipes that a new lump can start from.
const (
	RetryUntilGreen = "retryUntilGreen"
	Micromanage     = "micromanage"
	RequireArtifact = "requireArtifact"
	Backlog         = "backlog"
	Prompt          = "prompt"
)

// Recipes returns them all, the default first.
func Recipes() []string {
	return []string{RetryUntilGreen, Micromanage, RequireArtifact, Backlog, Prompt}
}

// Lump is what a new lump says.
type Lump struct {
	Name, Recipe, Command string
	// Files is a glob, and Verify a script that may use {FILE}.
	Files, Prompt, Verify string
}

const settings = `# Settings for all lumps of this project. A lump's own file overrides them, and
# so does local.yaml beside this file, which is not committed.

# baseBranch: main
# maxOpenBranches: 10
# pullRequest: true
`

// Init writes the files that all lumps share, and returns the paths of those
// that are new or changed. It never changes a file that is the user's to edit, and
// refreshes those that lump generates.
func Init(root string) ([]string, error) {
	return writeAll(root, []sharedFile{
		{path: ".lump/project.yaml", content: settings},
		{path: ".lump/.gitignore", content: "/local.yaml\n/local.yml\n"},
		{path: ".lump/lump.schema.json", content: string(lumpfile.Schema()), generated: true},
		{path: ".lump/lump.d.ts", content: script.Types, generated: true},
	})
}

// sharedFile is one that belongs to no single lump. A generated one is not the user's to edit.
type sharedFile struct {
	path, content string
	generated     bool
}

func writeAll(root string, files []sharedFile) ([]string, error) {
	var written []string
	for _, file := range files {
		path := filepath.Join(root, file.path)
		there, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			there, err = os.ReadFile(strings.TrimSuffix(path, ".yaml") + ".yml")
		}
		needsRefresh := file.generated && string(there) != file.content
		if err == nil && !needsRefresh {
			continue
		}
		if err := write(path, file.content); err != nil {
			return written, err
		}
		written = append(written, file.path)
	}
	return written, nil
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

//go:embed lump.yaml.tmpl
var lumpTemplate string

// writeLump writes a lump that does not exist yet, and returns the paths of its
// files, the lump's own first.
func writeLump(root string, l Lump) ([]string, error) {
	if !slices.Contains(Recipes(), l.Recipe) {
		return nil, fmt.Errorf("there is no recipe %q; use one of %s", l.Recipe, strings.Join(Recipes(), ", "))
	}
	t, err := template.New("").Funcs(template.FuncMap{"quoted": quoted, "lines": lines}).Parse(lumpTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, l); err != nil {
		return nil, err
	}
	if l.Recipe != Backlog {
		path := ".lump/lumps/" + l.Name + ".yaml"
		return []string{path}, write(filepath.Join(root, path), text.String())
	}
	path := ".lump/lumps/" + l.Name + "/lump.yaml"
	task := ".lump/lumps/" + l.Name + "/backlog/todo/first-task/desc.yml"
	return []string{path, task}, errors.Join(
		write(filepath.Join(root, path), text.String()),
		write(filepath.Join(root, task), "task: "+quoted(l.Prompt)+"\npriority: 1\n"))
}

// quoted returns text as a YAML scalar; every JSON string is one.
func quoted(text string) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // A string always encodes.
	return strings.TrimSuffix(b.String(), "\n")
}

// lines returns text as a YAML block, which needs no escapes, indented by depth spaces.
func lines(depth int, text string) string {
	margin := "\n" + strings.Repeat(" ", depth)
	return "|" + margin + strings.ReplaceAll(strings.TrimSpace(text), "\n", margin)
}
