package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lump/lump/recipes"
)

// Init writes out the built-in hooks, and for Lumbergh its config.json. It returns
// the folder that it wrote, or "" if the project has hooks under either name:
// new ones would hide them.
func (p *Project) Init(asLumbergh bool) (string, error) {
	for _, existing := range []string{filepath.Join(lumpDir, "hooks"), lumberghDir} {
		if _, err := os.Lstat(filepath.Join(p.Dir, existing)); !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	home := lumpDir
	if asLumbergh {
		home = lumberghDir
	}
	dir := filepath.Join(home, "hooks")
	if err := os.MkdirAll(filepath.Join(p.Dir, dir), 0o777); err != nil {
		return "", err
	}
	for _, name := range []string{"preflight.sh", "worker.sh", "verify.sh"} {
		h, err := findHook(p.Dir, name)
		if err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(p.Dir, dir, name), h.script, 0o777); err != nil {
			return "", err
		}
	}
	if !asLumbergh {
		return dir, nil
	}
	var config bytes.Buffer
	encoder := json.NewEncoder(&config)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(struct {
		MaxTurns      int    `json:"maxTurns"`
		LoopThreshold int    `json:"loopThreshold"`
		Preamble      string `json:"preamble"`
	}{recipes.DefaultMaxTurns, recipes.DefaultLoopThreshold, defaultPreamble})
	if err != nil {
		return "", err
	}
	return home, os.WriteFile(filepath.Join(p.Dir, home, "config.json"), config.Bytes(), 0o666)
}
