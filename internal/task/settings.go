package task

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/recipes"
)

// Settings shape a task.
type Settings struct {
	MaxTurns, LoopThreshold int
	Preamble                string
	// Command, if set, takes the place of worker.sh. Escalate is as in recipes.Micromanage.
	Command, Escalate string
	// Timeout bounds each turn and each hook.
	Timeout time.Duration
}

const defaultPreamble = recipes.DefaultPreamble + " The tests pass now, so run them only after your changes. " +
	"To finish: create a feature branch and commit on it; then, if the repository has a remote, push the branch " +
	"and open a pull request that refers to the issue. Leave the issue open."

const maxSettingsSize = 4 << 20

// read takes in the settings files, weakest first.
func (p *Project) read() error {
	var mistakes document.Errors
	p.Settings = Settings{Preamble: defaultPreamble}
	p.Settings.read(p.parse(lumberghDir+"/config.json", document.ParseJSON, &mistakes), &mistakes)
	for _, name := range []string{"project.yaml", "local.yaml"} {
		root := p.parse(lumpDir+"/"+name, document.ParseYAML, &mistakes)
		p.Settings.read(get(root, "task"), &mistakes)
		// The rest of these files is for lumps, whose loader checks it.
		for setting, node := range map[*string]*document.Node{
			&p.baseBranch: get(root, "baseBranch"), &p.remote: get(root, "remote"),
			&p.forge.Kind: get(get(root, "forge"), "kind"), &p.forge.URL: get(get(root, "forge"), "url"),
		} {
			if node != nil {
				*setting = node.Text
			}
		}
	}
	return mistakes.Err()
}

// parse returns nil for a file that is absent or broken.
func (p *Project) parse(name string, parse func(*document.Source) (*document.Node, error), mistakes *document.Errors) *document.Node {
	path := filepath.Join(p.Dir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var root *document.Node
	source, err := document.Read(path, name, maxSettingsSize)
	if err == nil {
		root, err = parse(source)
	}
	if err != nil {
		mistakes.Add(document.Pos{Source: &document.Source{Name: name}}, err)
	}
	return root
}

func get(node *document.Node, key string) *document.Node {
	if node == nil {
		return nil
	}
	return node.Get(key)
}

func (s *Settings) read(node *document.Node, mistakes *document.Errors) {
	if node == nil || node.Kind == document.Null {
		return
	}
	if node.Kind != document.Map {
		mistakes.Addf(node.Pos, "the task's settings must be a mapping, with keys such as maxTurns, and are %s", node.Describe())
	}
	for _, pair := range node.Pairs {
		key, value := pair.Key.Text, pair.Value
		count := func() int {
			n, err := strconv.Atoi(value.Text)
			if err != nil || n < 1 {
				mistakes.Addf(value.Pos, "%q is %s; set it to a whole number, 1 or more", key, value.Describe())
			}
			return n
		}
		text := func() string {
			if value.Kind != document.Scalar && value.Kind != document.Null {
				mistakes.Addf(value.Pos, "%q must be text, and is %s", key, value.Describe())
			}
			return value.Text
		}
		switch key {
		case "maxTurns":
			s.MaxTurns = count()
		case "loopThreshold":
			s.LoopThreshold = count()
		case "preamble":
			s.Preamble = text()
		case "command":
			s.Command = text()
		case "escalate":
			s.Escalate = text()
		case "timeout":
			if s.Timeout, _ = time.ParseDuration(value.Text); s.Timeout <= 0 {
				mistakes.Addf(value.Pos, "%q is %s; set it to a duration such as 45m", key, value.Describe())
			}
		case "$schema":
		default:
			known := []string{"maxTurns", "loopThreshold", "preamble", "command", "escalate", "timeout"}
			mistakes.Addf(pair.Key.Pos, "unknown key %q in the task's settings%s", key, document.Suggest(key, known))
		}
	}
}
