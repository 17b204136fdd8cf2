package task

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/recipes"
)

const defaultPreamble = recipes.DefaultPreamble + " The tests pass now, so run them only after your changes. " +
	"To finish: create a feature branch and commit on it; then, if the repository has a remote, push the branch " +
	"and open a pull request that refers to the issue. Leave the issue open."

// lumberghSettings reads .lumbergh/config.json, which need not exist.
func lumberghSettings(project string) (settings lumpfile.Task, err error) {
	const name = lumberghDir + "/config.json"
	source, err := document.Read(filepath.Join(project, name), name, lumpfile.MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	} else if err != nil {
		return settings, err
	}
	root, err := document.ParseJSON(source)
	if err != nil {
		return settings, err
	}
	if root.Kind != document.Map {
		return settings, root.Pos.Errorf(`the settings must be an object such as {"maxTurns": 20}`)
	}
	var mistakes document.Errors
	count := func(pair document.Pair) int {
		n, err := strconv.Atoi(pair.Value.Text)
		if err != nil || n < 1 {
			mistakes.Addf(pair.Value.Pos, "%q is %s; set it to a whole number, 1 or more", pair.Key.Text, pair.Value.Describe())
		}
		return n
	}
	for _, pair := range root.Pairs {
		switch key := pair.Key.Text; {
		case pair.Value.Kind == document.Null:
		case key == "maxTurns":
			settings.MaxTurns = count(pair)
		case key == "loopThreshold":
			settings.LoopThreshold = count(pair)
		case key == "preamble" && pair.Value.Kind == document.Scalar:
			settings.Preamble = &pair.Value.Text
		case key == "preamble":
			mistakes.Addf(pair.Value.Pos, "%q must be text, and is %s", key, pair.Value.Describe())
		default:
			// Lumbergh ignores keys that it does not know, so files with such keys exist.
			// Only one that looks like a misspelling is a mistake.
			if hint := words.Suggest(key, []string{"maxTurns", "loopThreshold", "preamble"}); hint != "" {
				mistakes.Addf(pair.Key.Pos, "unknown key %q%s", key, hint)
			}
		}
	}
	return settings, mistakes.Err()
}

// Override puts the fields that are set in top over the project's settings.
func (p *Project) Override(top lumpfile.Task) {
	under := p.settings
	p.settings = lumpfile.Task{
		MaxTurns:      cmp.Or(top.MaxTurns, under.MaxTurns),
		LoopThreshold: cmp.Or(top.LoopThreshold, under.LoopThreshold),
		Preamble:      cmp.Or(top.Preamble, under.Preamble),
		Timeout:       cmp.Or(top.Timeout, under.Timeout),
		Command:       cmp.Or(top.Command, under.Command),
		Escalate:      cmp.Or(top.Escalate, under.Escalate),
	}
}
