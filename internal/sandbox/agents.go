package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/bwrap"
	"github.com/lump/lump/internal/plainfile"
)

// admit makes the stand-ins for the agents' folders, and returns their rules. All
// sandboxes of a run share them, as the agents would share the real ones.
func (s *Set) admit(agents []Agent) ([]bwrap.Rule, error) {
	var list []bwrap.Rule
	made := map[string]bool{}
	for _, agent := range agents {
		for _, file := range agent.Files {
			for _, path := range expand(file) {
				list = append(list, bwrap.Rule{Path: resolve(path), Access: bwrap.Read})
			}
		}
		for _, folder := range agent.Folders {
			for _, path := range expand(folder.Path) {
				if made[path] {
					continue
				}
				made[path] = true
				folder.Path = resolve(path)
				more, err := s.standIn(folder)
				if err != nil {
					return nil, fmt.Errorf("give the agent its folder %s in the sandbox: %w", path, err)
				}
				list = append(list, more...)
			}
		}
	}
	return list, nil
}

func (s *Set) standIn(folder Folder) ([]bwrap.Rule, error) {
	if err := os.MkdirAll(folder.Path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.dir, "agent-")
	if err != nil {
		return nil, err
	}
	list := []bwrap.Rule{{Path: folder.Path, Access: bwrap.Write, Source: dir}}
	show := func(name string, access bwrap.Access) {
		path := filepath.Join(folder.Path, name)
		// A link that leads nowhere has nothing to show.
		if info, statErr := os.Stat(path); statErr == nil {
			list = append(list, bwrap.Rule{Path: path, Access: access, Source: resolve(path)})
			err = errors.Join(err, makeMountPoint(filepath.Join(dir, name), info))
		}
	}
	for _, glob := range folder.Settings {
		names, _ := fs.Glob(os.DirFS(folder.Path), glob) // The presets' globs are sound.
		for _, name := range names {
			show(name, bwrap.Read)
		}
	}
	for _, name := range folder.Sessions {
		err = errors.Join(err, os.MkdirAll(filepath.Join(folder.Path, name), 0o700))
		show(name, bwrap.Write)
	}
	for _, name := range folder.SignIn {
		s.signIns = append(s.signIns, &signIn{original: resolve(filepath.Join(folder.Path, name)), copy: filepath.Join(dir, name)})
	}
	return list, err
}

// makeMountPoint does what sandboxes that start at once would otherwise race to do.
func makeMountPoint(path string, like fs.FileInfo) error {
	if like.IsDir() {
		return os.MkdirAll(path, 0o700)
	}
	return os.WriteFile(path, nil, 0o600)
}

// A signIn is a file with an agent's tokens, and its copy in a stand-in.
//
// Mounting the file itself would not do. Agents renew it by putting a new file in its
// place, which a mount forbids inside and does not follow outside.
type signIn struct {
	original, copy string
	// agreed is what both held when they were last equal.
	agreed []byte
}

// sync carries a change of either file to the other. If both changed, the user's own wins.
func (f *signIn) sync() error {
	original, err := os.ReadFile(f.original)
	if errors.Is(err, fs.ErrNotExist) {
		// The user is signed out, and no step may sign them in to an account of its choice.
		return nil
	}
	if err != nil {
		return err
	}
	// A file that is no JSON may be in the middle of being written.
	if !json.Valid(original) {
		return nil
	}
	if !bytes.Equal(original, f.agreed) {
		return f.carry(original, f.copy)
	}
	renewed, err := plainfile.Read(f.copy)
	if err != nil || bytes.Equal(renewed, f.agreed) || !json.Valid(renewed) {
		return nil
	}
	return f.carry(renewed, f.original)
}

func (f *signIn) carry(content []byte, to string) error {
	draft := to + ".lump"
	if err := plainfile.Write(draft, content, 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, to); err != nil {
		return err
	}
	f.agreed = content
	return nil
}
