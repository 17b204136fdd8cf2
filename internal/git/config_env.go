package git

import (
	"fmt"
	"os"
	"strconv"
)

// SettingEnv returns the variables that give one more setting to every git that a
// child starts, after those that this process's environment already gives.
func SettingEnv(key, value string) map[string]string {
	// An unset count is 0.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return map[string]string{
		"GIT_CONFIG_COUNT":                     strconv.Itoa(count + 1),
		fmt.Sprint("GIT_CONFIG_KEY_", count):   key,
		fmt.Sprint("GIT_CONFIG_VALUE_", count): value,
	}
}
