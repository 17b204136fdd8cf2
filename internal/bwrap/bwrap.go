// Package bwrap writes the command line of bubblewrap, the program that makes a
// sandbox on Linux, and explains why it did not start. It starts no process.
//
// Start at [Jail.Command].
package bwrap

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

const program = "bwrap"

// A Jail has no capabilities, sees only its own processes, and can read every file
// that its user can, but for what its rules say.
type Jail struct {
	// Rules hold for their path and below, so the deepest wins. Of two for one path, the later wins.
	Rules []Rule
	// OwnNetwork leaves the jail with only a loopback interface, which is not the machine's.
	OwnNetwork bool
}

// Command returns the command line that runs argv as the jail's first process. When
// that ends, or the caller dies, the kernel ends all the others.
func (j Jail) Command(argv ...string) ([]string, error) {
	files, err := newView(j.Rules)
	if err != nil {
		return nil, err
	}
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--die-with-parent",
		"--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
		// Root needs no capability to change the kernel's settings.
		"--ro-bind", "/proc/sys", "/proc/sys",
		"--chdir", "/",
	}
	if j.OwnNetwork {
		args = append(args, "--unshare-net")
	}
	return slices.Concat([]string{program}, args, files.args(), []string{"--"}, argv), nil
}

// Find says why this machine has no bubblewrap, if it has none.
func Find() error { return find(runtime.GOOS) }

func find(system string) error {
	if system != "linux" {
		return errors.New(`"sandbox" works only on Linux; remove it, and put the agent in a container or a macOS sandbox with "wrap" on its command`)
	}
	if _, err := exec.LookPath(program); err != nil {
		return errors.New("bubblewrap is not installed; install it, as with `apt install bubblewrap` or `dnf install bubblewrap`")
	}
	return nil
}

// fixes has the next step for each of bubblewrap's complaints about the machine.
var fixes = []struct {
	phrases []string
	fix     string
}{
	{
		[]string{"uid map", "RTM_NEWADDR", "RTM_NEWLINK"},
		"on Ubuntu 24.04 and later, load the AppArmor profile bwrap-userns-restrict from the package apparmor-profiles",
	},
	{
		[]string{"namespace", "mount proc", "make / slave", "pivot_root"},
		"allow user namespaces, with the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone; " +
			`in a container that forbids them, remove "sandbox" and let the container do its job`,
	},
	{[]string{"Unknown option"}, "install bubblewrap 0.5 or later"},
}

// Explain turns what bubblewrap said when it failed into an error that names the fix.
func Explain(stderr string) error {
	said := strings.Join(strings.Fields(stderr), " ")
	for _, known := range fixes {
		if slices.ContainsFunc(known.phrases, func(phrase string) bool { return strings.Contains(said, phrase) }) {
			return fmt.Errorf("bubblewrap says %q; %s", said, known.fix)
		}
	}
	return fmt.Errorf(`bubblewrap says %q; look at the paths in "sandbox", or remove the key`, said)
}
