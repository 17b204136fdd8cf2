package worktree

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/giturl"
)

// resetSubmodules is updateSubmodules for any worktree.
//
// Steps in a sandbox can write the submodules' git folders, whose settings name
// programs. So only git inside may open those. If that is not enough, because it has
// no credentials to fetch with, they are cloned anew outside.
func (f *Files) resetSubmodules(ctx context.Context, links []filescan.Entry) (warnings []string, err error) {
	if f.inside == nil {
		return f.updateSubmodules(ctx), nil
	}
	if !slices.ContainsFunc(links, func(e filescan.Entry) bool { return f.resetInside(ctx, e) != nil }) {
		return nil, nil
	}
	clones, err := os.OpenRoot(f.clonesFolder())
	if err != nil {
		return nil, err
	}
	defer clones.Close()
	if err := f.dropSubmodules(clones); err != nil {
		return nil, err
	}
	warnings = f.updateSubmodules(ctx)
	return warnings, removeCredentials(clones)
}

func (f *Files) resetInside(ctx context.Context, submodule filescan.Entry) error {
	g := f.inside.InSubmodule(filepath.Join(f.dir, submodule.Path)).WithConfig("core.hooksPath=" + os.DevNull)
	if err := g.Run(ctx, "checkout", "--quiet", "--force", "--recurse-submodules", "--detach", hex.EncodeToString(submodule.Blob), "--"); err != nil {
		return err
	}
	return cleanSubmodule(ctx, g)
}

// dropSubmodules keeps the folder of the clones itself, since the sandbox has it mounted.
func (f *Files) dropSubmodules(clones *os.Root) error {
	entries, err := fs.ReadDir(clones.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, clones.RemoveAll(entry.Name()))
	}
	root, openErr := os.OpenRoot(f.dir)
	if openErr != nil {
		return openErr
	}
	defer root.Close()
	for _, path := range f.submodules {
		err = errors.Join(err, root.RemoveAll(path), root.MkdirAll(path, 0o777))
	}
	return err
}

// removeCredentials takes them out of the clones' addresses. A relative address in
// .gitmodules gets those of the user's remote.
func removeCredentials(clones *os.Root) error {
	return fs.WalkDir(clones.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "config" || !entry.Type().IsRegular() {
			return err
		}
		config, err := clones.ReadFile(path)
		if err != nil {
			return err
		}
		return clones.WriteFile(path, []byte(giturl.WithoutCredentials(string(config))), 0o666)
	})
}
