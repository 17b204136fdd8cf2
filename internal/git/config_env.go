package git

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// SettingEnv returns the variables that give one more setting to every git that a
// child starts, after those that this process's environment already gives.
func SettingEnv(key, value string) map[string]string {
	// An unset count is 0.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return settingAfter(count, key, value)
}

// settingAfter returns the variables that add a setting to the count that an environment has.
func settingAfter(count int, key, value string) map[string]string {
	return map[string]string{
		"GIT_CONFIG_COUNT":                     strconv.Itoa(count + 1),
		fmt.Sprint("GIT_CONFIG_KEY_", count):   key,
		fmt.Sprint("GIT_CONFIG_VALUE_", count): value,
	}
}

// WithSecretConfig returns a Runner with more entries of `git config -z`, which do not show in the list
// of processes. They override the user's files, but not `git -c`.
func (g Runner) WithSecretConfig(entries ...string) Runner {
	count := 0
	for _, variable := range g.env {
		if value, ok := strings.CutPrefix(variable, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value)
		}
	}
	for i, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		for name, content := range settingAfter(count+i, key, value) {
			g = g.WithEnv(name + "=" + content)
		}
	}
	return g
}
