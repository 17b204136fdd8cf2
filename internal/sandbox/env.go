package sandbox

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// doors are variables that hold no secret, but lead to a program that has one.
var doors = []string{
	"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GPG_AGENT_INFO", "GIT_ASKPASS", "GIT_SSH*", "VSCODE_GIT_*",
	"DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "TMUX",
}

// gitSettings may hold credentials. The steps' git folder has the rest of what they say.
var gitSettings = []string{"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_*", "GIT_CONFIG_VALUE_*"}

// proxyVariables name the proxy that a program is to use, in both spellings.
var proxyVariables = []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}

// Matches reports whether a variable's name is one of some patterns, in which * stands for any text.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
		return matched
	})
}

// sift parts an environment into the entries that pass and the names of those that do not.
func (p Policy) sift(env []string) (passed, withheld []string) {
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); p.withholds(name, entry) {
			withheld = append(withheld, name)
		} else {
			passed = append(passed, entry)
		}
	}
	return passed, withheld
}

func (p Policy) withholds(name, entry string) bool {
	switch {
	case Matches(gitSettings, name):
		return true
	case Matches(p.Env, name):
		return false
	case slices.Contains(proxyVariables, name):
		// Without its password, a machine behind a proxy would have no network.
		return p.LimitNetwork
	}
	return Matches(doors, name) || p.LooksSecret(entry)
}

// cacheFolders has the variables that move a tool's cache, and each one's folder. The
// user's own caches stay read-only, since what is in them is later run outside.
var cacheFolders = [][2]string{
	{"XDG_CACHE_HOME", "xdg"},
	{"GOCACHE", "go-build"},
	{"GOPATH", "go"},
	{"GOMODCACHE", "go/pkg/mod"},
	{"npm_config_cache", "npm"},
	{"NPM_CONFIG_CACHE", "npm"},
	{"npm_config_store_dir", "pnpm"},
	{"pnpm_config_store_dir", "pnpm"},
	{"YARN_GLOBAL_FOLDER", "yarn"},
	{"BUN_INSTALL_CACHE_DIR", "bun"},
	{"PIP_CACHE_DIR", "pip"},
	{"UV_CACHE_DIR", "uv"},
	{"CARGO_HOME", "cargo"},
	{"GRADLE_USER_HOME", "gradle"},
	{"CCACHE_DIR", "ccache"},
}

// folderEnv points programs at the folders that they can write.
func folderEnv(caches string) []string {
	env := []string{"TMPDIR=/tmp", "TMP=/tmp", "TEMP=/tmp", "GOTMPDIR="}
	for _, cache := range cacheFolders {
		env = append(env, cache[0]+"="+filepath.Join(caches, cache[1]))
	}
	return env
}
