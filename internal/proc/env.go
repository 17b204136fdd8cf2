package proc

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// foreign are variables that speak of the caller's repository or context: what
// git sets for its hooks, and what an outer lump sets for its steps.
var foreign = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE",
	"GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH", "GIT_REFLOG_ACTION",
	"LUMP_PROMPT_FILE", "LUMP_STATE_FILE", tagVariable,
}

// Environ returns lump's environment without what would point a child at the
// wrong repository.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(foreign, name) || strings.HasPrefix(name, "LUMP_VAR_")
	})
}

var defaultShell = sync.OnceValue(func() []string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "-eo", "pipefail"}
	}
	return []string{"sh", "-e"}
})

// Script returns the argv that runs script in shell, or, with none, in
// "bash -eo pipefail", else "sh -e".
func Script(shell []string, script string) []string {
	if len(shell) == 0 {
		shell = defaultShell()
	}
	if shell[len(shell)-1] == "-c" {
		return slices.Concat(shell, []string{script})
	}
	return slices.Concat(shell, []string{"-c", script})
}
