package stepgit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// globalFile stands in for ~/.gitconfig, so that `git config --global` stays in the folder too.
const globalFile = "global-config"

// setting is one entry of git's configuration. Its key is as git lists it.
type setting struct{ key, value string }

// notCopied starts the keys that describe the user's own git folder or checkout.
// Includes are left out because git has already listed what they hold.
var notCopied = []string{
	"core.bare", "core.worktree", "core.sparsecheckout", "index.sparse",
	"extensions.worktreeconfig", "extensions.refstorage", "extensions.relativeworktrees",
	"include.", "includeif.",
}

// overrides keep git from starting work in the background, which would outlive the
// folder and can leave locks when it is ended.
var overrides = []setting{
	{"maintenance.auto", "false"},
	{"gc.auto", "0"},
	{"core.fsmonitor", "false"},
	// Moves and its callers go by the reflogs, and lump reads the steps' index by itself.
	{"core.logallrefupdates", "true"},
	{"core.splitindex", "false"},
}

func (t *Template) addSettings(ctx context.Context, source Source) error {
	// Each entry is its scope, its origin, and then its key and its value on two lines.
	fields, err := source.Git.List(ctx, "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return err
	}
	var local, global []setting
	hasLFSStorage := false
	for entry := range slices.Chunk(fields, 3) {
		key, value, hasValue := strings.Cut(entry[2], "\n")
		if !hasValue {
			value = "true"
		}
		isNotCopied := slices.ContainsFunc(notCopied, func(start string) bool { return strings.HasPrefix(key, start) })
		s, isShown := setting{key, value}, true
		if source.ForSandbox {
			t.credentialFiles = append(t.credentialFiles, s.credentialFiles(entry[1], source.Root)...)
			s, isShown = s.withoutCredentials()
		}
		switch scope := entry[0]; {
		case isNotCopied || !isShown:
		case key == lfsStorageKey && !source.ForSandbox:
			hasLFSStorage = true
			if scope == "command" {
				// This has the settings of `git -c`, which outrank all others.
				const name = "GIT_CONFIG_PARAMETERS"
				t.env = map[string]string{name: strings.TrimSpace(os.Getenv(name) + " '" + OwnLFSStorage + "'")}
			}
		case scope == "local" || scope == "worktree" || scope == "command" && source.ForSandbox:
			local = append(local, setting{key, fromAnywhere(source.Root, key, s.value)})
		case source.ForSandbox:
			// The user's and the system's files may be hidden there, so all that they say is copied.
			global = append(global, s)
		case scope == "global" && (key == "user.name" || key == "user.email"):
			// Scripts ask for these with --global, and git then follows no includes.
			global = append(global, setting{key, value})
		}
	}
	local = append(local, overrides...)
	if hasLFSStorage {
		local = append(local, setting{lfsStorageKey, LFSFolder})
	}
	if source.ForSandbox {
		local = append(local, unsigned...)
	} else {
		global = append(global, globalIncludes()...)
	}
	if source.HooksDir != "" && source.HooksDir != filepath.Join(source.CommonDir, "hooks") {
		// An installer of hooks writes wherever this points.
		local = append(local, setting{"core.hookspath", ownHooks})
	}
	t.files["config"] = file{render(local), private}
	t.files[globalFile] = file{render(global), private}
	return nil
}

// SandboxEnv returns what makes every git in a sandbox go by the folder at dir alone.
func SandboxEnv(dir string) []string {
	return []string{"GIT_CONFIG_GLOBAL=" + filepath.Join(dir, globalFile), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
}

// ownHooks stands, in a template's configuration, for the hooks of the folder that is made from it.
const ownHooks = "<own hooks>"

// fromAnywhere makes the address of a remote absolute, if it is a path from the checkout.
func fromAnywhere(root, key, value string) string {
	isAddress := strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".pushurl"))
	if isAddress && (strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")) {
		return filepath.Join(root, value)
	}
	return value
}

// globalIncludes names the user's files by "~", which git resolves at each start.
// A test suite that gives git another HOME therefore still gets its own settings.
func globalIncludes() []setting {
	if own, isSet := os.LookupEnv("GIT_CONFIG_GLOBAL"); isSet {
		return []setting{{"include.path", cmp.Or(own, os.DevNull)}}
	}
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config")
	if configHome == "~/.config" && os.Getenv("HOME") == "" {
		return nil
	}
	return []setting{{"include.path", configHome + "/git/config"}, {"include.path", "~/.gitconfig"}}
}

var escapeSetting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// RenderSettings writes some as a file of git's. Each is a key, the separator and a value.
func RenderSettings(entries []string, separator string) string {
	settings := make([]setting, len(entries))
	for i, entry := range entries {
		settings[i].key, settings[i].value, _ = strings.Cut(entry, separator)
	}
	return render(settings)
}

// render writes settings as a file of git's, in the same order.
func render(settings []setting) string {
	var text strings.Builder
	last := ""
	for _, s := range settings {
		end := strings.LastIndexByte(s.key, '.')
		if end < 0 {
			// Git lists a key that stands before every section, but nothing can ask for it.
			continue
		}
		header := "[" + s.key[:end] + "]\n"
		if section, subsection, ok := strings.Cut(s.key[:end], "."); ok {
			header = fmt.Sprintf("[%s \"%s\"]\n", section, escapeSetting.Replace(subsection))
		}
		if header != last {
			text.WriteString(header)
			last = header
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", s.key[end+1:], escapeSetting.Replace(s.value))
	}
	return text.String()
}
