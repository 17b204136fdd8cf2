package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	// lump may die after the fork, before the watchdog knows the child. Pdeathsig
	// has the kernel end the child in that case.
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// tagged returns the processes whose tag starts with prefix.
func tagged(prefix string) []int {
	return slices.DeleteFunc(processes(0), func(pid int) bool { return !hasTag(pid, prefix) })
}

// taggedIn returns those, started no earlier than the process first, that work in dir or below.
func taggedIn(dir, prefix string, first int) []int {
	inside, err := filepath.EvalSymlinks(dir)
	if dir == "" || err != nil {
		return nil
	}
	return slices.DeleteFunc(processes(first), func(pid int) bool {
		// The folder is tested first, because reading an environment is much slower.
		at, _ := os.Readlink(procFile(pid, "cwd"))
		return !strings.HasPrefix(at+"/", inside+"/") || !hasTag(pid, prefix)
	})
}

func hasTag(pid int, prefix string) bool {
	env, _ := os.ReadFile(procFile(pid, "environ"))
	return pid != os.Getpid() && bytes.Contains(env, []byte(tagVariable+"="+prefix))
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// onlyZombies reports whether all of a process group is dead and waits to be
// reaped, which in a container with no init it does forever.
func onlyZombies(leader int) bool {
	group := strconv.Itoa(leader)
	zombies := false
	for _, pid := range processes(0) {
		stat, _ := os.ReadFile(procFile(pid, "stat"))
		// After the name in parentheses come the state, the parent and the group.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 2 && string(fields[2]) == group {
			if fields[0][0] != 'Z' {
				return false
			}
			zombies = true
		}
	}
	return zombies
}

// processes returns the IDs to look at. With first, it may leave out the processes
// that were started before that one.
func processes(first int) (pids []int) {
	// The last field of loadavg is the ID that was given out last.
	const few = 16
	load, _ := os.ReadFile("/proc/loadavg")
	last, _ := strconv.Atoi(strings.TrimSpace(string(load[bytes.LastIndexByte(load, ' ')+1:])))
	if last < first {
		first = 0
	}
	if first > 0 && last-first < few {
		for pid := first + 1; pid <= last; pid++ {
			pids = append(pids, pid)
		}
		return pids
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid >= first {
			pids = append(pids, pid)
		}
	}
	return pids
}
