package proc

import (
	"bytes"
	"iter"
	"os"
	"strconv"
	"syscall"
)

func childAttributes() *syscall.SysProcAttr {
	// Pdeathsig covers the moment between the fork and telling the watchdog.
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// tagged returns the processes whose tag starts with prefix.
func tagged(prefix string) []int {
	var pids []int
	for pid, env := range processes("environ") {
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
	for _, stat := range processes("stat") {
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

// processes yields one file of /proc for each process that lump may read.
func processes(file string) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			content, err := os.ReadFile("/proc/" + entry.Name() + "/" + file)
			if err == nil && !yield(pid, content) {
				return
			}
		}
	}
}
