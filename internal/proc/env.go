package proc

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// variablePrefix starts the name under which a child sees a variable of the lump.
const variablePrefix = "LUMP_VAR_"

// callerVariables describe the repository or context of whatever started lump: git
// sets them for its hooks, and another lump for its steps.
var callerVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE",
	"GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH", "GIT_REFLOG_ACTION",
	"LUMP_PROMPT_FILE", "LUMP_STATE_FILE", tagVariable,
}

// Environ returns lump's environment without what would point a child at the
// wrong repository.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(callerVariables, name) || strings.HasPrefix(name, variablePrefix)
	})
}

var defaultShell = sync.OnceValue(func() []string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "-eo", "pipefail"}
	}
	return []string{"sh", "-e"}
})

// shellArgv returns the argv that runs script in shell, or, with none, in
// "bash -eo pipefail", else "sh -e".
func shellArgv(shell []string, script string) []string {
	if len(shell) == 0 {
		shell = defaultShell()
	}
	if shell[len(shell)-1] == "-c" {
		return slices.Concat(shell, []string{script})
	}
	return slices.Concat(shell, []string{"-c", script})
}

// lastOfEachName drops the entries that a later one overrides.
func lastOfEachName(env []string) []string {
	seen := make(map[string]bool, len(env))
	kept := make([]string, 0, len(env))
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}
