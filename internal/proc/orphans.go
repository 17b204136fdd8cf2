package proc

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// tagVariable marks every descendant, even one that leaves its process group.
const tagVariable = "LUMP_PROCESS"

// ID names this process among all that ever ran. Its descendants carry it.
var ID = sync.OnceValue(rand.Text)

var children atomic.Int64

// newTag returns a child's tag, "LUMP.GROUP.CHILD.". A prefix of it selects all
// the processes of one group, or of one lump process.
func (g *Group) newTag() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.tag == "" {
		g.tag = fmt.Sprintf("%s.%d.", ID(), children.Add(1))
		g.started = time.Now()
	}
	return fmt.Sprintf("%s%d.", g.tag, children.Add(1))
}

// Tag returns the environment entry that lets EndOrphans find a child that was
// not started by a Launcher.
func Tag() string { return tagVariable + "=" + ID() + "." }

// EndOrphans ends what a dead process with the given ID left running, and waits
// until it is gone. The watchdog has ended most of it; this closes the gaps on Linux.
func EndOrphans(id string) {
	if id == "" || id == ID() {
		return
	}
	// Git may leak a lock if it gets TERM as it takes one. In a remote on this machine nothing
	// would remove that, so the processes with the bare Tag get a moment to end by themselves.
	bare := id + ".\x00"
	for start := time.Now(); time.Since(start) < time.Second && len(tagged(bare)) > 0; {
		time.Sleep(5 * time.Millisecond)
	}
	end(func() []int { return tagged(id + ".") })
}

// KillAll kills every child at once, for a process that is about to exit.
func KillAll() {
	watchdog.mu.Lock()
	defer watchdog.mu.Unlock()
	for leader := range watchdog.leaders {
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	}
	for _, pid := range tagged(ID() + ".") {
		// What is left may be git, which removes its lock files on TERM.
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
}

// watchdog is a shell that outlives lump. Each line it reads lists the process
// groups that run now; when lump dies, its input ends and it ends the last list.
// So nobody pays for an agent that works for a dead run.
var watchdog = watcher{leaders: map[int]bool{}}

// An agent may be running git when lump dies. The script sends TERM before KILL, so
// that git can remove its lock files from the git folder that all workspaces share.
const watchdogScript = `while read -r line; do groups=$line; done
for g in $groups; do kill -s TERM -- "-$g" && left="$left -$g"; done
[ -z "$left" ] || { sleep 1; kill -s KILL -- $left; }`

type watcher struct {
	// mu guards input, the watchdog's stdin, and leaders, the running process groups.
	mu      sync.Mutex
	input   io.Writer
	leaders map[int]bool
}

func (w *watcher) start(child func() (Process, error)) (Process, error) {
	if err := w.ensureRunning(); err != nil {
		// Wrapped, a missing /bin/sh would be reported as the child's missing program.
		return Process{}, fmt.Errorf("start the watchdog: %s", err.Error())
	}
	process, err := child()
	if err != nil {
		return Process{}, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leaders[process.ID] = true
	w.tell()
	return process, nil
}

func (w *watcher) ensureRunning() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.input != nil {
		return nil
	}
	cmd := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", watchdogScript},
		Dir:         "/",
		Env:         []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	w.input = input
	return nil
}

func (w *watcher) forget(leader int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.leaders, leader)
	w.tell()
}

// tell sends the watchdog the process groups that run now.
func (w *watcher) tell() {
	var line []byte
	for leader := range w.leaders {
		line = append(strconv.AppendInt(line, int64(leader), 10), ' ')
	}
	// If someone killed the watchdog, the run is still worth finishing.
	_, _ = w.input.Write(append(line, '\n'))
}
