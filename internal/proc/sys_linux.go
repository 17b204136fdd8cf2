package proc

import (
	"bytes"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	// Pdeathsig covers the moment between the fork and telling the watchdog.
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// tagged returns the processes whose tag starts with prefix.
func tagged(prefix string) []int { return taggedSince(prefix, 0) }

// taggedIn returns those, started no earlier than the process first, that work in dir or below.
func taggedIn(dir, prefix string, first int) []int {
	return slices.DeleteFunc(taggedSince(prefix, first), func(pid int) bool {
		inside, _ := filepath.EvalSymlinks(dir)
		at, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
		return dir == "" || !strings.HasPrefix(at+"/", inside+"/")
	})
}

func taggedSince(prefix string, first int) []int {
	var pids []int
	for pid, env := range processes("environ", first) {
		if pid != os.Getpid() && bytes.Contains(env, []byte(tagVariable+"="+prefix)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// onlyZombies reports whether all of a process group is dead and waits to be
// reaped, which in a container with no init it does forever.
func onlyZombies(leader int) bool {
	group := strconv.Itoa(leader)
	zombies := false
	for _, stat := range processes("stat", 0) {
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

// processes yields one file of /proc for each process that lump may read. With
// first, it may leave out those that were started before that one.
func processes(file string, first int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for _, pid := range candidates(first) {
			content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + file)
			if err == nil && !yield(pid, content) {
				return
			}
		}
	}
}

func candidates(first int) (pids []int) {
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
