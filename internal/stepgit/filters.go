package stepgit

import (
	"context"
	"maps"
	"slices"

	"github.com/lump/lump/internal/git"
)

const (
	// LFSFolder is where the steps' Git LFS stores files in their git folder.
	LFSFolder = "lfs"
	// OwnLFSStorage is the setting that has it do so, whatever a setup or a step has said.
	OwnLFSStorage = lfsStorageKey + "=" + LFSFolder
	lfsStorageKey = "lfs.storage"
)

// WroteSettings reports whether the steps have changed a setting, or Renew has kept their filters.
func (f *Folder) WroteSettings() bool {
	return f.hasStepsFilters || !f.isAsWritten("config") || !f.isAsWritten(globalFile)
}

// GitWithGlobal is Git with the steps' global settings, in which `git lfs install` defines its filter.
func (f *Folder) GitWithGlobal() git.Runner { return f.git.WithEnv(f.globalEnv()) }

func (f *Folder) globalEnv() string { return "GIT_CONFIG_GLOBAL=" + f.path(globalFile) }

// Filters returns those that the steps' git has now.
func (f *Folder) Filters(ctx context.Context) (git.Filters, error) {
	return f.GitWithGlobal().Filters(ctx)
}

// Prefix starts a command line that another git runs as if the steps' had: in their sandbox, and with their git folder.
func (f *Folder) Prefix() []string {
	return slices.Concat(f.git.Prefix(), []string{"env", "-u", "GIT_INDEX_FILE", "GIT_DIR=" + f.dir, f.globalEnv()})
}

// KeptAttributes returns the folder's own attributes, if the setup has changed them.
func (f *Folder) KeptAttributes() string {
	if kept := f.template().files[attributesFile]; kept != f.fresh.files[attributesFile] {
		return kept.content
	}
	return ""
}

// readKeys returns the files in which git-crypt keeps its keys.
func (f *Folder) readKeys() (map[string]file, error) {
	root, err := f.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	keys := &Template{files: map[string]file{}}
	return keys.files, keys.addFiles(root.FS(), keysFolder)
}

// addFilters gives wanted files some filters, and the keys that the folder has now.
func (f *Folder) addFilters(wanted map[string]file, filters git.Filters) error {
	if f.hasStepsFilters = len(filters) > 0; !f.hasStepsFilters {
		return nil
	}
	wanted["config"] = file{wanted["config"].content + "\n" + RenderSettings(filters.Settings(), "="), private}
	keys, err := f.readKeys()
	maps.Copy(wanted, keys)
	return err
}

// restoreLFSStorage takes back a setup's choice of another, which would lack the files that lump stores.
func (f *Folder) restoreLFSStorage(ctx context.Context) error {
	if !f.WroteSettings() || f.fresh.forSandbox {
		return nil
	}
	// Git fails if it is not set.
	if storage, _ := f.GitWithGlobal().Output(ctx, "config", lfsStorageKey); storage == "" || storage == LFSFolder {
		return nil
	}
	return f.git.Run(ctx, "config", "--replace-all", lfsStorageKey, LFSFolder)
}
